package flow

import (
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/impact/internal/tally"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// Groups makes items of an aggregate's groups, from a ledger that is kept up to date.
type Groups struct {
	Node   *plan.Aggregate
	Stored ivm.Groups
	Ledger *tally.Ledger
	// Leeway, unless it is 0, puts a change by that share of every stored group in the ledger's place.
	Leeway float64
	// Number is its place among a view's.
	Number int

	item   Item
	values []row.Value
	cols   []ranges.Range
}

func (g *Groups) send(key string, place tally.Group, visit Visit) {
	keys, err := len(g.Node.Keys), error(nil)
	if place.ID == tally.None {
		g.values = ivm.DecodeKey(g.values, key, g.Node.Columns[:keys])
	} else {
		g.values, err = g.Stored.Row(place.ID, g.values)
	}
	it := &g.item
	*it = Item{Stored: place.ID != tally.None && err == nil, Old: g.values}
	it.Box, it.Touched = g.Ledger.Outlook(place, g.values[:keys], g.cols)
	if g.cols = it.Box.Cols; it.matters() {
		visit(it)
	}
}

func (g *Groups) Separable() bool { return true }

func (g *Groups) Changes(f Focus, visit Visit) {
	switch {
	case g.Leeway != 0:
		g.supposed(visit)
	case f.Groups == g:
		g.slot(f.Slot, visit)
	case f.Groups != nil:
	case g.Ledger.HasRegions(): // which may reach any group
		g.All(func(it *Item) {
			if it.Touched {
				visit(it)
			}
		})
	default:
		for at := int32(0); f.Everything && at < g.Ledger.Slots(); at++ {
			g.slot(at, visit)
		}
		g.strangers(visit)
	}
}

func (g *Groups) slot(at int32, visit Visit) {
	if place, key, ok := g.Ledger.GroupAt(at); ok {
		g.send(key, place, visit)
	}
}

func (g *Groups) strangers(visit Visit) {
	for _, box := range g.Ledger.Strangers() {
		if box.Rows.High > 0 {
			visit(&Item{Touched: true, Box: box})
		}
	}
}

// All visits the stored groups in order, touched or not, and then those that may appear.
func (g *Groups) All(visit Visit) {
	if g.Leeway != 0 {
		g.supposed(visit)
		return
	}
	for _, id := range g.Stored.Sorted() {
		key := g.Stored.Key(id)
		g.send(key, g.Ledger.Group(key), visit)
	}
	for at := range g.Ledger.Slots() {
		if place, key, ok := g.Ledger.GroupAt(at); ok && place.ID == tally.None {
			g.send(key, place, visit)
		}
	}
	g.strangers(visit)
}

// Regroup is an aggregate over items. Each takes its old row off the stored groups, and adds its box.
type Regroup struct {
	Context *Context
	Input   Node
	// Open returns the groups, with a ledger that takes deletes. It is called at the first change.
	Open func() *Groups

	groups *Groups
	cols   []ranges.Range
}

func (r *Regroup) Separable() bool { return false }

func (r *Regroup) Changes(_ Focus, visit Visit) {
	if r.groups == nil || !r.Context.Query {
		r.fill()
	}
	if r.groups != nil {
		r.groups.Changes(Everything, visit)
	}
}

func (r *Regroup) fill() {
	if r.groups != nil {
		r.groups.Ledger.Reset()
	} else if changes(r.Input) {
		r.groups = r.Open() // not among the items, since listing the rows may use their memory
	} else {
		return
	}
	r.Input.Changes(Everything, func(it *Item) {
		r.Context.Work()
		if it.Stored && unchanged(it) {
			return
		}
		if it.Stored {
			old := ranges.OfRow(it.Old, 1, r.cols)
			r.cols = old.Cols
			r.groups.Ledger.AddBox(old, true)
		}
		r.groups.Ledger.AddBox(it.Box, it.Leaving)
	})
}

func changes(n Node) (found bool) {
	n.Changes(Everything, func(*Item) { found = true })
	return found
}

func unchanged(it *Item) bool {
	for c := range it.Old {
		if it.Moves(c) {
			return false
		}
	}
	return it.Box.Rows.Low > 0
}
