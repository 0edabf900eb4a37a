package flow

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/pairing"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

const (
	// pairsMax is how many pairs a view tries for one decision, besides a few for each change, before it gives up.
	pairsMax = 1 << 14
	// copiedMax is the most stored rows that a view copies of a side. A query may do queryScale times as much of each.
	copiedMax  = 1 << 14
	queryScale = 16
)

// Join pairs the changes of each side with the other side's stored rows and changes.
type Join struct {
	*pairing.Join
	context   *Context
	sides     [2]joinSide
	condition scalar
	pairsLeft int
	visit     Visit
	item      Item
	old       []row.Value
	key       []byte
}

// NewJoin returns the operator of a node, given its inputs and their stored rows.
func NewJoin(context *Context, n *plan.Join, inputs [2]Node, rows [2]Rows) *Join {
	j := &Join{Join: pairing.New(n), context: context, key: []byte{}}
	if n.Condition != nil {
		j.condition = newScalar(n.Condition, slices.Concat(n.Left.Schema(), n.Right.Schema()))
	}
	for side := range j.sides {
		j.sides[side] = joinSide{join: j, side: side, node: inputs[side], rows: rows[side]}
	}
	return j
}

// Separable holds if one side is a table that has not changed, and none of whose rows is given alone.
func (j *Join) Separable() bool {
	for side := range j.sides {
		if isSteady(j.sides[side].node) && !j.Keeps(side) && j.sides[1-side].node.Separable() {
			return true
		}
	}
	return false
}

func isSteady(n Node) bool {
	bag, ok := n.(*Bag)
	return ok && bag.Empty()
}

func (j *Join) scaled(n int) int {
	if j.context.Query {
		return n * queryScale
	}
	return n
}

func (j *Join) Changes(f Focus, visit Visit) {
	left, right := &j.sides[0], &j.sides[1]
	left.gather(f)
	right.gather(f)
	j.visit, j.pairsLeft = visit, j.scaled(pairsMax)+8*(len(left.changes)+len(right.changes))
	for side := range j.sides {
		for _, it := range j.sides[side].changes {
			j.meet(side, it)
		}
	}
	for side := range j.sides {
		for _, e := range j.sides[side].affected {
			it := &Item{Stored: true, Old: e.Values, Box: ranges.OfRow(e.Values, 1, nil)}
			for range j.sides[side].untouched(e) {
				j.meet(side, it)
			}
		}
	}
	if j.pairsLeft < 0 {
		Doubt(ranges.Unknown(len(j.Schema())), visit)
	}
}

// verdict says whether an item has a match now, and whether it will.
type verdict struct {
	had, unknown, mayLose bool
	pairing.Matches
}

// meet gives an item's pairs, if it is touched, and its row without a partner.
func (j *Join) meet(side int, it *Item) {
	other, v := &j.sides[1-side], verdict{}
	if j.pairsLeft < 0 {
		return
	}
	listed := other.partners(it, func(partner *Item, e *pairing.Entry) {
		j.pairsLeft--
		j.context.Work()
		pair := j.pair(side, it, partner)
		if partner.Leaving {
			v.mayLose = v.mayLose || pair.Box.Rows.High > 0
		} else {
			v.had = v.had || pair.Stored
			v.Note(pair.Box.Rows)
		}
		if it.Touched && e != nil && pair.matters() && j.Keeps(1-side) {
			other.affect(e)
		}
		if it.Touched && j.Pairs() && (side == 0 || !partner.Touched) && (!it.Leaving || !partner.Leaving) && pair.matters() {
			j.visit(pair)
		}
	})
	if !listed {
		v.unknown, v.Possibly = true, true
		j.meetUnknown(side, it)
	}
	if v.Surely = v.Surely && !v.mayLose; j.Keeps(side) {
		j.alone(side, it, v)
	}
}

func (j *Join) pair(side int, it, partner *Item) *Item {
	pair := &j.item
	*pair = Item{Touched: true, Leaving: it.Leaving || partner.Leaving, Box: j.Beside(side, it.Box, partner.Box)}
	if it.Stored && partner.Stored {
		pair.Stored, pair.Old = true, j.beside(side, it.Old, partner.Old)
	}
	if pair.Stored && j.condition != nil {
		v, ok := j.condition(pair.Old)
		pair.Stored = ok && v.True()
	}
	if matching := j.Matching(pair.Box); pair.Stored {
		pair.Box.Rows = matching.Rows
	} else {
		pair.Box = matching
	}
	if pair.Leaving {
		pair.Box.Rows.Low = 0
	}
	for kept := range j.sides {
		if pair.Stored && pair.Box.Rows.Low == 0 && j.Keeps(kept) { // the row may stay, with NULLs for its partner
			widen(j.Side(1-kept, pair.Box), ranges.Point(row.Value{}))
		}
	}
	return pair
}

func widen(cols []ranges.Range, by ranges.Range) {
	for c := range cols {
		cols[c] = cols[c].Union(by)
	}
}

func (j *Join) beside(side int, own, other []row.Value) []row.Value {
	if side == 1 {
		own, other = other, own
	}
	j.old = append(append(j.old[:0], own...), other...)
	return j.old
}

// meetUnknown pairs a touched item with rows that cannot be listed.
func (j *Join) meetUnknown(side int, it *Item) {
	if !it.Touched {
		return
	}
	try := func(own ranges.Box, goes bool) {
		pairs := j.Matching(j.Beside(side, own, j.Unknown(1-side)))
		if pairs.Rows.High > 0 && j.Pairs() {
			j.visit(&Item{Touched: true, Box: pairs, Leaving: goes})
		}
		if pairs.Rows.High > 0 && j.Keeps(1-side) {
			Doubt(j.Alone(1-side, ranges.Box{Rows: j.Unknown(1 - side).Rows, Cols: slices.Clone(j.Side(1-side, pairs))}), j.visit)
		}
	}
	if try(it.Box, it.Leaving); it.Stored {
		try(ranges.OfRow(it.Old, 1, nil), true)
	}
}

func (j *Join) alone(side int, it *Item, v verdict) {
	lone := Item{Touched: true, Leaving: it.Leaving, Stored: it.Stored && v.had == (j.Kind == plan.SemiJoin), Old: it.Old}
	if it.Stored && v.unknown && !v.had {
		old := ranges.OfRow(it.Old, 1, nil)
		old.Rows.Low, lone.Stored = 0, false
		j.visit(&Item{Touched: true, Leaving: true, Box: j.Alone(side, old)})
	}
	if lone.Stored && j.Pairs() {
		lone.Old = j.beside(side, it.Old, make([]row.Value, len(j.Unknown(1-side).Cols)))
	}
	own := it.Box
	if own.Rows = j.CountAlone(own.Rows, v.Matches); it.Leaving {
		own.Rows = it.Box.Rows.Possibly()
	}
	if lone.Box = j.Alone(side, own); lone.Stored && j.Pairs() && v.Possibly { // the row may stay, with a partner
		widen(j.Side(1-side, lone.Box), ranges.Any())
	}
	if lone.matters() && (it.Touched || lone.MayComeOrGo()) {
		j.visit(&lone)
	}
}
