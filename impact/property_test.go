package impact_test

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func randomNumber(rng *rand.Rand, depth int) string {
	if depth == 0 || rng.IntN(2) == 0 {
		return pick(rng, "x", "x", "n", "n", "x", "2", "0", "-1.5")
	}
	a, b := randomNumber(rng, depth-1), randomNumber(rng, depth-1)
	switch rng.IntN(5) {
	case 0:
		return fmt.Sprintf(pick(rng, "abs(%s)", "-(%s)", "floor(%s)", "CAST(%s AS BIGINT)", "TRY_CAST(%s AS BIGINT)", "round(%s)", "sqrt(%s)", "(%s) %% 3"), a)
	case 1:
		return fmt.Sprintf("%s(%s, %s)", pick(rng, "coalesce", "greatest", "least", "nullif"), a, b)
	case 2:
		return fmt.Sprintf("CASE WHEN %s THEN %s %s END", randomCondition(rng, depth-1), a, pick(rng, "", "ELSE "+b))
	}
	return fmt.Sprintf("(%s %s %s)", a, pick(rng, "+", "-", "*", "/", "//"), b)
}

func randomCondition(rng *rand.Rand, depth int) string {
	switch kind := rng.IntN(6); {
	case depth > 0 && kind < 2:
		return fmt.Sprintf(pick(rng, "(%s AND %s)", "(%s AND %s)", "(%s OR %s)", "NOT (%s OR %s)"), randomCondition(rng, depth-1), randomCondition(rng, depth-1))
	case kind == 2:
		return pick(rng, "x IS NULL", "x IS NOT NULL", "n IN (1, 2)", "n NOT IN (0, NULL)", "room = 'a'", "room LIKE 'b%'", "x BETWEEN 0 AND 5", "ts < TIMESTAMP '1970-01-01 01:00:00'")
	}
	return fmt.Sprintf("%s %s %s", randomNumber(rng, depth), pick(rng, "<", "<=", "=", "<>", ">", ">="), randomNumber(rng, 0))
}

// randomView has the key k and the values a and b.
func randomView(rng *rand.Rand) string {
	call := func() string {
		return fmt.Sprintf("%s(%s)", pick(rng, "count", "sum", "sum", "avg", "avg", "min", "max"), randomNumber(rng, rng.IntN(3)))
	}
	key, group := pick(rng, "room", "room", "n", "x", "n // 2", "time_bucket(INTERVAL '1 hour', ts)", "room || CAST(n AS TEXT)"), " GROUP BY k"
	if rng.IntN(5) == 0 {
		key, group = "'all'", ""
	}
	return fmt.Sprintf("SELECT %s AS k, %s AS a, %s AS b FROM s", key, call(), pick(rng, "count(*)", call(), call()+" - "+call())) +
		pick(rng, "", " WHERE "+randomCondition(rng, 2)) + group + pick(rng, "", "", " HAVING count(*) > 3", " HAVING "+call()+" > 2")
}

// Each query's first column identifies its row.
var queries = []string{
	"SELECT * FROM v",
	"SELECT k, a * 2 - b, abs(b) FROM v WHERE a > 1",
	"SELECT 'all', count(*), count(a), sum(a), avg(a), min(b), max(a) FROM v",
	"SELECT 'all', count(*), sum(b), avg(b), max(b) FROM v WHERE b < 4",
	"SELECT b, count(*), sum(a), min(a) FROM v GROUP BY b",
	"SELECT a > 2, avg(b) FROM v GROUP BY 1 HAVING count(*) > 1",
	"SELECT k, a FROM v ORDER BY a DESC",
	"SELECT k, b FROM v ORDER BY k DESC",
}

func randomBlock(rng *rand.Rand, wild bool) []tuple {
	room, ts, x, n := pick(rng, "a", "b", "c"), rng.Int64N(200), float64(rng.IntN(12)-4), rng.Int64N(6)-2
	rows, spread := make([]tuple, 1+rng.IntN(6)), pick[int64](rng, 1, 1, 3)
	for i := range rows {
		r := reading(room, (ts+rng.Int64N(spread*spread*9))*row.Minute, x+float64(rng.Int64N(spread*10))/10, n+rng.Int64N(spread))
		switch rng.IntN(30) {
		case 0, 1, 2:
			r[rng.IntN(4)] = row.Value{}
		case 3:
			r[0] = row.TextValue(pick(rng, "a", "bb", "d"))
		case 4, 5, 6:
			if wild {
				r[2] = row.FloatValue(pick(rng, 0, math.Copysign(0, -1), 1e100, -1e100, 5e-324, math.MaxFloat64, -math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()))
			}
		case 7:
			if wild {
				r[3] = row.IntValue(pick[int64](rng, math.MaxInt64, math.MinInt64, 1<<53+1, 1<<62))
			}
		}
		rows[i] = r
	}
	return rows
}

func (w *world) addRandom(rng *rand.Rand, wild bool) {
	rows := randomBlock(rng, wild)
	if rng.IntN(3) == 0 {
		w.addRows(rows...)
		return
	}
	s := summarise(w.arrive(rows...))
	switch c := &s.Cols[rng.IntN(4)]; rng.IntN(8) {
	case 0:
		*c = row.ColumnSummary{}
	case 1:
		c.HasSum = false
	case 2:
		if c.Attained = false; c.Max.Type == row.Float {
			c.Min, c.Max = row.FloatValue(c.Min.Float()-1), row.FloatValue(c.Max.Float()+1)
		}
	}
	w.pending.AddSummary("s", s)
}

