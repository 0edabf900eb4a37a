package planner

// Placement is where an operator state waits for the next refresh.
type Placement uint8

// The placements.
const (
	Keep Placement = iota
	Spill
	Drop
)

// Candidate is an operator state that can leave memory. Its costs are in any one unit.
type Candidate struct {
	// Bytes is the memory that keeping it takes.
	Bytes int64
	// WrittenBy and ReadBy list the operator's inputs whose changes do that to it.
	// A side of a join is read when the other changes, so the one to keep is the one that does not.
	WrittenBy, ReadBy []int
	// MaySpill or MayDrop must be set.
	MaySpill, MayDrop bool
	// Read and Write are what being spilled adds to a refresh that does so.
	Read, Write float64
	// Move is one refresh's share of the cost of getting to each placement.
	Move [3]float64
}

// StateNode is an operator of a plan. A subplan with several readers lists its candidates under only one.
type StateNode struct {
	Inputs []*StateNode
	// Chance is that of a change before the next refresh which comes from no input: a scan's, or the clock's.
	Chance     float64
	Candidates []*Candidate
}

// StatePlan is one view.
type StatePlan struct {
	Root *StateNode
	// Rebuild is the cost of running it from scratch, which a refresh pays if it needs a dropped state.
	Rebuild float64
	// Weight is its refresh rate times its priority.
	Weight float64
}

// diss is delta-oriented intermediate state selection. It returns the chance that a node's
// output changes, and for each amount of memory m the least expected cost D(n,m) of its change:
//
//	D(n,m) = min over splits of m:  Σ D(input, mᵢ) + Σ cost(state, placement)
//	cost(keep)  = 0, and takes the state's bytes
//	cost(spill) = P(read) × Read + P(written) × Write
//	cost(drop)  = P(read) × F
//
// F is that of the root, as the engine rebuilds a view whole; with several dropped states the sum is an upper bound.
func (p *StatePlan) diss(n *StateNode) (chance float64, d curve) {
	chances, still := make([]float64, len(n.Inputs)), 1-n.Chance
	d = curve{{}}
	for i, input := range n.Inputs {
		var below curve
		chances[i], below = p.diss(input)
		d, still = d.with(below), still*(1-chances[i])
	}
	for _, c := range n.Candidates {
		read, written := anyOf(chances, c.ReadBy), anyOf(chances, c.WrittenBy)
		var options curve
		offer := func(to Placement, bytes int64, cost float64) {
			options = append(options, point{bytes, p.Weight * (cost + c.Move[to]), &choice{candidate: c, placement: to}})
		}
		if offer(Keep, c.Bytes, 0); c.MaySpill {
			offer(Spill, 0, read*c.Read+written*c.Write)
		}
		if c.MayDrop {
			offer(Drop, 0, read*p.Rebuild)
		}
		d = d.with(options)
	}
	return 1 - still, d
}

func anyOf(chances []float64, inputs []int) float64 {
	none := 1.0
	for _, i := range inputs {
		none *= 1 - chances[i]
	}
	return 1 - none
}
