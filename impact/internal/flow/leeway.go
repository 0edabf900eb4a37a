package flow

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
)

// around returns the numbers within a share of v, or v alone if it is no ordinary number.
func around(v row.Value, share float64) ranges.Range {
	if !v.Type.Numeric() || !(math.Abs(v.Float()) < 1<<53) || v.Float() == 0 {
		return ranges.Point(v)
	}
	distance := float64(math.Abs(v.Float()) * share)
	if v.Type == row.Int {
		return ranges.Between(row.IntValue(v.I-int64(distance)), row.IntValue(v.I+int64(distance)))
	}
	return ranges.Between(row.FloatValue(v.Float()-distance), row.FloatValue(v.Float()+distance))
}

// supposed visits each stored group as if its results moved within the leeway. One that has failed is left as it is.
func (g *Groups) supposed(visit Visit) {
	for _, id := range g.Stored.Sorted() {
		var err error
		if g.values, err = g.Stored.Row(id, g.values); err != nil {
			continue
		}
		g.item = Item{Stored: true, Old: g.values, Touched: true, Box: ranges.OfRow(g.values, 1, g.cols)}
		g.cols = g.item.Box.Cols
		for c := len(g.Node.Keys); c < len(g.cols); c++ {
			g.cols[c] = around(g.values[c], g.Leeway)
		}
		visit(&g.item)
	}
}

// Anchors are the rows of an aggregate's groups at some time, by id.
type Anchors map[int32][]row.Value

// Anchor copies the stored rows. It leaves out those that have failed.
func (g *Groups) Anchor() Anchors {
	anchors := Anchors{}
	for _, id := range g.Stored.Sorted() {
		if values, err := g.Stored.Row(id, nil); err == nil {
			anchors[id] = values
		}
	}
	return anchors
}

// Stays reports whether the stored groups are those of the anchors, each within a share of its own.
func (g *Groups) Stays(anchors Anchors, share float64) bool {
	if g.Stored.Len() != len(anchors) {
		return false
	}
	keys := len(g.Node.Keys)
	for _, id := range g.Stored.Sorted() {
		anchor, err := anchors[id], error(nil)
		if anchor == nil {
			return false
		}
		if g.values, err = g.Stored.Row(id, g.values); err != nil || !slices.Equal(g.values[:keys], anchor[:keys]) {
			return false
		}
		for c := keys; c < len(anchor); c++ {
			if g.values[c] != anchor[c] && !covers(anchor[c], share, ranges.Point(g.values[c])) {
				return false
			}
		}
	}
	return true
}

func covers(anchor row.Value, share float64, r ranges.Range) bool {
	allowed := around(anchor, share)
	return !allowed.Exact && r.Finite() && allowed.Covers(r)
}

// Within reports whether a slot's group is stored, stays, and keeps within a share of its anchor, as its stored row does.
func (g *Groups) Within(at int32, anchors Anchors, share float64) bool {
	place, _, _ := g.Ledger.GroupAt(at)
	anchor, within := anchors[place.ID], true
	if anchor != nil && g.settledWithin(at, anchor[len(g.Node.Keys):], share) {
		return true
	}
	g.slot(at, func(it *Item) {
		within = anchor != nil && it.Stored && !it.MayComeOrGo()
		for c := len(g.Node.Keys); within && c < len(it.Old); c++ {
			within = !it.Moves(c) || covers(anchor[c], share, it.Range(c))
		}
	})
	return within
}

// settledWithin is a short cut for Within, which needs no item. It may say no in error.
func (g *Groups) settledWithin(at int32, results []row.Value, share float64) bool {
	for call, anchor := range results {
		stored := g.Ledger.Settled(at, call)
		if stored == nil {
			return false
		}
		if r := g.Ledger.Bound(at, call, stored); !r.Is(stored.Result) && !covers(anchor, share, r) {
			return false
		}
	}
	return len(results) > 0
}
