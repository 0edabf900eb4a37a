//go:build linux

package main

import (
	"math/rand/v2"
	"runtime"

	"github.com/crocoedge/crocoedge/internal/row"
)

// benchFold pushes decoded rows with 1,000 keys into a new view, and commits them.
func benchFold(b *bench) {
	const rows, keys = 1_000_000, 1000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	rng := rand.New(rand.NewPCG(1, 2))
	tables := map[string]*row.Batch{"r": randomTable(rng, rows, keys), "s": randomTable(rng, rows, keys)}
	for _, c := range []struct {
		name, query string
		target      float64
	}{{"group-by", groupByQuery, 5}, {"join aggregate", joinAggregateQuery, 1}} {
		root := enginePlan(b, c.query)
		view := engineView(b, root)
		nanos := fastest(3, func() {
			view = engineView(b, root)
			for _, input := range view.Inputs() {
				view.Push(input.Relation, tables[input.Relation])
			}
			view.Commit(0, nil)
		})
		requireViewHolds(b, view, recompute(b, root, tables))
		b.atLeast(c.name, float64(rows*len(view.Inputs()))/nanos*1e3, c.target, "M rows/s")
	}
}
