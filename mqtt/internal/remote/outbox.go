package remote

import (
	"bytes"
	"slices"

	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

const (
	outboxLimit      = 1024
	outboxLimitBytes = 2 << 20

	// Publications use the packet ids below these.
	stateID       = 65533
	subscribeID   = 65534
	unsubscribeID = 65535
)

type outgoing struct {
	wire.Publication
	id   uint64
	done bool
}

// outbox holds our publications, in order, until the broker confirms them.
type outbox struct {
	queue  []outgoing
	sent   int // how many of queue this connection has been given
	bytes  int
	lastID uint16
}

// add admits a publication of any size to an empty queue, so that none is refused for ever.
func (o *outbox) add(id uint64, topic string, payload []byte, retain bool) bool {
	size := len(topic) + len(payload)
	if len(o.queue) >= outboxLimit || len(o.queue) > 0 && o.bytes+size > outboxLimitBytes {
		return false
	}
	o.lastID = o.lastID%(stateID-1) + 1
	p := outgoing{id: id}
	p.ID, p.QoS, p.Topic, p.Payload, p.Retained = o.lastID, 1, topic, bytes.Clone(payload), retain
	o.queue, o.bytes = append(o.queue, p), o.bytes+size
	return true
}

// skip reports an id in its turn without sending anything.
func (o *outbox) skip(id uint64, report func(uint64)) bool {
	if len(o.queue) >= outboxLimit {
		return false
	}
	o.queue = append(o.queue, outgoing{id: id, done: true})
	o.retire(report)
	return true
}

// appendUnsent encodes publications until b reaches limitBytes.
func (o *outbox) appendUnsent(b []byte, limitBytes int) []byte {
	for ; o.sent < len(o.queue) && len(b) < limitBytes; o.sent++ {
		if p := &o.queue[o.sent]; !p.done {
			b, p.Dup = p.Append(b), true
		}
	}
	return b
}

// confirm handles a PUBACK. Ids are reported in order, even if the broker answers out of order.
func (o *outbox) confirm(packetID uint16, report func(uint64)) {
	if i := slices.IndexFunc(o.queue[:o.sent], func(p outgoing) bool { return p.ID == packetID }); i >= 0 {
		o.queue[i].done = true
		o.retire(report)
	}
}

func (o *outbox) retire(report func(uint64)) {
	for len(o.queue) > 0 && o.queue[0].done {
		p := &o.queue[0]
		report(p.id)
		o.bytes -= len(p.Topic) + len(p.Payload)
		*p = outgoing{}
		o.queue, o.sent = o.queue[1:], max(o.sent-1, 0)
	}
}
