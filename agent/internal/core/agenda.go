package core

import (
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// agenda gathers the refreshes of one wake-up.
type agenda struct {
	due []*view
	// pullFrom is a time before which no view is nearly due.
	pullFrom time.Duration
	// refreshing says that this round has begun a refresh.
	refreshing bool
}

// planViews refreshes the views that are due, and with them those that soon would be.
func (c *Core) planViews() {
	c.agenda.refreshing = false
	others := c.wake
	if c.findDue(); len(c.agenda.due) == 0 {
		return
	}
	c.pullForward()
	c.runDue(true)
	// The timers of those that ran are void, and what is left of them may need others.
	c.wake = others
	c.findDue()
	c.runDue(false)
}

func (c *Core) findDue() {
	for _, v := range c.loners {
		c.planView(v)
	}
	for _, s := range c.sources {
		for _, f := range s.families {
			c.planFamily(f)
		}
	}
}

func (c *Core) putOnAgenda(v *view) {
	v.planned, c.agenda.due = true, append(c.agenda.due, v)
}

// pullForward adds the views whose interval is nearly over. They would run anyway, so a tolerance loses nothing by it.
func (c *Core) pullForward() {
	a := &c.agenda
	if c.now.Mono <= a.pullFrom || c.eager() {
		return
	}
	a.pullFrom = Never
	for _, v := range c.views {
		switch from := v.pullFrom(); {
		case c.now.Mono <= from:
			a.pullFrom = min(a.pullFrom, from)
		case v.planned || v.locked || v.failure.count > 0 || v.postponement.active || v.heldRows() > 0:
		case c.Allows(v.work()) && c.canChange(v) && !c.waitsForParent(v) && (v.def.HighPriority || !c.cpuBusy()):
			c.putOnAgenda(v)
		}
	}
}

// cpuBusy reports whether work that has just fallen due would wait for the CPU.
func (c *Core) cpuBusy() bool {
	wake := c.wake
	defer func() { c.wake = wake }()
	return c.postponed(&postponement{}, Never)
}

// refreshWithUpload gives the views that are nearly due the wake-up of an upload.
func (c *Core) refreshWithUpload() {
	c.pullForward()
	c.runDue(false)
}

// uploadReached reports whether a schedule is due, or so nearly that it should share this round's refresh.
func (c *Core) uploadReached(s *schedule) bool {
	due := c.dueAt(s)
	if c.agenda.refreshing && !c.endsAtMidnight(s) && due-c.now.Mono < planner.UploadPullForward(s.interval) {
		return true
	}
	return c.reached(due)
}

// pullFrom returns when a view becomes nearly due.
func (v *view) pullFrom() time.Duration {
	interval := longestWait(v.def.Refresh)
	if interval == Never || v.waitingSince == Never {
		return Never
	}
	return v.waitingSince + interval - v.service.lead - planner.PullForward(interval)
}

// longestWait returns the interval that alone makes a condition hold. One under an AND is a least wait instead.
func longestWait(r *catalog.Refresh) time.Duration {
	longest := Never
	switch {
	case r == nil:
	case r.Kind == catalog.RefreshInterval:
		return r.Interval
	case r.Kind == catalog.RefreshAny:
		for _, part := range r.Parts {
			longest = min(longest, longestWait(part))
		}
	}
	return longest
}

// runDue refreshes the agenda's views: at once, if allowed, those that are no more than a slice, and the rest as jobs.
func (c *Core) runDue(atOnce bool) {
	const mostAtOnce = 32
	a := &c.agenda
	if len(a.due) == 0 {
		return
	}
	var small, large []*view
	for _, v := range a.due {
		if atOnce && len(a.due) <= mostAtOnce && c.isSmall(v) && c.env.Config.Maintenance.Mode != "recompute" {
			small = append(small, v)
		} else {
			large = append(large, v)
		}
	}
	a.due, a.refreshing = a.due[:0], true
	// If other views of the wake-up need a job, these join it and share its read.
	if len(large) > 0 {
		small, large = nil, append(large, small...)
	}
	c.noteRefreshes(small, c.refreshEach(nil, small), nil)
	for _, v := range large {
		v.service.urgency = c.urgencyOf(v)
	}
	for _, party := range planner.Parties(large, c.now.Mono, func(v *view) planner.Urgency { return v.service.urgency }) {
		c.startRefresh(party)
	}
}

func (c *Core) isSmall(v *view) bool {
	return v.pending.Chain() && v.pendingRows() <= row.BatchRows && c.store.Head()-v.cut <= recordsPerSlice
}

func (c *Core) startRefresh(party []*view) {
	var failures map[*view]error
	j := c.start(func(j *job) error {
		defer lock(j, party...)()
		failures = c.refreshEach(j, party)
		return nil
	}, func(err error) { c.noteRefreshes(party, failures, err) })
	j.urgency = new(party[0].service.urgency)
	for _, v := range party {
		v.service.job = j
	}
}

func (c *Core) noteRefreshes(party []*view, failures map[*view]error, ofAll error) {
	for _, v := range party {
		err := ofAll
		if err == nil {
			err = failures[v]
		}
		if v.planned, v.service.job = false, nil; v.family != nil {
			v.family.touch(v)
		}
		c.noteUnlessStopping(&v.failure, "maintenance", v.def.Name, err)
	}
}
