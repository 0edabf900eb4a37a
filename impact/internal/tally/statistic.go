package tally

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// statistic has no bound, but knows that only a NaN or a huge number makes it fail and take its row away.
// A slot is true if it may have one.
type statistic struct{ column[bool] }

func moderate(x float64) bool { return math.Abs(x) <= ivm.ModerateMax }

func (s *statistic) addRows(slots []int32, args []row.Vector, _ []int64) {
	for c := range args {
		for i, x := range args[c].Floats {
			if !moderate(x) && slots[i] >= 0 && !args[c].IsNull(i) {
				s.slots[slots[i]] = true
			}
		}
	}
}

func (s *statistic) addBox(slot int32, args ranges.Box, _ bool) {
	for _, r := range args.Cols {
		if r.Values && !(r.Finite() && moderate(r.Low.Float()) && moderate(r.High.Float())) {
			s.slots[slot] = true
		}
	}
}

func (s *statistic) bound(stored ivm.Partial, slots []int32) (ranges.Range, bool) {
	return ranges.Any(), !stored.Moderate || slices.ContainsFunc(slots, func(slot int32) bool { return s.slots[slot] })
}
