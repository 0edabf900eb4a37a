package core

import (
	"slices"
	"time"
)

// lookPatience is how long an alert in doubt waits for earlier rows that a device holds, without which it could fire falsely.
const lookPatience = 2 * time.Second

func (v *view) heldBlocks(yield func(*heldBlock) bool) {
	for _, input := range v.inputs {
		for _, h := range input.source.held.blocks {
			if !yield(h) {
				return
			}
		}
	}
}

// notePutOff marks a block that has just come, if no one has asked for its rows.
func (v *view) notePutOff() {
	for _, input := range v.inputs {
		if blocks := input.source.held.blocks; len(blocks) > 0 && blocks[len(blocks)-1].pulls == 0 {
			blocks[len(blocks)-1].putOff = true
		}
	}
}

// doubt pulls what devices hold, and asks for a look once the rows that were put off are here.
func (c *Core) doubt(v *view, wall int64) {
	if !c.await(v) {
		c.addLook(v, wall, false)
	}
}

// await pulls what devices hold, and reports whether the next look must wait for some of it.
func (c *Core) await(v *view) bool {
	l := v.lookout
	if c.pullAll(v); l.awaited != nil {
		return true
	}
	for h := range v.heldBlocks {
		if h.putOff && !c.eager() && (h.pulls == 0 || (h.pulls == 1 && c.now.Mono < h.pulledAt+lookPatience)) {
			l.awaited, l.awaitUntil = append(l.awaited, h), c.now.Mono+lookPatience
		}
	}
	return l.awaited != nil
}

// endAwait asks for the look once the awaited blocks have come, or their time is up.
func (c *Core) endAwait(v *view) {
	l := v.lookout
	l.awaited = slices.DeleteFunc(l.awaited, func(h *heldBlock) bool { return c.store.Get(h.key) == nil })
	if l.awaited != nil && (len(l.awaited) == 0 || c.reached(l.awaitUntil)) {
		l.awaited, l.passed = nil, look{rows: v.inputRows(), cutAt: c.now.Wall}
		c.addLook(v, c.now.Wall, false)
	}
}

// pullAll asks for each block of a view's inputs that has not been asked for, now or once the broker is back.
func (c *Core) pullAll(v *view) {
	for _, input := range v.inputs {
		s := input.source
		for _, h := range s.held.blocks {
			if h.pulls > 0 {
				continue
			}
			if h.nextPull = c.now.Mono; c.intake.subscribed {
				c.pull(h)
			}
			s.held.due = min(s.held.due, h.nextPull)
		}
	}
}
