package aggfunc_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

func BenchmarkFold(b *testing.B) {
	rng, rows := rand.New(rand.NewPCG(1, 1)), batch(1)
	for i := range int64(row.BatchRows) {
		rows.AppendBatch(batch(1, reading(i%16, epoch+i, float64(rng.IntN(400))/10, rng.Float64(), i, "")))
	}
	for _, calls := range []string{
		"count(*), avg(x), min(x), max(x)", "sum(x) FILTER (WHERE x > 20)", "stddev(x)", "regr_slope(x, epoch(ts))",
		"arg_max(x, ts)", "median(x)", "count(DISTINCT x)", "approx_count_distinct(n)",
	} {
		b.Run(calls, func(b *testing.B) {
			v := newView(b, "SELECT g, "+calls+" FROM s GROUP BY g", true)
			for b.Loop() {
				v.Push("s", rows)
			}
			b.ReportMetric(float64(b.N*rows.Len())/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

// BenchmarkReplaceOne retracts a value of one large group, adds another, and reads the result.
func BenchmarkReplaceOne(b *testing.B) {
	for _, calls := range []string{"min(x), max(x)", "median(x)", "regr_slope(y, x)"} {
		for _, size := range []int{10_000, 1_000_000} {
			b.Run(fmt.Sprint(calls, "/", size), func(b *testing.B) {
				rng, v := rand.New(rand.NewPCG(1, 1)), newView(b, "SELECT "+calls+" FROM s", false)
				held, one := make([]float64, size), batch(1, reading(0, 0, 0, 1, 0, ""))
				push := func(x float64, weight int64) {
					one.Cols[colX].Floats[0], one.Weights[0] = x, weight
					v.Push("s", one)
				}
				for i := range held {
					held[i] = rng.Float64()
					push(held[i], 1)
				}
				for b.Loop() {
					i := rng.IntN(size)
					push(held[i], -1)
					held[i] = rng.Float64()
					push(held[i], 1)
					v.Commit(0, nil)
				}
			})
		}
	}
}
