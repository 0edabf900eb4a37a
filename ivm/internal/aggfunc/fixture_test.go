package aggfunc_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

type tuple = []row.Value

const stream = `CREATE STREAM s (g BIGINT, ts TIMESTAMP EVENT TIME, x DOUBLE, y DOUBLE, n BIGINT, w TEXT) WITH (topic = 's');`

// The columns of s.
const (
	colG = iota
	colTS
	colX
	colY
	colN
	colW
)

var null row.Value

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, views string) *catalog.Catalog {
	c, err := sql.Load([]sql.Source{{Text: stream + views}})
	must(t, err)
	return c
}

func bind(t testing.TB, text string) *plan.Query {
	t.Helper()
	q, err := sql.Bind(load(t, ""), sql.Statement{Text: text}, 0)
	must(t, err)
	return q
}

func newView(t testing.TB, text string, appendOnly bool) *ivm.View {
	t.Helper()
	root := bind(t, text).Root
	for _, scan := range plan.Scans(root) {
		scan.AppendOnly = appendOnly
	}
	v, err := ivm.NewView(root)
	must(t, err)
	return v
}

func batch(weight int64, rows ...tuple) *row.Batch {
	b := &row.Batch{Cols: []row.Vector{{Type: row.Int}, {Type: row.Timestamp}, {Type: row.Float}, {Type: row.Float}, {Type: row.Int}, {Type: row.Text}, {Type: row.Timestamp}}}
	for _, r := range rows {
		b.AppendRow(append(r[:6:6], row.TimestampValue(0)), weight)
	}
	return b
}

func rowsOf(b *row.Batch) (rows []tuple) {
	for i := range b.Len() {
		rows = append(rows, b.Row(i, nil))
	}
	return rows
}

func contents(v *ivm.View) (rows []tuple) {
	for b := range v.Rows() {
		rows = append(rows, rowsOf(b)...)
	}
	return rows
}

func ask(t testing.TB, text string, rows []tuple) ([]tuple, error) {
	t.Helper()
	q, err := ivm.NewQuery(bind(t, text), 0)
	must(t, err)
	if len(rows) > 0 {
		_ = q.Push("s", batch(1, rows...)) // Finish gives the error again
	}
	result, err := q.Finish(0)
	if err != nil {
		return nil, err
	}
	return rowsOf(result), nil
}

func restart(t testing.TB, v *ivm.View) {
	var state bytes.Buffer
	must(t, v.Save(&state))
	must(t, v.Load(&state))
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func reading(g, ts int64, x, y float64, n int64, w string) tuple {
	return tuple{row.IntValue(g), row.TimestampValue(ts), row.FloatValue(x), row.FloatValue(y), row.IntValue(n), row.TextValue(w)}
}

const epoch = 1_800_000_000 * row.Second

// randomRow has many ties and NULLs. A wild one may have numbers that are too large or small for fixed cells.
func randomRow(rng *rand.Rand, groups int64, wild bool) tuple {
	number := func() float64 {
		if wild && rng.IntN(8) == 0 {
			return pick(rng, 1e60, -1e-60, 0x1p83, -0x1p83, 0x1p-44, math.Copysign(0, -1))
		}
		return float64(rng.IntN(40)-10) / 10
	}
	r := reading(rng.Int64N(groups), epoch+rng.Int64N(20)*row.Second, number(), number(), rng.Int64N(7)-2, pick(rng, "", "a", "ab", "b", "é"))
	if rng.IntN(3) == 0 {
		r[1+rng.IntN(5)] = null
	}
	return r
}

func near(a, b row.Value, tolerance float64) bool {
	if a.Type != row.Float || b.Type != row.Float {
		return a == b
	}
	return row.Compare(a, b) == 0 || math.Abs(a.Float()-b.Float()) <= tolerance*math.Abs(b.Float())
}
