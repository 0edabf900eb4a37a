package tally

import (
	"math"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

type sum struct {
	totals
	// whole marks a BIGINT sum, which can overflow.
	whole bool
}

func (s *sum) bound(stored ivm.Partial, slots []int32) (ranges.Range, bool) {
	t, moves := s.gather(stored, slots, s.whole)
	if !moves {
		return ranges.Point(stored.Result), stored.Failed
	}
	low, high, ok := t.sums()
	switch {
	case !ok || s.whole && (low < -(1<<63) || high >= 1<<63):
		return t.result(row.Value{}, row.Value{}), s.whole
	case s.whole:
		return t.result(row.IntValue(int64(math.Ceil(low))), row.IntValue(int64(math.Floor(high)))), false
	}
	return t.result(floatValue(low), floatValue(high)), false
}
