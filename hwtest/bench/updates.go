//go:build linux

package main

import (
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
	"golang.org/x/sys/unix"
)

const (
	engineSchema = `CREATE TABLE r (k BIGINT, j BIGINT, x DOUBLE);
		CREATE TABLE s (k BIGINT, j BIGINT, x DOUBLE);
		CREATE TABLE t (k BIGINT, j BIGINT, x DOUBLE);`
	groupByQuery       = "SELECT k, count(*) AS n, sum(x) AS total FROM r GROUP BY k"
	joinAggregateQuery = "SELECT sum(r.x * s.x) AS total FROM r JOIN s ON r.k = s.k"
	rowsPerKey         = 10
)

var engineColumns = row.Schema{{Type: row.Int}, {Type: row.Int}, {Type: row.Float}}

// benchUpdates replaces single rows, each in a refresh of its own, in tables whose keys grow as their rows do.
func benchUpdates(b *bench) {
	for _, c := range []struct{ name, query string }{
		{"group-by", groupByQuery},
		{"join aggregate", joinAggregateQuery},
		{"three-way join", "SELECT sum(r.x * s.x * t.x) AS total FROM r, s, t WHERE r.k = s.k AND s.k = t.k"},
		{"nested aggregate", "SELECT sum(x) AS total FROM r WHERE x < 0.2 * (SELECT avg(x) FROM r i WHERE i.k = r.k)"},
		{"top-k", "SELECT k, x FROM r ORDER BY x DESC, k LIMIT 10"},
	} {
		root := enginePlan(b, c.query)
		small, large := measureUpdates(b, root, 10_000), measureUpdates(b, root, 1_000_000)
		b.figure(c.name+", 10,000 rows", small.nanos, "ns, "+number(small.lookups)+" look-ups")
		b.figure(c.name+", 1,000,000 rows", large.nanos, "ns, "+number(large.lookups)+" look-ups")
		b.under("  look-ups, large over small", large.lookups/small.lookups, 2, "times")
		b.under("  time, large over small", large.nanos/small.nanos, 4, "times")
		b.atLeast("  recomputation over update", large.recomputeNanos/large.nanos, 10_000, "times")
	}
}

type updateCost struct{ nanos, lookups, recomputeNanos float64 }

func measureUpdates(b *bench, root plan.Node, rows int) (cost updateCost) {
	const rounds, updates = 15, 2000
	rng, view := rand.New(rand.NewPCG(1, 2)), engineView(b, root)
	inputs, tables := view.Inputs(), map[string]*row.Batch{}
	for _, input := range inputs {
		tables[input.Relation] = randomTable(rng, rows, rows/rowsPerKey)
		view.Push(input.Relation, tables[input.Relation])
	}
	view.Commit(0, nil)
	changes, lookups := make([]*row.Batch, rounds*updates), view.Lookups()
	for u := range changes {
		changes[u] = updateRandomRow(rng, tables[inputs[u%len(inputs)].Relation])
	}
	next := 0
	cost.nanos = fastest(rounds, func() {
		for range updates {
			view.Push(inputs[next%len(inputs)].Relation, changes[next])
			view.Commit(0, nil)
			next++
		}
	}) / updates
	cost.lookups = float64(view.Lookups()-lookups) / (rounds * updates)
	var answer *row.Batch
	cost.recomputeNanos = fastest(1, func() { answer = recompute(b, root, tables) })
	requireViewHolds(b, view, answer)
	return cost
}

func updateRandomRow(rng *rand.Rand, table *row.Batch) (change *row.Batch) {
	change, i := row.NewBatch(engineColumns), rng.IntN(table.Len())
	change.AppendRow(table.Row(i, nil), -1)
	table.Cols[2].Floats[i] = randomReading(rng)
	change.AppendRow(table.Row(i, nil), 1)
	return change
}

// fastest returns the CPU nanoseconds of the quickest of some runs, which other work on the machine has disturbed least.
func fastest(runs int, run func()) float64 {
	runtime.GC()
	best := time.Hour
	for range runs {
		start := processTime()
		run()
		best = min(best, processTime()-start)
	}
	return float64(best)
}

func processTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t) // Linux always has this clock
	return time.Duration(t.Nano())
}

func enginePlan(b *bench, query string) plan.Node {
	c, err := sql.Load([]sql.Source{{Text: engineSchema + "CREATE MATERIALIZED VIEW v AS " + query}})
	rig.Must(b, err)
	return c.Views[0].Plan
}

func engineView(b *bench, root plan.Node) *ivm.View {
	view, err := ivm.NewView(root)
	rig.Must(b, err)
	return view
}

func randomReading(rng *rand.Rand) float64 { return float64(rng.IntN(1_000_000)) / 1000 }

func randomTable(rng *rand.Rand, rows, keys int) *row.Batch {
	table := row.NewBatch(engineColumns)
	for i := range rows {
		table.AppendRow([]row.Value{row.IntValue(int64(rng.IntN(keys))), row.IntValue(int64(i)), row.FloatValue(randomReading(rng))}, 1)
	}
	return table
}

func recompute(b *bench, root plan.Node, tables map[string]*row.Batch) *row.Batch {
	q, err := ivm.NewQuery(&plan.Query{Root: root, Width: len(root.Schema()), Limit: plan.NoLimit}, 0)
	rig.Must(b, err)
	for _, input := range q.Inputs() {
		rig.Must(b, q.Push(input.Relation, tables[input.Relation]))
	}
	answer, err := q.Finish(0)
	rig.Must(b, err)
	return answer
}

func requireViewHolds(b *bench, view *ivm.View, answer *row.Batch) {
	surplus := map[string]int64{}
	add := func(rows *row.Batch, sign int64) {
		for i, weight := range rows.Weights {
			surplus[string(row.AppendValues(nil, rows.Row(i, nil)))] += sign * weight
		}
	}
	add(answer, -1)
	for rows := range view.Rows() {
		add(rows, 1)
	}
	for _, n := range surplus {
		if n != 0 {
			b.Fatalf("the view differs from its query run from scratch")
		}
	}
}
