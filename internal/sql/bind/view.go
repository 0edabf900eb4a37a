package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

var viewOptions = append([]string{"priority", "partition_by"}, relationOptions...)

func (b *binder) view(e *syntax.CreateView) *catalog.View {
	if !e.Materialized {
		b.failHint(e, "write CREATE MATERIALIZED VIEW", "a view that is not materialized%s", notSupported)
	}
	v := &catalog.View{Plan: b.viewPlan(e)}
	if e.Refresh != nil {
		v.Refresh = b.refresh(v.Plan, e.Refresh)
	}
	if e.Publish != nil {
		b.refuse(e.Publish, "PUBLISH TO on a view")
	}
	set := b.options(e.Options, viewOptions)
	v.Relation = b.relation(e.Name, set)
	v.Columns = v.Plan.Schema()
	v.HighPriority = b.choice(set, "priority", "normal", "high", "low") == "high"
	v.TimeColumn = b.partitionColumn(v.Plan, b.text(set, "partition_by"))
	return v
}

func (b *binder) viewPlan(e *syntax.CreateView) plan.Node {
	b.refuseLimit(b.unbracket(e.Query), "a view")
	q, outputs := b.queryWithOutputs(e.Query, false)
	if len(plan.Scans(q.Root)) == 0 {
		b.failHint(e.Query, "add FROM", "a view must read a stream")
	}
	for i, name := range e.Columns {
		if i >= len(outputs) {
			b.fail(name, "there are %d names for %d columns", len(e.Columns), i)
		}
		outputs[i].Pos, outputs[i].name = name.Pos, name.Text
	}
	var columns row.Schema
	for _, o := range outputs {
		b.checkReserved(o, o.name, "rename the column with AS")
		if columns.Index(o.name) >= 0 {
			b.failHint(o, "rename one with AS", "the view has two columns named %q", o.name)
		}
		columns = append(columns, row.Column{Name: o.name, Type: o.expr.Type})
	}
	switch root := q.Root.(type) {
	case *plan.Project:
		root.Columns = columns
	case *plan.Aggregate:
		root.Columns = columns
	}
	return q.Root
}

// isGroupKey reports whether a column of node is a group key, or is computed from keys alone.
func isGroupKey(node plan.Node, column int) bool {
	switch node := node.(type) {
	case *plan.Filter:
		return isGroupKey(node.Input, column)
	case *plan.Project:
		return readsFrom(node.Exprs[column], 0) && onlyGroupKeys(node.Input, node.Exprs[column])
	case *plan.Aggregate:
		// DISTINCT over aggregates does not make keys of them.
		return column < len(node.Keys) && (!groups(node.Input) || onlyGroupKeys(node.Input, node.Keys[column]))
	}
	return false
}

func onlyGroupKeys(node plan.Node, e *expr.Expr) bool {
	if e.Kind == expr.KindColumn {
		return isGroupKey(node, e.Column)
	}
	return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !onlyGroupKeys(node, arg) })
}

func groups(node plan.Node) bool {
	_, ok := node.(*plan.Aggregate)
	return ok || slices.ContainsFunc(node.Inputs(), groups)
}

// partitionColumn returns the column that named picks, else the first that could be picked, else -1.
func (b *binder) partitionColumn(view plan.Node, named *syntax.Literal) int {
	columns := view.Schema()
	var candidates []string
	for i, c := range columns {
		if (c.Type == row.Timestamp || c.Type == row.Date) && isGroupKey(view, i) {
			if named == nil || columns.Index(named.Text) == i {
				return i
			}
			candidates = append(candidates, c.Name)
		}
	}
	if named != nil {
		b.failHint(named, choices(named.Text, candidates),
			"partition_by needs a TIMESTAMP or DATE column of the view that is a group key, and %q is not one", named.Text)
	}
	return -1
}