func byKey(b *row.Batch) map[string]tuple {
	rows := map[string]tuple{}
	for i := range b.Len() {
		rows[keyOf(b, i)] = b.Row(i, nil)
	}
	return rows
}

func keyOf(b *row.Batch, i int) string { return string(row.AppendKey(nil, b.Cols[0].Value(i))) }

func sameKeys(a, b map[string]tuple) bool {
	return slices.Equal(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b)))
}

// checkBounds returns how many of the cells that it checked had both bounds.
func (w *world) checkBounds(place, query, limit string) (bounded, cells int) {
	result := w.ask(query + limit)
	all, err := w.run(w.bind(query), w.fresh)
	if result == nil || err != nil {
		return 0, 0
	}
	shown, _ := w.run(w.bind(query+limit), w.fresh)
	if !result.RowsMayChange && !sameKeys(byKey(result.Rows), byKey(shown)) {
		w.t.Fatalf("%s\n%s: the rows changed unannounced", place, query+limit)
	}
	truths := byKey(all)
	for i, bounds := range result.Bounds {
		truth := truths[keyOf(result.Rows, i)]
		for k, b := range bounds {
			c := result.Bounded[k]
			if truth == nil || truth[c].IsNull() {
				continue
			}
			for side, end := range map[int]row.Value{-1: b.Low, 1: b.High} {
				if !end.IsNull() && (end.Type != truth[c].Type || row.Compare(truth[c], end) == side) {
					w.t.Fatalf("%s\n%s: column %d of %v is outside %v", place, query+limit, c, truth, b)
				}
			}
			if cells++; !b.Low.IsNull() && !b.High.IsNull() {
				bounded++
			}
		}
	}
	return bounded, cells
}

func (w *world) checkSkip(place string, column int, amount float64, percent bool) (skipped bool) {
	if w.pending.Exceeds(column, amount, percent) {
		return false
	}
	q := w.bind("SELECT * FROM v")
	stale, _ := w.run(q, w.stale)
	fresh, _ := w.run(q, w.fresh)
	before, after := byKey(stale), byKey(fresh)
	if !sameKeys(before, after) {
		w.t.Fatalf("%s\na skip hid a row that came or went", place)
	}
	for key, r := range before {
		if old, now := r[column], after[key][column]; row.Compare(old, now) != 0 && !within(old, now, amount, percent) {
			w.t.Fatalf("%s\na skip hid a move from %v to %v", place, old, now)
		}
	}
	return true
}

func within(old, now row.Value, amount float64, percent bool) bool {
	exact := func(v row.Value) *big.Rat {
		if v.Type == row.Int {
			return big.NewRat(v.I, 1)
		}
		return new(big.Rat).SetFloat64(v.Float())
	}
	a, b, allowed := exact(old), exact(now), new(big.Rat).SetFloat64(amount)
	if old.IsNull() || now.IsNull() || a == nil || b == nil {
		return false
	}
	if percent {
		allowed.Mul(allowed, new(big.Rat).Abs(a)).Quo(allowed, big.NewRat(100, 1))
	}
	return b.Abs(b.Sub(b, a)).Cmp(allowed) <= 0
}

const cases = 800

func TestTruthIsInsideTheBounds(t *testing.T) {
	var bounded, cells, skips int
	for seed := range uint64(cases) {
		rng := rand.New(rand.NewPCG(seed, 1))
		view, wild := randomView(rng), seed%3 == 0
		w, place := newWorld(t, view), fmt.Sprintf("seed %d: %s", seed, view)
		for range rng.IntN(12) {
			w.addRandom(rng, wild)
		}
		w.refresh()
		for range 4 {
			w.addRandom(rng, wild)
			w.checkSkip(place, 2, 25, true)
			if w.checkSkip(place, 1, 1.5, false) {
				skips++
			}
			b, c := w.checkBounds(place, pick(rng, queries...), pick(rng, "", "", " LIMIT 1", " LIMIT 2", " LIMIT 1 OFFSET 1"))
			if bounded, cells = bounded+b, cells+c; rng.IntN(5) == 0 {
				w.refresh()
			}
		}
	}
	t.Logf("%d of %d cells had both bounds; %d of %d decisions were skips", bounded, cells, skips, 4*cases)
	if bounded < cells*3/4 || skips < cases/2 {
		t.Error("the bounds hold, but say too little")
	}
}

func TestViewWithoutAggregate(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 2))
		view := fmt.Sprintf("SELECT room AS k, %s AS a, %s AS b FROM s WHERE %s", randomNumber(rng, 1), randomNumber(rng, 1), randomCondition(rng, 1))
		w := newWorld(t, view)
		w.addRandom(rng, false)
		w.refresh()
		for range 3 {
			w.addRandom(rng, seed%3 == 0)
			w.checkBounds(fmt.Sprintf("seed %d: %s", seed, view), pick(rng, queries[2:6]...), "")
		}
	}
}
