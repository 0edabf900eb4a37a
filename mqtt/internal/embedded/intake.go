package embedded

import (
	"bytes"
	"fmt"
	"net"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

// maxOwed bounds a device's unacknowledged publications, including those that the agent does not want.
const maxOwed = 4096

// debt is an acknowledgement that is due once position is durable.
type debt struct {
	position uint64 // 0 for a message that the agent does not want
	since    time.Time
	id       uint16
	qos      byte
}

// handshake holds the inbox positions of a session's QoS 2 publications that await their PUBREL.
type handshake map[uint16]uint64

func (d *device) readPublication(h wire.Header) error {
	b := d.broker
	if !b.inbox.WaitRoom() {
		<-b.closed // leave the connection up until our last publications are handed over
		return net.ErrClosed
	}
	p, err := d.reader.Publication(h, d.client.Properties.ProtocolVersion == 5, b.opts.MaxMessageBytes)
	if err != nil {
		return err
	}
	packet, err := toPacket(&p)
	if err != nil {
		return err
	}
	fresh := d.accept(&p)
	if p.Oversize > 0 {
		b.log.Warn("the embedded broker skipped a message over mqtt.max_message_size", "topic", p.Topic, "bytes", p.Oversize)
	} else if fresh && (p.Retained || b.subscribers.Load()) {
		return d.passOn(packet)
	}
	return nil
}

// toPacket checks a publication and puts it in mochi's form.
func toPacket(p *wire.Publication) (packets.Packet, error) {
	packet := packets.Packet{
		FixedHeader: packets.FixedHeader{Type: packets.Publish, Qos: p.QoS, Retain: p.Retained},
		TopicName:   p.Topic, Payload: p.Payload, PacketID: p.ID,
	}
	if p.Properties != nil {
		var properties packets.Properties
		if _, err := properties.Decode(packets.Publish, bytes.NewBuffer(p.Properties)); err != nil {
			return packet, fmt.Errorf("%w: %w", wire.ErrMalformed, err)
		}
		packet.Properties = properties
	}
	if !utf8.ValidString(p.Topic) || strings.IndexByte(p.Topic, 0) >= 0 {
		return packet, fmt.Errorf("%w: topic %.100q is not text", wire.ErrMalformed, p.Topic)
	}
	if code := packet.PublishValidate(0); code != packets.CodeSuccess {
		return packet, fmt.Errorf("%w: %w", wire.ErrMalformed, code)
	}
	return packet, nil
}

// accept gives a publication to the agent, if it wants it, and books the acknowledgement.
// It returns false for a repeat of a QoS 2 publication.
func (d *device) accept(p *wire.Publication) (fresh bool) {
	b, wanted := d.broker, d.broker.wants(p.Topic)
	b.mu.Lock()
	defer b.mu.Unlock()
	var position uint64
	var held handshake
	repeat := false
	if p.QoS == 2 {
		held = b.handshakeOf(d.client.ID)
		position, repeat = held[p.ID]
	}
	if wanted && !repeat {
		live := p.Message
		live.Retained = false
		position = b.inbox.Put(live)
	}
	if held != nil {
		held[p.ID] = position
	}
	if p.QoS > 0 {
		d.owe(debt{position, d.readAt, p.ID, p.QoS})
	}
	d.news = d.news || wanted || len(d.owed) > 0
	return !repeat
}

func (b *Broker) handshakeOf(clientID string) handshake {
	h := b.unreleased[clientID]
	if h == nil {
		h = handshake{}
		b.unreleased[clientID] = h
	}
	return h
}

// owe queues even an acknowledgement that is due now, since MQTT wants them in order.
func (d *device) owe(ack debt) {
	b := d.broker
	d.owed = append(d.owed, ack)
	b.waiting[d] = struct{}{}
	d.window.Arrived(d.readAt, len(d.owed))
	d.release()
	for len(d.owed) >= maxOwed && !b.isClosed() {
		b.inbox.Signal()
		d.paid.Wait()
	}
}

// release sends the acknowledgements that are due, in one write, and reports whether there were any.
func (d *device) release() bool {
	n := 0
	for d.acks = d.acks[:0]; n < len(d.owed) && d.owed[n].position <= d.broker.durable; n++ {
		d.acks = wire.AppendAck(d.acks, wire.AckType(d.owed[n].qos), d.owed[n].id)
	}
	if n == 0 {
		return false
	}
	_, _ = d.Write(d.acks) // a failure ends the reader too
	if d.owed = d.owed[:copy(d.owed, d.owed[n:])]; len(d.owed) == 0 {
		delete(d.broker.waiting, d)
	}
	d.paid.Broadcast()
	return true
}

// complete answers a PUBREL.
func (d *device) complete(body []byte) error {
	id, err := wire.ID(body)
	if err != nil {
		return err
	}
	d.broker.mu.Lock()
	delete(d.broker.handshakeOf(d.client.ID), id)
	d.broker.mu.Unlock()
	_, err = d.Write(wire.AppendAck(nil, wire.Pubcomp, id))
	return err
}

// passOn gives a publication to subscribers and the retained store. An inline client gets no
// acknowledgement from mochi; it bears the device's id so that No Local subscriptions work.
func (d *device) passOn(packet packets.Packet) error {
	if d.relay == nil {
		d.relay = d.broker.server.NewClient(nil, "embedded", d.client.ID, true)
		d.relay.Properties.ProtocolVersion = d.client.Properties.ProtocolVersion
	}
	if d.relayed++; d.relayed%yieldEvery == 0 {
		runtime.Gosched()
	}
	return d.broker.server.InjectPacket(d.relay, packet)
}
