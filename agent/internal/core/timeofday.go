package core

import (
	"math"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// timesOfDay is the state of a view's AT conditions. One holds once its time has come round since
// the oldest pending change, so a time that was missed is made up for once, and nothing need be stored for it.
type timesOfDay struct {
	// waitingSince is the view's as last seen, and waitingFrom its wall time before any later step of the clock.
	waitingSince time.Duration
	waitingFrom  int64
	// served is the last time that a refresh answered, so that a small step back does not bring it round again.
	served int64
	// declined is when a time last came while the rest of the condition did not hold. It is stored.
	declined int64
	// came is the time that made an AT hold at the last look, or 0.
	came int64
	// next remembers each condition's last answer from the calendar.
	next map[*catalog.Refresh][2]int64
}

// timeOfDayCame decides an AT, and asks to be woken at its time. With no trusted clock it counts 24 hours instead.
func (c *Core) timeOfDayCame(v *view, r *catalog.Refresh) bool {
	if v.waitingSince == Never {
		return false
	}
	if !c.now.Trusted {
		return c.reached(v.waitingSince + 24*time.Hour)
	}
	at := c.nextTimeOfDay(v, r)
	if c.now.Wall < at {
		c.wakeAt(c.now.Mono + time.Duration(at-c.now.Wall)*time.Microsecond)
		return false
	}
	v.times.came = max(v.times.came, at)
	return true
}

func (c *Core) nextTimeOfDay(v *view, r *catalog.Refresh) int64 {
	t, from := &v.times, c.now.Wall-(c.now.Mono-v.waitingSince).Microseconds()
	if t.next == nil {
		t.next, t.waitingSince = map[*catalog.Refresh][2]int64{}, Never
	}
	if t.waitingSince != v.waitingSince {
		t.waitingSince, t.waitingFrom = v.waitingSince, math.MaxInt64
	}
	if from < t.waitingFrom-leastStep {
		t.waitingFrom = from
	}
	if t.served > c.now.Wall+row.Hour {
		t.served = 0
	}
	if t.declined > c.now.Wall+row.Hour {
		t.declined = 0
	}
	after := max(t.waitingFrom, t.served, t.declined)
	known, ok := t.next[r]
	if !ok || after < known[0] || after >= known[1] {
		known = [2]int64{after, planner.NextAt(time.UnixMicro(after), r.TimeOfDay, r.Zone).UnixMicro()}
		t.next[r] = known
	}
	return known[1]
}

// declineTimeOfDay lets a time go by at which the rest of an AND did not hold.
func (c *Core) declineTimeOfDay(v *view) {
	if t := &v.times; t.came != 0 {
		t.declined, t.came = c.now.Wall, 0
		c.saveService(v)
		c.holds(v, v.def.Refresh) // It sets the timer for the next.
	}
}
