package bind

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// selection is a SELECT block while it is being bound.
type selection struct {
	*scope
	grouping
	// The first width outputs are the result; the rest are only sorted by.
	outputs []output
	width   int
}

type output struct {
	syntax.Pos
	name string
	expr *expr.Expr
}

func (b *binder) query(q *syntax.Query) *plan.Query {
	bound, _ := b.queryWithOutputs(q, true)
	return bound
}

// queryWithOutputs also says where each column of the result was written.
// Unless ordered is set, ORDER BY is checked and leaves nothing in the plan.
func (b *binder) queryWithOutputs(q *syntax.Query, ordered bool) (*plan.Query, []output) {
	q = b.unbracket(q)
	switch body := q.Body.(type) {
	case *syntax.SetOperation:
		b.refuse(body, body.Op)
	case *syntax.Values:
		b.refuse(body, "VALUES")
	}
	bound, outputs := b.selectBlock(q.Body.(*syntax.Select), q.OrderBy, ordered)
	bound.Limit, bound.Offset = b.rowCount(q.Limit, "LIMIT", plan.NoLimit), b.rowCount(q.Offset, "OFFSET", 0)
	return bound, outputs
}

// unbracket merges (SELECT ...) with the ORDER BY and LIMIT that follow it.
func (b *binder) unbracket(q *syntax.Query) *syntax.Query {
	if q.With != nil {
		b.refuse(q, "WITH (a common table expression)")
	}
	inner, ok := q.Body.(*syntax.Query)
	if !ok {
		return q
	}
	merged := *b.unbracket(inner)
	if q.OrderBy == nil && q.Limit == nil && q.Offset == nil {
		return &merged
	}
	b.refuseLimit(&merged, "a subquery")
	merged.Limit, merged.Offset = q.Limit, q.Offset
	if q.OrderBy != nil {
		merged.OrderBy = q.OrderBy
	}
	return &merged
}

func (b *binder) selectBlock(e *syntax.Select, orderBy []syntax.OrderItem, ordered bool) (*plan.Query, []output) {
	input := b.from(e.From)
	b.refuseSelectClauses(e)
	s := &selection{scope: input.scope}
	b.selectList(s, e.Items)
	node := filter(input.node, b.condition(clause{scope: s.scope, name: "WHERE"}, e.Where))
	b.groupBy(s, e)
	having := b.condition(clause{scope: s.scope, name: "HAVING", grouping: &s.grouping, aliasOverUngrouped: true}, e.Having)
	resultCalls := len(s.calls)
	order := b.orderBy(s, orderBy)

	grouped := e.GroupBy != nil || s.keys != nil || s.calls != nil || having != nil
	if grouped {
		for i, o := range s.outputs {
			s.outputs[i].expr = b.regroup(s, o, o.expr)
		}
	}
	if !ordered {
		order, input.order, s.outputs, s.calls = nil, nil, s.outputs[:s.width], s.calls[:resultCalls]
	}
	if grouped {
		if node = s.node(node, s.scope); having != nil {
			node = filter(node, b.regroup(s, e.Having, having))
		}
	} else if order == nil && !e.Distinct {
		order = s.inheritOrder(input.order)
	}
	if e.Distinct {
		node = b.distinct(node, s)
	} else {
		node = project(node, s.outputs)
	}
	return &plan.Query{Root: node, Width: s.width, Order: order}, s.outputs[:s.width]
}

func (b *binder) refuseSelectClauses(e *syntax.Select) {
	switch {
	case e.DistinctOn != nil:
		b.refuse(e.DistinctOn[0], "DISTINCT ON")
	case e.Windows != nil:
		b.refuse(e.Windows[0].Name, "WINDOW")
	case e.Qualify != nil:
		b.refuse(e.Qualify, "QUALIFY")
	}
}

func (b *binder) selectList(s *selection, items []syntax.SelectItem) {
	for _, item := range items {
		if star, ok := item.Expr.(*syntax.Star); ok {
			b.expandStar(s, star)
		} else {
			b.selectItem(s, item)
		}
		b.limitCount(item.Expr, len(s.outputs), "columns")
	}
	s.width = len(s.outputs)
}

func (b *binder) selectItem(s *selection, item syntax.SelectItem) {
	bound := b.whole(clause{scope: s.scope, name: "SELECT", grouping: &s.grouping}, item.Expr)
	o := output{Pos: item.Expr.At(), expr: b.typed(item.Expr, bound)}
	ref, isRef := item.Expr.(*syntax.ColumnRef)
	switch {
	case item.Alias.Text != "":
		o.Pos, o.name = item.Alias.Pos, item.Alias.Text
		s.aliases = append(s.aliases, output{name: o.name, expr: bound})
	case isRef && b.references[bound] == ref:
		o.name = s.columns[bound.Column].Name
	case isRef:
		o.name = ref.Column.Text
	default:
		o.name = columnName(item.Expr)
	}
	s.outputs = append(s.outputs, o)
}

func (b *binder) expandStar(s *selection, star *syntax.Star) {
	b.requireTable(s.scope, star.Table)
	for _, name := range star.Exclude {
		if ref := (&syntax.ColumnRef{Pos: name.Pos, Table: star.Table, Column: name}); b.findColumn(s.scope, ref) < 0 {
			b.unknownColumn(s.scope, ref)
		}
	}
	before := len(s.outputs)
	for i, c := range s.columns {
		excluded := slices.ContainsFunc(star.Exclude, func(n syntax.Name) bool { return strings.EqualFold(n.Text, c.Name) })
		if c.in(star.Table) && !c.Hidden && !excluded {
			s.outputs = append(s.outputs, output{Pos: star.Pos, name: c.Name, expr: s.column(i)})
		}
	}
	if len(s.outputs) == before {
		b.fail(star, "* stands for no columns here: it needs a FROM with a column that is not excluded")
	}
}

// distinct groups by every column of the result, and computes any sort keys from those.
func (b *binder) distinct(input plan.Node, s *selection) plan.Node {
	selected := project(input, s.outputs[:s.width])
	node := &plan.Aggregate{Input: selected, Columns: selected.Columns}
	outputs := slices.Clone(s.outputs)
	for i, o := range s.outputs {
		if i < s.width {
			outputs[i].expr = expr.Column(i, o.expr.Type)
			node.Keys = append(node.Keys, outputs[i].expr)
			continue
		}
		outputs[i].expr = overKeys(o.expr, selected.Exprs, func(*expr.Expr) *expr.Expr {
			b.failHint(o, "add it to the select list", "with DISTINCT, ORDER BY can use only what is selected")
			return nil
		})
	}
	if len(outputs) == s.width {
		return node
	}
	return project(node, outputs)
}

func filter(input plan.Node, condition *expr.Expr) plan.Node {
	if condition == nil {
		return input
	}
	return &plan.Filter{Input: input, Condition: condition}
}

func project(input plan.Node, outputs []output) *plan.Project {
	node := &plan.Project{Input: input}
	for _, o := range outputs {
		node.Exprs = append(node.Exprs, o.expr)
		node.Columns = append(node.Columns, row.Column{Name: o.name, Type: o.expr.Type})
	}
	return node
}
