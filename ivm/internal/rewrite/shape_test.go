package rewrite_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

func explain(t *testing.T, query string) string {
	lines, err := ivm.Explain(bind(t, query))
	must(t, err)
	return strings.Join(lines, "\n")
}

func TestShapes(t *testing.T) {
	for _, c := range []struct{ query, has, lacks string }{
		{"SELECT a.s FROM a, b, c WHERE a.k = c.k AND b.j = c.j AND b.x < c.x", "inner join", "cross join"},
		{"SELECT a.s FROM a, b, c WHERE a.k + 1 = c.k AND b.j = c.j", "inner join", "cross join"},
		{"SELECT a.s FROM a, b, c WHERE a.k = c.k AND b.j = c.j", "multi-way join", "cross join"},
		{"SELECT a.s FROM a LEFT JOIN b ON a.k = b.k WHERE b.j > 0", "inner join", "left join"},
		{"SELECT a.s FROM a, b WHERE a.j = b.k AND a.j = 7", "filter (k = 7)", "cross join"},
		{"SELECT sum(a.x * b.x) AS t FROM a, b, c WHERE a.k = b.k AND b.k = c.k", "cost of an update: constant", "inner join"},
		{"SELECT avg(v) AS m FROM readings WHERE device IN (SELECT k FROM a WHERE j = 1) AND v > 0", "view tree", "grows"},
		{"SELECT sum(x) AS t FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND b.x < a.x)", "semi join", "view tree"},
		{"SELECT sum(x) AS t FROM a WHERE x < 0.2 * (SELECT avg(x) FROM a i WHERE i.k = a.k)", "by key in order", "left join"},
		{"SELECT a.s, v FROM readings JOIN a ON k = device WHERE ts > now() - INTERVAL '1 hour'", "rolling", "grows"},
		{"SELECT count(*) AS n FROM readings p JOIN readings q ON p.ts = q.ts", "while they can still match", "view tree"},
		{`SELECT p.v, q.v AS w FROM readings p LEFT JOIN readings q ON q.ts BETWEEN p.ts AND p.ts + INTERVAL '1 minute'
			WHERE p.ts > now() - INTERVAL '1 hour'`, "while they can still match", "grows"},
		{`SELECT p.v FROM readings p, readings q, a WHERE p.device = q.device AND k = 1
			AND q.ts BETWEEN p.ts AND p.ts + INTERVAL '1 minute'`, "while they can still match", "multi-way"},
	} {
		if plan := explain(t, c.query); !strings.Contains(plan, c.has) || strings.Contains(plan, c.lacks) {
			t.Errorf("%s should have %q and lack %q:\n%s", c.query, c.has, c.lacks, plan)
		}
	}
}

func TestStackedSharingAndProjectionsDoNotExplode(t *testing.T) {
	shared, doubled := "WITH w0 AS (SELECT k, x FROM a)", "SELECT a.x FROM a JOIN b ON a.k = b.k"
	for i := range 30 {
		shared += fmt.Sprintf(", w%d AS (SELECT p.k, q.x FROM w%d p, w%d q WHERE p.k = q.k)", i+1, i, i)
		doubled = "SELECT x + x AS x FROM (" + doubled + ")"
	}
	for _, query := range []string{shared + " SELECT k FROM w30 WHERE k = 1", "SELECT sum(x) AS t FROM (" + doubled + ") WHERE x > 0"} {
		if plan := explain(t, query); len(plan) > 50_000 {
			t.Errorf("the plan takes %d bytes", len(plan))
		}
	}
}

func TestAQueryKeepsItsFirstInputsOrder(t *testing.T) {
	db := database{}
	for _, k := range []int{3, 1, 2} {
		db["a"] = append(db["a"], tuple(k, 0, 0, ""))
		db["b"], db["c"] = append(db["b"], tuple(4-k, 0, 0, "")), append(db["c"], tuple(4-k, 4-k, 0, ""))
	}
	rows, err := db.query(t, bind(t, "SELECT a.k FROM a, b, c WHERE a.k = c.k AND c.j = b.k"))
	must(t, err)
	if got := fmt.Sprint(rows.Cols[0].Ints); got != "[3 1 2]" {
		t.Errorf("got %s", got)
	}
}

