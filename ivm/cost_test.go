package ivm_test

import (
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/ivm"
)

const changingRows, changingKeys = 200, 20

// A refresh that replaces rows, among groups that stay, must not allocate for each of them.
func TestSteadyRefreshesDoNotAllocateForEachRow(t *testing.T) {
	for _, c := range []struct {
		query string
		// kept is how many copies of a new row the view keeps as strings, each an allocation.
		kept float64
	}{
		{"SELECT sum(x * n) AS v FROM r WHERE x BETWEEN 1 AND 9 AND n < 900", 0},
		{"SELECT name, sum(x * (1 - x)) AS v, avg(n) AS w, count(*) AS c FROM r WHERE name <> 'z' GROUP BY name", 0},
		{"SELECT sum(r.x * s.x * t.x) AS v FROM r, s, t WHERE r.k = s.k AND s.k = t.k", 0},
		{"SELECT s.name, r.k, sum(r.x) AS v, avg(r.n) AS w FROM r JOIN s USING (k) GROUP BY ALL", 0},
		{"SELECT r.name, count(s.x) AS v FROM r LEFT JOIN s USING (k) GROUP BY ALL", 0},
		{"SELECT sum(x) AS v FROM r WHERE x < 0.9 * (SELECT avg(x) FROM s WHERE s.k = r.k)", 0},
		{"SELECT count(*) AS v FROM r WHERE NOT EXISTS (SELECT 1 FROM s WHERE s.k = r.k AND s.n > r.n)", 0},
		// Joined on n, most keys go with their rows, and new ones come.
		{"SELECT sum(r.x * s.x) AS v FROM r JOIN s USING (n)", 0},
		{"SELECT count(*) AS v FROM r JOIN s ON r.n = s.n AND r.x < s.x", 0},
		{"SELECT k, x FROM r ORDER BY x DESC, k LIMIT 3", 1},
	} {
		view, schema := viewOfTables(t, c.query)
		rng, inputs := rand.New(rand.NewPCG(1, 1)), view.Inputs()
		push := func(b *row.Batch) {
			for _, input := range inputs {
				view.Push(input.Relation, b)
			}
		}
		older, newer := changing(rng, schema), changing(rng, schema)
		push(changing(rng, schema))
		push(older)
		refresh := func() {
			for i := range changingRows {
				older.Weights[i], newer.Weights[i] = -1, 1
			}
			push(older)
			push(newer)
			view.Commit(0, func(*row.Batch) {})
			older, newer = newer, older
		}
		refresh()
		refresh()
		if n := testing.AllocsPerRun(4, refresh); n > c.kept*changingRows*1.25 {
			t.Errorf("%s: %v allocations to replace %d rows", c.query, n, changingRows)
		}
	}
}

func TestRowsOfOneKeyClimbAViewTreeAsOne(t *testing.T) {
	view, schema := viewOfTables(t, "SELECT sum(r.x * s.x) AS v FROM r JOIN s USING (k)")
	before := view.Lookups()
	view.Push("r", changing(rand.New(rand.NewPCG(1, 1)), schema))
	if n := view.Lookups() - before; n != 2*changingKeys {
		t.Errorf("%d look-ups for %d keys", n, changingKeys)
	}
}

func viewOfTables(t *testing.T, query string) (*ivm.View, row.Schema) {
	const columns = " (k BIGINT, name TEXT, x DOUBLE, n BIGINT);"
	catalog, err := sql.Load([]sql.Source{{
		Text: "CREATE TABLE r" + columns + "CREATE TABLE s" + columns + "CREATE TABLE t" + columns + "CREATE MATERIALIZED VIEW v AS " + query,
	}})
	must(t, err)
	return newView(t, catalog.Views[0].Plan), catalog.Tables[0].Columns
}

func changing(rng *rand.Rand, schema row.Schema) *row.Batch {
	b := row.NewBatch(schema)
	for i := range changingRows {
		name := row.TextValue([]string{"barn", "cellar"}[i%2])
		b.AppendRow(tuple{row.IntValue(int64(i % changingKeys)), name, row.FloatValue(float64(rng.IntN(1200)-200) / 100), row.IntValue(rng.Int64N(1000))}, 1)
	}
	return b
}
