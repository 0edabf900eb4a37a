package unseen

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/impact/internal/tally"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Groups is the flow of an aggregate whose ivm.Arguments are f's outputs, with the missing rows added to
// what waits. Each group gets only the rows that can reach it, so no other group's cells widen it.
func (f *Feed) Groups(g *flow.Groups) flow.Flow {
	width := len(g.Node.Keys)
	return func(visit flow.Visit) {
		g.All(func(it *flow.Item) {
			if it.Old != nil { // It stands for one group.
				f.widen(g, it, it.Old[:width])
				visit(it)
			} else if width == 0 {
				visit(it)
			}
		})
		if width > 0 {
			for _, box := range f.strangers(g) {
				visit(&flow.Item{Touched: true, Box: box})
			}
		}
	}
}

func (f *Feed) widen(g *flow.Groups, it *flow.Item, keys []row.Value) {
	covers := f.Covers(keys)
	if len(covers) == 0 {
		return
	}
	var id []byte
	points := make([]ranges.Range, len(keys))
	for k, key := range keys {
		id, points[k] = row.AppendKey(id, key), ranges.Point(key)
	}
	place := g.Ledger.Group(string(id))
	for i, boxes := range covers {
		var box ranges.Box
		g.Ledger.Suppose(points, boxes, func() { box, _ = g.Ledger.Outlook(place, keys, nil) })
		if i == 0 {
			it.Touched, it.Box = true, box
			continue
		}
		for c := len(keys); c < len(box.Cols); c++ {
			if !it.Box.Cols[c].Exact {
				it.Box.Cols[c] = Meet(it.Box.Cols[c], box.Cols[c])
			}
		}
	}
}

// strangersMax is the most ranges of keys in which new groups are bounded apart.
const strangersMax = 64

// strangers bounds the groups that may appear, from waiting rows and missing rows alike.
func (f *Feed) strangers(g *flow.Groups) (strangers []ranges.Box) {
	cells, width := f.cellsFor(nil), len(g.Node.Keys)
	keysOf := make([]piece, len(cells))
	var all piece
	for i, c := range cells {
		keysOf[i] = f.project(c)[:width]
		all = hull(all, keysOf[i])
	}
	if all == nil {
		return g.Ledger.Strangers()
	}
	g.Ledger.Suppose(all, f.all(), func() { strangers = g.Ledger.Strangers() })
	if len(cells) > strangersMax {
		return strangers
	}
	strangers = strangers[1:]
	for i, keys := range keysOf {
		if slices.IndexFunc(keysOf, func(other piece) bool { return slices.Equal(other, keys) }) < i || isKnown(g, keys) {
			continue
		}
		var near []cell
		for k, other := range keysOf {
			if slices.EqualFunc(keys, other, overlap) {
				near = append(near, cells[k])
			}
		}
		g.Ledger.Suppose(keys, f.boxes(near, f.stream.payBroadest(near)), func() { strangers = append(strangers, g.Ledger.Strangers()[0]) })
	}
	return strangers
}

func overlap(a, b ranges.Range) bool {
	both := Meet(a, b)
	return both.Values || both.Null
}

// isKnown reports whether keys are those of one group, which has an item of its own.
func isKnown(g *flow.Groups, keys piece) bool {
	var id []byte
	for _, key := range keys {
		if !key.Single() {
			return false
		}
		id = row.AppendKey(id, key.Low)
	}
	place := g.Ledger.Group(string(id))
	return place.ID != tally.None || place.Slot != tally.None
}

// Rows is a flow of the missing rows among f's outputs.
func (f *Feed) Rows() flow.Flow {
	boxes := f.all()
	return func(visit flow.Visit) {
		for _, box := range boxes {
			visit(&flow.Item{Touched: true, Box: ranges.Box{Rows: box.Rows, Cols: slices.Clone(box.Cols)}})
		}
	}
}

// Boxes holds every missing row. Cells that have no limit to share stay apart, so that they reach fewer groups.
func (f *Feed) Boxes() []ranges.Box {
	cells := f.cellsFor(nil)
	payers := f.stream.payBroadest(cells)
	var boxes []ranges.Box
	var paid []cell
	for i, c := range cells {
		if payers[i] == nobody {
			boxes = append(boxes, ranges.Box{Rows: ranges.Count{High: ranges.Many}, Cols: f.project(c)})
		} else {
			paid = append(paid, c)
		}
	}
	return append(boxes, f.boxes(paid, f.stream.payBroadest(paid))...)
}

// all returns boxes that hold every missing row, with as few rows as can be.
func (f *Feed) all() []ranges.Box {
	if covers := f.Covers(nil); len(covers) > 0 {
		return covers[len(covers)-1]
	}
	return nil
}
