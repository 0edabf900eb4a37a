package flow

import (
	"errors"
	"math"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/impact/internal/tally"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// Groups makes items of an aggregate's groups. Each is valid until the next is made.
type Groups struct {
	Node   *plan.Aggregate
	Stored ivm.Groups
	Ledger *tally.Ledger

	item   Item
	values []row.Value
	cols   []ranges.Range
}

// Item returns the item of a group with the given key, whose id in Stored may be None.
func (g *Groups) Item(key string, id int32, place tally.Group) *Item {
	keys, err := len(g.Node.Keys), error(nil)
	if id == tally.None {
		g.values = ivm.DecodeKey(g.values, key, g.Node.Columns[:keys])
	} else {
		g.values, err = g.Stored.Row(id, g.values)
	}
	it := &g.item
	it.Stored, it.Old = id != tally.None && err == nil, g.values
	it.Box, it.Touched = g.Ledger.Outlook(place, g.values[:keys], g.cols)
	g.cols = it.Box.Cols
	return it
}

// Each is the Flow of the aggregate's output.
func (g *Groups) Each(visit func(*Item)) {
	for _, id := range g.Stored.Sorted() {
		key := g.Stored.Key(id)
		visit(g.Item(key, id, g.Ledger.Group(key)))
	}
	for at := range g.Ledger.Slots() {
		if place, key, ok := g.Ledger.GroupAt(at); ok {
			if _, stored := g.Stored.Find([]byte(key)); !stored {
				visit(g.Item(key, tally.None, place))
			}
		}
	}
	for _, box := range g.Ledger.Strangers() {
		visit(&Item{Touched: true, Box: box})
	}
}

// grouped aggregates a flow. The engine folds the untouched rows, and the others
// wait in a ledger on top of that, just as pending rows do for a view.
func (f Flow) grouped(n *plan.Aggregate) (Flow, error) {
	schema, node := n.Input.Schema(), *n
	node.Input = &plan.Scan{Columns: schema, AppendOnly: true}
	stored, storedErr := ivm.NewView(&node)
	steady, steadyErr := ivm.NewView(&node)
	if err := errors.Join(storedErr, steadyErr); err != nil {
		return nil, err
	}
	f.fold(stored, schema, func(it *Item) bool { return it.Stored })
	f.fold(steady, schema, func(it *Item) bool { return it.Stored && !it.Touched })

	ledger := tally.NewLedger(&node, steady.Groups(), math.MaxInt)
	pipe, err := ivm.NewPipe(ivm.Arguments(&node), ledger.Mark)
	if err != nil {
		return nil, err
	}
	leaving := NewBatcher(schema, func(b *row.Batch) { pipe.Push("", b) })
	f(func(it *Item) {
		if it.Touched {
			ledger.AddBox(it.Box)
		}
		if it.Touched && it.Stored {
			leaving.Add(it.Old)
		}
	})
	leaving.Flush()
	return (&Groups{Node: &node, Stored: stored.Groups(), Ledger: ledger}).Each, nil
}

func (f Flow) fold(into *ivm.View, schema row.Schema, wanted func(*Item) bool) {
	rows := NewBatcher(schema, func(b *row.Batch) { into.Push("", b) })
	f(func(it *Item) {
		if wanted(it) {
			rows.Add(it.Old)
		}
	})
	rows.Flush()
	into.Commit(0, nil)
}
