package index

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

func TestRowsMatchAMap(t *testing.T) {
	const groups, values = 3, 400
	for _, ordered := range []bool{false, true} {
		var r *Rows
		var order func(a, b int32) int
		if ordered {
			order = func(a, b int32) int { return r.CompareRows(a, b) }
		}
		r = New(row.Schema{{Type: row.Int}}, order)
		rng, queue, weights := rand.New(rand.NewPCG(1, 2)), NewQueue(r, 0), map[[2]int64]int64{}
		for range 200 {
			for range 50 {
				key, change := [2]int64{rng.Int64N(groups), rng.Int64N(values)}, 1+rng.Int64N(2)
				if weights[key] > 0 && rng.IntN(3) > 0 {
					change = -weights[key]
				}
				weights[key] += change
				r.Add(int32(key[0]), []row.Vector{{Type: row.Int, Ints: key[1:]}}, 0, change)
			}
			for _, id := range r.Pending() {
				r.Commit(id)
				queue.Push(id)
			}
			r.Settle(func(int32) {})
			least := int64(values)
			for g := range int64(groups) {
				var got, want [][2]int64
				r.Scan(int32(g), nil, func(id int32) bool {
					got = append(got, [2]int64{r.Cols[0].Ints[id], r.Weight(id)})
					return true
				})
				for value := range int64(values) {
					if weight := weights[[2]int64{g, value}]; weight > 0 {
						want, least = append(want, [2]int64{value, weight}), min(least, value)
					}
				}
				if !ordered {
					slices.SortFunc(got, func(a, b [2]int64) int { return int(a[0] - b[0]) })
				}
				if !slices.Equal(got, want) {
					t.Fatalf("group %d has %v, want %v", g, got, want)
				}
			}
			if _, value := queue.Least(); value != least {
				t.Fatalf("the queue starts at %d, want %d", value, least)
			}
		}
	}
}

func TestRowsKeepZeroesOfBothSignsApart(t *testing.T) {
	zero := 0.0
	r, cols := New(row.Schema{{Type: row.Float}}, nil), []row.Vector{{Type: row.Float, Floats: []float64{zero, -zero}}}
	if a, b := r.Add(0, cols, 0, 1), r.Add(0, cols, 1, 1); a == b || r.CompareRows(a, b) == 0 {
		t.Fatal("0 and -0 became one row")
	}
}
