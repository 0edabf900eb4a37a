package impact_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

var (
	shapeCases = flag.Int("cases", 1000, "the number of generated views of all shapes")
	firstSeed  = flag.Uint64("seed", 0, "the seed of the first")
)

// A shape has the columns k, a and b. Unless it starts with "many", k identifies a row. Its
// placeholders are an aggregate call (@), a condition (?), a relation like s ($) and a kind of join (#).
var shapes = []string{
	"SELECT room AS k, @ AS a, @ AS b FROM $ WHERE ? GROUP BY k",
	"SELECT n AS k, @ AS a, @ AS b FROM t GROUP BY k HAVING @ > 1",
	"SELECT 'all' AS k, @ AS a, @ AS b FROM $",
	"SELECT time_bucket(INTERVAL '1 day', ts + INTERVAL '22 hours') AS k, @ AS a, @ AS b FROM s GROUP BY k RETAIN",
	"SELECT room AS k, @ AS a, @ AS b FROM $ WHERE ts > now() - INTERVAL '1 hour' GROUP BY k",
	"SELECT room AS k, @ AS a, @ AS b FROM $ WHERE ts <= now() + INTERVAL '1 hour' GROUP BY k",
	"SELECT floor AS k, @ AS a, @ AS b FROM s # rooms USING (room) WHERE ts >= now() - INTERVAL '1 hour' GROUP BY k",
	"SELECT room AS k, @ AS a, @ AS b FROM $ GROUP BY k HAVING max(ts) > now() - INTERVAL '20 minutes'",
	"SELECT room AS k, @ AS a, epoch(now() - max(ts)) AS b FROM $ GROUP BY k",
	"SELECT room AS k, @ AS a, @ AS b FROM (SELECT room, ts, x, n FROM s WHERE ? UNION ALL SELECT * FROM t) GROUP BY k",
	"SELECT 's' || room AS k, count(x) AS a, @ AS b FROM s GROUP BY room UNION ALL SELECT 't' || room, count(*), @ FROM t WHERE room IS NOT NULL GROUP BY room",
	"SELECT room AS k, @ AS a, @ AS b FROM $ GROUP BY k ORDER BY a DESC LIMIT 2",
	"SELECT room AS k, @ AS a, @ AS b FROM $ GROUP BY k ORDER BY b, k LIMIT 1 OFFSET 1",
	"SELECT 'all' AS k, sum(a) AS a, count(*) AS b FROM (SELECT room, @ AS a FROM $ GROUP BY room ORDER BY a, room LIMIT 2)",
	"many SELECT room AS k, x AS a, n AS b FROM $ ORDER BY x DESC LIMIT 3",
	"many SELECT room AS k, x AS a, n AS b FROM $ QUALIFY row_number() OVER (PARTITION BY room ORDER BY ts DESC) <= 2",
	"many SELECT room AS k, x AS a, sum(n) OVER (PARTITION BY room ORDER BY ts) AS b FROM $",
	"many SELECT DISTINCT room AS k, n AS a, n // 2 AS b FROM $ WHERE ?",
	"SELECT room AS k, count(*) AS a, max(n) AS b FROM (SELECT DISTINCT room, n FROM $) GROUP BY k",
	"SELECT floor AS k, @ AS a, @ AS b FROM $ # rooms USING (room) GROUP BY k",
	"SELECT floor AS k, @ AS a, @ AS b FROM $ # rooms USING (room) GROUP BY k",
	"SELECT floor AS k, sum(x * w) AS a, avg(n + floor) AS b FROM $ # rooms USING (room) GROUP BY k",
	"SELECT floor AS k, @ AS a, median(w) AS b FROM $ d # rooms r ON d.room = r.room AND x > w GROUP BY k",
	"SELECT r.room AS k, @ AS a, count(*) AS b FROM rooms r # $ d ON d.room = r.room GROUP BY k",
	"SELECT q.room AS k, @ AS a, @ AS b FROM $ d JOIN rooms r ON d.room = r.room # rooms q ON q.floor = r.floor GROUP BY k",
	"SELECT floor AS k, @ AS a, @ AS b FROM $ d # rooms r ON n = floor GROUP BY k",
	"SELECT d.room AS k, sum(d.x) AS a, max(e.n) AS b FROM $ d # $ e ON d.room = e.room GROUP BY k",
	"SELECT d.room AS k, count(*) AS a, max(e.n) AS b FROM late d JOIN late e ON d.room = e.room AND d.ts = e.ts GROUP BY k",
	"many SELECT floor AS k, x AS a, w AS b FROM $ # rooms USING (room) WHERE x > 3",
	"SELECT room AS k, @ AS a, @ AS b FROM $ WHERE room IN (SELECT room FROM rooms WHERE floor > 0) GROUP BY k",
	"SELECT room AS k, @ AS a, @ AS b FROM $ d WHERE NOT EXISTS (SELECT 1 FROM rooms r WHERE r.room = d.room AND w > x) GROUP BY k",
	"SELECT room AS k, @ AS a, @ AS b FROM $ WHERE room NOT IN (SELECT room FROM rooms) GROUP BY k",
	"many SELECT room AS k, floor AS a, w AS b FROM rooms r WHERE ! EXISTS (SELECT 1 FROM $ d WHERE d.room = r.room AND x > 4)",
	"many SELECT g.room AS k, a, w AS b FROM (SELECT room, @ AS a FROM $ GROUP BY room) g # rooms r ON g.room = r.room",
	"many SELECT room AS k, a, a AS b FROM (SELECT room, @ AS a FROM $ GROUP BY room) g WHERE ! EXISTS (SELECT 1 FROM rooms r WHERE g.room = r.room AND a > w)",
	"SELECT floor AS k, sum(a) AS a, max(a) AS b FROM (SELECT room, @ AS a FROM $ GROUP BY room) # rooms USING (room) GROUP BY k",
	"many SELECT g.room AS k, a, b FROM (SELECT room, @ AS a FROM $ GROUP BY room) g # (SELECT room, @ AS b FROM $ WHERE ? GROUP BY room) h ON g.room = h.room",
	"SELECT g.room AS k, a, coalesce(b, 0) AS b FROM (SELECT room, @ AS a FROM $ GROUP BY room) g LEFT JOIN (SELECT room, @ AS b FROM $ GROUP BY room HAVING count(*) % 3 > 0) h ON g.room = h.room",
	"many SELECT g.room AS k, a, x AS b FROM (SELECT room, @ AS a FROM $ GROUP BY room) g # s ON g.room = s.room AND x > 5",
	"SELECT room AS k, avg(a) AS a, min(b) AS b FROM (SELECT room, n AS m, @ AS a, @ AS b FROM $ GROUP BY room, m) GROUP BY k",
	"SELECT a > 2 AS k, count(*) AS a, max(b) AS b FROM (SELECT room, @ AS a, @ AS b FROM $ GROUP BY room HAVING count(*) > 1) GROUP BY k",
	"SELECT room AS k, @ AS a, @ AS b FROM $ GROUP BY k HAVING avg(x) > (SELECT avg(x) FROM $)",
	"many SELECT room AS k, x AS a, n AS b FROM $ WHERE x > (SELECT avg(x) FROM $)",
	"SELECT d.room AS k, sum(d.x) AS a, max(e.n) AS b FROM s d ASOF JOIN t e ON d.room = e.room AND d.ts >= e.ts GROUP BY k",
}

