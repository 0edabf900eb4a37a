//go:build linux

package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/crocoedge/crocoedge/internal/row"
)

// benchEddies has two conjuncts, or two probes, of which one passes 5% of the rows and the other 95%. Midway they swap.
func benchEddies(b *bench) {
	for _, c := range []struct {
		name    string
		orders  [2]string
		batches int
	}{
		{"filters", [2]string{"SELECT count(*) AS n FROM r WHERE k % 100000 < 500 AND j % 100000 < 500", "SELECT count(*) AS n FROM r WHERE j % 100000 < 500 AND k % 100000 < 500"}, 400},
		{"probes", [2]string{"SELECT r.x FROM r, s, t WHERE r.k = s.k AND r.j = t.k", "SELECT r.x FROM r, t, s WHERE r.k = s.k AND r.j = t.k"}, 120},
	} {
		adaptive, first, second := unmeasured(), unmeasured(), unmeasured()
		for range 15 {
			adaptive.improve(b, c.orders[0], false, c.batches)
			first.improve(b, c.orders[0], true, c.batches)
			second.improve(b, c.orders[1], true, c.batches)
		}
		for half, cost := range adaptive {
			x, y := first[half], second[half]
			b.under(fmt.Sprintf("%s, half %d: steps", c.name, half+1), 100*(cost.steps/min(x.steps, y.steps)-1), 20, "% over best")
			b.figure("  time", 100*(cost.nanos/min(x.nanos, y.nanos)-1), "% over best")
			b.figure("  time of the worse fixed order", 100*(max(x.nanos, y.nanos)/min(x.nanos, y.nanos)-1), "% over best")
		}
	}
}

// halves holds the cost of each half of a run.
type halves [2]struct{ steps, nanos float64 }

func unmeasured() *halves { return &halves{{nanos: math.Inf(1)}, {nanos: math.Inf(1)}} }

// improve runs a query once more, and keeps the better times.
func (h *halves) improve(b *bench, query string, fixed bool, batches int) {
	rng, view := rand.New(rand.NewPCG(1, 2)), engineView(b, enginePlan(b, query))
	if fixed {
		view.FixOrder()
	}
	// With only a few keys, the luck of a hash seed would decide the time.
	passing := row.NewBatch(engineColumns)
	for k := range int64(500) {
		passing.AppendRow([]row.Value{row.IntValue(k), {}, {}}, 1)
	}
	view.Push("s", passing)
	view.Push("t", passing)
	for half := range h {
		rows, before := randomTable(rng, 4*row.BatchRows, 1), view.AdaptiveSteps()
		for i := range rows.Len() {
			if rows.Cols[half].Ints[i], rows.Cols[1-half].Ints[i] = rng.Int64N(10_000), rng.Int64N(500); rng.IntN(20) == 0 {
				rows.Cols[1-half].Ints[i] = 9999
			}
		}
		h[half].nanos = min(h[half].nanos, fastest(1, func() {
			for range batches / 4 {
				view.Push("r", rows)
			}
			view.Commit(0, nil)
		}))
		h[half].steps = float64(view.AdaptiveSteps() - before)
	}
}
