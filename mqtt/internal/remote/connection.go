package remote

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/crocoedge/crocoedge/mqtt/internal/gather"
	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

const (
	// The reader pauses while more than this awaits the writer.
	backlogBytes = 8 << 10
	// Publications are encoded this much at a time, so that acknowledgements can go between them.
	writeBytes = 32 << 10
)

// errParted ends a connection on purpose. mosquitto 2.0.11 sends a whole backlog without waiting,
// and may read no acknowledgement meanwhile. It closes only once it has read up to our DISCONNECT.
var errParted = errors.New("reconnecting to let the broker catch up with acknowledgements")

// connection is one socket's share of a session. Nothing queued on it passes to the next.
type connection struct {
	*Session
	socket net.Conn
	wake   chan struct{}
	ended  chan struct{}

	// Used by the reader alone.
	beneath *gather.Socket // nil if reads are not gathered
	pace    gather.Pace
	readAt  time.Time
	news    bool // Take has something new, and has not been told

	// Guarded by Session.mu.
	drained  sync.Cond
	out      []byte
	pings    []uint64  // the ledger's mark at each unanswered ping
	probed   time.Time // the last ping or read
	written  time.Time
	retryAt  time.Time // when to ask again for refused subscriptions, or zero
	refusals int
	asked    [][]string      // the filters of each unanswered SUBSCRIBE
	awaiting []chan struct{} // closed once there is none
	parting  bool            // the ledger is full: send what is queued, then DISCONNECT
	failure  error
}

func (s *Session) attach(socket net.Conn, beneath *gather.Socket, present bool) *connection {
	c := &connection{
		Session: s, socket: socket, wake: make(chan struct{}, 1), ended: make(chan struct{}),
		beneath: beneath, pace: gather.Pace{Period: s.opts.Gather}, probed: time.Now(), written: time.Now(),
	}
	c.drained.L = &s.mu
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.Resume(present)
	s.conn, s.outbox.sent = c, 0
	c.subscribe()
	c.unsubscribe(present)
	c.out = s.opts.appendState(c.out, Online)
	return c
}

// serve returns the first error of the reader or the writer, once both have stopped.
func (c *connection) serve() error {
	var writer sync.WaitGroup
	writer.Go(func() {
		if err := c.writeLoop(); err != nil {
			c.fail(err)
		}
	})
	c.fail(c.readLoop())
	c.inbox.Signal()
	close(c.ended)
	writer.Wait()
	if c.parting {
		return errParted
	}
	return c.failure
}

func (c *connection) fail(err error) {
	c.mu.Lock()
	if c.failure == nil {
		c.failure, c.conn = err, nil
	}
	c.tellAnswered()
	c.drained.Broadcast()
	c.mu.Unlock()
	c.socket.Close()
}

func (c *connection) wakeWriter() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// patience is how long the broker may be silent, or leave a write unread.
func (c *connection) patience() time.Duration {
	return c.opts.KeepAlive + max(c.opts.KeepAlive/2, 2*time.Second)
}

// release queues the acknowledgements that are due, and reports whether there were any.
func (c *connection) release() bool {
	before := len(c.out)
	c.ledger.Release(c.durable, func(id uint16, qos byte) { c.out = wire.AppendAck(c.out, wire.AckType(qos), id) })
	return len(c.out) > before
}

func (c *connection) writeLoop() error {
	timer := time.NewTimer(c.opts.KeepAlive)
	defer timer.Stop()
	var batch []byte
	for {
		var due time.Time
		var last bool
		if batch, due, last = c.nextWrite(batch[:0]); len(batch) == 0 {
			timer.Reset(time.Until(due))
			select {
			case <-c.wake:
			case <-timer.C:
			case <-c.ended:
				return nil
			}
			continue
		}
		if err := c.socket.SetWriteDeadline(time.Now().Add(c.patience())); err != nil {
			return err
		}
		// After a DISCONNECT the broker closes first. Closing with its data unread would reset the
		// connection, which can discard our last acknowledgements.
		if _, err := c.socket.Write(batch); err != nil || last {
			return err
		}
		if cap(batch) > 4*writeBytes {
			batch = nil
		}
	}
}

// nextWrite gathers all that is to be sent now, and tells when to look again.
func (c *connection) nextWrite(b []byte) (batch []byte, due time.Time, last bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if !c.retryAt.IsZero() && !now.Before(c.retryAt) {
		c.subscribe()
	}
	acking := len(c.out) > 0
	b, c.out = append(b, c.out...), c.out[:0]
	c.drained.Broadcast()
	// A ping that rides with acknowledgements proves, by its answer, that they arrived.
	if acking && len(c.pings) == 0 && c.ledger.WantsConfirmation() || !now.Before(c.pingDue()) {
		b, c.pings, c.probed = append(b, wire.Pingreq<<4, 0), append(c.pings, c.ledger.Mark()), now
	}
	b = c.outbox.appendUnsent(b, len(b)+writeBytes)
	if last = c.parting || c.closing && len(c.outbox.queue) == 0; last {
		if c.closing {
			b = c.opts.appendState(b, Offline)
		}
		b = append(b, wire.Disconnect<<4, 0)
	}
	if len(b) > 0 {
		c.written = now
	}
	if due = c.pingDue(); !c.retryAt.IsZero() && c.retryAt.Before(due) {
		due = c.retryAt
	}
	return b, due, last
}

// pingDue is when either direction will have been silent for the keep-alive.
func (c *connection) pingDue() time.Time {
	if c.written.Before(c.probed) {
		return c.written.Add(c.opts.KeepAlive)
	}
	return c.probed.Add(c.opts.KeepAlive)
}
