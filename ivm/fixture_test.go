package ivm_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

func bind(t testing.TB, text string) *plan.Query {
	t.Helper()
	c, err := sql.Load([]sql.Source{{Text: "CREATE STREAM s (room TEXT, kind TEXT, ts TIMESTAMP EVENT TIME, x DOUBLE, n BIGINT) WITH (topic = 's')"}})
	must(t, err)
	q, err := sql.Bind(c, sql.Split(sql.Source{Text: text})[0], 0)
	must(t, err)
	return q
}

var stream = row.Schema{{Type: row.Text}, {Type: row.Text}, {Type: row.Timestamp}, {Type: row.Float}, {Type: row.Int}, {Type: row.Timestamp}}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newView(t testing.TB, root plan.Node) *ivm.View {
	t.Helper()
	v, err := ivm.NewView(root)
	must(t, err)
	return v
}

func reading(room, kind string, ts int64, x float64, n int64) tuple {
	return tuple{row.TextValue(room), row.TextValue(kind), row.TimestampValue(ts), row.FloatValue(x), row.IntValue(n), row.TimestampValue(0)}
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func randomRow(rng *rand.Rand) tuple {
	x, n := float64(rng.IntN(400)-100)/10, rng.Int64N(9)-3
	if rng.IntN(6) == 0 {
		x = pick(rng, 0, math.Copysign(0, -1), 1e100, -1e100, 5e-324, 1e-14, 3e24, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN())
		n = pick[int64](rng, math.MaxInt64, math.MinInt64, 1<<53+1, 0)
	}
	r := reading(pick(rng, "", "a", "a\x00", "a\x00\xffb", "b"), pick(rng, "1", "22", "x"), (rng.Int64N(300)-100)*row.Minute, x, n)
	if rng.IntN(3) == 0 {
		r[rng.IntN(5)] = row.Value{}
	}
	return r
}

func batchOf(schema row.Schema, rows []tuple, weight int64) *row.Batch {
	b := row.NewBatch(schema)
	for _, r := range rows {
		b.AppendRow(r, weight)
	}
	return b
}

// pruned leaves out the columns that a plan says it does not need.
func pruned(b *row.Batch, inputs []ivm.Input) *row.Batch {
	for _, in := range inputs {
		for c, needed := range in.Needs {
			if !needed {
				b.Cols[c].Truncate(0)
			}
		}
	}
	return b
}

// bag is a multiset of rows, told apart bit for bit except that all NaNs are one.
type bag map[string]int64

func spell(r tuple) string { return fmt.Sprintf("%q", r) }

func (m bag) add(r tuple, weight int64) {
	key := spell(r)
	if m[key] += weight; m[key] == 0 {
		delete(m, key)
	}
}

func (m bag) addBatch(b *row.Batch) {
	for i, weight := range b.Weights {
		m.add(b.Row(i, nil), weight)
	}
}

func contents(v *ivm.View) bag {
	m := bag{}
	for b := range v.Rows() {
		m.addBatch(b)
	}
	return m
}

func requireSame(t *testing.T, what string, got, want bag) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func saved(t testing.TB, v *ivm.View) []byte {
	var state bytes.Buffer
	must(t, v.Save(&state))
	return state.Bytes()
}
