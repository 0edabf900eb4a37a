package impact_test

import (
	"math"
	"math/big"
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

// world is a view v over a stream s, twice: stale with what waits for it, and always fresh.
type world struct {
	t            testing.TB
	catalog      *catalog.Catalog
	stale, fresh *ivm.View
	pending      *impact.Pending
	waiting      []*row.Batch
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t testing.TB, view string) *world {
	c, err := sql.Load([]sql.Source{{Text: `CREATE STREAM s (room TEXT, ts TIMESTAMP EVENT TIME, x DOUBLE, n BIGINT) WITH (topic = 's');
		CREATE MATERIALIZED VIEW v AS ` + view}})
	must(t, err)
	w := &world{t: t, catalog: c}
	w.stale, err = ivm.NewView(c.Views[0].Plan)
	must(t, err)
	w.fresh, err = ivm.NewView(c.Views[0].Plan)
	must(t, err)
	w.pending = impact.NewPending(c.Views[0].Plan, w.stale)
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
	w.waiting = append(w.waiting, w.batch(rows...))
	w.fresh.Push("s", w.batch(rows...))
	w.fresh.Commit(0, nil)
	return w.batch(rows...)
}

func (w *world) addRows(rows ...tuple) {
	b := w.arrive(rows...)
	for c, needed := range w.pending.Needs("s") {
		if !needed {
			b.Cols[c].Truncate(0)
		}
	}
	w.pending.AddRows("s", b)
}

func (w *world) addBlock(rows ...tuple) { w.pending.AddSummary("s", summarise(w.arrive(rows...))) }

func (w *world) refresh() {
	for _, b := range w.waiting {
		w.stale.Push("s", b)
	}
	w.stale.Commit(0, nil)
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
	for b := range view.Rows() {
		_ = query.Push("v", b) // Finish gives the error again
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
	impact.Annotate(q, map[string]*impact.Pending{"v": w.pending}, result, 0)
	return result
}
