package core

import (
	"errors"

	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// spooledKey holds the spool's roll, so that a waiting file that vanishes is missed.
const spooledKey = "spooled"

// saveSpooled runs with each commit.
func (c *Core) saveSpooled() {
	files, bytes := c.spool.Pending()
	if now := [2]int64{int64(files), bytes}; now != c.damage.spooled {
		c.damage.spooled = now
		c.store.Set(spooledKey, c.spool.Roll())
	}
}

func (c *Core) recallSpooled() {
	if roll := c.store.Get(spooledKey); len(roll) > 0 {
		c.spool.Recall(roll)
		c.damage.spooled[0] = -1
	}
}

// repairSpool writes each damaged waiting file again. It waits for an upload in progress, and holds off the next.
func (c *Core) repairSpool(j *job, found *report.Repair, next func(bytes int64) error) error {
	u := &c.upstream
	if j.wait(func() bool { return !u.busy || j.err() != nil }); j.err() != nil {
		return j.err()
	}
	u.busy = true
	defer func() { u.busy = false }()
	for _, f := range c.spool.Queue() {
		if err := next(f.Size); err != nil {
			return err
		}
		if !c.spool.Waits(f) {
			continue
		}
		err := c.spool.Check(f)
		if errors.Is(err, spool.ErrDamaged) {
			found.Add("outgoing/"+f.Name, "")
			if err = nil; !found.DryRun {
				err = c.despiteRestatement(j, func() error { return (&wakeUp{core: c, job: j}).restage(f) })
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
