package core

import (
	"errors"
	"fmt"

	"github.com/crocoedge/crocoedge/mqtt"
)

// ErrRejected marks messages that were not taken.
var ErrRejected = errors.New("not every message was taken")

// Ingest takes messages from the program itself, and calls done once they are durable.
// While the store is full it waits. It fails with ErrStopping or ErrCancelled only if it has taken none.
func (c *Core) Ingest(messages []mqtt.Message, done func(error)) (cancel func(error)) {
	return c.start(func(j *job) error {
		if j.wait(func() bool { return !c.Full() || j.err() != nil }); j.err() != nil {
			return j.err()
		}
		var first error
		refused := 0
		for i := range messages {
			if err := c.receiveOwn(messages[i]); err != nil {
				if refused++; refused == 1 {
					first = fmt.Errorf("message %d, on %q: %w", i+1, shorten(messages[i].Topic), err)
				}
			}
			if c.commits.failure.count == 0 && c.bufferFull() {
				_ = c.Commit() // The last one tries again, and reports.
			}
		}
		if j.pause(); c.commits.due != Never { // Other callers may share the commit.
			if err := c.commitStatement(); err != nil {
				return err
			}
		}
		if refused > 0 {
			return fmt.Errorf("%w: %d of %d were rejected, first %w", ErrRejected, refused, len(messages), first)
		}
		return nil
	}, done).cancel
}

func (c *Core) receiveOwn(m mqtt.Message) error {
	if int64(len(m.Payload)) > c.env.Config.MQTT.MaxMessageSize {
		m.Payload, m.Oversize = nil, len(m.Payload)
	}
	rejected := func() (count int64) {
		for _, s := range c.sources {
			count += s.counts.rejected
		}
		return count
	}
	unmatched, before := c.intake.unmatched, rejected()
	switch c.Receive(&m); {
	case c.intake.unmatched > unmatched:
		return errors.New("no stream or table reads that topic")
	case rejected() > before:
		return errors.New(c.intake.rejects[len(c.intake.rejects)-1].Cause)
	}
	return nil
}