// The first column of each query identifies its row: of these always, and of keyedQueries if k does.
var (
	summingQueries = slices.Concat(queries[2:6], []string{
		"SELECT floor, count(*), sum(a), max(b) FROM v JOIN rooms ON CAST(k AS TEXT) = room GROUP BY floor",
		"SELECT floor, sum(a * w), avg(b - w) FROM v JOIN rooms ON CAST(k AS TEXT) = room GROUP BY floor",
		"SELECT room, count(a), avg(b) FROM s LEFT JOIN v ON CAST(k AS TEXT) = room GROUP BY room",
		"SELECT 'all', count(*), min(a) FROM (SELECT a FROM v ORDER BY a, b LIMIT 2)",
		"SELECT 'all', count(*), sum(a) FROM (SELECT a FROM v UNION ALL SELECT b FROM v)",
	})
	keyedQueries = slices.Concat(queries, summingQueries, []string{
		"SELECT v.k, v.a + u.b FROM v JOIN v u ON v.k = u.k",
		"SELECT k, a FROM v WHERE a >= (SELECT avg(a) FROM v) ORDER BY b",
		"SELECT k, b FROM v WHERE CAST(k AS TEXT) IN (SELECT room FROM s WHERE x > 2)",
	})
)

func randomShape(rng *rand.Rand, shape string) string {
	var view strings.Builder
	for _, r := range strings.Replace(shape, "RETAIN", retention, 1) {
		switch r {
		case '@':
			argument := strings.ReplaceAll(randomNumber(rng, 1), "room ", "'b' ") // a join may have two rooms
			fmt.Fprintf(&view, "%s(%s)", pick(rng, "count", "sum", "avg", "min", "max"), pick(rng, "x", "n", argument))
		case '?':
			view.WriteString(randomCondition(rng, 1))
		case '$':
			view.WriteString(pick(rng, "s", "s", "s", "t", "t", "late"))
		case '#':
			view.WriteString(pick(rng, "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "FULL JOIN"))
		case '!':
			view.WriteString(pick(rng, "", "NOT"))
		default:
			view.WriteRune(r)
		}
	}
	return view.String()
}

const retention = "WITH (retention = '1 day')"

func randomRoom(rng *rand.Rand) tuple {
	r := tuple{row.TextValue(pick(rng, "a", "b", "c", "d")), row.IntValue(rng.Int64N(3)), row.FloatValue(float64(rng.IntN(40)) / 10)}
	if rng.IntN(12) == 0 {
		r[rng.IntN(3)] = row.Value{}
	}
	return r
}

// step makes one change to something that the view reads, or lets time pass.
func (w *world) step(rng *rand.Rand, wild bool, tableShare int) {
	inputs := w.stale.Inputs()
	relation := pick(rng, inputs...).Relation
	if relation == "rooms" && rng.IntN(100) >= tableShare {
		relation = pick(rng, inputs...).Relation
	}
	gone := rng.IntN(2*len(w.tables[relation])+1) - len(w.tables[relation]) - 1
	switch {
	case rng.IntN(5) == 0:
		w.wait(rng.Int64N(50) * row.Minute)
	case relation == "s":
		w.addRandom(rng, wild)
	case relation == "late":
		b := w.batch(randomBlock(rng, wild)...)
		b.Cols[1].Nulls, b.Cols[4].Ints = nil, slices.Repeat([]int64{row.Day}, b.Len())
		if w.record(relation, b); rng.IntN(3) == 0 {
			w.pending.AddSummary(relation, summarise(b))
		} else {
			w.tell(relation, b)
		}
	case gone >= 0 && rng.IntN(2) == 0:
		w.edit(relation, gone)
	case relation == "rooms":
		w.edit(relation, gone, randomRoom(rng))
	default:
		w.edit(relation, gone, randomBlock(rng, wild)...)
	}
}

// meeting lists, in order, some columns of the rows of a view for which a condition is true.
func meeting(view *ivm.View, condition *expr.Expr, columns ...int) (rows []string) {
	program := expr.Compile(condition)
	for b := range view.Rows() {
		verdicts, _ := program.Eval(b)
		for i, weight := range b.Weights {
			var key []byte
			for _, c := range columns {
				key = row.AppendKey(key, b.Cols[c].Value(i))
			}
			if verdicts.True(i) {
				rows = append(rows, slices.Repeat([]string{string(key)}, int(weight))...)
			}
		}
	}
	slices.Sort(rows)
	return rows
}

func (w *world) condition(text string) (condition *expr.Expr) {
	plan.Walk(w.bind("SELECT * FROM v WHERE "+text).Root, func(n plan.Node) {
		if filter, ok := n.(*plan.Filter); ok {
			condition = filter.Condition
		}
	})
	return condition
}

type score struct{ bounded, cells, calm, decisions int }

func (w *world) checkDecisions(place string, keyed bool, condition *expr.Expr, s *score) {
	same := func(condition *expr.Expr, columns ...int) bool {
		return slices.Equal(meeting(w.stale, condition, columns...), meeting(w.fresh, condition, columns...))
	}
	always := expr.Const(row.BoolValue(true))
	if s.decisions++; !w.pending.MayFlip(condition) {
		if s.calm++; !same(condition, 0) {
			w.t.Fatalf("%s\nMayFlip missed a flip of %v", place, condition)
		}
	}
	if !w.pending.MayFlipKeyed(condition, []int{2}) && !same(condition, 0, 2) {
		w.t.Fatalf("%s\nMayFlipKeyed missed a change under %v", place, condition)
	}
	if !w.pending.Exceeds(2, 0, false) && !same(always, 0, 2) {
		w.t.Fatalf("%s\na skip hid a change", place)
	}
	if keyed {
		w.checkSkip(place, 1, 1.5, false)
		w.checkSkip(place, 2, 25, true)
	}
}

func checkShape(t *testing.T, seed uint64, s *score) {
	rng := rand.New(rand.NewPCG(seed, 4))
	shape, many := strings.CutPrefix(shapes[seed%uint64(len(shapes))], "many ")
	view, wild := randomShape(rng, shape), rng.IntN(4) == 0
	place := fmt.Sprintf("-seed %d -cases 1: %s", seed, view)
	w := newWorld(placed{t, place}, view)
	condition := w.condition(pick(rng, "a > 4", "b <= 1", "a > b", "a IS NULL OR b > 6"))
	for range 3 {
		w.edit("rooms", -1, randomRoom(rng))
	}
	for range rng.IntN(16) {
		w.step(rng, wild, 100)
	}
	for round := range 6 {
		if round == 0 || rng.IntN(4) == 0 {
			w.refreshSomehow(rng)
		}
		w.step(rng, wild, 30)
		w.checkDecisions(place, !many, condition, s)
		query := pick(rng, summingQueries...)
		if !many {
			query = pick(rng, pick(rng, keyedQueries...), queries[0])
		}
		bounded, cells := w.checkBounds(place, query, pick(rng, "", "", " LIMIT 1", " LIMIT 1 OFFSET 1"))
		s.bounded, s.cells = s.bounded+bounded, s.cells+cells
	}
}

func (w *world) refreshSomehow(rng *rand.Rand) {
	if w.refresh(); rng.IntN(2) == 0 {
		w.stale.Expire(row.Day)
		w.fresh.Expire(row.Day)
		w.pending.Reset()
	}
	if rng.IntN(3) == 0 {
		w.loadTables()
	}
}

// placed names the case in an error of the fixture.
type placed struct {
	*testing.T
	place string
}

func (p placed) Fatal(args ...any) { p.T.Fatal(append([]any{p.place + "\n"}, args...)...) }

func TestEveryShapeIsSound(t *testing.T) {
	var s score
	if testing.Short() {
		*shapeCases = min(*shapeCases, 100)
	}
	for seed := range uint64(*shapeCases) {
		checkShape(t, *firstSeed+seed, &s)
	}
	t.Logf("%d of %d cells had both bounds; %d of %d decisions needed no refresh", s.bounded, s.cells, s.calm, s.decisions)
	if *shapeCases >= 1000 && (s.bounded < s.cells*3/4 || s.calm < s.decisions/2) {
		t.Error("the bounds hold, but say too little")
	}
}

const fiveCalls = "count(x) AS c, sum(x) AS total, avg(x) AS mean, min(x) AS low, max(x) AS high"

func TestBoundsArePointsUnlessABlockStraddles(t *testing.T) {
	views := []string{
		"SELECT room, " + fiveCalls + " FROM s WHERE n >= 0 GROUP BY room",
		"SELECT floor, " + fiveCalls + " FROM s JOIN rooms USING (room) GROUP BY floor",
		"SELECT floor, " + fiveCalls + " FROM s LEFT JOIN rooms USING (room) GROUP BY floor",
		"SELECT floor, " + fiveCalls + " FROM s JOIN rooms USING (room) GROUP BY floor HAVING count(*) + floor > -1 OR median(w) > 0",
		"SELECT room, " + fiveCalls + " FROM s ANTI JOIN rooms USING (room) GROUP BY room",
		"SELECT room, " + fiveCalls + " FROM t GROUP BY room",
		"SELECT 1, " + fiveCalls + " FROM (SELECT room, max(x) AS x FROM s GROUP BY room)",
	}
	if testing.Short() {
		*shapeCases = min(*shapeCases, 100)
	}
	for seed := range uint64(*shapeCases / 4) {
		rng := rand.New(rand.NewPCG(seed, 5))
		view := views[seed%uint64(len(views))]
		w := newWorld(t, view)
		for i, room := range []string{"a", "b", "c"} {
			w.edit("rooms", -1, tuple{row.TextValue(room), row.IntValue(int64(i % 2)), row.FloatValue(1)})
		}
		for round := range 12 {
			rows := values(pick(rng, "a", "b", "c", "d"), 1+rng.Float64(), 1+9*rng.Float64())
			rows[0][3] = row.IntValue(pick[int64](rng, -1, 1))
			rows[1][3] = rows[0][3]
			pick(rng, w.addRows, w.addBlock)(rows...)
			if w.edit("t", rng.IntN(len(w.tables["t"])+1)-1, rows...); round == 6 {
				w.refresh()
			}
		}
		w.checkBounds(view, "SELECT * FROM v", "")
		fresh, _ := w.run(w.bind("SELECT * FROM v"), w.fresh)
		result, truths := w.ask("SELECT * FROM v"), byKey(fresh)
		for i, bounds := range result.Bounds {
			for _, b := range bounds {
				if truths[keyOf(result.Rows, i)] != nil && (b.Low.IsNull() || b.High.IsNull() || b.High.Float()-b.Low.Float() > 1e-12) {
					t.Fatalf("seed %d: %s\nthe bounds %v are no points", seed, view, bounds)
				}
			}
		}
	}
}
