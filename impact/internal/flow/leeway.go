package flow

import (
	"math"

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

// Within reports whether a slot's group is stored, stays, and keeps within a leeway.
func (g *Groups) Within(at int32, share float64) bool {
	within := true
	g.slot(at, func(it *Item) {
		within = it.Stored && !it.MayComeOrGo()
		for c := len(g.Node.Keys); within && c < len(it.Old); c++ {
			allowed := around(it.Old[c], share)
			within = !it.Moves(c) || !allowed.Exact && it.Range(c).Finite() && allowed.Covers(it.Range(c))
		}
	})
	return within
}
