package tally

import (
	"math"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// direction is that of max (side 1) or min (side -1).
type direction struct{ side int }

type candidates struct {
	// reached is a value that the result surely attains or passes, or NULL.
	reached row.Value
	// boxes holds every value of every box.
	boxes ranges.Range
}

func (d direction) beats(a, b row.Value) bool { return row.Compare(a, b) == d.side }

func (d direction) better(a, b row.Value) row.Value {
	if a.IsNull() || !b.IsNull() && d.beats(b, a) {
		return b
	}
	return a
}

// ends returns r's ends, the one that the function prefers last.
func (d direction) ends(low, high row.Value) (near, far row.Value) {
	if d.side < 0 {
		return high, low
	}
	return low, high
}

func (d direction) admit(c *candidates, args ranges.Box) {
	r := args.Cols[0]
	n := args.Values(r)
	if n.High > 0 {
		c.boxes = c.boxes.Union(r.WithoutNull())
	}
	if near, far := d.ends(r.Low, r.High); n.Low > 0 && r.Summary != nil && r.Summary.Attained {
		c.reached = d.better(c.reached, far)
	} else if n.Low > 0 {
		c.reached = d.better(c.reached, near)
	}
}

func (d direction) merge(a, b candidates) candidates {
	return candidates{d.better(a.reached, b.reached), a.boxes.Union(b.boxes)}
}

func (d direction) result(c candidates, stored row.Value) ranges.Range {
	if c.reached.IsNull() {
		return c.boxes.Union(ranges.Point(c.reached))
	}
	_, far := d.ends(c.boxes.Low, c.boxes.High)
	if !c.boxes.Values || !far.IsNull() {
		far = d.better(c.reached, far)
	}
	switch {
	case far == c.reached && far == stored:
		return ranges.Point(far)
	case far == c.reached && far.Type == row.Float:
		return ranges.Point(floatValue(far.Float()))
	}
	return ranges.Between(d.ends(c.reached, far))
}

// extreme is max or min over rows that only come.
type extreme struct {
	column[candidates]
	direction
}

func (e *extreme) addRows(slots []int32, args []row.Vector, _ []int64) {
	arg := &args[0]
	for i, slot := range slots {
		if slot >= 0 {
			e.slots[slot].reached = e.better(e.slots[slot].reached, arg.Value(i))
		}
	}
}

func (e *extreme) addBox(slot int32, args ranges.Box, _ bool) { e.admit(&e.slots[slot], args) }

func (e *extreme) addSure(slot int32, _ int64, s *row.ColumnSummary) {
	c, reached := &e.slots[slot], &s.Min
	if b := &c.boxes; b.Exact || !inOrder(&b.Low, &s.Min) || !inOrder(&s.Max, &b.High) {
		*b = b.Union(ranges.Between(s.Min, s.Max))
	}
	if s.Attained == (e.side > 0) {
		reached = &s.Max
	}
	if e.side > 0 && !inOrder(reached, &c.reached) || e.side < 0 && !inOrder(&c.reached, reached) {
		c.reached = e.better(c.reached, *reached)
	}
}

// inOrder reports whether a and b are numbers or times of one type, and a is at most b.
func inOrder(a, b *row.Value) bool {
	if a.Type == row.Float {
		return b.Type == row.Float && math.Float64frombits(uint64(a.I)) <= math.Float64frombits(uint64(b.I))
	}
	return a.Type == b.Type && (a.Type == row.Int || a.Type == row.Timestamp) && a.I <= b.I
}

func (e *extreme) bound(stored ivm.Partial, slots []int32) (ranges.Range, bool) {
	all := candidates{reached: stored.Result}
	for _, slot := range slots {
		all = e.merge(all, e.slots[slot])
	}
	return e.result(all, stored.Result), false
}
