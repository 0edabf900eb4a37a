package impact

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// Sources is what a query read.
type Sources struct {
	// Views has the views by name. They must not change until Annotate returns.
	Views map[string]*Pending
	// Feed gives the rows of a table or a stream again, just as the query got them.
	// It may leave out the columns that the query did not need.
	Feed ivm.Feed
	// Pause, if set, is called after every few thousand rows. Meanwhile the Views may be added to, and asked.
	Pause func()
}

// Annotate fills in the Bounded, Bounds and RowsMayChange of a result that q gave at some time,
// when it was fed each view's Rows. A bound belongs to its row's group, wherever a refresh moves
// that row, and holds for any value but NULL.
func Annotate(q *plan.Query, from Sources, result *report.Result, now int64) {
	for _, p := range from.Views {
		p.Advance(now)
		p.frozen, p.context.Pause = true, from.Pause
		defer p.thaw()
	}
	newQueryBuilder(q, from, now).annotate(q, result)
}

func (b *queryBuilder) annotate(q *plan.Query, result *report.Result) {
	a := &annotator{queryBuilder: b, query: q, result: result}
	result.Bounded = nil
	for c, isKey := range a.groupKeys(q.Root, map[plan.Node][]bool{})[:q.Width] {
		if !isKey && q.Root.Schema()[c].Type.Numeric() {
			result.Bounded = append(result.Bounded, c)
		}
	}
	width := len(result.Bounded)
	cells := make([]report.Bound, result.Rows.Len()*width)
	result.Bounds = make([][]report.Bound, result.Rows.Len())
	for i := range result.Bounds {
		result.Bounds[i] = cells[i*width : (i+1)*width : (i+1)*width]
	}
	if a.err != nil || !a.bound() {
		clear(cells)
		result.RowsMayChange = true
	}
}

type annotator struct {
	*queryBuilder
	query  *plan.Query
	result *report.Result
}

// groupKeys marks the columns of a node that are some aggregate's keys, passed on unchanged.
func (a *annotator) groupKeys(node plan.Node, done map[plan.Node][]bool) []bool {
	if done[node] != nil {
		return done[node]
	}
	keys := make([]bool, len(node.Schema()))
	switch n := node.(type) {
	case *plan.Scan:
		if p := a.view(n.Relation); p != nil {
			copy(keys, a.groupKeys(p.root, done))
		}
	case *plan.Filter, *plan.Retain, *plan.Rolling, *plan.TopK, *plan.Window:
		copy(keys, a.groupKeys(n.Inputs()[0], done))
	case *plan.Join:
		copy(keys, slices.Concat(a.groupKeys(n.Left, done), a.groupKeys(n.Right, done)))
	case *plan.Project:
		for c, e := range n.Exprs {
			keys[c] = e.Kind == expr.KindColumn && a.groupKeys(n.Input, done)[e.Column]
		}
	case *plan.Aggregate:
		for c := range n.Keys {
			keys[c] = true
		}
	}
	done[node] = keys
	return keys
}

// items returns a way to visit all items of the query's root, the stored ones in the engine's order.
// Rows are matched with their changes below the last steps, where they are most easily told apart.
func (a *annotator) items() func(flow.Visit) bool {
	root, bottom := a.outline.Root, a.outline.Root
	for isStep(bottom) {
		bottom = bottom.Inputs()[0]
	}
	top := a.node(root, true)
	steps, stepped := top.(*flow.Steps)
	if !stepped || bottom == root {
		steps = &flow.Steps{Input: top}
	}
	return func(visit flow.Visit) bool {
		return a.operators <= operatorsMax && flow.All(steps.Input, a.rowsOf(bottom), func(it *flow.Item) {
			a.context.Work()
			steps.Apply(it, visit)
		}) && a.err == nil
	}
}

func isStep(n plan.Node) bool {
	switch n.(type) {
	case *plan.Filter, *plan.Project:
		return true
	}
	return false
}

// bound returns false if the result's rows cannot be found among the items.
func (a *annotator) bound() bool {
	q, items := a.query, a.items()
	rowAt, ok := a.places(items)
	if !ok {
		return false
	}
	limited := q.Offset > 0 || int64(a.result.Rows.Len()) == q.Limit
	border, mayComeOrGo, place, found := flow.NewBorder(q.Order), false, int64(0), 0
	ok = items(func(it *flow.Item) {
		member := false
		if it.Stored {
			if i := rowAt(place); i >= 0 && a.fill(i, it) {
				member, found = true, found+1
			}
			place++
		}
		if mayComeOrGo = mayComeOrGo || it.MayComeOrGo(); limited {
			border.Include(it, member)
		}
	})
	switch {
	case q.Limit == 0:
	case !limited:
		a.result.RowsMayChange = mayComeOrGo
	default:
		a.result.RowsMayChange = !border.Holds() || q.Offset > 0 && border.Moves
	}
	return ok && found == a.result.Rows.Len()
}

// places returns which row of the result each stored item is, or -1. To find out, the engine sorts their places.
func (a *annotator) places(items func(flow.Visit) bool) (rowAt func(place int64) int, ok bool) {
	q, shown := a.query, int64(a.result.Rows.Len())
	if len(q.Order) == 0 {
		return func(place int64) int {
			if place < q.Offset || place-q.Offset >= shown {
				return -1
			}
			return int(place - q.Offset)
		}, true
	}
	sorting := &plan.Query{Width: 1, Order: slices.Clone(q.Order), Offset: q.Offset, Limit: q.Limit}
	schema := row.Schema{{Type: row.Int}}
	for k, by := range q.Order {
		schema, sorting.Order[k].Column = append(schema, q.Root.Schema()[by.Column]), k+1
	}
	sorting.Root = &plan.Scan{Columns: schema}
	sorter, err := ivm.NewQuery(sorting, 0)
	if err != nil {
		return nil, false
	}
	sorter.SetPause(a.pause)
	values, count := make([]row.Value, len(schema)), int64(0)
	inBatches(schema, func(b *row.Batch) { _ = sorter.Push("", b) }, func(add func([]row.Value, int64)) { // Finish gives the error again
		ok = items(func(it *flow.Item) {
			for k := 0; it.Stored && k < len(q.Order); k++ {
				values[k+1] = it.Old[q.Order[k].Column]
			}
			if values[0] = row.IntValue(count); it.Stored {
				add(values, 1)
				count++
			}
		})
	})
	sorted, err := sorter.Finish(a.now)
	if !ok || err != nil || int64(sorted.Len()) != shown {
		return nil, false
	}
	rows := slices.Repeat([]int32{-1}, int(count))
	for i, place := range sorted.Cols[0].Ints {
		rows[place] = int32(i)
	}
	return func(place int64) int { return int(rows[place]) }, true
}

// fill gives row i of the result an item's bounds, if that is its item.
func (a *annotator) fill(i int, it *flow.Item) bool {
	for c := range a.query.Width {
		if row.Compare(a.result.Rows.Cols[c].Value(i), it.Old[c]) != 0 {
			return false
		}
	}
	for k, c := range a.result.Bounded {
		r := it.Range(c)
		a.result.Bounds[i][k] = report.Bound{Low: end(r.Low, r.Exact), High: end(r.High, r.Exact)}
	}
	return true
}

// end gives NULL for an end that is NaN only because NaN sorts above every number.
func end(v row.Value, exact bool) row.Value {
	if v.Type == row.Float && !exact && math.IsNaN(v.Float()) {
		return row.Value{}
	}
	return v
}
