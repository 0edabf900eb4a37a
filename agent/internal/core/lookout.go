package core

import (
	"math"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// lookout has a view's alerts judged as if the view were refreshed after every message.
// A message is passed over if the bounds show that it moves no key. Any other leaves a look,
// and no refresh goes past a look without stopping at it.
type lookout struct {
	alerts *alert.Relation
	// plan is the fingerprint of the view.
	plan string
	// moves means that the view reads now(). Bounds say nothing of when a pending row would leave it.
	moves bool
	// judged is set once the alerts have judged the view's present contents.
	judged bool
	// rows and heldRows are what the inputs had after the last message, and day the first that the retention then left.
	rows, heldRows, day int64

	// awaited are held blocks that came before the message in doubt. Its look waits for them until awaitUntil.
	awaited    []*heldBlock
	awaitUntil time.Duration

	// looks wait to be judged, in order, and last is the one that was judged before them.
	looks   []look
	last    look
	unsaved bool
}

// look is a moment at which the alerts must see the view.
type look struct {
	cut         uint64
	rows, cutAt int64
	// timer marks the end of a FOR.
	timer bool
}

// openLookouts runs once the views and the held blocks are restored.
func (c *Core) openLookouts() error {
	for _, v := range c.views {
		alerts := c.alerts.Relation(v.def.Name)
		if alerts == nil || !c.watchful() {
			continue
		}
		v.lookout = &lookout{alerts: alerts, plan: ivm.Fingerprint(v.def.Plan)}
		plan.Walk(v.def.Plan, func(node plan.Node) {
			switch node.(type) {
			case *plan.Clock, *plan.Rolling:
				v.lookout.moves = true
			}
		})
		v.recount()
		c.watched = append(c.watched, v)
	}
	if err := c.restoreLooks(); err != nil {
		return err
	}
	for _, v := range c.watched {
		v.lookout.rows, v.lookout.heldRows = v.inputRows(), v.heldRows()
		for h := range v.heldBlocks {
			h.putOff = true
		}
		c.doubt(v)
	}
	return nil
}

// recount follows a change of a view's rows that onChange was not told of.
func (v *view) recount() {
	if l := v.lookout; l != nil {
		l.judged = false
		l.alerts.Recount(v.state.Rows())
	}
}

// lookAfterMessage follows each message or statement that may have added rows.
func (c *Core) lookAfterMessage() {
	for _, v := range c.watched {
		l := v.lookout
		rows, heldRows := v.inputRows(), v.heldRows()
		if rows == l.rows && heldRows == l.heldRows {
			continue
		}
		l.rows, l.heldRows = rows, heldRows
		for _, input := range v.inputs {
			c.flush(input.source)
		}
		switch {
		case l.awaited != nil:
			c.pullAll(v)
			c.endAwait(v)
		case c.passesRetention(v) || c.inDoubt(v):
			c.doubt(v)
		case l.alerts.Deadline() != Never:
			c.pullAll(v) // The end of a FOR must find every row here.
		}
		c.planLooks(v)
	}
	for _, v := range c.watched {
		v.notePutOff()
	}
}

func (c *Core) inDoubt(v *view) bool {
	l := v.lookout
	return c.eager() || l.moves || !l.judged || len(l.looks) > 0 || !v.tracked || l.alerts.InDoubt(v.pending.MayFlipKeyed)
}

// passesRetention reports, once, that a refresh would now drop another day.
func (c *Core) passesRetention(v *view) bool {
	if v.def.Retention == 0 || !c.now.Trusted {
		return false
	}
	before := v.lookout.day
	v.lookout.day = row.FloorDiv(c.now.Wall-v.def.Retention.Microseconds(), row.Day)
	return v.lookout.day != before
}

// lookAtTimers adds a look for each FOR that ended before a time. While looks wait, each completes those before it.
func (c *Core) lookAtTimers(v *view, before time.Duration) {
	for l := v.lookout; len(l.looks) == 0 && l.awaited == nil && l.alerts.Deadline() < before; {
		deadline := l.alerts.Deadline()
		c.addLook(v, c.now.Wall-(c.now.Mono-deadline).Microseconds(), true)
		if c.planLooks(v); l.alerts.Deadline() == deadline {
			return
		}
	}
}

// planLookouts runs in every tier, whatever the CPU is doing.
func (c *Core) planLookouts() {
	c.lookAfterMessage()
	for _, v := range c.watched {
		l := v.lookout
		c.endAwait(v)
		if c.planLooks(v); l.awaited != nil {
			continue
		}
		c.lookAtTimers(v, c.now.Mono+1)
		if len(l.looks) == 0 && !v.locked && (!l.judged || v.nextMove() <= c.now.Wall) {
			c.addLook(v, c.now.Wall, false)
			c.planLooks(v)
		}
		// Otherwise a job or a retry is on its way, and another round follows it.
		if len(l.looks) == 0 && !v.locked {
			c.wakeAt(l.alerts.Deadline())
			if at := v.nextMove(); at != math.MaxInt64 {
				c.wakeAt(c.now.Mono + time.Duration(min(at-c.now.Wall, 365*row.Day))*time.Microsecond)
			}
		}
	}
}

// nextMove returns when now() alone may next change the view, which is at most once a second.
func (v *view) nextMove() int64 { return max(v.changesAt, v.cutAt+row.Second) }

// watchers says which alerts watch a view, after a separator, or is empty.
func (c *Core) watchers(v *view, separator string) string {
	alerts := c.alerts.Relation(v.def.Name)
	if alerts == nil {
		return ""
	}
	return separator + "whatever may change an alert (" + shorten(strings.Join(alerts.Names(), ", ")) + "), in any tier"
}
