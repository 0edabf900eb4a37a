package impact

import (
	"cmp"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// membersMayChange reports whether a refresh may change which items a query shows.
// Those that it shows now are given by their places in the flow, counted from 1.
func membersMayChange(q *plan.Query, items flow.Flow, places []int64, mayComeOrGo bool) bool {
	if q.Limit == 0 {
		return false
	}
	if q.Offset == 0 && int64(len(places)) != q.Limit { // every row is shown
		return mayComeOrGo
	}
	places = slices.Sorted(slices.Values(places))
	// Two items that both stay put keep their order, so only pairs with a mover matter.
	lastMember, lastMovingMember := corner{order: q.Order, side: 1}, corner{order: q.Order, side: 1}
	firstOutsider, firstMovingOutsider := corner{order: q.Order, side: -1}, corner{order: q.Order, side: -1}
	var place int64
	var doubt bool
	items(func(it *flow.Item) {
		place++
		_, member := slices.BinarySearch(places, place)
		all, moving := &firstOutsider, &firstMovingOutsider
		if member {
			all, moving = &lastMember, &lastMovingMember
		}
		all.include(it)
		if it.MayComeOrGo() || it.Stored && reorders(it, q.Order) {
			moving.include(it)
			doubt = doubt || q.Offset > 0 || member && it.MayComeOrGo()
		}
	})
	return doubt || !lastMovingMember.before(&firstOutsider) || !lastMember.before(&firstMovingOutsider)
}

func reorders(it *flow.Item, order []plan.SortKey) bool {
	return slices.ContainsFunc(order, func(key plan.SortKey) bool { return !it.Range(key.Column).Is(it.Old[key.Column]) })
}

// position is a place in one sort key's order: at a value, past all values (±1), or at NULL (±2).
type position struct {
	beyond int
	value  row.Value
}

// corner is the first (side -1) or last (side 1) place in an order that some items can reach.
type corner struct {
	order       []plan.SortKey
	side        int
	set         bool
	at, scratch []position
}

func (c *corner) include(it *flow.Item) {
	c.scratch = c.scratch[:0]
	for _, key := range c.order {
		c.scratch = append(c.scratch, furthest(it.Range(key.Column), key, c.side))
	}
	if !c.set || c.compare(c.scratch, c.at) == c.side {
		c.set, c.at, c.scratch = true, c.scratch, c.at
	}
}

func furthest(r ranges.Range, key plan.SortKey, side int) position {
	nulls, v := 1, r.Low
	if key.NullsFirst {
		nulls = -1
	}
	if (side > 0) != key.Descending {
		v = r.High
	}
	switch {
	case !r.Values || r.Null && nulls == side:
		return position{beyond: 2 * nulls}
	case v.IsNull():
		return position{beyond: side}
	}
	return position{value: v}
}

func (c *corner) compare(a, b []position) int {
	for k, key := range c.order {
		order := row.Compare(a[k].value, b[k].value)
		if key.Descending {
			order = -order
		}
		if order = cmp.Or(cmp.Compare(a[k].beyond, b[k].beyond), order); order != 0 {
			return order
		}
	}
	return 0
}

// before reports whether all of c's items surely come before all of o's.
func (c *corner) before(o *corner) bool { return !c.set || !o.set || c.compare(c.at, o.at) < 0 }
