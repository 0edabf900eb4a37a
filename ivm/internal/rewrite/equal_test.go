package rewrite_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

// randomRow has DOUBLEs whose products are exact, so that plain joins are an oracle to the bit.
func randomRow(rng *rand.Rand) []row.Value {
	x := float64(rng.IntN(17)-8) / 4
	if rng.IntN(12) == 0 {
		x = pick(rng, math.Inf(1), math.Inf(-1), math.NaN(), 0)
	}
	r := tuple(rng.IntN(3), rng.IntN(3), x, pick(rng, "1", "2", "1", "2", "", "a\x00"))
	if rng.IntN(4) == 0 {
		r[rng.IntN(len(r))] = row.Value{}
	}
	return r
}

// randomQuery fills each @ in its templates with one of the tables that are in scope.
func randomQuery(rng *rand.Rand) string {
	tables := 1
	fill := func(templates ...string) string {
		text := pick(rng, templates...)
		for strings.Contains(text, "@") {
			text = strings.Replace(text, "@", fmt.Sprint("t", rng.IntN(tables)), 1)
		}
		return text
	}
	source := func() string {
		return pick(rng, "a", "b", "c", "a", "b", "c", "w", "(SELECT j AS k, k AS j, -x AS x, s FROM b WHERE j < 2)",
			"(SELECT k, count(*) AS j, max(x) AS x, s FROM c GROUP BY k, s)", "(SELECT * FROM a UNION ALL SELECT * FROM c)")
	}
	single := []string{"@.j < 2", "@.k = 1", "@.x > -1", "@.s IS NULL", "@.j IS NOT NULL", "(@.k = 0 OR @.j = 1)", "CAST(@.s AS BIGINT) > 1", "@.k + 1 > 1"}
	from, where := source()+" t0", []string{"true"}
	for n := 1 + rng.IntN(3); n > 0; n-- {
		on := strings.ReplaceAll(fill("$.k = @.k", "$.k = @.k", "$.j = @.k", "$.k = @.j AND $.j = @.j", "$.s = @.s", "$.k = @.k AND $.j < 2",
			"$.k = @.k AND $.x < @.x", "$.k + 1 = @.j"), "$", fmt.Sprint("t", tables))
		if kind := pick(rng, "", "", "", "CROSS", "CROSS", "LEFT", "LEFT", "FULL"); kind == "CROSS" {
			from, where = fmt.Sprintf("%s CROSS JOIN %s t%d", from, source(), tables), append(where, on)
		} else {
			from = fmt.Sprintf("%s %s JOIN %s t%d ON %s", from, kind, source(), tables, on)
		}
		tables++
	}
	for n := rng.IntN(3); n > 0; n-- {
		where = append(where, fill(append(single, "@.x < (SELECT avg(x) FROM c WHERE k = @.k)", "EXISTS (SELECT 1 FROM b WHERE j = @.j AND x > 0)",
			"CAST(@.s AS BIGINT) > @.j")...))
	}
	columns, groups := fill("@.k AS g, @.x, @.s"), ""
	if rng.IntN(3) > 0 {
		columns, groups = fill("1 AS g", "@.k AS g", "@.j AS g, @.s", "coalesce(@.j, 7) AS g", "CAST(@.s AS BIGINT) AS g"), " GROUP BY ALL"
		for n := 1 + rng.IntN(3); n > 0; n-- {
			columns += ", " + fill("count(*)", "count(@.x)", "sum(@.x)", "avg(@.j)", "sum(@.x * @.x)", "sum(@.j * @.k - @.j)", "min(@.x)", "max(@.s)",
				"sum(@.x * (1 - @.x) * @.j)", "avg(@.x * @.j + @.x)", "sum((@.j + @.k) * -@.k)", "sum(2 * (@.x - @.x))", "sum(CAST(@.s AS BIGINT) * @.j)") +
				fill("", "", " FILTER (WHERE @.j > 0)", " FILTER (WHERE @.j > 0 AND @.x < 1)") + fmt.Sprint(" AS c", n)
		}
	}
	return fmt.Sprintf("WITH w AS (SELECT * FROM a WHERE k < 2) SELECT * FROM (SELECT %s FROM %s WHERE %s%s)%s",
		strings.Replace(strings.Replace(columns, ".s,", ".s AS s,", 1), ".x,", ".x AS x,", 1), from, strings.Join(where, " AND "), groups, pick(rng, "", "", " WHERE g > 0"))
}

func (db database) change(rng *rand.Rand, v *ivm.View) {
	for n := 1 + rng.IntN(6); n > 0; n-- {
		name := pick(rng, "a", "b", "c")
		if at := rng.IntN(10); at < len(db[name]) {
			v.Push(name, batch(table, -1, db[name][at]))
			db[name] = slices.Delete(db[name], at, at+1)
		} else {
			rows := [][]row.Value{randomRow(rng), randomRow(rng)}
			v.Push(name, batch(table, 1, rows...))
			db[name] = append(db[name], rows...)
		}
	}
}

func randomRankQuery(rng *rand.Rand) string {
	column, compare := pick(rng, "x", "s", "j"), func() string { return pick(rng, " < ", " <= ", " > ", " >= ") }
	sides := []string{
		fmt.Sprintf("(SELECT count(*) FROM %s g WHERE g.%s%sf.%[2]s%[4]s)", pick(rng, "a", "b"), column, compare(), pick(rng, "", " AND g.k > 0")),
		pick(rng, "0", "3", "0.6 * (SELECT count(*) FROM a)", "(SELECT max(j) FROM c)", "(SELECT sum(x) FROM c)"),
	}
	first := rng.IntN(2)
	return "SELECT k, s FROM a f WHERE " + sides[first] + compare() + sides[1-first] + pick(rng, "", " AND k < 2")
}

func TestRewrittenPlansGiveTheSameRows(t *testing.T) {
	checkRewrites(t, 400, randomQuery, "over a join", "over a left join", "multi-way join")
}

func TestRankFiltersGiveTheSameRows(t *testing.T) {
	checkRewrites(t, 100, randomRankQuery, "rank filter")
}

// checkRewrites also requires that the queries exercise some operators.
func checkRewrites(t *testing.T, seeds uint64, generate func(*rand.Rand) string, operators ...string) {
	seen := map[string]int{}
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 3))
		query := generate(rng)
		root, what := bind(t, query), fmt.Sprintf("seed %d: %s", seed, query)
		before, _ := operator.Describe(root)
		v, db := newView(t, root), database{}
		changes := contents(v)
		for range 10 {
			db.change(rng, v)
			v.Commit(0, changes.add)
			want, failed := db.asBound(t, root)
			requireSame(t, what, contents(v), want)
			requireSame(t, what+" (changes)", changes, want)
			rows, err := db.query(t, root)
			if n, cause := v.Failures(); failed == 0 && (err != nil || n > 0) {
				t.Fatalf("%s: a new failure: %v, %s", what, err, cause)
			}
			if answer := (bag{}); err == nil {
				answer.add(rows)
				requireSame(t, what+" (query)", answer, want)
			}
			if rng.IntN(3) == 0 {
				v = reloaded(t, root, v)
			}
		}
		if after, _ := operator.Describe(root); after != before {
			t.Fatalf("%s: the bound plan was changed", what)
		}
		steps := explain(t, query)
		for _, operator := range operators {
			seen[operator] += strings.Count(steps, operator)
		}
	}
	for operator, n := range seen {
		if n < 3 {
			t.Errorf("only %d queries had %q", n, operator)
		}
	}
}
