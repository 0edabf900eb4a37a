package unseen_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

type reading struct {
	room  string
	ts, n int64
	x     float64
	noX   bool
}

// condition is SQL together with what it means, so that the oracle needs no evaluator.
type condition struct {
	sql   string
	holds func(reading) bool
}

var (
	always     = condition{"", func(reading) bool { return true }}
	predicates = []condition{
		always, always,
		{"WHERE room = 'a'", func(r reading) bool { return r.room == "a" }},
		{"WHERE room <> 'a'", func(r reading) bool { return r.room != "a" }},
		{"WHERE room IN ('a', 'b')", func(r reading) bool { return r.room == "a" || r.room == "b" }},
		{"WHERE room >= 'b'", func(r reading) bool { return r.room >= "b" }},
		{"WHERE room LIKE 'b%'", func(r reading) bool { return r.room[0] == 'b' }},
		{"WHERE x > 3", func(r reading) bool { return !r.noX && r.x > 3 }},
		{"WHERE room = 'c' OR n < 1.5", func(r reading) bool { return r.room == "c" || r.n < 2 }},
	}
	checks = []condition{
		always,
		{"CHECK (x BETWEEN -2 AND 6)", func(r reading) bool { return r.noX || -2 <= r.x && r.x <= 6 }},
		{"CHECK (x > 1 AND x < 8 AND n BETWEEN 0 AND 2)", func(r reading) bool { return (r.noX || 1 < r.x && r.x < 8) && 0 <= r.n && r.n <= 2 }},
		{"CHECK (x IS NOT NULL AND x IN (-4, 0, 5))", func(r reading) bool { return !r.noX && (r.x == -4 || r.x == 0 || r.x == 5) }},
		{"CHECK (NOT (x < -3 OR x > 4) AND n > -0.5 AND n <= 3)", func(r reading) bool { return (r.noX || -3 <= r.x && r.x <= 4) && r.n >= 0 }},
		{"CHECK (room <> 'b' OR x BETWEEN 0 AND 2)", func(r reading) bool { return r.room != "b" || r.noX || 0 <= r.x && r.x <= 2 }},
	}
	// The first column of each query tells its rows apart.
	queries = []string{
		"SELECT * FROM v", "SELECT * FROM v", "SELECT k, a * 2 - b FROM v WHERE b > 1 ORDER BY a, k LIMIT 3",
		"SELECT 'all', count(*), sum(a), min(b), max(a), avg(b) FROM v",
	}
)

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rule is a constraint as the oracle sees it.
type rule struct {
	where, check condition
	most, period int64
	// newest is by room, and "" stands for all.
	newest map[string]int64
	counts map[int64]int64
}

func randomRule(rng *rand.Rand) (*rule, string) {
	r := &rule{where: pick(rng, predicates...), check: pick(rng, checks...), newest: map[string]int64{}, counts: map[int64]int64{}}
	text := r.where.sql + " " + r.check.sql
	if r.check.sql == "" || rng.IntN(5) > 0 {
		r.most, r.period = rng.Int64N(5), pick(rng, 20*row.Minute, row.Hour, 2*row.Hour)
		text += fmt.Sprintf(" AT MOST %d ROWS PER INTERVAL '%d minutes'", r.most, r.period/row.Minute)
	}
	return r, text
}

func (u *rule) interval(r reading) int64 { return r.ts / max(u.period, 1) }

// see counts a row that arrives, and reports whether it breaks the rule.
func (u *rule) see(r reading) bool {
	if !u.where.holds(r) {
		return false
	}
	u.newest[r.room], u.newest[""] = max(u.newest[r.room], r.ts), max(u.newest[""], r.ts)
	u.counts[u.interval(r)]++
	return !u.check.holds(r) || u.period > 0 && u.counts[u.interval(r)] > u.most
}

func (u *rule) mayHide(r reading) bool {
	newest, heard := u.newest[r.room]
	if !heard {
		newest = u.newest[""]
	}
	return !u.where.holds(r) || r.ts > newest && u.check.holds(r) && (u.period == 0 || u.counts[u.interval(r)] < u.most)
}

