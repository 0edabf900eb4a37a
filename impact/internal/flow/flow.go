// Package flow follows each row that a refresh may change through the upper part of a
// plan twice over: as it is stored now, and as a box around what a refresh can make of it.
// Nothing is kept between two questions but copies of stored rows.
package flow

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/arrive"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Item is one stored row, rows that may appear, or rows that may go.
type Item struct {
	// Stored means that the row exists now, and is Old.
	Stored bool
	Old    []row.Value
	// Touched means that Box holds what the item may become. Otherwise it stays as it is.
	Touched bool
	Box     ranges.Box
	// Leaving means that, after all other changes, some rows within Box go. It is not known which.
	Leaving bool
}

// MayComeOrGo reports whether a refresh may add or remove a row for the item.
func (it *Item) MayComeOrGo() bool {
	return it.Touched && (it.Stored && it.Box.Rows.Low == 0 || !it.Stored && it.Box.Rows.High > 0)
}

// Range returns what a column may be after a refresh.
func (it *Item) Range(column int) ranges.Range {
	if it.Touched {
		return it.Box.Cols[column]
	}
	return ranges.Point(it.Old[column])
}

// Moves reports whether a stored row's column may change.
func (it *Item) Moves(column int) bool { return !it.Range(column).Is(it.Old[column]) }

func (it *Item) matters() bool { return it.Stored || it.Touched && it.Box.Rows.High > 0 }

func (it *Item) clone() *Item {
	c := *it
	c.Old, c.Box.Cols = slices.Clone(it.Old), slices.Clone(it.Box.Cols)
	return &c
}

// Visit takes an item. It may change the item, but not its slices, and must not keep it.
type Visit func(*Item)

// Node is an operator.
type Node interface {
	// Changes visits the touched items that stem from a focus, the same way each time.
	Changes(f Focus, visit Visit)
	// Separable reports whether the items of all foci, taken one by one, are those of Everything.
	Separable() bool
}

// Focus picks one slot of Groups or, if that is nil, all that is in no group's slot.
type Focus struct {
	Groups *Groups
	Slot   int32
	// Everything overrides the other fields.
	Everything bool
}

// Everything is the focus on all changes.
var Everything = Focus{Everything: true}

// Rows visits a relation's stored rows, in the engine's order. It returns false if they cannot be listed.
type Rows func(visit func(values []row.Value, weight int64)) bool

// Context is shared by the nodes of one plan.
type Context struct {
	// Epoch counts changes of the stored rows.
	Epoch *int64
	// Query marks an ad-hoc query. It may take longer, and nothing changes while it runs.
	Query bool
	// Pause, if set, is called after every few thousand items.
	Pause  func()
	worked int
}

// Work counts an item.
func (c *Context) Work() {
	if c.worked++; c.worked%2048 == 0 && c.Pause != nil {
		c.Pause()
	}
}

// Union is UNION ALL. With no parts it is a relation that does not change.
type Union []Node

func (u Union) Changes(f Focus, visit Visit) {
	for _, part := range u {
		part.Changes(f, visit)
	}
}

func (u Union) Separable() bool {
	return !slices.ContainsFunc(u, func(part Node) bool { return !part.Separable() })
}

// Bag gives the changes in an arrive.Bag.
type Bag struct {
	*arrive.Bag
	item Item
	cols []ranges.Range
}

func (b *Bag) Separable() bool { return true }

func (b *Bag) Changes(f Focus, visit Visit) {
	if f.Groups != nil {
		return
	}
	for _, e := range b.Net.All {
		box := ranges.OfRow(e.Values, max(e.Weight, -e.Weight), b.cols)
		// A row that goes need not be stored if it may be among those that came.
		if b.cols = box.Cols; e.Weight > 0 || b.Coming.Rows.High > 0 {
			b.send(Item{Box: box, Leaving: e.Weight < 0}, visit)
			continue
		}
		for c := range box.Cols {
			box.Cols[c] = ranges.Any()
		}
		for range -e.Weight {
			b.send(Item{Stored: true, Old: e.Values, Box: ranges.Box{Cols: box.Cols}}, visit)
		}
	}
	b.send(Item{Box: b.Coming}, visit)
	b.send(Item{Box: b.Going, Leaving: true}, visit)
}

func (b *Bag) send(it Item, visit Visit) {
	b.item = it
	if b.item.Touched = true; b.item.matters() {
		visit(&b.item)
	}
}

// Blur is the rule for an operator that has no better one: a change of an input may
// change any rows that agree with it on the Kept columns.
type Blur struct {
	Inputs Union
	Width  int
	Kept   []int
}

func (b *Blur) Separable() bool { return b.Inputs.Separable() }

func (b *Blur) Changes(f Focus, visit Visit) {
	done := false
	b.Inputs.Changes(f, func(it *Item) {
		if !done {
			blurItem(it, b.Width, b.Kept, visit)
		}
		done = len(b.Kept) == 0
	})
}

func blurItem(it *Item, width int, kept []int, visit Visit) {
	box := ranges.Unknown(width)
	for _, c := range kept {
		var r ranges.Range
		if it.Stored {
			r = ranges.Point(it.Old[c])
		}
		if it.Box.Rows.High > 0 {
			r = r.Union(it.Box.Cols[c])
		}
		// Rows that agree on a number may spell it differently.
		if box.Cols[c] = r; r.Low.Type == row.Float || r.Low.Type == row.Interval {
			box.Cols[c].Exact = false
		}
	}
	Doubt(box, visit)
}

// Doubt says that any rows within a box may come or go.
func Doubt(box ranges.Box, visit Visit) {
	visit(&Item{Touched: true, Box: box})
	visit(&Item{Touched: true, Box: box, Leaving: true})
}

// Clock is the row of now(), as stored and at a refresh.
type Clock struct{ Times func() (stored, now int64) }

func (c Clock) Separable() bool { return true }

func (c Clock) Changes(f Focus, visit Visit) {
	if stored, now := c.Times(); f.Groups == nil && now > stored {
		box := ranges.OfRow([]row.Value{row.TimestampValue(now)}, 1, nil)
		visit(&Item{Stored: true, Old: []row.Value{row.TimestampValue(stored)}, Touched: true, Box: box})
	}
}
