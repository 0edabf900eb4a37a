package core

import (
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// shortestReplayInterval keeps settings meant for a live trial from making a replay upload every message.
const shortestReplayInterval = time.Minute

// What a schedule owes from when it falls due until a wake-up has seen to it.
const (
	owesViews = 1 << iota
	owesRows
)

// schedule is the relations that share an interval, and so go up together.
type schedule struct {
	interval time.Duration
	last     time.Duration
	// lastWall and owes are stored, or frequent restarts would put uploads off for ever.
	lastWall, owes int64
	sources        []*source
	views          []*view
}

func (c *Core) scheduleOf(r *catalog.Relation) *schedule {
	interval := r.SyncInterval
	if interval == 0 {
		interval = c.env.Config.Upstream.Interval
	}
	u := &c.upstream
	if i := slices.IndexFunc(u.schedules, func(s *schedule) bool { return s.interval == interval }); i >= 0 {
		return u.schedules[i]
	}
	s := &schedule{interval: interval, lastWall: c.now.Wall}
	c.loadNumbers(s.key(), &s.lastWall, &s.owes)
	s.lastWall = min(s.lastWall, c.now.Wall)
	s.last = c.monoOf(s.lastWall)
	c.setOwed(s, s.owes)
	u.schedules = append(u.schedules, s)
	return s
}

func (s *schedule) key() string { return schedulePrefix + s.interval.String() }

// begin starts a schedule's next interval, and leaves its news to a wake-up.
func (c *Core) begin(s *schedule) {
	s.last, s.lastWall = c.now.Mono, c.now.Wall
	c.setOwed(s, owesViews|owesRows)
}

func (c *Core) setOwed(s *schedule, owes int64) {
	s.owes = owes
	c.saveNumbers(s.key(), &s.lastWall, &s.owes)
}

// every is an interval as the tier stretches it.
func (c *Core) every(interval time.Duration) time.Duration {
	every, _ := c.rule().UploadEvery(interval)
	if c.env.Role == Replay {
		return max(every, shortestReplayInterval)
	}
	return every
}

// endsAtMidnight reports whether a schedule follows the UTC day, so that each partition gets one file and not two.
func (c *Core) endsAtMidnight(s *schedule) bool {
	return s.interval%(24*time.Hour) == 0 && c.now.Trusted
}

func (c *Core) dueAt(s *schedule) time.Duration {
	due := s.last + c.every(s.interval)
	if !c.endsAtMidnight(s) {
		return due
	}
	// The minute allows for the drift between the two clocks.
	wall := c.now.Wall + (due - c.now.Mono).Microseconds()
	return due + time.Duration(row.FloorDiv(wall+row.Minute, row.Day)*row.Day-wall)*time.Microsecond
}

// nearlyDue reports whether a schedule should join a wake-up, rather than have its own soon after.
func (c *Core) nearlyDue(s *schedule) bool {
	if c.endsAtMidnight(s) {
		return c.dueAt(s)-c.now.Mono < time.Minute
	}
	return c.dueAt(s)-c.now.Mono <= c.every(s.interval)/4
}

func (c *Core) hasNews(s *schedule) bool {
	return s.owes != 0 || slices.ContainsFunc(s.sources, (*source).unexported) || c.viewsHaveNews(s)
}

func (c *Core) viewsHaveNews(s *schedule) bool {
	return slices.ContainsFunc(s.sources, func(s *source) bool { return s.isTable() && s.unexported() }) ||
		slices.ContainsFunc(s.views, func(v *view) bool { return c.unexported(v) && c.Allows(v.work()) })
}
