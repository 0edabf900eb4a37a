package core

import (
	"bufio"

	"github.com/crocoedge/crocoedge/internal/row"
)

// leastRewind is how far, in microseconds, a view's now() may be ahead of the clock and simply wait for it.
const leastRewind = 60 * row.Second

// busy reports whether a refresh of the view is under way or waits its turn.
func (v *view) busy() bool {
	return v.locked || v.planned || (v.lookout != nil && len(v.lookout.looks) > 0)
}

// planRewinds takes back each view whose now() is ahead of the clock, since it cannot go back by itself.
func (c *Core) planRewinds() {
	if !c.clock.steppedBack || (!c.now.Trusted && c.uploadAwaitsClock()) {
		return
	}
	c.clock.steppedBack = false
	for _, s := range c.sources {
		for _, m := range s.constraints.monitors {
			m.ForgetAfter(c.now.Wall)
		}
	}
	inTime := func(saved contents) bool { return !saved.state.NowIsAfter(c.now.Wall + leastRewind) }
	for _, v := range c.everyView() {
		switch {
		case v.busy():
			c.clock.steppedBack = true
		case inTime(v.contents):
		case c.holdsAllRows(v) || v.state.NowIsAfter(c.now.Wall+farStep) || c.earlier(v, inTime) != nil:
			c.log.Info("a view is built again, as the clock has gone back", "view", v.def.Name)
			c.rewind(v, inTime)
		}
	}
}

// canRewind reports whether a view can be taken back to a log position and forget nothing.
func (c *Core) canRewind(v *view, position uint64) bool {
	return c.holdsAllRows(v) || c.earlier(v, func(saved contents) bool { return saved.cut <= position }) != nil
}

// earlier returns a stand-in for the view at its newest checkpoint that will do, or nil.
func (c *Core) earlier(v *view, willDo func(contents) bool) (found *view) {
	for _, checkpoint := range c.store.Checkpoints() {
		if part, saved := checkpoint.Part(v.key); saved && found == nil {
			old := &view{def: v.def, key: v.key, inputs: v.inputs}
			if c.restoreView(old, bufio.NewReader(part)) == nil && willDo(old.contents) && c.completeBetween(v, old.cut, c.store.Head()) == timeBegins {
				found = old
			}
		}
		checkpoint.Close()
	}
	return found
}

// rewind takes a view back to a checkpoint, or else to nothing, as a crash would. Unlike then,
// subscribers must hear of the difference, which they do at the next refresh.
func (c *Core) rewind(v *view, willDo func(contents) bool) {
	old := c.earlier(v, willDo)
	if old == nil {
		old = &view{}
		old.contents, _ = c.emptyContents(v.def) // It compiled when the view was opened.
	}
	if v.state.NowIsAfter(c.now.Wall + leastRewind) {
		old.partitions.dirty = nil // Files have changed with no new row, so all are written again.
	}
	if a := v.announcer; a != nil {
		if !v.behindAnnounced() {
			for b := range v.state.Rows() {
				a.changes.Add(negated(b))
			}
			for b := range old.state.Rows() {
				a.changes.Add(b)
			}
		}
		a.cut, a.cutAt = old.cut, old.cutAt
	}
	v.contents, v.partitions.dirty, v.changed = old.contents, old.partitions.dirty, true
	c.restorePartitions(v)
	c.adopt(v, v.contents)
	if l := v.lookout; l != nil {
		l.passed, l.last = look{}, look{}
	}
	c.stir()
}
