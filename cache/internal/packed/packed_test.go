package packed

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	schema = row.Schema{{Type: row.Timestamp}, {Type: row.Text}, {Type: row.Float}, {Type: row.Int}}
	every  = []bool{true, true, true, true}
)

func randomRow(random *rand.Rand, at int, odd bool) []row.Value {
	values := []row.Value{
		row.TimestampValue(int64(at+random.IntN(50)) * row.Second), row.TextValue("abc"[random.IntN(3):]),
		row.FloatValue(float64(random.IntN(5000)) / 100), row.IntValue(random.Int64N(1 << (1 + at/40%62))),
	}
	if odd && random.IntN(20) == 0 {
		values[0].I = []int64{math.MinInt64, math.MaxInt64, values[0].I + 1}[random.IntN(3)]
		values[2] = row.FloatValue([]float64{math.NaN(), math.Copysign(0, -1), math.Inf(1), 1e300, math.Pi}[random.IntN(5)])
		values[3].I = []int64{math.MinInt64, math.MaxInt64}[random.IntN(2)]
		values[random.IntN(4)] = row.Value{}
	}
	return values
}

func rowsOf(t *testing.T, s *Selection) (rows [][]row.Value) {
	err := s.Read(every, func(b *row.Batch) error {
		for i := range b.Len() {
			rows = append(rows, b.Row(i, nil))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestSelectionsHaveTheRowsThatWereAdded(t *testing.T) {
	notC, _ := expr.Call("is_not_distinct", expr.Column(1, row.Text), expr.Const(row.TextValue("c")))
	notC, _ = expr.Call("not", notC)
	for seed := range uint64(6) {
		random, table := rand.New(rand.NewPCG(seed, 1)), New(schema, every, 0)
		var added [][]row.Value
		grow := func() {
			b, odd := row.NewBatch(schema), random.IntN(4) == 0
			for range 1 + random.IntN(1<<random.IntN(10)) {
				added = append(added, randomRow(random, len(added), odd))
				b.AppendRow(added[len(added)-1], 1)
			}
			table.Append(b)
		}
		for range 20 {
			from := random.Int64N(int64(len(added)+1)) * row.Second
			to := []int64{from + 700*row.Second, math.MaxInt64}[random.IntN(2)]
			some, wanted := table.Select(from, to, []*expr.Expr{notC}), slices.DeleteFunc(slices.Clone(added), func(r []row.Value) bool {
				return r[0].IsNull() || r[0].I < from || r[0].I >= to && to != math.MaxInt64 || r[1].S == "c"
			})
			grow() // The selection must not see this.
			grow()
			if got := rowsOf(t, some); !slices.EqualFunc(got, wanted, slices.Equal) || some.Untested != nil {
				t.Fatalf("seed %d: %d rows in [%d, %d), want %d", seed, len(got), from, to, len(wanted))
			}
		}
		last := rowsOf(t, table.TakeLast(100))
		if all := append(rowsOf(t, table.Select(math.MinInt64, math.MaxInt64, nil)), last...); len(last) < 100 || !slices.EqualFunc(all, added, slices.Equal) {
			t.Fatalf("seed %d: the table and its last %d rows are not what was added", seed, len(last))
		}
	}
}

func TestAReadingTakesAFewBytes(t *testing.T) {
	random, table := rand.New(rand.NewPCG(1, 1)), New(schema, []bool{true, true, true, false}, 0)
	for at := 0; at < 10_000; {
		b := row.NewBatch(schema)
		for range 10 {
			b.AppendRow(randomRow(random, at, false), 1)
			at++
		}
		table.Append(b)
	}
	if each := float64(table.Bytes()) / float64(table.Len()); each < 5 || each > 6.5 {
		t.Errorf("a row takes %.1f bytes", each)
	}
}
