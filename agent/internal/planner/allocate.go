package planner

import (
	"cmp"

	"github.com/crocoedge/crocoedge/internal/order"
)

// mostPoints bounds a curve, and so the time to combine two. Up to 8 states are always placed exactly.
const mostPoints = 256

// Allocation is a placement for each candidate, with the bytes kept and the weighted cost.
type Allocation struct {
	Placements map[*Candidate]Placement
	Bytes      int64
	Cost       float64
}

// Allocate shares a budget among views: a knapsack over their cost curves. These do
// not depend on the budget, so a larger one never costs more.
func Allocate(plans []*StatePlan, budget int64) Allocation {
	all := curve{{}}
	for _, p := range plans {
		_, own := p.diss(p.Root)
		all = all.with(own)
	}
	best := all[0]
	for _, p := range all {
		if p.bytes <= budget {
			best = p
		}
	}
	a := Allocation{Placements: map[*Candidate]Placement{}, Bytes: best.bytes, Cost: best.cost}
	best.choice.record(a.Placements)
	return a
}

// curve lists the steps of a cost as memory grows: bytes rise from 0, and the cost falls.
type curve []point

type point struct {
	bytes  int64
	cost   float64
	choice *choice
}

// choice is one candidate's placement, or two other choices, or nil for none.
type choice struct {
	candidate *Candidate
	placement Placement
	both      [2]*choice
}

func (c *choice) record(placements map[*Candidate]Placement) {
	if c != nil && c.candidate != nil {
		placements[c.candidate] = c.placement
	} else if c != nil {
		c.both[0].record(placements)
		c.both[1].record(placements)
	}
}

// with returns the curve of the best splits of memory between c and other, whose points may be in any order.
func (c curve) with(other curve) curve {
	if len(other) == 1 && other[0].choice == nil {
		return c
	}
	type split struct {
		bytes int64
		cost  float64
		i, j  int
	}
	splits := make([]split, 0, len(c)*len(other))
	for j, b := range other {
		for i, a := range c {
			splits = append(splits, split{a.bytes + b.bytes, a.cost + b.cost, i, j})
		}
	}
	order.Sort(splits, func(a, b split) int { return cmp.Or(cmp.Compare(a.bytes, b.bytes), cmp.Compare(a.cost, b.cost)) })
	var steps curve
	for _, s := range splits {
		if len(steps) == 0 || s.cost < steps[len(steps)-1].cost {
			steps = append(steps, point{s.bytes, s.cost, &choice{both: [2]*choice{c[s.i].choice, other[s.j].choice}}})
		}
	}
	return steps.thinned()
}

// thinned keeps both ends, and points that differ from the last one kept by a fair share of the bytes or of the cost.
func (c curve) thinned() curve {
	if len(c) <= mostPoints {
		return c
	}
	last := c[len(c)-1]
	bytes, cost := last.bytes/(mostPoints/2), (c[0].cost-last.cost)/(mostPoints/2)
	few := curve{c[0]}
	for _, p := range c[1 : len(c)-1] {
		if before := few[len(few)-1]; p.bytes-before.bytes > bytes || before.cost-p.cost > cost {
			few = append(few, p)
		}
	}
	return append(few, last)
}

// Pressure is how the machine stands for memory. Total is 0 if that is not known.
type Pressure struct {
	Total, Available int64
	// StallPercent is the share of recent time in which some task waited for memory.
	StallPercent float64
}

// Budget moves the budget for state, of which held is in use, so that a tenth of the machine's memory stays
// available. It falls at once, and rises towards limit by half of what is to spare.
func (p Pressure) Budget(limit, budget, held int64) int64 {
	const stalling = 10
	switch spare := p.Available - p.Total/10; {
	case p.Total == 0:
		return limit
	case p.StallPercent >= stalling:
		return max(0, min(budget/2, held/2, held+spare))
	case spare < 0:
		return max(0, min(budget, held+spare))
	default:
		return min(limit, max(budget, held+spare/2))
	}
}
