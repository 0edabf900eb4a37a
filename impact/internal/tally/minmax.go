package tally

import (
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// extreme is max (side 1) or min (side -1).
type extreme struct {
	column[candidates]
	side int
}

type candidates struct {
	// reached is a value that the result surely attains or passes, or NULL.
	reached row.Value
	// boxes holds every value of every box.
	boxes ranges.Range
}

func (e *extreme) better(a, b row.Value) row.Value {
	if a.IsNull() || !b.IsNull() && row.Compare(b, a) == e.side {
		return b
	}
	return a
}

// ends returns r's ends, the one that the function prefers last.
func (e *extreme) ends(low, high row.Value) (near, far row.Value) {
	if e.side < 0 {
		return high, low
	}
	return low, high
}

func (e *extreme) addRows(slots []int32, args []row.Vector, _ []int64) {
	arg := &args[0]
	for i, slot := range slots {
		if slot >= 0 {
			e.slots[slot].reached = e.better(e.slots[slot].reached, arg.Value(i))
		}
	}
}

func (e *extreme) addBox(slot int32, args ranges.Box) {
	r, c := args.Cols[0], &e.slots[slot]
	n := args.Values(r)
	if n.High > 0 {
		c.boxes = c.boxes.Union(r.WithoutNull())
	}
	if near, far := e.ends(r.Low, r.High); n.Low > 0 && r.Summary != nil && r.Summary.Attained {
		c.reached = e.better(c.reached, far)
	} else if n.Low > 0 {
		c.reached = e.better(c.reached, near)
	}
}

func (e *extreme) bound(stored ivm.Partial, slots []int32) (ranges.Range, bool) {
	reached, boxes := stored.Result, ranges.Range{}
	for _, slot := range slots {
		reached, boxes = e.better(reached, e.slots[slot].reached), boxes.Union(e.slots[slot].boxes)
	}
	if reached.IsNull() {
		return boxes.Union(ranges.Point(reached)), false
	}
	_, far := e.ends(boxes.Low, boxes.High)
	if !boxes.Values || !far.IsNull() {
		far = e.better(reached, far)
	}
	switch {
	case far == stored.Result && !far.IsNull():
		return ranges.Point(far), false
	case far == reached && far.Type == row.Float:
		return ranges.Point(floatValue(far.Float())), false
	}
	return ranges.Between(e.ends(reached, far)), false
}
