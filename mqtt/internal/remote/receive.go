package remote

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

const readBufferBytes = 32 << 10

// Read is called only when the packet reader has used up its buffer, which makes it the moment to
// wake the agent and the writer: once a batch, not once a message.
func (c *connection) Read(p []byte) (int, error) {
	if c.news {
		c.news = false
		c.inbox.Signal()
	}
	if err := c.awaitWriter(); err != nil {
		return 0, err
	}
	// The deadline starts here, so time spent waiting for the agent is not held against the broker.
	if err := c.socket.SetReadDeadline(time.Now().Add(c.patience())); err != nil {
		return 0, err
	}
	n, err := c.socket.Read(p)
	c.readAt = time.Now()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("no answer for %v", c.patience())
	}
	c.mu.Lock()
	c.probed = c.readAt
	c.mu.Unlock()
	return n, err
}

func (c *connection) awaitWriter() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.out) > 0 || c.closing {
		c.wakeWriter()
	}
	for len(c.out) > backlogBytes && c.failure == nil && !c.closing && !c.parting {
		c.drained.Wait()
	}
	if c.beneath != nil {
		room := c.window.Room(c.ledger.Waiting())
		if len(c.outbox.queue) >= outboxLimit/2 {
			room = 0 // More publications may wait for these to be confirmed.
		}
		c.beneath.Defer(c.pace.Wait(room))
	}
	return c.failure
}

func (c *connection) readLoop() error {
	r := wire.NewReader(c, readBufferBytes)
	for {
		h, err := r.Header()
		if err != nil {
			return err
		}
		if h.Type() == wire.Publish {
			err = c.readPublication(r, h)
		} else {
			err = c.readControl(r, h)
		}
		if err != nil {
			return err
		}
	}
}

func (c *connection) readPublication(r *wire.Reader, h wire.Header) error {
	open := c.inbox.WaitRoom()
	p, err := r.Publication(h, false, c.opts.MaxMessageBytes)
	if err != nil || !open {
		return err // when closing, read on for the confirmations behind the messages
	}
	c.news = true
	c.pace.Arrived(c.readAt, h.Size)
	if p.QoS == 0 {
		c.inbox.Put(p.Message)
		return nil
	}
	digest := p.Digest()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parting || c.ledger.Full() {
		c.parting = true // the broker will resend this message
		c.wakeWriter()
		return nil
	}
	if c.ledger.Redelivered(p.ID, p.QoS, digest, p.Dup) {
		c.release()
		return nil
	}
	c.ledger.Add(p.ID, p.QoS, digest, c.inbox.Put(p.Message))
	c.window.Arrived(c.readAt, c.ledger.Waiting())
	return nil
}

func (c *connection) readControl(r *wire.Reader, h wire.Header) error {
	body, err := r.Body(h)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if h.Type() == wire.Pingresp {
		if len(c.pings) > 0 {
			c.ledger.Confirm(c.pings[0])
			c.pings = c.pings[1:]
		}
		return nil
	}
	id, err := wire.ID(body)
	if err != nil {
		return err
	}
	switch h.Type() {
	case wire.Puback:
		c.outbox.confirm(id, c.inbox.Confirm)
		c.news = true
	case wire.Pubrel: // we ask for QoS 1, but an inherited session may hold QoS 2 messages
		c.out = wire.AppendAck(c.out, wire.Pubcomp, id)
	case wire.Suback:
		return c.checkGrants(body[2:])
	case wire.Unsuback:
		c.ledger.SetFilters(c.filters)
	default:
		return fmt.Errorf("%w: a broker does not send type %d", wire.ErrMalformed, h.Type())
	}
	return nil
}
