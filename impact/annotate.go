package impact

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

var errNoBounds = errors.New("the query cannot be bounded")

// Annotate fills in the Bounded, Bounds and RowsMayChange of a result that q gave
// when it was fed each view's Rows, in that order. A bound belongs to its row's
// group, wherever a refresh moves that row, and holds for any value but NULL.
func Annotate(q *plan.Query, views map[string]*Pending, result *report.Result, now int64) {
	result.Bounded = nil
	for c, isKey := range groupKeys(q.Root, views)[:q.Width] {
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
	if err := bound(q, views, result, now); err != nil {
		result.RowsMayChange = true // and every cell stays unbounded
	}
}

func lookUp(views map[string]*Pending, relation string) *Pending {
	for name, p := range views {
		if strings.EqualFold(name, relation) {
			return p
		}
	}
	return nil
}

// groupKeys marks the columns of a node that are some aggregate's keys, passed on unchanged.
func groupKeys(node plan.Node, views map[string]*Pending) []bool {
	keys := make([]bool, len(node.Schema()))
	switch n := node.(type) {
	case *plan.Scan:
		if p := lookUp(views, n.Relation); p != nil {
			copy(keys, groupKeys(p.root, nil))
		}
	case *plan.Filter:
		return groupKeys(n.Input, views)
	case *plan.Project:
		below := groupKeys(n.Input, views)
		for c, e := range n.Exprs {
			keys[c] = e.Kind == expr.KindColumn && below[e.Column]
		}
	case *plan.Aggregate:
		for c := range n.Keys {
			keys[c] = true
		}
	}
	return keys
}

func bound(q *plan.Query, views map[string]*Pending, result *report.Result, now int64) error {
	items, err := itemsOf(q, views)
	if err != nil {
		return err
	}
	shown, mayComeOrGo, err := rerun(q, items, result.Bounded, now)
	if err != nil {
		return err
	}
	if !sameRows(shown, result.Rows, q.Width) {
		return errNoBounds
	}
	for i, bounds := range result.Bounds {
		for k := range bounds {
			bounds[k] = report.Bound{Low: shown.Cols[q.Width+1+2*k].Value(i), High: shown.Cols[q.Width+2+2*k].Value(i)}
		}
	}
	result.RowsMayChange = membersMayChange(q, items, shown.Cols[q.Width].Ints, mayComeOrGo)
	return nil
}

func itemsOf(q *plan.Query, views map[string]*Pending) (flow.Flow, error) {
	scan, nodes := flow.Chain(q.Root)
	if scan == nil || lookUp(views, scan.Relation) == nil {
		return nil, errNoBounds
	}
	items, err := lookUp(views, scan.Relation).items()
	if err != nil {
		return nil, err
	}
	return items.Through(nodes)
}

// rerun lets the engine order and limit the stored rows again, now carrying their
// bounds. The columns that it returns are the result's, the item's place in the
// flow, and a low and a high end for each bounded column.
func rerun(q *plan.Query, items flow.Flow, bounded []int, now int64) (shown *row.Batch, mayComeOrGo bool, err error) {
	wider := widen(q, bounded)
	query, err := ivm.NewQuery(wider, 0)
	if err != nil {
		return nil, false, err
	}
	rows := flow.NewBatcher(wider.Root.Schema(), func(b *row.Batch) {
		_ = query.Push("", b) // Finish gives the error again
	})
	var place int64
	var values []row.Value
	items(func(it *flow.Item) {
		place++
		if mayComeOrGo = mayComeOrGo || it.MayComeOrGo(); !it.Stored {
			return
		}
		values = append(append(values[:0], it.Old[:q.Width]...), row.IntValue(place))
		for _, c := range bounded {
			r := it.Range(c)
			values = append(values, end(r.Low, r.Exact), end(r.High, r.Exact))
		}
		values = append(values, it.Old[q.Width:]...)
		rows.Add(values)
	})
	rows.Flush()
	shown, err = query.Finish(now)
	return shown, mayComeOrGo, err
}

func widen(q *plan.Query, bounded []int) *plan.Query {
	schema, extra := q.Root.Schema(), row.Schema{{Type: row.Int}}
	for _, c := range bounded {
		extra = append(extra, schema[c], schema[c])
	}
	wider := *q
	wider.Root = &plan.Scan{Columns: slices.Concat(schema[:q.Width], extra, schema[q.Width:])}
	wider.Width, wider.Order = q.Width+len(extra), slices.Clone(q.Order)
	for i, key := range wider.Order {
		if key.Column >= q.Width {
			wider.Order[i].Column += len(extra)
		}
	}
	return &wider
}

// end gives NULL for an end that is NaN only because NaN sorts above every number.
func end(v row.Value, exact bool) row.Value {
	if v.Type == row.Float && !exact && math.IsNaN(v.Float()) {
		return row.Value{}
	}
	return v
}

func sameRows(a, b *row.Batch, width int) bool {
	if a.Len() != b.Len() {
		return false
	}
	for c := range width {
		for i := range a.Len() {
			if row.Compare(a.Cols[c].Value(i), b.Cols[c].Value(i)) != 0 {
				return false
			}
		}
	}
	return true
}
