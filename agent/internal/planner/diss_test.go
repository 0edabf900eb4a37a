package planner

import (
	"math"
	"math/rand/v2"
	"testing"
)

func randomStatePlans(random *rand.Rand, views, joins int) (plans []*StatePlan, all []*Candidate) {
	var build func(joins int) *StateNode
	build = func(joins int) *StateNode {
		if joins == 0 {
			return &StateNode{Chance: []float64{0, 1, random.Float64()}[random.IntN(3)]}
		}
		left := random.IntN(joins)
		n := &StateNode{Inputs: []*StateNode{build(left), build(joins - 1 - left)}}
		for side := range 2 {
			may := 1 + random.IntN(3)
			c := &Candidate{
				Bytes: 1 + random.Int64N(1000), WrittenBy: []int{side}, ReadBy: []int{1 - side}, MaySpill: may&1 != 0, MayDrop: may&2 != 0,
				Read: 100 * random.Float64(), Write: 30 * random.Float64(), Move: [3]float64{random.Float64(), random.Float64()},
			}
			n.Candidates, all = append(n.Candidates, c), append(all, c)
		}
		return n
	}
	for range views {
		plans = append(plans, &StatePlan{Root: build(joins), Rebuild: 300 * random.Float64(), Weight: 0.1 + random.Float64()})
	}
	return plans, all
}

// pricePlacements is the cost model, spelled out for plans of joins.
func pricePlacements(plans []*StatePlan, placements map[*Candidate]Placement) (bytes int64, cost float64) {
	var walk func(p *StatePlan, n *StateNode) float64
	walk = func(p *StatePlan, n *StateNode) float64 {
		if n.Inputs == nil {
			return n.Chance
		}
		changes := [2]float64{walk(p, n.Inputs[0]), walk(p, n.Inputs[1])}
		for side, c := range n.Candidates {
			to := placements[c]
			switch cost += p.Weight * c.Move[to]; {
			case to == Keep:
				bytes += c.Bytes
			case to == Spill && c.MaySpill:
				cost += p.Weight * (changes[1-side]*c.Read + changes[side]*c.Write)
			case to == Drop && c.MayDrop:
				cost += p.Weight * changes[1-side] * p.Rebuild
			default:
				cost = math.Inf(1)
			}
		}
		return changes[0] + changes[1] - changes[0]*changes[1]
	}
	for _, p := range plans {
		walk(p, p.Root)
	}
	return bytes, cost
}

func TestDISSEqualsBruteForce(t *testing.T) {
	for seed := range uint64(90) {
		random := rand.New(rand.NewPCG(seed, 0))
		shape := [][2]int{{1, 3}, {3, 1}, {1, 2}, {2, 1}, {2, 2}}[seed%5]
		plans, all := randomStatePlans(random, shape[0], shape[1])
		budget, best := random.Int64N(500*int64(len(all)))*int64(min(seed%7, 1)), math.Inf(1)
		placements := map[*Candidate]Placement{}
		for code := range int(math.Pow(3, float64(len(all)))) {
			for _, c := range all {
				placements[c], code = Placement(code%3), code/3
			}
			if bytes, cost := pricePlacements(plans, placements); bytes <= budget {
				best = min(best, cost)
			}
		}
		chosen := Allocate(plans, budget).Placements
		if bytes, cost := pricePlacements(plans, chosen); len(chosen) != len(all) || bytes > budget || math.Abs(cost-best) > 1e-9 {
			t.Errorf("seed %d: %d of %d bytes at a cost of %v; the best is %v", seed, bytes, budget, cost, best)
		}
	}
}

func TestLargePlansStayWithinTheBudgetAndGainByMore(t *testing.T) {
	plans, _ := randomStatePlans(rand.New(rand.NewPCG(1, 0)), 20, 3)
	last := math.Inf(1)
	for budget := int64(0); budget < 70_000; budget += 500 + budget/2 {
		a := Allocate(plans, budget)
		bytes, cost := pricePlacements(plans, a.Placements)
		if bytes != a.Bytes || math.Abs(cost-a.Cost) > 1e-6 || bytes > budget || a.Cost > last {
			t.Fatalf("budget %d: claims %d bytes at %v, has %d at %v, after %v", budget, a.Bytes, a.Cost, bytes, cost, last)
		}
		last = a.Cost
	}
}

func TestTheSideThatDoesNotChangeIsKept(t *testing.T) {
	side := func(own int) *Candidate {
		return &Candidate{Bytes: 100, WrittenBy: []int{own}, ReadBy: []int{1 - own}, MaySpill: true, MayDrop: true, Read: 50, Write: 5}
	}
	stream, table := side(0), side(1)
	for chance, want := range map[float64]Placement{0.001: Drop, 0.1: Spill} {
		join := &StateNode{Inputs: []*StateNode{{Chance: 1}, {Chance: chance}}, Candidates: []*Candidate{stream, table}}
		got := Allocate([]*StatePlan{{Root: join, Rebuild: 1000, Weight: 1}}, 100).Placements
		if got[table] != Keep || got[stream] != want {
			t.Errorf("if the table changes with chance %v, it gets %d and the stream %d", chance, got[table], got[stream])
		}
	}
}
