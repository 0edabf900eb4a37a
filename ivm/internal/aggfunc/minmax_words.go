package aggfunc

import (
	"math"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/lanes"
)

// bestWord is bestValue for the types that are not text, with loops that pass quickly over a value that is no better.
type bestWord struct{ bestValue[int64] }

func (b *bestWord) Add(groups []int32, args []row.Vector, weights []int64) {
	// Flipping every bit of an integer, or a float's sign, turns the search for the greatest into one for the least.
	arg, best, has, flip := &args[0], b.best, b.has[:len(b.best)], int64(0)
	if b.greatest {
		flip = -1
	}
	for i, x := range arg.Ints {
		if g := groups[i]; (x^flip < best[g]^flip || !has[g]) && weights[i] > 0 && !arg.IsNull(i) {
			best[g], has[g] = x, true
		}
	}
	for i, x := range arg.Floats {
		// Only a zero's or a NaN's rank differs from this.
		g, rank := groups[i], flipNegative(int64(math.Float64bits(x)))
		if (rank^flip < best[g]^flip || !has[g] || math.IsNaN(x)) && weights[i] > 0 && !arg.IsNull(i) {
			b.offer(g, floatRank(x))
		}
	}
}

func (b *bestWord) offer(g int32, rank int64) {
	if !b.has[g] || (rank > b.best[g]) == b.greatest {
		b.best[g], b.has[g] = rank, true
	}
}

func (b *bestWord) addRuns(runs []Run, args []row.Vector) {
	for _, run := range runs {
		if args[0].Type != row.Float {
			ends := lanes.RangeOfInts(args[0].Ints[run.First:run.End])
			b.offer(run.Group, ends.Low)
			b.offer(run.Group, ends.High)
			continue
		}
		xs := args[0].Floats[run.First:run.End]
		if ends := lanes.RangeOfFloats(xs); !ends.HasNaN {
			xs = []float64{ends.Low, ends.High}
		}
		for _, x := range xs {
			b.offer(run.Group, floatRank(x))
		}
	}
}
