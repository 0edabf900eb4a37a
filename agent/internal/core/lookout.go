package core

import (
	"math"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// lookout has a view's alerts judged as if the view were refreshed after every message.
// A message is passed over if the bounds show that it moves no key. Any other leaves a look,
// and no refresh goes past a look without stopping at it.
type lookout struct {
	alerts *alert.Relation
	// plan is the fingerprint of the view.
	plan string
	// judged is set once the alerts have judged the view's present contents.
	judged bool
	// rows and heldRows are what the inputs had after the last message, and day the first that the retention then left.
	rows, heldRows, day int64

	// passed is the last moment that went by without a look.
	passed look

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
		c.doubt(v, c.now.Wall)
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
		case c.passesRetention(v) || c.inDoubt(v, c.now.Wall):
			c.doubt(v, c.now.Wall)
		case l.alerts.Deadline() != Never:
			c.pullAll(v) // The end of a FOR must find every row here.
		}
		c.planLooks(v)
	}
	for _, v := range c.watched {
		v.notePutOff()
	}
}

// inDoubt reports whether a refresh at a wall time could move a key. If not, that moment is passed over.
func (c *Core) inDoubt(v *view, wall int64) bool {
	l := v.lookout
	if c.eager() || !l.judged || len(l.looks) > 0 || !v.tracked {
		return true
	}
	if v.pending.Advance(wall); l.alerts.InDoubt(v.pending.MayFlipKeyed) {
		return true
	}
	l.passed = look{rows: v.inputRows(), cutAt: wall}
	return false
}

// passedSince reports whether a moment after the given one went by without a look.
func (l *lookout) passedSince(rows, wall int64) bool {
	return l.passed.rows > rows || l.passed.cutAt > wall
}

// passesRetention reports, once, that a refresh would now drop another day.
func (c *Core) passesRetention(v *view) bool {
	date, believed := c.believedDate()
	if v.def.Retention == 0 || !believed {
		return false
	}
	before := v.lookout.day
	v.lookout.day = row.FloorDiv(date-v.def.Retention.Microseconds(), row.Day)
	return v.lookout.day != before
}

// lookAtTimers goes through the ends of FOR and the moves of now() before a time. While looks wait, each does so for itself.
func (c *Core) lookAtTimers(v *view, before time.Duration) {
	l := v.lookout
	for moves := 0; moves <= maxMoves && len(l.looks) == 0 && l.awaited == nil; moves++ {
		deadline := l.alerts.Deadline()
		wall, mono := c.nextAsk(v)
		switch {
		case min(deadline, mono) >= before || v.failure.count > 0:
			return
		case deadline <= mono:
			c.addLook(v, c.now.Wall-(c.now.Mono-deadline).Microseconds(), true)
		case moves == maxMoves:
			l.passed.cutAt = c.now.Wall
			c.doubt(v, c.now.Wall)
		case c.inDoubt(v, wall):
			l.passed.cutAt = wall // The look may find nothing to refresh.
			c.doubt(v, wall)
		}
		if c.planLooks(v); deadline <= mono && l.alerts.Deadline() == deadline {
			return
		}
	}
}

// nextAsk returns when now() alone may next change a view with its pending rows, on both clocks.
func (c *Core) nextAsk(v *view) (wall int64, mono time.Duration) {
	l := v.lookout
	if wall = v.nextMove(); v.locked && !v.tracked {
		return wall, Never // The refresh is not over. The next look makes up for it.
	}
	if v.tracked && !v.pending.Opaque() && l.passedSince(v.rowsAtCut, v.cutAt) {
		wall = max(v.pending.NextChange(), l.passed.cutAt+row.Second)
	}
	if wall == math.MaxInt64 {
		return wall, Never
	}
	return wall, c.now.Mono + time.Duration(max(-365*row.Day, min(wall-c.now.Wall, 365*row.Day)))*time.Microsecond
}

// planLookouts runs in every tier, whatever the CPU is doing.
func (c *Core) planLookouts() {
	c.lookAfterMessage()
	for _, v := range c.watched {
		l := v.lookout
		c.endAwait(v)
		c.planLooks(v)
		if len(l.looks) == 0 && l.awaited == nil && !v.locked && (!l.judged || v.failure.count > 0 || (!v.tracked && l.passedSince(v.rowsAtCut, v.cutAt))) {
			c.doubt(v, c.now.Wall)
			c.planLooks(v)
		}
		// While a look waits, a job, a retry or a device's answer is on its way, and a round follows that.
		if c.lookAtTimers(v, c.now.Mono+1); l.awaited != nil {
			c.wakeAt(l.awaitUntil)
		} else if len(l.looks) == 0 {
			_, mono := c.nextAsk(v)
			c.wakeAt(min(mono, l.alerts.Deadline()))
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
