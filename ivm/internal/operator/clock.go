package operator

import (
	"math"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// timed is an operator whose output can change as time passes.
type timed interface {
	advance(now int64)
	// nextChange is a time, later than now, before which advance would send nothing.
	nextChange(now int64) int64
}

// Advance moves the time on. It never goes back.
func (g *Graph) Advance(now int64) {
	if now > g.now {
		g.now, g.Settled = now, false
		for _, t := range g.timed {
			t.advance(now)
		}
	}
}

// NextChange returns a time before which the output cannot change without new input.
func (g *Graph) NextChange() int64 {
	next := int64(math.MaxInt64)
	for _, t := range g.timed {
		next = min(next, t.nextChange(g.now))
	}
	return next
}

// clock is the one row of now(). Each flush at a later time replaces it.
type clock struct {
	shown int64
	out   emitter
}

func (g *Graph) buildClock(n *plan.Clock, out Sink) output {
	c := &clock{shown: NoFloor, out: emitter{row.NewBatch(n.Schema()), out}}
	g.stateful, g.timed = append(g.stateful, c), append(g.timed, c)
	g.step.Title = "now()"
	return output{appendOnly: g.mode == Once}
}

func (c *clock) advance(int64)              {}
func (c *clock) nextChange(now int64) int64 { return now + 1 }

func (c *clock) flush(now int64) {
	if now == c.shown {
		return
	}
	if c.shown != NoFloor {
		c.out.add([]row.Value{row.TimestampValue(c.shown)}, -1)
	}
	c.out.add([]row.Value{row.TimestampValue(now)}, 1)
	c.shown = now
	c.out.flush()
}

func (c *clock) bytes() int64            { return 0 }
func (c *clock) save(to *saved.Writer)   { to.Int(c.shown) }
func (c *clock) load(from *saved.Reader) { c.shown = from.Int() }
