package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
	"github.com/crocoedge/crocoedge/ivm"
)

// Rough costs in nanoseconds. Only their ratios matter. A write is priced above its time, for the flash that it wears.
const (
	rebuildRowCost = 1000
	openCost       = 5000
	scanByteCost   = 2
	loadByteCost   = 15
	writeByteCost  = 20
	// moveLasts is the number of refreshes over which a move should pay.
	moveLasts = 32
	// leastChance stands for the change that no forecast sees coming.
	leastChance = 1e-4
)

// placeStates lets DISS choose, and returns the moves that follow. States come back only when they are next read.
func (c *Core) placeStates(maySpill bool) (moves []move) {
	m := &c.memory
	// The margin spares a new choice after each refresh.
	return c.placeWithin(c.everyView(), m.budget-m.budget/16-m.held, maySpill)
}

// placeWithin is placeStates for some views, which may grow by room bytes, or must shrink if that is negative.
func (c *Core) placeWithin(views []*view, room int64, maySpill bool) (moves []move) {
	m := &c.memory
	var plans []*planner.StatePlan
	var offers []offer
	for _, v := range views {
		if len(v.state.States()) == 0 {
			continue
		}
		p := statePlanner{core: c, view: v, maySpill: maySpill, mayDrop: c.mayDrop(v), span: c.restOf(v), seen: map[*ivm.Step]*planner.StateNode{}}
		plans = append(plans, &planner.StatePlan{
			Root: p.node(v.state.RootStep()), Rebuild: rebuildRowCost * float64(v.inputRows()), Weight: p.weight(),
		})
		offers = append(offers, p.offers...)
	}
	for _, o := range offers {
		if o.state.Place() == ivm.Kept {
			room += o.state.Bytes() - m.least // That much may stay behind.
		}
	}
	chosen := planner.Allocate(plans, room).Placements
	for _, o := range offers {
		to := [...]ivm.Place{planner.Keep: ivm.Kept, planner.Spill: ivm.Spilled, planner.Drop: ivm.Dropped}[chosen[o.candidate]]
		if o.state.Returns = to == ivm.Kept; to != ivm.Kept && (to != o.state.Place() || maySpill && o.state.Unwritten()) {
			moves = append(moves, move{o.view, o.state, to})
		}
	}
	return moves
}

// restOf guesses the time between a view's refreshes.
func (c *Core) restOf(v *view) time.Duration {
	switch {
	case v.lookout != nil:
		return time.Second
	case v.def.Refresh != nil && shortestInterval(v.def.Refresh) != Never:
		return max(shortestInterval(v.def.Refresh), time.Second)
	}
	return time.Hour
}

// offer is a state as DISS sees it.
type offer struct {
	view      *view
	state     *ivm.State
	candidate *planner.Candidate
}

// statePlanner describes one view to DISS.
type statePlanner struct {
	core              *Core
	view              *view
	maySpill, mayDrop bool
	span              time.Duration
	// seen has the steps so far, as their other readers get them: with a chance and no candidates.
	seen   map[*ivm.Step]*planner.StateNode
	offers []offer
}

func (p *statePlanner) weight() float64 {
	rate := 1 / p.span.Hours()
	if p.view.def.HighPriority {
		return 4 * rate
	}
	return rate
}

func (p *statePlanner) node(step *ivm.Step) *planner.StateNode {
	if again := p.seen[step]; again != nil {
		return again
	}
	n, still := &planner.StateNode{}, 1.0
	if step.Timed {
		n.Chance = 1
	} else if step.Relation != "" {
		n.Chance = max(p.core.forecast(findSource(p.core.sources, step.Relation), p.span).Chance, leastChance)
	}
	for _, input := range step.Inputs {
		n.Inputs = append(n.Inputs, p.node(input))
		still *= 1 - p.seen[input].Chance
	}
	p.seen[step] = &planner.StateNode{Chance: 1 - still*(1-n.Chance)}
	for _, s := range p.view.state.States() {
		if s.Step != step || s.Place() == ivm.Dropped || s.Place() == ivm.Kept && s.Bytes() < p.core.memory.least {
			continue
		}
		if c := p.candidate(s); c.MaySpill || c.MayDrop {
			n.Candidates, p.offers = append(n.Candidates, c), append(p.offers, offer{p.view, s, c})
		}
	}
	return n
}

func (p *statePlanner) candidate(s *ivm.State) *planner.Candidate {
	c := &planner.Candidate{
		Bytes: s.KeptBytes(), WrittenBy: s.WrittenBy, ReadBy: s.ReadBy,
		MaySpill: p.maySpill || s.Place() == ivm.Spilled, MayDrop: p.mayDrop && s.MayDrop,
	}
	stored := float64(c.Bytes) / 3 // in a file
	if s.Whole() {
		c.Read, c.Write = openCost+stored*loadByteCost, openCost+stored*(loadByteCost+writeByteCost/8)
	} else {
		c.Read, c.Write = openCost+cmp.Or(s.ReadBytes, stored/8)*scanByteCost, p.appended(stored)*writeByteCost
	}
	if s.Place() == ivm.Kept {
		c.Move[planner.Spill] = stored * writeByteCost / moveLasts
	} else if slices.ContainsFunc(s.ReadBy, func(i int) bool { return p.seen[s.Step.Inputs[i]].Chance > 0.5 }) {
		c.Move[planner.Keep] = stored * loadByteCost / moveLasts
	}
	return c
}

// appended guesses what a refresh adds to a log, from the share of the view's rows that will be new.
func (p *statePlanner) appended(stored float64) float64 {
	var rows float64
	for _, input := range p.view.inputs {
		rows += p.core.forecast(input.source, p.span).Rows
	}
	return stored * min(1, max(rows, 1)/float64(max(p.view.inputRows(), 1)))
}
