package tally

import (
	"math"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// total describes numbers of which some surely come, and any of the others may.
// One that goes counts as its negative; if it surely goes it is taken off sure, and otherwise it is leaving.
type total struct {
	sure, possible, leaving int64
	// up bounds sums from above, and down does the same for the negated numbers.
	up, down ceiling
	// wild means that a number may be infinite or NaN, or has no bound.
	wild bool
}

type ceiling struct {
	// sure is at least the sum of the sure numbers, and gain at least that of any choice of the others.
	sure, gain float64
	choice
}

// choice bounds the sum of k out of m possible numbers: it is at most k × top,
// and at most all - (m-k) × floor.
type choice struct{ top, floor, all float64 }

// best returns the greatest score(k, sum of k numbers) for k from first to m.
// The score must rise with the sum, and be monotone in k while the sum is linear in k.
func (c choice) best(first, m int64, score func(k int64, sum float64) float64) float64 {
	// Either limit holds for every k, so an inexact crossing point only loosens the result.
	cross := m
	if k := (c.all - float64(float64(m)*c.floor)) / (c.top - c.floor); k >= 0 && k < float64(m) {
		cross = max(first, int64(k))
	}
	best := max(score(first, timesUp(first, c.top)), score(cross, timesUp(cross, c.top)))
	if cross < m {
		best = max(best, score(cross+1, AddUp(c.all, timesUp(m-cross-1, -c.floor))), score(m, c.all))
	}
	return best
}

// newCeiling describes n numbers of at most top. If they come from a block with a
// known sum, floor and all are its least number and its sum; otherwise all is +Inf.
func newCeiling(n ranges.Count, top, floor, all float64) ceiling {
	c, possible := ceiling{sure: timesUp(n.Low, top)}, n.High-n.Low
	if possible == 0 {
		c.sure = min(c.sure, all)
		return c
	}
	if c.choice = (choice{top, floor, all}); !finite(all) {
		c.choice = choice{top, top, timesUp(possible, top)}
	}
	c.gain = c.best(0, possible, func(_ int64, sum float64) float64 { return sum })
	return c
}

func (c *ceiling) merge(o *ceiling, hadPossible, hasPossible bool) {
	c.sure, c.gain = AddUp(c.sure, o.sure), AddUp(c.gain, o.gain)
	if !hadPossible {
		c.choice = o.choice
	} else if hasPossible {
		c.choice = choice{max(c.top, o.top), min(c.floor, o.floor), AddUp(c.all, o.all)}
	}
}

func (t *total) merge(o *total) {
	t.up.merge(&o.up, t.possible > 0, o.possible > 0)
	t.down.merge(&o.down, t.possible > 0, o.possible > 0)
	t.sure, t.possible = min(t.sure+o.sure, ranges.Many), min(t.possible+o.possible, ranges.Many)
	t.leaving, t.wild = min(t.leaving+o.leaving, ranges.Many), t.wild || o.wild
}

// totals is the state that sum and avg share.
type totals struct {
	column[total]
	// inexact means that the engine sums numbers of which ours are roundings.
	inexact bool
}

func (s *totals) addRows(slots []int32, args []row.Vector, weights []int64) {
	arg := &args[0]
	for i, slot := range slots {
		if slot < 0 || arg.IsNull(i) {
			continue
		}
		var low, high float64
		if arg.Type == row.Float {
			low, high = arg.Floats[i], arg.Floats[i]
		} else {
			low, high = Enclose(row.IntValue(arg.Ints[i]))
		}
		if s.inexact {
			low, high = widen(low)
		}
		t, copies := &s.slots[slot], weights[i]
		if t.sure, t.wild = t.sure+copies, t.wild || !finite(low) || !finite(high); copies < 0 {
			copies, low, high = -copies, -high, -low
		}
		t.up.sure = AddUp(t.up.sure, timesUp(copies, high))
		t.down.sure = AddUp(t.down.sure, timesUp(copies, -low))
	}
}

func (s *totals) addBox(slot int32, args ranges.Box, goes bool) {
	r := args.Cols[0]
	n := args.Values(r)
	if n.High == 0 {
		return
	}
	low, _ := Enclose(r.Low)
	_, high := Enclose(r.High)
	if s.inexact {
		low, high = -nextUp(-low), nextUp(high)
	}
	t := total{sure: n.Low, possible: n.High - n.Low, wild: !r.Finite() || !finite(low) || !finite(high)}
	if goes {
		t.sure, t.possible, t.leaving = -t.sure, 0, t.possible
		t.up = ceiling{sure: timesUp(n.Low, -low), gain: max(0, timesUp(t.leaving, -low))}
		t.down = ceiling{sure: timesUp(n.Low, high), gain: max(0, timesUp(t.leaving, high))}
	} else if !t.wild {
		least, most, above, negatedAbove := low, high, math.Inf(1), math.Inf(1)
		if b := r.Summary; b != nil && b.HasSum && finite(b.Sum) && b.SumError >= 0 && ranges.Between(b.Min, b.Max).Finite() {
			least, _ = Enclose(b.Min)
			_, most = Enclose(b.Max)
			above, negatedAbove = AddUp(b.Sum, b.SumError), AddUp(-b.Sum, b.SumError)
		}
		t.up, t.down = newCeiling(n, high, least, above), newCeiling(n, -low, -most, negatedAbove)
	}
	s.slots[slot].merge(&t)
}

func (s *totals) addSure(slot int32, n int64, b *row.ColumnSummary) {
	low, _ := Enclose(b.Min)
	_, high := Enclose(b.Max)
	up, down := timesUp(n, high), timesUp(n, -low)
	if b.HasSum && finite(b.Sum) && b.SumError >= 0 {
		up, down = min(up, AddUp(b.Sum, b.SumError)), min(down, AddUp(-b.Sum, b.SumError))
	}
	t := &s.slots[slot]
	t.sure, t.up.sure, t.down.sure = min(t.sure+n, ranges.Many), AddUp(t.up.sure, up), AddUp(t.down.sure, down)
}

// gather adds slots to what is stored, and reports whether they add anything.
func (s *totals) gather(stored ivm.Partial, slots []int32, whole bool) (t total, moves bool) {
	low, high := stored.Sum, stored.Sum
	if stored.Sum != 0 && (!whole || math.Abs(stored.Sum) >= 1<<53) {
		low, high = widen(stored.Sum)
	}
	t = total{sure: stored.Count, up: ceiling{sure: high}, down: ceiling{sure: -low}, wild: !finite(low) || !finite(high)}
	for _, slot := range slots {
		t.merge(&s.slots[slot])
		moves = moves || s.slots[slot].sure != 0 || s.slots[slot] != total{}
	}
	return t, moves
}

// sums encloses the sum. It is not ok if that may be infinite or NaN.
func (t *total) sums() (low, high float64, ok bool) {
	low, high = -AddUp(t.down.sure, t.down.gain), AddUp(t.up.sure, t.up.gain)
	return low, high, !t.wild && t.sure+t.possible < ranges.Many && max(t.possible, t.leaving) < ranges.Many && finite(low) && finite(high)
}

// result returns a range that is also NULL if no number may come.
func (t *total) result(low, high row.Value) ranges.Range {
	r := ranges.Between(low, high)
	if t.sure+t.possible <= 0 {
		return ranges.Point(row.Value{})
	}
	if t.sure <= t.leaving {
		r.Null, r.Exact = true, false
	}
	return r
}

func floatValue(x float64) row.Value { return row.FloatValue(row.CanonicalFloat(x)) }
