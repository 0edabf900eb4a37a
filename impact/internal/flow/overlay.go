package flow

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
)

// leavingMax is the most boxes of leaving rows that are told apart.
const leavingMax = 32

// Lister is a node that may have a quick way to visit every item: the stored ones in the engine's order, then the others.
type Lister interface {
	// Lists reports whether All may be called.
	Lists() bool
	All(visit Visit)
}

// Lists is always true.
func (g *Groups) Lists() bool { return true }

// All visits every item of a node, given its stored rows. It returns false if those cannot
// be listed, or do not include a row that is to change; what was visited is then of no use.
func All(n Node, rows Rows, visit Visit) bool {
	if lister, ok := n.(Lister); ok && lister.Lists() {
		lister.All(visit)
		return true
	}
	return Overlay(n, rows, visit)
}

// Overlay is All without the quick way.
func Overlay(n Node, rows Rows, visit Visit) bool {
	o := overlay{stored: map[string][]*Item{}}
	n.Changes(Everything, o.add)
	listed := rows(func(values []row.Value, weight int64) {
		for range weight {
			visit(o.itemOf(values))
		}
	})
	for _, it := range slices.Concat(o.coming, o.leaving) {
		visit(it)
	}
	return listed && len(o.stored) == 0
}

type overlay struct {
	stored          map[string][]*Item
	coming, leaving []*Item
	item            Item
	key             []byte
	cols            []ranges.Range
}

func (o *overlay) add(it *Item) {
	switch {
	case it.Stored:
		o.key = row.AppendValues(o.key[:0], it.Old)
		o.stored[string(o.key)] = append(o.stored[string(o.key)], it.clone())
	case !it.Leaving:
		o.coming = append(o.coming, it.clone())
	case len(o.leaving) < leavingMax:
		o.leaving = append(o.leaving, it.clone())
	default:
		o.leaving[leavingMax-1].Box.Absorb(it.Box)
	}
}

func (o *overlay) itemOf(values []row.Value) *Item {
	it := &o.item
	if *it = (Item{Stored: true, Old: values}); len(o.stored) > 0 {
		o.key = row.AppendValues(o.key[:0], values)
		if twins := o.stored[string(o.key)]; len(twins) > 0 {
			*it = *twins[0]
			if o.stored[string(o.key)] = twins[1:]; len(twins) == 1 {
				delete(o.stored, string(o.key))
			}
		}
	}
	for _, gone := range o.leaving {
		if gone.Box.Holds(values) {
			// Whatever takes the row's place may differ in any column.
			o.cols = append(o.cols[:0], make([]ranges.Range, len(values))...)
			for c := range o.cols {
				o.cols[c] = ranges.Any()
			}
			it.Touched, it.Box = true, ranges.Box{Rows: ranges.Count{High: 1}, Cols: o.cols}
			break
		}
	}
	return it
}

// Flow is a node that is given by a way to visit all its items.
type Flow func(visit Visit)

func (f Flow) Separable() bool { return false }
func (f Flow) Lists() bool     { return true }
func (f Flow) All(visit Visit) { f(visit) }

func (f Flow) Changes(_ Focus, visit Visit) {
	f(func(it *Item) {
		if it.Touched {
			visit(it)
		}
	})
}
