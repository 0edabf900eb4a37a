// Package mqtt joins the agent to a broker: one elsewhere, or its own. It is not offered as an API.
//
// A Link acknowledges a message only after Ack, and drops the redelivery of a message that was
// already taken, even by an earlier process, provided that Memo was committed with the data.
// Where a redelivery cannot be told from a new message, the message is kept. Memory is bounded:
// when too much awaits Ack the link stops reading, and the sender waits.
//
// One goroutine calls all of a Link's methods. Only Close waits for the network.
package mqtt

import (
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/mqtt/internal/embedded"
	"github.com/crocoedge/crocoedge/mqtt/internal/inbox"
	"github.com/crocoedge/crocoedge/mqtt/internal/remote"
	"github.com/crocoedge/crocoedge/mqtt/internal/topic"
)

// Message is a publication that arrived. Its fields are Topic, Payload, QoS, Retained (replayed on
// subscribing, not live) and Oversize (its size if it was skipped; Payload is then nil).
type Message = inbox.Message

// Intake is what has happened since the last Take.
type Intake struct {
	Messages     []Message
	Subscribed   bool          // connected now, with every filter granted
	Err          error         // why not, or nil
	Published    []uint64      // ids of the Publish calls that the broker has confirmed, in order
	Urgent       bool          // a sender is, or probably is, blocked until Ack: commit now
	CommitWithin time.Duration // if not 0, commit at most this long from now
}

// transport is a session with a broker, or the embedded broker. Positions are the inbox's.
type transport interface {
	Addr() string
	Pressure() (urgent bool, within time.Duration)
	Memo(taken uint64) (memo []byte, changed bool)
	Ack(durable uint64)
	Publish(id uint64, topic string, payload []byte, retain bool) bool
	SetFilters(filters, added []string) <-chan struct{}
	Close()
}

// Link is the agent's end of MQTT.
type Link struct {
	inbox     *inbox.Inbox
	transport transport
	filters   []string
	taken     uint64
	closed    bool
}

// Open starts a link. The embedded broker is listening when it returns. Any other broker is
// dialled in the background, for ever; Take tells how that goes.
func Open(c Config) (*Link, error) {
	s, err := c.resolve()
	if err != nil {
		return nil, err
	}
	l := &Link{inbox: inbox.New(s.Inflight), filters: slices.Clone(c.Filters)}
	if s.url.Scheme == schemeEmbedded {
		l.transport, err = embedded.Listen(s.embeddedOptions(), l.inbox)
	} else {
		l.transport, err = remote.Start(s.remoteOptions(), l.inbox)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Addr is the broker's host:port. For the embedded broker it has the port that was really bound.
func (l *Link) Addr() string { return l.transport.Addr() }

// Ready is signalled when Take has something new.
func (l *Link) Ready() <-chan struct{} { return l.inbox.Ready() }

// Take returns what is new. Its slices and payloads are valid until the next Take.
func (l *Link) Take() Intake {
	b := l.inbox.Take()
	l.taken = b.Through
	urgent, within := l.transport.Pressure()
	return Intake{
		Messages: b.Messages, Subscribed: b.Subscribed, Err: b.Err, Published: b.Published,
		Urgent: urgent || b.Full, CommitWithin: within,
	}
}

// TakeNews is Take for a caller that has no room for messages. They wait for its next Take, and Ready does not tell of them again.
func (l *Link) TakeNews() Intake {
	b := l.inbox.TakeNews()
	return Intake{Subscribed: b.Subscribed, Err: b.Err, Published: b.Published}
}

// Memo returns the redelivery identities of everything taken so far. Commit it atomically with
// those messages, and hand it back in Config.Memo after a restart. changed tells whether it differs
// from what the last call returned. The link never modifies the returned bytes.
func (l *Link) Memo() (memo []byte, changed bool) { return l.transport.Memo(l.taken) }

// Ack declares everything taken so far durable, and acknowledges it in the background.
func (l *Link) Ack() {
	l.transport.Ack(l.taken)
	l.inbox.Release()
}

// Publish queues a copy of a QoS 1 publication, and returns false if the queue is full or the link
// closed. The link resends it, in order, until Take reports its id. Ids must rise.
//
// A publication that MQTT cannot carry (see topic.CheckName) is logged, dropped and reported like the
// others, since it would otherwise block all that follow.
func (l *Link) Publish(id uint64, topic string, payload []byte, retain bool) bool {
	return !l.closed && l.transport.Publish(id, topic, payload, retain)
}

// Close briefly flushes acknowledgements and publications, and disconnects. A last Take reports
// the publications confirmed meanwhile; any messages in it were not acknowledged.
func (l *Link) Close() error {
	if !l.closed {
		l.closed = true
		l.inbox.Close()
		l.transport.Close()
		l.inbox.SetState(false, nil)
	}
	return nil
}

// Match reports whether filter, which may have a $share/group/ prefix, selects the topic name.
// It does not allocate.
func Match(filter, name string) bool { return topic.Match(filter, name) }

// CheckFilter says why filter cannot be subscribed to, or returns nil.
func CheckFilter(filter string) error { return topic.CheckFilter(filter) }
