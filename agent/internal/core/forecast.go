package core

import (
	"math"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	forecastPrefix = "forecast/"
	// maxBacklogTicks is for how long after a gap a flood is taken for a backlog and not for a new rate.
	maxBacklogTicks = 15
)

// arrivals is what has been learned of one source.
type arrivals struct {
	planner.Arrivals
	// rows is the source's count at the start of the tick, and deletes counts those since.
	rows, deletes int64
}

// learning is the tick that is being counted. It sets no timer: the first round after its end closes it.
type learning struct {
	began clock.Time
	// listened is the intake's count at its start.
	listened time.Duration
	// backlogTicks counts down the ticks that may hold what a broker kept during a gap.
	backlogTicks int
	saveAt       time.Duration
}

func (c *Core) openForecasts() error {
	for _, s := range c.sources {
		if stored := c.store.Get(keyOf(forecastPrefix, s.def.Name)); stored != nil {
			if err := s.arrivals.Load(stored); err != nil {
				return err
			}
		}
	}
	if c.beginTick(); c.store.Head() > 1 {
		c.learning.backlogTicks = maxBacklogTicks
	}
	c.learning.saveAt = c.now.Mono + checkpointEvery
	return nil
}

func (c *Core) beginTick() {
	c.learning.began, c.learning.listened = c.now, c.intake.listened
	for _, s := range c.sources {
		s.arrivals.rows, s.arrivals.deletes = s.counts.rows, 0
	}
}

// learn runs before a round's events, so all rows since the tick began came within it, and silence followed.
func (c *Core) learn() {
	l := &c.learning
	passed := c.now.Mono - l.began.Mono
	if passed < planner.Tick || !c.watchful() {
		return
	}
	defer c.beginTick()
	heard, slept := c.intake.listened-l.listened, c.now.Asleep-l.began.Asleep
	gap := passed-heard > planner.Tick/10
	dated := l.began.Trusted && c.clockState() == "trusted" && abs(c.now.Offset()-l.began.Offset()) < row.Minute
	flood := false
	for _, s := range c.sources {
		a := &s.arrivals
		tick := planner.Observation{Start: l.began.Wall, Dated: dated, Length: planner.Tick, Rows: s.counts.rows - a.rows, Deletes: a.deletes}
		switch {
		case slept > 0:
			// A gateway that sleeps gets its rows as backlogs, each of which stands for one sleep.
			tick.Length = passed
		case s.filter != "" && gap:
			continue
		case s.filter != "" && l.backlogTicks > 0 && a.floods(tick, l.backlogTicks == maxBacklogTicks):
			flood = true
			continue
		}
		a.Observe(tick)
		a.Observe(planner.Observation{Start: tick.Start + tick.Length.Microseconds(), Dated: dated, Length: passed - tick.Length})
	}
	switch {
	case gap && slept <= 0:
		l.backlogTicks = maxBacklogTicks
	case flood && passed < 2*planner.Tick:
		l.backlogTicks--
	default:
		l.backlogTicks = 0
	}
}

// floods reports whether a tick soon after a gap may hold more than its own rows. The first always may.
func (a *arrivals) floods(tick planner.Observation, first bool) bool {
	usual := a.Forecast(tick.Start, tick.Dated, tick.Length)
	return first || usual.Known && float64(tick.Rows) > max(usual.Peak, 2*usual.Rows)
}

func (a *arrivals) countDeletes(changes *row.Batch) {
	for _, weight := range changes.Weights {
		if weight < 0 {
			a.deletes++
		}
	}
}

// saveForecasts rides on a commit that writes anyway, and on few of those.
func (c *Core) saveForecasts() {
	if !c.watchful() || !c.stopping && (c.now.Mono < c.learning.saveAt || !c.store.Dirty()) {
		return
	}
	c.learning.saveAt = c.now.Mono + checkpointEvery
	for _, s := range c.sources {
		if s.arrivals.Forecast(0, false, planner.Tick).Known {
			c.store.Set(keyOf(forecastPrefix, s.def.Name), s.arrivals.Append(nil))
		}
	}
}

// forecast predicts a source's changes in the span that begins now.
func (c *Core) forecast(s *source, span time.Duration) planner.Forecast {
	f := s.arrivals.Forecast(c.now.Wall, c.clockState() == "trusted", span)
	for _, m := range s.constraints.monitors {
		// One with a WHERE leaves other rows free, and one that was broken lately is not believed.
		if def := m.Def; def.Where == nil && def.Period > 0 && (m.Violations == 0 || c.now.Wall-m.LastAt > row.Day) {
			f = f.Limit(def.MaxRows, time.Duration(min(def.Period, math.MaxInt64/1000))*time.Microsecond, span)
		}
	}
	return f
}

// untilDue is how long it should be until a view's interval ends.
func (c *Core) untilDue(v *view) time.Duration {
	interval := longestWait(v.def.Refresh)
	if interval == Never {
		return 0
	}
	return max(0, interval-(c.now.Mono-min(v.waitingSince, c.now.Mono)))
}
