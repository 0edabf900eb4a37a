package aggfunc

import (
	"math"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/lanes"
)

// bestWord is bestValue for the types that are not text. An empty group holds the
// worst rank, so that one comparison passes over most rows.
type bestWord struct{ bestValue[int64] }

// flip has every bit set for max. Flipping them turns the search for the greatest into one for the least.
func (b *bestWord) flip() int64 {
	if b.greatest {
		return -1
	}
	return 0
}

func (b *bestWord) Append() {
	b.best, b.has = append(b.best, math.MaxInt64^b.flip()), append(b.has, false)
}

func (b *bestWord) Clear(g int32) { b.best[g], b.has[g] = math.MaxInt64^b.flip(), false }

func (b *bestWord) Add(groups []int32, args []row.Vector, weights []int64) {
	arg, best, has, flip := &args[0], b.best, b.has[:len(b.best)], b.flip()
	if arg.Type == row.Float {
		for i, x := range arg.Floats[:len(groups)] {
			// Only a NaN can be better than its bits say.
			g, rank := groups[i], flipNegative(int64(math.Float64bits(x)))
			if (rank^flip < best[g]^flip || math.IsNaN(x)) && weights[i] > 0 && !arg.IsNull(i) {
				best[g], has[g] = min(best[g]^flip, floatRank(x)^flip)^flip, true
			}
		}
		return
	}
	for i, x := range arg.Ints[:len(groups)] {
		if g := groups[i]; x^flip <= best[g]^flip && weights[i] > 0 && !arg.IsNull(i) {
			best[g], has[g] = x, true
		}
	}
}

func (b *bestWord) offer(g int32, rank int64) {
	flip := b.flip()
	b.best[g], b.has[g] = min(b.best[g]^flip, rank^flip)^flip, true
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
