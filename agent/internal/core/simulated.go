package core

import "math"

// A simulated core is a live one that decides everything as usual, but spares the disk, so that a year takes seconds.
func (c *Core) simulated() bool { return c.env.SimulatedSpool != nil }

// commitStore leaves a simulated core's commits in memory until there are many, or it stops.
func (c *Core) commitStore() error {
	if c.simulated() && !c.stopping && !c.bufferFull() {
		return nil
	}
	return c.store.Commit()
}

// skipsCheckpoint passes over all a simulated core's checkpoints but the last, which is the only one that is read.
func (c *Core) skipsCheckpoint() bool {
	if !c.simulated() || c.stopping {
		return false
	}
	for _, v := range c.views {
		v.changed = false
	}
	for _, s := range c.sources {
		s.changed = false
	}
	return true
}

// skipsHealth spares a simulated core the rows of _health that nothing reads.
func (c *Core) skipsHealth() bool {
	return c.simulated() && len(c.builtins.readHealth) == 0 && !c.env.Config.Upstream.Builtin
}

// Maintained returns the views' refreshes and folded rows so far, and the wall time of the
// refresh that is longest ago. It is much cheaper than Status.
func (c *Core) Maintained() (refreshes, rows, stalest int64) {
	stalest = math.MaxInt64
	for _, v := range c.views {
		refreshes, rows = refreshes+v.refreshes, rows+v.rowsAtCut
		if v.def.Refresh != nil || v.def.Sync {
			stalest = min(stalest, v.cutAt)
		}
	}
	return refreshes, rows, min(stalest, c.now.Wall)
}
