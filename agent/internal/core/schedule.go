package core

import (
	"math"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// planView puts a view on the agenda if its condition makes it due, and the tier and the CPU allow it.
func (c *Core) planView(v *view) {
	switch {
	case v.planned || v.locked:
	case !c.timePassed(v) && v.pendingRows()+v.heldRows() == 0 || c.waitsForParent(v):
		v.service.owed = false
	case !c.mayRun(v):
	case c.canChange(v):
		c.putOnAgenda(v)
	default:
		c.pullFor(v)
	}
	c.watchDeadline(v)
}

// mayRun reports whether a view that is behind should be refreshed now.
func (c *Core) mayRun(v *view) bool {
	condition, ready := v.def.Refresh, c.mayRetry(&v.failure)
	if c.eager() || condition == nil {
		return ready && c.eager()
	}
	if !ready || !c.Allows(v.work()) {
		// Only its deadline is watched, which costs no bounds and, once it is missed, no timer.
		if v.service.counted == 0 && (c.holdsWith(v, condition, false) || c.latestStartReached(v)) {
			c.owe(v)
		}
		return false
	}
	v.times.came = 0
	if !c.latestStartReached(v) && !c.holds(v, condition) {
		v.postponement.active, v.service.owed = false, false
		if !v.tracked && mentions(condition, catalog.RefreshChange) {
			c.maintain(v, c.track)
		} else {
			c.declineTimeOfDay(v)
		}
		return false
	}
	c.owe(v)
	c.watchDeadline(v) // What has held it up so far is about to be forgotten.
	return !c.pullFor(v) && (v.def.HighPriority || !c.postponed(&v.postponement, shortestInterval(condition)))
}

// timePassed treats a change that now() brings like a pending row, and asks to be woken for the next.
func (c *Core) timePassed(v *view) bool {
	if v.changesAt == math.MaxInt64 || (v.def.Refresh == nil && !c.eager()) {
		return false
	}
	// A view that shows now() itself is always out of date, so time counts in seconds.
	at := max(v.changesAt, min(v.cutAt, c.now.Wall)+row.Second)
	if c.now.Wall < at {
		c.wakeAt(c.now.Mono + time.Duration(min(at-c.now.Wall, 365*row.Day))*time.Microsecond)
		return false
	}
	v.waitingSince = min(v.waitingSince, c.monoOf(at))
	return true
}

func (v *view) work() powerpolicy.Work {
	if v.def.HighPriority {
		return powerpolicy.UrgentRefresh
	}
	return powerpolicy.Refresh
}

// maintain runs work on one view: at once if that is no more than a slice, and otherwise as a job.
func (c *Core) maintain(v *view, work func(*job, *view) error) {
	if c.maintainAs(c.isSmall(v), v, work); !v.planned {
		c.planView(v) // New bounds may make it due, and what is left may need a timer.
	}
}

func (c *Core) maintainAs(small bool, v *view, work func(*job, *view) error) {
	if small && c.env.Config.Maintenance.Mode != "recompute" {
		c.note(&v.failure, "maintenance", v.def.Name, protect(func() error { return work(nil, v) }))
		return
	}
	v.planned = true
	c.start(func(j *job) error {
		defer lock(j, v)()
		return work(j, v)
	}, func(err error) {
		v.planned = false
		c.noteUnlessStopping(&v.failure, "maintenance", v.def.Name, err)
	})
}

// holds evaluates a REFRESH WHEN, and asks to be woken when an interval in it ends.
func (c *Core) holds(v *view, r *catalog.Refresh) bool { return c.holdsWith(v, r, true) }

// holdsWith takes every CHANGE to be false unless bounds is set.
func (c *Core) holdsWith(v *view, r *catalog.Refresh, bounds bool) bool {
	switch r.Kind {
	case catalog.RefreshInterval:
		return v.waitingSince != Never && c.reached(v.waitingSince+r.Interval)
	case catalog.RefreshPending:
		return v.pendingRows()+v.heldRows() > r.Rows
	case catalog.RefreshChange:
		return bounds && v.tracked && c.exceeds(v, r)
	case catalog.RefreshAt:
		return c.timeOfDayCame(v, r)
	}
	decisive := r.Kind == catalog.RefreshAny
	verdict := !decisive
	for _, part := range r.Parts {
		// A time of day is looked at in any case, so that it cannot go by unseen and count later.
		if (verdict != decisive || mentions(part, catalog.RefreshAt)) && c.holdsWith(v, part, bounds) == decisive {
			verdict = decisive
		}
	}
	return verdict
}

func mentions(r *catalog.Refresh, kind catalog.RefreshKind) bool {
	for _, part := range r.Parts {
		if mentions(part, kind) {
			return true
		}
	}
	return r.Kind == kind
}

func shortestInterval(r *catalog.Refresh) time.Duration {
	if r.Kind == catalog.RefreshInterval {
		return r.Interval
	}
	shortest := Never
	for _, part := range r.Parts {
		shortest = min(shortest, shortestInterval(part))
	}
	return shortest
}