func randomView(rng *rand.Rand) (text string, aggregates bool) {
	where := pick(rng, "", "", " WHERE room = 'a'", " WHERE room IN ('a', 'c')", " WHERE x > 0", " WHERE room LIKE 'b%'", " WHERE n <> 1")
	if rng.IntN(10) == 0 {
		return "SELECT room AS k, x AS a, n AS b FROM s" + where, false
	}
	call := func() string {
		return fmt.Sprintf("%s(%s)%s", pick(rng, "count", "sum", "sum", "avg", "min", "max"), pick(rng, "x", "x", "x", "n", "x * 2 - n"),
			pick(rng, "", "", "", " FILTER (room = 'a')"))
	}
	const hour = "time_bucket(INTERVAL '1 hour', ts)"
	key := pick(rng, [2]string{"room", "room"}, [2]string{"room", "room"}, [2]string{hour, hour}, [2]string{"n", "n"}, [2]string{"x", "x"},
		[2]string{"room || CAST(" + hour + " AS TEXT)", "room, " + hour}, [2]string{"upper(room)", "upper(room)"}, [2]string{"'all'", ""})
	text = fmt.Sprintf("SELECT %s AS k, %s AS a, %s AS b FROM s%s", key[0], call(), pick(rng, "count(*)", call()), where)
	if key[1] != "" {
		text += " GROUP BY " + key[1]
	}
	return text + pick(rng, "", "", "", " HAVING count(*) > 1"), true
}

func randomReading(rng *rand.Rand, until int64) reading {
	return reading{
		room: pick(rng, "a", "a", "b", "b2", "c"), ts: (1 + rng.Int64N(until/row.Minute)) * row.Minute,
		n: rng.Int64N(5) - 1, x: pick(rng, -4, -3, -2, 0, 1.5, 2, 4, 5, 6, 7.9, 100), noX: rng.IntN(10) == 0,
	}
}

type trial struct {
	schema   string
	catalog  *catalog.Catalog
	rules    []*rule
	monitors []*impact.Monitor
}

func newTrial(rng *rand.Rand, view string) *trial {
	w := &trial{schema: `CREATE STREAM s (room TEXT FROM TOPIC(1), ts TIMESTAMP EVENT TIME, x DOUBLE, n BIGINT) WITH (topic = '+');
		CREATE MATERIALIZED VIEW v AS ` + view + ";\n"}
	for i := range 1 + rng.IntN(4) {
		r, text := randomRule(rng)
		w.rules, w.schema = append(w.rules, r), w.schema+fmt.Sprintf("CREATE CONSTRAINT c%d ON s %s;\n", i, text)
	}
	w.catalog = must(sql.Load([]sql.Source{{Text: w.schema}}))
	for _, def := range w.catalog.Constraints {
		w.monitors = append(w.monitors, impact.NewMonitor(def, 0))
	}
	return w
}

func (w *trial) batch(r reading) *row.Batch {
	b, x := row.NewBatch(w.catalog.Streams[0].Columns), row.FloatValue(r.x)
	if r.noX {
		x = row.Value{}
	}
	b.AppendRow([]row.Value{row.TextValue(r.room), row.TimestampValue(r.ts), x, row.IntValue(r.n), row.TimestampValue(r.ts)}, 1)
	return b
}

// hide returns rows that obey every rule, as many as fit or just a few.
func (w *trial) hide(rng *rand.Rand, now int64) (hidden []reading) {
	for _, u := range w.rules {
		clear(u.counts)
	}
	favourite := randomReading(rng, now)
	for range pick(rng, 5, 150, 150) {
		r, allowed := randomReading(rng, now), true
		if rng.IntN(8) > 0 {
			r.x = favourite.x // Sums reach their bounds only if rows agree.
		}
		for _, u := range w.rules {
			allowed = allowed && u.mayHide(r)
		}
		for _, u := range w.rules {
			if allowed && u.where.holds(r) {
				u.counts[u.interval(r)]++
			}
		}
		if allowed {
			hidden = append(hidden, r)
		}
	}
	return hidden
}

func answer(q *plan.Query, view *ivm.View) *row.Batch {
	view.Commit(0, nil)
	query := must(ivm.NewQuery(q, 0))
	for b := range view.Rows() {
		_ = query.Push("v", b) // Finish gives the error again
	}
	return must(query.Finish(0))
}

