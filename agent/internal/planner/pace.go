package planner

import (
	"math"
	"slices"
)

// MaxPace bounds the runs that are planned between two refreshes.
const MaxPace = 256

// Plan is paces and their price.
type Plan struct {
	Paces
	Cost
	// Batch is the work at a pace of 1.
	Batch float64
}

// Uniform gives every path that may run early the same pace.
func (m *Model) Uniform(pace int) Plan {
	p := Paces{Read: pace, Release: slices.Repeat([]int{1}, len(m.Operators))}
	for i, o := range m.Operators {
		if o.Hold != Passes && !o.Last {
			p.Release[i] = pace
		}
	}
	return Plan{p, m.Cost(p), m.Cost(Paces{Read: 1}).Total}
}

// Choose returns paces that leave at most goal for the last run, for little work in all and never more than limit.
// If there are none, it returns the nearest that are worth their price, and Final is above the goal.
//
// It keeps doubling the pace of the path with the highest
//
//	incrementability = (final − final') / (total' − total)
func (m *Model) Choose(goal, limit float64) Plan {
	s := m.simulator()
	best := Plan{Paces: Paces{1, slices.Repeat([]int{1}, len(m.Operators))}}
	best.Cost = s.cost(best.Paces)
	best.Batch = best.Total
	for best.Final > goal {
		next, highest := best, 0.0
		for _, p := range m.faster(best.Paces) {
			cost := s.cost(p)
			saved := best.Final - max(cost.Final, goal)
			if saved < best.Final/100 && cost.Final > goal || cost.Total > limit {
				continue
			}
			if gain := saved / max(cost.Total-best.Total, math.SmallestNonzeroFloat32); gain > highest {
				next.Paces, next.Cost, highest = p, cost, gain
			}
		}
		if highest == 0 {
			break
		}
		best = next
	}
	return best
}

// faster lists the steps from p: reading, each cut, each cut with all that feed it, and everything at once.
func (m *Model) faster(p Paces) (steps []Paces) {
	step := func(change func(*Paces)) {
		next := Paces{p.Read, slices.Clone(p.Release)}
		change(&next)
		if next.Read = max(next.Read, slices.Max(next.Release)); next.Read <= MaxPace {
			steps = append(steps, next)
		}
	}
	step(func(next *Paces) { next.Read *= 2 })
	step(func(next *Paces) {
		next.Read *= 2
		for i, pace := range next.Release {
			if pace > 1 {
				next.Release[i] *= 2
			}
		}
	})
	for i, o := range m.Operators {
		if o.Hold == Passes || o.Last {
			continue
		}
		if step(func(next *Paces) { m.raise(next, i, 2*p.Release[i]) }); !m.InOrder {
			step(func(next *Paces) { next.Release[i] *= 2 })
		}
	}
	return steps
}

// raise brings an operator, and all that feed it, up to a pace.
func (m *Model) raise(p *Paces, operator, pace int) {
	o := &m.Operators[operator]
	if o.Hold != Passes && !o.Last {
		p.Release[operator] = max(p.Release[operator], pace)
	}
	for _, input := range o.Inputs {
		m.raise(p, input.From, pace)
	}
}
