package planner

import (
	"fmt"
	"math"
	"testing"
)

func histogramOf(keys, rowsEach int) *Histogram {
	var h Histogram
	for key := range keys {
		h.Add(fmt.Append(nil, key), float64(rowsEach))
	}
	return &h
}

func TestHistogramsEstimateGroupsAndJoins(t *testing.T) {
	for _, keys := range []int{1, 30, 500, 20000} {
		h := histogramOf(keys, 10)
		near(t, "the groups of very many rows", h.Touched(1e9), float64(keys), 0.3)
		near(t, "the groups of as many rows as keys", h.Touched(float64(keys)), touched(float64(keys), 1, float64(keys)), 0.3)
		near(t, "a row's matches", histogramOf(keys, 1).Matches(h), 10, 0.35)
	}
	skewed := histogramOf(100, 1)
	skewed.Add([]byte("hot"), 1e6)
	if got := skewed.Touched(100); got > 3 {
		t.Errorf("100 rows, nearly all of one key, touch %g groups", got)
	}
}

const modelRows = 10000

// filteredSum is sum(v) WHERE v > 10.
func filteredSum() *Model {
	return &Model{Rows: modelRows, Operators: []Operator{
		{Scanned: modelRows},
		{Inputs: []Input{{From: 0, Rows: 1000}}, Out: 500},
		{Hold: Folds, Last: true, Inputs: []Input{{From: 1, Rows: 500}}, Out: 2, Releases: 1},
	}}
}

// aboveMean is sum(v) WHERE v > (SELECT avg(v)), where each move of the average flips 3,000 rows.
func aboveMean() *Model {
	return &Model{Rows: modelRows, Operators: []Operator{
		{Scanned: modelRows},
		{Scanned: modelRows},
		{Hold: Folds, Inputs: []Input{{From: 1, Rows: 1000}}, Out: 2, Releases: 1},
		{Hold: Pairs, Inputs: []Input{{From: 0, Rows: 1000, Caused: 500}, {From: 2, Rows: 2, Caused: 3000}}, Out: 3500, Releases: 1},
		{Hold: Folds, Last: true, Inputs: []Input{{From: 3, Rows: 3500}}, Out: 2, Releases: 1},
	}}
}

// topSupplier is TPC-H Q15: revenue by supplier, joined to its greatest.
func topSupplier() *Model {
	return &Model{Rows: modelRows, Operators: []Operator{
		{Scanned: modelRows},
		{Hold: Folds, Inputs: []Input{{From: 0, Rows: modelRows, Keys: histogramOf(500, 20)}}, Out: 1000, Releases: 1},
		{Hold: Folds, Inputs: []Input{{From: 1, Rows: 1000}}, Out: 2, Releases: 1},
		{Hold: Pairs, Inputs: []Input{{From: 1, Rows: 1000, Caused: 1}, {From: 2, Rows: 2, Caused: 1}}, Out: 2, Releases: 1},
	}}
}

func TestWorkThatWouldBeUndoneWaits(t *testing.T) {
	for name, c := range map[string]struct {
		model *Model
		// waits is a cut that should stay at pace 1, and wasted what a uniform pace of 16 should cost at least.
		waits  int
		wasted float64
	}{"filtered sum": {filteredSum(), 2, 1}, "above the mean": {aboveMean(), 2, 1.3}, "Q15": {topSupplier(), 1, 1.2}} {
		m := c.model
		batch := m.Uniform(1).Total
		if idle := m.Choose(math.Inf(1), math.Inf(1)); idle.Read != 1 || idle.Total != batch {
			t.Errorf("%s: with no goal, %+v", name, idle)
		}
		plan, uniform := m.Choose(batch/10, math.Inf(1)), m.Uniform(16)
		if plan.Final > batch/10 || plan.Of(c.waits) != 1 || plan.Total > 1.03*batch+15*RunWork || uniform.Total < c.wasted*batch {
			t.Errorf("%s: one batch is %.0f, the plan %+v, and a uniform pace %+v", name, batch, plan, uniform.Cost)
		}
	}
}

func TestGoalsOutOfReach(t *testing.T) {
	m := aboveMean()
	batch := m.Uniform(1).Total
	if plan := m.Choose(1, math.Inf(1)); plan.Final <= 1 || plan.Final > batch/10 {
		t.Errorf("for no work at all, %+v", plan)
	}
	if plan := m.Choose(1, 1.02*batch); plan.Total > 1.02*batch || plan.Read == 1 {
		t.Errorf("within a limit of %.0f, %+v", 1.02*batch, plan)
	}
	m.InOrder = true
	if plan := m.Choose(batch/10, math.Inf(1)); plan.Of(3) > plan.Of(2) {
		t.Errorf("a join outruns its input: %+v", plan)
	}
}
