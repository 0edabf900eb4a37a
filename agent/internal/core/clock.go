package core

import (
	"time"

	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	clockKey = "clock"
	// leastStep is the least move of the wall clock, in microseconds, that is taken for a step.
	leastStep = row.Second
)

// wallClock is what the core knows of its wall clock's past.
type wallClock struct {
	belief      belief
	provisional provisional
	// shifts has each source's corrections, by its key, once they have been read.
	shifts map[string][]span
	// steppedBack means that some view's now() may be ahead of the clock.
	steppedBack bool
	// steppedAway is how far the clock is taken to have been stepped between the last run's last commit and this start.
	steppedAway int64
}

// clockRecord is the clock at a commit.
type clockRecord struct{ boot, wall, mono, trusted int64 }

func (c *Core) clockFields(r *clockRecord) []*int64 {
	b := &c.clock.belief
	return []*int64{&r.boot, &r.wall, &r.mono, &r.trusted, &b.date, &b.rival, &b.proven}
}

func (c *Core) openClock() error {
	var last clockRecord
	c.loadNumbers(clockKey, c.clockFields(&last)...)
	passed := c.now.Mono.Microseconds() - last.mono
	sameBoot := last.boot != 0 && last.boot == c.now.Boot && passed >= 0
	switch {
	case c.store.Get(clockKey) == nil:
	case sameBoot:
		c.clock.belief.pass(passed)
		if step := c.now.Wall - last.wall - passed; abs(step) >= leastStep {
			c.clock.steppedAway = step
		}
	case last.trusted == 0 || !c.now.Trusted || c.now.Wall < last.wall:
		// No one knows for how long the gateway was off, so that time counts for nothing.
		c.clock.steppedAway = c.now.Wall - last.wall
	}
	c.hearClock()
	c.clock.shifts, c.clock.steppedBack = map[string][]span{}, c.env.Role == Live
	c.openSpans(last, sameBoot)
	return nil
}

// planClock mends what a wrong clock has left.
func (c *Core) planClock() {
	c.planBelief()
	c.planCorrection()
	c.planRewinds()
}

// saveClock makes no commit of its own, as an idle agent writes nothing.
func (c *Core) saveClock() {
	if c.store.Dirty() || (c.stopping && c.env.Role == Live) {
		now := clockRecord{c.now.Boot, c.now.Wall, c.now.Mono.Microseconds(), row.BoolValue(c.now.Trusted).I}
		c.saveNumbers(clockKey, c.clockFields(&now)...)
	}
}

// setTime moves to a new reading of the clocks, and deals with a step or a sleep since the last.
func (c *Core) setTime(now clock.Time) {
	before, passed := c.now, now.Mono-c.now.Mono
	if c.listening() {
		c.intake.listened += passed - min(now.Asleep-before.Asleep, max(passed, 0))
	}
	c.now = now
	c.clock.belief.pass(now.Mono.Microseconds() - before.Mono.Microseconds())
	c.hearClock()
	if step := now.Offset() - before.Offset(); c.env.Role == Live && (abs(step) >= leastStep || now.Trusted != before.Trusted) {
		c.clockChanged(step, before)
	}
}

func (c *Core) hearClock() {
	if c.env.Role == Replay {
		c.clock.belief = belief{date: c.now.Wall}
	} else if c.now.Trusted {
		c.clock.belief.hear(c.now.Wall)
	}
}

// clockChanged follows a step of the wall clock, or its becoming trusted.
func (c *Core) clockChanged(step int64, before clock.Time) {
	by := (time.Duration(max(-100*365*row.Day, min(step, 100*365*row.Day))) * time.Microsecond).Round(time.Second)
	c.warn("the wall clock was set", "clock", func() []any { return []any{"by", by, "state", c.clockState()} })
	c.clock.steppedBack = true // Or it has only now become fit to go back to.
	c.cutSpan(c.now.Wall-step, (before.Trusted && abs(step) > farStep) || c.inLeap())
	c.alerts.Stepped(step)
	c.stir()
	if c.store.Dirty() {
		c.commitSoon()
	}
}

// clockState says in a word how far the date is believed.
func (c *Core) clockState() string {
	switch {
	case !c.now.Trusted:
		return "untrusted"
	case c.clock.belief.rival != 0:
		return "doubted"
	}
	return "trusted"
}

// ClockUnwatched says that the driver cannot be told of a resume or a step.
func (c *Core) ClockUnwatched(cause error) {
	c.log.Warn("after a suspend, timers will be late until something else wakes the agent", "cause", cause)
}