func TestAFailedRowCountsOnlyWhileItHasAMatch(t *testing.T) {
	for _, query := range []string{
		"SELECT sum(CAST(a.s AS BIGINT) * b.j) AS t FROM a, b WHERE a.k = b.k",
		"SELECT count(*) AS n FROM a, b WHERE a.k = b.k AND CAST(a.s AS BIGINT) > 0",
		"SELECT a.k FROM a, b WHERE a.k = b.k AND CAST(a.s AS BIGINT) > b.j",
	} {
		v := newView(t, bind(t, query))
		v.Push("a", batch(table, 1, tuple(1, 0, 0, "many")))
		for _, step := range [][2]int64{{1, 0}, {1, 1}, {-1, 0}} {
			v.Push("b", batch(table, step[0], tuple(int(max(step[1], -step[0])), 0, 0, "")))
			v.Commit(0, nil)
			if failed, _ := v.Failures(); failed != step[1] {
				t.Errorf("%s: %d rows failed, want %d", query, failed, step[1])
			}
		}
	}
}

func TestATreeIgnoresFanOut(t *testing.T) {
	cost := func(rows int) (lookups, bytes int64) {
		v := newView(t, bind(t, "SELECT sum(a.x * b.x * c.j) AS t FROM a, b, c WHERE a.k = b.k AND b.k = c.k"))
		for i := range rows {
			lookups = v.Lookups()
			for _, name := range []string{"a", "b", "c"} {
				v.Push(name, batch(table, 1, tuple(1, i, float64(i)/10, "")))
			}
			v.Commit(0, nil)
		}
		return v.Lookups() - lookups, v.StateBytes()
	}
	fewLookups, fewBytes := cost(10)
	if lookups, bytes := cost(1000); lookups != fewLookups || bytes != fewBytes {
		t.Errorf("%d look-ups and %d bytes became %d and %d", fewLookups, fewBytes, lookups, bytes)
	}
}

func TestARankFilterVisitsOnlyTheRowsThatFlip(t *testing.T) {
	v := newView(t, bind(t, `WITH flows AS (SELECT k, sum(x) AS total FROM a GROUP BY k) SELECT f.* FROM flows f
		WHERE (SELECT count(*) FROM flows g WHERE g.total < f.total) >= 0.95 * (SELECT count(*) FROM flows)`))
	for i := range 2000 {
		before := v.Lookups()
		v.Push("a", batch(table, 1, tuple(i, 0, float64(i*7919%2000), "")))
		if v.Commit(0, nil); v.Lookups()-before > 20 {
			t.Fatalf("row %d took %d look-ups", i, v.Lookups()-before)
		}
	}
	want := bag{}
	for i := range 2000 {
		if total := i * 7919 % 2000; total >= 1900 {
			want.add(batch(row.Schema{table[0], table[2]}, 1, []row.Value{row.IntValue(int64(i)), row.FloatValue(float64(total))}))
		}
	}
	requireSame(t, "the top 5%", contents(v), want)
}

func TestAQueryAndAViewRoundProductsAlike(t *testing.T) {
	root := bind(t, "SELECT a.j, sum(a.x * (1 - b.x)) AS t, avg(a.x * b.x - b.x) AS m FROM a JOIN b ON a.k = b.k GROUP BY a.j")
	rng, v, db := rand.New(rand.NewPCG(1, 1)), newView(t, root), database{}
	for range 300 {
		name, r := pick(rng, "a", "b"), tuple(rng.IntN(3), rng.IntN(3), rng.NormFloat64()*pick(rng, 1, 1e9, 1e-200), "")
		v.Push(name, batch(table, 1, r))
		if v.Commit(0, nil); rng.IntN(3) == 0 {
			v.Push(name, batch(table, -1, r))
		} else {
			db[name] = slices.Insert(db[name], 0, r)
		}
	}
	v.Commit(0, nil)
	rows, err := db.query(t, root)
	must(t, err)
	answer := bag{}
	answer.add(rows)
	requireSame(t, "the view", contents(v), answer)
}

