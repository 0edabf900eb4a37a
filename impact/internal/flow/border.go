package flow

import (
	"cmp"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Border decides whether the first items in an order, the members, stay ahead of the others.
// Two items that both stay put keep their order, so only pairs with a mover matter.
type Border struct {
	order                              []plan.SortKey
	lastMember, lastMovingMember       corner
	firstOutsider, firstMovingOutsider corner
	memberMayGo                        bool
	// Moves means that some item may come, go or change its place.
	Moves bool
}

// NewBorder returns a border with no items.
func NewBorder(order []plan.SortKey) *Border {
	last, first := corner{order: order, side: 1}, corner{order: order, side: -1}
	return &Border{order: order, lastMember: last, lastMovingMember: last, firstOutsider: first, firstMovingOutsider: first}
}

// Include adds an item.
func (b *Border) Include(it *Item, member bool) {
	all, moving := &b.firstOutsider, &b.firstMovingOutsider
	if member {
		all, moving = &b.lastMember, &b.lastMovingMember
	}
	all.include(it)
	if it.MayComeOrGo() || it.Stored && slices.ContainsFunc(b.order, func(by plan.SortKey) bool { return it.Moves(by.Column) }) {
		moving.include(it)
		b.Moves, b.memberMayGo = true, b.memberMayGo || it.Leaving || member && it.MayComeOrGo()
	}
}

// Holds reports whether the members surely stay the members.
func (b *Border) Holds() bool {
	return !b.memberMayGo && b.lastMovingMember.before(&b.firstOutsider) && b.lastMember.before(&b.firstMovingOutsider)
}

// Excludes reports whether an outsider surely stays behind all members.
func (b *Border) Excludes(it *Item) bool {
	first := corner{order: b.order, side: -1}
	first.include(it)
	return !b.memberMayGo && b.lastMember.before(&first)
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

func (c *corner) include(it *Item) {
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
