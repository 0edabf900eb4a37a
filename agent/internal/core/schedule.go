package core

import (
	"math"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// planView refreshes a view if its condition makes it due, and the tier and the CPU allow it.
func (c *Core) planView(v *view) {
	if v.planned || v.locked || (!c.timePassed(v) && v.pendingRows()+v.heldRows() == 0) || !c.mayRetry(&v.failure) {
		return
	}
	if c.waitsForParent(v) || !c.eager() && !c.due(v) {
		return
	}
	if !c.canChange(v) {
		c.pullFor(v)
	} else if v.family != nil {
		v.family.due = append(v.family.due, v)
	} else {
		c.maintain(v, c.refresh)
	}
}

// due reports whether a view should be refreshed now.
func (c *Core) due(v *view) bool {
	condition := v.def.Refresh
	if condition == nil || !c.Allows(v.work()) {
		return false
	}
	if !c.holds(v, condition) {
		v.postponement.active = false
		if !v.tracked && mentions(condition, catalog.RefreshChange) {
			c.maintain(v, c.track)
		}
		return false
	}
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

// maintain runs refresh or track: at once if that is no more than a slice, and otherwise as a job.
func (c *Core) maintain(v *view, work func(*job, *view) error) {
	small := v.pending.Chain() && v.pendingRows() <= row.BatchRows && c.store.Head()-v.cut <= recordsPerSlice
	if c.maintainAs(small, v, work); !v.planned {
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
func (c *Core) holds(v *view, r *catalog.Refresh) bool {
	switch r.Kind {
	case catalog.RefreshInterval:
		return v.waitingSince != Never && c.reached(v.waitingSince+r.Interval)
	case catalog.RefreshPending:
		return v.pendingRows()+v.heldRows() > r.Rows
	case catalog.RefreshChange:
		return v.tracked && c.exceeds(v, r)
	}
	decisive := r.Kind == catalog.RefreshAny
	for _, part := range r.Parts {
		if c.holds(v, part) == decisive {
			return decisive
		}
	}
	return !decisive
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