func TestATreeFreesWhatOutlivesItsRetention(t *testing.T) {
	root := bind(t, "SELECT s, time_bucket(INTERVAL '1 hour', ts) AS slot, avg(v) AS mean, max(v) AS top FROM readings LEFT JOIN a ON k = device GROUP BY ALL")
	v := newView(t, &plan.Retain{Input: root, Column: 1})
	push := func(hour int) {
		b := row.NewBatch(row.Schema{{Type: row.Int}, {Type: row.Timestamp}, {Type: row.Float}, {Type: row.Timestamp}})
		for i := range int64(600) {
			at := row.TimestampValue(int64(hour)*row.Hour + i)
			b.AppendRow([]row.Value{row.IntValue(i % 3), at, row.FloatValue(float64(i)), at}, 1)
		}
		v.Push("readings", b)
		v.Commit(0, nil)
	}
	var early int64
	for hour := range 100 {
		push(hour)
		if v.Expire(int64(hour-1) * row.Hour); hour == 10 {
			early = v.StateBytes()
		}
	}
	push(5)
	v.Push("a", batch(table, 1, tuple(0, 0, 0, "attic")))
	if len(v.Growth()) > 0 || v.StateBytes() > early*3/2 || early > 20_000 || v.LateRows() != 600 {
		t.Errorf("%d bytes became %d; %d late rows; growth %q", early, v.StateBytes(), v.LateRows(), v.Growth())
	}
	if v.Commit(0, nil); len(contents(v)) != 4 {
		t.Errorf("want two places in each of two hours, got %v", contents(v))
	}
}

// The first half is cut down by b, or by j, and the second by c, or by x.
func TestEddiesFollowASwapOfSelectivities(t *testing.T) {
	const batches = 100
	for _, orders := range [][2]string{
		{"SELECT k FROM a WHERE j < 5 AND x < 5 AND k < 90", "SELECT k FROM a WHERE x < 5 AND j < 5 AND k < 90"},
		{"SELECT a.k FROM a, b, c WHERE a.j = b.k AND a.x = c.x", "SELECT a.k FROM a, c, b WHERE a.j = b.k AND a.x = c.x"},
	} {
		run := func(query string, fixed bool) (steps [2]int64, rows bag) {
			v := newView(t, bind(t, query))
			if fixed {
				v.FixOrder()
			}
			for i := range 5 {
				v.Push("b", batch(table, 1, tuple(i, 0, 0, "")))
				v.Push("c", batch(table, 1, tuple(0, 0, float64(i), "")))
			}
			for half := range steps {
				b, before := row.NewBatch(table), v.AdaptiveSteps()
				for i := range row.BatchRows {
					spread := [2]int{i % 97, i % 5}
					b.AppendRow(tuple(i%100, spread[half], float64(spread[1-half]), ""), 1)
				}
				for range batches {
					v.Push("a", b)
				}
				steps[half] = v.AdaptiveSteps() - before
			}
			v.Commit(0, nil)
			return steps, contents(v)
		}
		adaptive, rows := run(orders[0], false)
		var fixed [2][2]int64
		for i, query := range orders {
			var want bag
			fixed[i], want = run(query, true)
			requireSame(t, query, rows, want)
		}
		for half, steps := range adaptive {
			if best, worst := fixed[half][half], fixed[1-half][half]; steps > best*12/10 || worst < best*3/2 {
				t.Errorf("%s, half %d: %d steps, against %d at best and %d at worst", orders[0], half, steps, best, worst)
			}
		}
	}
}
