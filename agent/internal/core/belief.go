package core

import (
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	// farStep is how far a trusted clock may move at once and still be believed.
	farStep = row.Day
	// probation is for how long the agent must run with a date that is further off before it believes it.
	probation = row.Day
)

// belief is the date by which rows may be deleted. All is in microseconds.
type belief struct {
	// date follows a trusted clock. After a far step it goes on as if there had been none. It is 0 until a clock is trusted.
	date int64
	// rival is the date since that step, or 0, and proven is for how long it has been run with.
	rival, proven int64
}

func (b *belief) pass(micros int64) {
	if b.date != 0 {
		b.date += micros
	}
	if b.rival != 0 {
		b.rival, b.proven = b.rival+micros, b.proven+micros
	}
}

// hear takes the reading of a trusted clock. Time spent switched off looks like a step
// forward, so a further one does not end a rival's probation: it only is not covered by it.
func (b *belief) hear(wall int64) {
	wall = max(wall, 1)
	if b.rival != 0 && b.proven >= probation && wall >= b.rival-farStep && abs(wall-b.date) > farStep {
		*b = belief{date: b.rival}
	}
	switch {
	case b.date == 0 || abs(wall-b.date) <= farStep:
		*b = belief{date: wall}
	case b.rival == 0 || wall < b.rival-farStep:
		b.rival, b.proven = wall, 0
	}
}

// believedDate returns the wall time by which retention may delete, if there is one. It is never later than the clock.
func (c *Core) believedDate() (wall int64, believed bool) {
	return min(c.now.Wall, c.clock.belief.date), c.now.Trusted && c.clock.belief.date != 0
}

// planBelief asks for a round at the end of a probation, when much may expire.
func (c *Core) planBelief() {
	if b := &c.clock.belief; b.rival != 0 && c.now.Trusted {
		c.wakeAt(c.now.Mono + time.Duration(max(probation-b.proven, row.Second))*time.Microsecond)
	}
}

func abs(n int64) int64 { return max(n, -n) }