// arrive gives the monitors and the oracle some rows, of which the later ones stay pending.
func (w *trial) arrive(t *testing.T, rng *rand.Rand, stale, full *ivm.View, now int64) *impact.Pending {
	var waiting []*row.Batch
	violations, folded := make([]int64, len(w.rules)), rng.IntN(20)
	for i := range rng.IntN(20) {
		r := randomReading(rng, 3*row.Hour)
		for k, u := range w.rules {
			if w.monitors[k].AddRows(w.batch(r), []string{r.room}, now); u.see(r) {
				violations[k]++
			}
			if got := w.monitors[k].Violations; got != violations[k] {
				t.Fatalf("%s\nc%d has %d violations, want %d, after %+v", w.schema, k, got, violations[k], r)
			}
		}
		if full.Push("s", w.batch(r)); i < folded {
			stale.Push("s", w.batch(r))
		} else {
			waiting = append(waiting, w.batch(r))
		}
	}
	stale.Commit(0, nil)
	pending := impact.NewPending(w.catalog.Views[0].Plan, stale)
	for _, b := range waiting {
		pending.AddRows("s", b)
	}
	return pending
}

func TestHiddenRowsStayWithinUnseenBounds(t *testing.T) {
	var cells, closed, reached int
	for seed := range uint64(1500) {
		rng := rand.New(rand.NewPCG(seed, 4))
		view, aggregates := randomView(rng)
		w, text, now := newTrial(rng, view), queries[len(queries)-1], (180+rng.Int64N(100))*row.Minute
		if aggregates {
			text = pick(rng, queries...)
		}
		stale, full := must(ivm.NewView(w.catalog.Views[0].Plan)), must(ivm.NewView(w.catalog.Views[0].Plan))
		pending := map[string]*impact.Pending{"v": w.arrive(t, rng, stale, full, now)}
		q := must(sql.Bind(w.catalog, sql.Split(sql.Source{Text: text})[0], 0))
		result := &report.Result{Columns: q.Schema(), Rows: answer(q, stale)}
		impact.Annotate(q, impact.Sources{Views: pending}, result, now)
		before := fmt.Sprint(result.Bounded, result.Bounds)
		silence := impact.NewSilence(w.monitors, now)
		silence.AnnotateUnseen(q, pending, result, now)
		if impact.Annotate(q, impact.Sources{Views: pending}, result, now); fmt.Sprint(result.Bounded, result.Bounds) != before {
			t.Fatalf("seed %d: the bounds were %s, and are now %v", seed, before, result.Bounds)
		}
		if seed%4 == 0 { // the way of plans that are no chain
			pending["v"].AddUnseen([]*impact.Silence{silence})
			impact.Annotate(q, impact.Sources{Views: pending}, result, now)
			result.Unseen = result.Bounds
		}
		hidden := w.hide(rng, now)
		for _, r := range hidden {
			full.Push("s", w.batch(r))
		}
		eachCell(result, answer(q, full), func(old, got row.Value, b report.Bound) {
			if !b.Low.IsNull() && row.Compare(got, b.Low) < 0 || row.Compare(got, b.High) > 0 {
				t.Fatalf("seed %d: %v became %v, outside %v\n%s%s\n%+v", seed, old, got, b, w.schema, text, hidden)
			}
			if cells++; !b.Low.IsNull() && !b.High.IsNull() {
				closed++
			}
			if got != old && got == b.High && strings.Contains(view, "count(*) AS b") {
				reached++
			}
		})
	}
	t.Logf("%d cells, %d bounded on both sides, %d moved to their upper bound", cells, closed, reached)
	if closed < cells/3 || reached < 80 {
		t.Error("the bounds are too wide to be of use")
	}
}

// eachCell visits each bounded cell that is in both answers and does not become NULL.
func eachCell(result *report.Result, after *row.Batch, visit func(old, got row.Value, b report.Bound)) {
	for i, bounds := range result.Unseen {
		for j := range after.Len() {
			if row.Compare(after.Cols[0].Value(j), result.Rows.Cols[0].Value(i)) != 0 {
				continue
			}
			for k, c := range result.Bounded {
				if got := after.Cols[c].Value(j); !got.IsNull() {
					visit(result.Rows.Cols[c].Value(i), got, bounds[k])
				}
			}
		}
	}
}
