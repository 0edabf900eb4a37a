package core

import (
	"fmt"
	"time"
)

// Receipts is the sender's side of a commit.
type Receipts interface {
	// Memo identifies the messages received, so that their redelivery can be told after a crash.
	Memo() (memo []byte, changed bool)
	// Ack acknowledges every message received.
	Ack()
}

// maxBufferedBytes is how much may wait in memory for a commit.
const maxBufferedBytes = 1 << 20

type commits struct {
	receipts Receipts
	// due is the monotonic time by which to commit, or Never.
	due     time.Duration
	failure failure
}

// Memo returns what the last run's Receipts left.
func (c *Core) Memo() []byte { return c.store.Get(receiptsKey) }

// SetReceipts names the sender to acknowledge after each commit.
func (c *Core) SetReceipts(r Receipts) { c.commits.receipts = r }

// CommitWithin asks for a commit no later than wait from now.
func (c *Core) CommitWithin(wait time.Duration) {
	c.commits.due = min(c.commits.due, c.now.Mono+wait)
	if c.commits.failure.count > 0 {
		c.commits.due = c.commits.failure.retryAt
	}
	if c.env.Role == Live {
		c.wakeAt(c.commits.due)
	}
}

func (c *Core) commitSoon() { c.CommitWithin(c.env.Config.Store.CommitInterval) }

// CommitDue reports whether the driver should call Commit now.
func (c *Core) CommitDue() bool {
	if c.env.Role == Live && c.now.Mono >= c.commits.due {
		return true
	}
	return c.commits.failure.count == 0 && c.bufferFull()
}

// Full reports whether the driver should hold back further messages until a commit succeeds or there is room.
func (c *Core) Full() bool { return c.bufferFull() || c.outOfRoom() }

func (c *Core) bufferFull() bool {
	return int64(c.store.BufferedBytes()) >= min(maxBufferedBytes, c.storage.space.scale/32)
}

// Commit makes everything received durable, together with the counters and alert
// states that follow from it, and only then acknowledges it. A failure is logged,
// and leaves it all waiting for the next try.
func (c *Core) Commit() error {
	c.healthBeforeCommit()
	c.flushArrivals()
	if c.env.Role == Peek {
		return nil
	}
	c.saveState()
	c.saveForecasts()
	c.saveCacheCounts()
	c.saveClock()
	err := c.drawingOnReserve(c.commitStore)
	c.note(&c.commits.failure, "commit", "the log", err)
	if err != nil {
		// Intake stands still until the disk is back, so the wait between tries does not grow.
		c.commits.failure.count = 1
		c.commits.due = Never
		c.CommitWithin(0)
		return fmt.Errorf("commit to %s: %w", c.env.Config.Data, err)
	}
	c.commits.due = Never
	for _, s := range c.sources {
		s.committed = s.counts
	}
	if c.commits.receipts != nil {
		c.commits.receipts.Ack()
	}
	c.afterOutputsCommitted()
	return nil
}

func (c *Core) saveState() {
	if c.commits.receipts != nil {
		if memo, changed := c.commits.receipts.Memo(); changed {
			c.store.Set(receiptsKey, memo)
		}
	}
	c.saveIntake()
	c.sparkplug.save()
	c.saveAlerts()
	c.saveOutputs()
	c.saveConstraints()
	c.saveSpooled()
	for _, s := range c.allSources() {
		c.saveNumbers(s.key, s.counts.fields()...)
		c.markExport(s)
		s.gate.recent.save(c.store)
	}
	for _, v := range c.views {
		if v.refreshes != v.refreshesSaved {
			v.refreshesSaved = v.refreshes
			c.saveNumbers(v.key, &v.refreshes)
		}
	}
	c.saveNumbers(upstreamKey, &c.upstream.files, &c.upstream.bytes)
}
