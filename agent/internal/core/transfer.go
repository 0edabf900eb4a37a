package core

import (
	"context"

	"github.com/crocoedge/crocoedge/sync/sink"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// Transfer is the effect of sending some finished files upstream, or of hanging up.
type Transfer struct {
	spool  *spool.Spool
	to     sink.Sink
	queue  []spool.File
	hangUp bool
	// charged is what the budget was told beforehand, in case of a crash.
	charged int64

	files, bytes, wireBytes int64
	// err is about the file after the last one sent.
	err  error
	done bool
}

// Run sends the files. It may run on any goroutine, and must be followed by Core.Transferred.
func (t *Transfer) Run(ctx context.Context) {
	for _, f := range t.queue {
		var size int64
		if size, t.err = t.spool.Put(ctx, t.to, f.Name); size > 0 {
			t.files, t.bytes = t.files+1, t.bytes+size
		}
		if t.err != nil {
			break
		}
	}
	if t.hangUp {
		t.to.Hangup()
	}
	t.wireBytes = t.to.WireBytes()
}

// TakeTransfer returns a transfer for the driver to run, or nil.
func (c *Core) TakeTransfer() *Transfer {
	t := c.upstream.wanted
	c.upstream.wanted = nil
	return t
}

// Transferred takes back a transfer that has run.
func (c *Core) Transferred(t *Transfer) {
	u := &c.upstream
	t.done = true
	c.spendBytes(t.wireBytes - u.wireBytes - t.charged)
	u.files, u.bytes, u.wireBytes = u.files+t.files, u.bytes+t.bytes, t.wireBytes
	c.commitSoon()
}

// transfer has the driver run t, and waits for it.
func (c *Core) transfer(j *job, t *Transfer) error {
	u := &c.upstream
	if c.stopping {
		c.spendBytes(-t.charged)
		return ErrStopping
	}
	t.spool, t.to, u.wanted = c.spool, u.sink, t
	// Even a cancelled upload waits, so that there is never a second transfer.
	j.wait(func() bool { return t.done || c.stopping })
	if t.done {
		return t.err
	}
	if u.wanted == t {
		u.wanted = nil
		c.spendBytes(-t.charged)
	}
	return ErrStopping
}
