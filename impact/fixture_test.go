package impact_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

type tuple = []row.Value

// world is a view v over some streams and tables, twice: stale with what waits for it, and always fresh.
type world struct {
	t            testing.TB
	catalog      *catalog.Catalog
	stale, fresh *ivm.View
	pending      *impact.Pending
	waiting      []change
	tables       map[string][]tuple
	history      []change
	now          int64
	pause        func()
}

type change struct {
	relation string
	rows     *row.Batch
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t testing.TB, view string) *world {
	c, err := sql.Load([]sql.Source{{Text: `CREATE STREAM s (room TEXT, ts TIMESTAMP EVENT TIME, x DOUBLE, n BIGINT) WITH (topic = 's');
		CREATE STREAM late (room TEXT, ts TIMESTAMP EVENT TIME, x DOUBLE, n BIGINT) WITH (topic = 'late', lateness = '30 minutes');
		CREATE TABLE t (room TEXT, ts TIMESTAMP, x DOUBLE, n BIGINT);
		CREATE TABLE rooms (room TEXT, floor BIGINT, w DOUBLE);
		CREATE MATERIALIZED VIEW v AS ` + view}})
	must(t, err)
	w := &world{t: t, catalog: c, tables: map[string][]tuple{}}
	w.stale, err = ivm.NewView(c.Views[0].Plan)
	must(t, err)
	w.fresh, err = ivm.NewView(c.Views[0].Plan)
	must(t, err)
	w.pending = impact.NewPending(c.Views[0].Plan, w.stale)
	w.loadTables()
	return w
}

func reading(room string, ts int64, x float64, n int64) tuple {
	return tuple{row.TextValue(room), row.TimestampValue(ts), row.FloatValue(x), row.IntValue(n), row.TimestampValue(0)}
}

func (w *world) batch(rows ...tuple) *row.Batch {
	b := row.NewBatch(w.catalog.Streams[0].Columns)
	for _, r := range rows {
		b.AppendRow(r, 1)
	}
	return b
}

// arrive records rows without telling w.pending.
func (w *world) arrive(rows ...tuple) *row.Batch {
	w.record("s", w.batch(rows...))
	return w.batch(rows...)
}

func (w *world) record(relation string, b *row.Batch) {
	w.waiting, w.history = append(w.waiting, change{relation, b}), append(w.history, change{relation, b})
	w.fresh.Push(relation, b)
	w.fresh.Commit(w.now, nil)
}

// tell shows w.pending only the columns that it asks for.
func (w *world) tell(relation string, b *row.Batch) {
	partial := &row.Batch{Cols: slices.Clone(b.Cols), Weights: b.Weights}
	for c, needed := range w.pending.Needs(relation) {
		if !needed {
			partial.Cols[c].Truncate(0)
		}
	}
	w.pending.AddRows(relation, partial)
}

func (w *world) tableBatch(table string, rows ...tuple) *row.Batch {
	b := row.NewBatch(w.catalog.Tables[map[string]int{"t": 0, "rooms": 1}[table]].Columns)
	for _, r := range rows {
		b.AppendRow(r, 1)
	}
	return b
}

// edit deletes the row at some place of a table, unless that is negative, and inserts others.
func (w *world) edit(table string, at int, rows ...tuple) {
	b := w.tableBatch(table, rows...)
	if at >= 0 {
		b.AppendRow(w.tables[table][at], -1)
		w.tables[table] = slices.Delete(w.tables[table], at, at+1)
	}
	w.tables[table] = append(w.tables[table], rows...)
	w.record(table, b)
	w.tell(table, b)
}

func (w *world) loadTables() {
	w.pending.LoadTables(func(table string, take func(*row.Batch)) bool {
		if len(w.tables[table]) > 0 {
			take(w.tableBatch(table, w.tables[table]...))
		}
		return true
	})
}

func (w *world) wait(micros int64) {
	w.now += micros
	w.fresh.Commit(w.now, nil)
	w.pending.Advance(w.now)
}

func (w *world) feed(in ivm.Input, push func(*row.Batch)) error {
	if rows := w.tables[in.Relation]; len(rows) > 0 {
		push(w.tableBatch(in.Relation, rows...))
	}
	for _, c := range w.history {
		if c.relation == in.Relation && c.relation == "s" {
			push(c.rows)
		}
	}
	return nil
}

func (w *world) addRows(rows ...tuple) { w.tell("s", w.arrive(rows...)) }

func (w *world) addBlock(rows ...tuple) { w.pending.AddSummary("s", summarise(w.arrive(rows...))) }

func (w *world) refresh() {
	for _, c := range w.waiting {
		w.stale.Push(c.relation, c.rows)
	}
	w.stale.Commit(w.now, nil)
	w.waiting = nil
	w.pending.Reset()
}

func summarise(b *row.Batch) *row.Summary {
	s := &row.Summary{Rows: int64(b.Len())}
	for _, col := range b.Cols {
		c, sum := row.ColumnSummary{Known: true, Attained: true, HasSum: col.Type.Numeric()}, new(big.Rat)
		for i := range b.Len() {
			v := col.Value(i)
			if v.IsNull() {
				c.Nulls++
				continue
			}
			if row.Compare(v, c.Min) < 0 {
				c.Min = v
			}
			if c.Max.IsNull() || row.Compare(v, c.Max) > 0 {
				c.Max = v
			}
			if term := new(big.Rat).SetInt64(v.I); v.Type == row.Float && term.SetFloat64(v.Float()) == nil {
				c.HasSum = false
			} else {
				sum.Add(sum, term)
			}
		}
		var exact bool
		if c.Sum, exact = sum.Float64(); !exact {
			c.SumError = math.Abs(c.Sum) * 0x1p-52
		}
		s.Cols = append(s.Cols, c)
	}
	return s
}

func (w *world) bind(text string) *plan.Query {
	q, err := sql.Bind(w.catalog, sql.Split(sql.Source{Text: text})[0], 0)
	must(w.t, err)
	return q
}

func (w *world) run(q *plan.Query, view *ivm.View) (*row.Batch, error) {
	query, err := ivm.NewQuery(q, 0)
	must(w.t, err)
	for _, in := range query.Inputs() {
		push := func(b *row.Batch) { _ = query.Push(in.Relation, b) } // Finish gives the error again
		if must(w.t, w.feed(in, push)); in.Relation == "v" {
			for b := range view.Rows() {
				push(b)
			}
		}
	}
	return query.Finish(0)
}

// ask gives the stale answer with its bounds, or nil if the query fails.
func (w *world) ask(text string) *report.Result {
	q := w.bind(text)
	rows, err := w.run(q, w.stale)
	if err != nil {
		return nil
	}
	result := &report.Result{Columns: q.Schema(), Rows: rows}
	impact.Annotate(q, impact.Sources{Views: map[string]*impact.Pending{"v": w.pending}, Feed: w.feed, Pause: w.pause}, result, w.now)
	return result
}
