package tally

import (
	"math"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

type avg struct{ totals }

func (a *avg) bound(stored ivm.Partial, slots []int32) (ranges.Range, bool) {
	t, moves := a.gather(stored, slots, false)
	if !moves {
		return ranges.Point(stored.Result), false
	}
	if t.sure+t.possible <= 0 || t.leaving > 0 && (t.sure <= t.leaving || t.possible >= ranges.Many) {
		return t.result(row.Value{}, row.Value{}), false
	}
	low, high := -t.highestMean(t.down), t.highestMean(t.up)
	// However many numbers come, their mean lies between the least and the greatest.
	if least, most, _ := t.sums(); t.wild || t.sure >= ranges.Many || !finite(least) || !finite(most) || !finite(low) || !finite(high) {
		return t.result(row.Value{}, row.Value{}), false
	}
	return t.result(floatValue(low), floatValue(high)), false
}

// highestMean maximises (sure sum + sum of k) / (sure count + k) over the k possible numbers that come.
func (t *total) highestMean(c ceiling) float64 {
	if t.possible >= ranges.Many { // The count has saturated, so the sum of them all tells nothing.
		c.choice = choice{c.top, c.top, timesUp(t.possible, c.top)}
	}
	var mean float64
	if sum := AddUp(c.sure, c.gain); t.leaving > 0 {
		// With numbers that may go, it is the greatest sum over either end of the count.
		mean = max(sum/float64(t.sure-t.leaving), sum/float64(t.sure+t.possible))
	} else if t.possible == 0 {
		mean = c.sure / float64(t.sure)
	} else {
		mean = c.best(max(0, 1-t.sure), t.possible, func(k int64, sum float64) float64 {
			return AddUp(c.sure, sum) / float64(t.sure+k)
		})
	}
	// This covers the division above, and the engine's rounding of its sum and its quotient.
	return nextUp(mean + float64(math.Abs(mean)*0x1p-50))
}

// Near is a short cut for Bound. It reports whether a mean that gets only sure numbers plainly stays within a distance of the stored one.
func (l *Ledger) Near(at int32, call int, stored *ivm.Partial, distance float64) bool {
	a, ok := l.rules[call].(*avg)
	if !ok || stored.Result.Type != row.Float {
		return false
	}
	t := &a.slots[at]
	if t.wild || t.possible != 0 || t.leaving != 0 || t.sure <= 0 || t.sure >= ranges.Many || stored.Count <= 0 {
		return false
	}
	old, n := stored.Result.Float(), float64(stored.Count+t.sure)
	moved := max(math.Abs((stored.Sum+t.up.sure)/n-old), math.Abs((stored.Sum-t.down.sure)/n-old))
	// This is far more than all roundings, ours and the engine's, underflow included.
	slack := (math.Abs(stored.Sum)+math.Abs(t.up.sure)+math.Abs(t.down.sure)+math.Abs(old))*0x1p-40 + 0x1p-1000
	return moved+slack < distance
}
