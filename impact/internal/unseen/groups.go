package unseen

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Groups is the flow of an aggregate whose ivm.Arguments are f's outputs, with the missing rows added to
// what waits. Each group gets only the rows that can reach it, so no other group's cells widen it.
func (f *Feed) Groups(g *flow.Groups) flow.Flow {
	width := len(g.Node.Keys)
	return func(visit func(*flow.Item)) {
		g.Each(func(it *flow.Item) {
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

// strangers bounds the groups that may appear, from waiting rows and missing rows alike.
func (f *Feed) strangers(g *flow.Groups) (strangers []ranges.Box) {
	boxes := f.all()
	if len(boxes) == 0 {
		return g.Ledger.Strangers()
	}
	var keys piece
	for _, box := range boxes {
		keys = hull(keys, box.Cols[:len(g.Node.Keys)])
	}
	g.Ledger.Suppose(keys, boxes, func() { strangers = g.Ledger.Strangers() })
	return strangers
}

// Rows is a flow of f's outputs, with the missing rows added.
func (f *Feed) Rows(stored flow.Flow) flow.Flow {
	boxes := f.all()
	return func(visit func(*flow.Item)) {
		stored(visit)
		for _, box := range boxes {
			visit(&flow.Item{Touched: true, Box: ranges.Box{Rows: box.Rows, Cols: slices.Clone(box.Cols)}})
		}
	}
}

// all returns boxes that hold every missing row, with as few rows as can be.
func (f *Feed) all() []ranges.Box {
	if covers := f.Covers(nil); len(covers) > 0 {
		return covers[len(covers)-1]
	}
	return nil
}
