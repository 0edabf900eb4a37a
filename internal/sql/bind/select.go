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
	// The first width outputs are the result; the rest are only sorted by, or are keys of DISTINCT ON.
	outputs []output
	width   int

	where, having, qualify *expr.Expr
	order                  []plan.SortKey
	distinctOn             []int
}

type output struct {
	syntax.Pos
	name string
	expr *expr.Expr
	// untyped marks a bare NULL, which takes the type of the other side of a set operation.
	untyped bool
	shadow  shadow
}

// late returns a clause that is computed after grouping, and may use window functions.
func (s *selection) late(name string) clause {
	return clause{scope: s.scope, name: name, grouping: &s.grouping, windowed: true}
}

func (b *binder) selectBlock(e *syntax.Select, from input, orderBy []syntax.OrderItem, ordered bool) (*plan.Query, []output) {
	s := &selection{scope: &scope{columns: from.scope.columns, inQuery: true, windows: b.namedWindows(e.Windows)}}
	b.selectClauses(s, e)
	resultCalls, resultOutputs := len(s.calls), len(s.outputs)
	s.order = b.orderBy(s, orderBy)

	grouped := e.GroupBy != nil || s.keys != nil || s.calls != nil || s.having != nil
	if grouped {
		b.regroupAll(s, e)
	}
	if !ordered && e.DistinctOn == nil {
		s.order, s.outputs, s.calls = nil, s.outputs[:resultOutputs], s.calls[:resultCalls]
	} else if !grouped && s.order == nil && (!e.Distinct || e.DistinctOn != nil) {
		s.order = s.inheritOrder(from.order)
	}

	rows := b.stage(e, from.node)
	rows.where(conjuncts(s.where))
	if grouped {
		rows = b.stage(e, rows.group(&s.grouping))
		rows.where(conjuncts(s.having))
	}
	rows.windowsAndQualify(expressionsOf(s.outputs), conjuncts(s.qualify))
	for i, o := range s.outputs {
		if s.outputs[i].expr = rows.resolve(o.expr); o.name == "" {
			s.outputs[i].name = label(rows.node.Schema(), s.outputs[i].expr)
		}
	}
	return &plan.Query{Root: b.selected(rows.node, s, e), Width: s.width, Order: s.order}, s.outputs[:s.width]
}

func (b *binder) selectClauses(s *selection, e *syntax.Select) {
	b.selectList(s, e.Items)
	s.where = b.condition(clause{scope: s.scope, name: "WHERE"}, e.Where)
	b.groupBy(s, e)
	s.having = b.condition(clause{scope: s.scope, name: "HAVING", grouping: &s.grouping, aliasOverUngrouped: true}, e.Having)
	if s.qualify = b.condition(s.late("QUALIFY"), e.Qualify); s.qualify != nil && !holds(s.qualify, windowValue) &&
		!slices.ContainsFunc(s.outputs, func(o output) bool { return holds(o.expr, windowValue) }) {
		b.failHint(e.Qualify, "use WHERE or HAVING", "QUALIFY needs a window function, in it or in the select list")
	}
	for _, key := range e.DistinctOn {
		s.distinctOn = append(s.distinctOn, b.sortColumn(s, key, "DISTINCT ON"))
		b.limitCount(key, len(s.distinctOn), "keys of DISTINCT ON")
	}
}

func (b *binder) regroupAll(s *selection, e *syntax.Select) {
	for i, o := range s.outputs {
		s.outputs[i].expr = b.regroup(s, o, o.expr)
	}
	if s.having != nil {
		s.having = b.regroup(s, e.Having, s.having)
	}
	if s.qualify != nil {
		s.qualify = b.regroup(s, e.Qualify, s.qualify)
	}
}

// selected computes the outputs, and applies DISTINCT.
func (b *binder) selected(input plan.Node, s *selection, e *syntax.Select) plan.Node {
	switch {
	case e.DistinctOn != nil:
		return &plan.TopK{Input: project(input, s.outputs), Partition: s.distinctOn, Order: s.order, Limit: 1}
	case e.Distinct:
		return b.distinct(input, s)
	}
	return project(input, s.outputs)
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
	bound := b.whole(s.late("SELECT"), item.Expr)
	o := output{Pos: item.Expr.At(), expr: b.typed(item.Expr, bound), untyped: bound.Type == row.Null, shadow: b.shadows[bound]}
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
	// changes holds nil for a column that is left out.
	changes := map[string]*syntax.SelectItem{}
	change := func(name syntax.Name, to *syntax.SelectItem) {
		if !slices.ContainsFunc(s.columns, func(c scopeColumn) bool { return c.in(star.Table) && strings.EqualFold(c.Name, name.Text) }) {
			b.unknownColumn(s.scope, &syntax.ColumnRef{Pos: name.Pos, Table: star.Table, Column: name})
		}
		if _, twice := changes[fold(name.Text)]; twice {
			b.fail(name, "%q is excluded or replaced twice", name.Text)
		}
		changes[fold(name.Text)] = to
	}
	for _, name := range star.Exclude {
		change(name, nil)
	}
	for _, item := range star.Replace {
		change(item.Alias, &item)
	}
	before := len(s.outputs)
	for i, c := range s.columns {
		switch replacement, changed := changes[fold(c.Name)]; {
		case !c.in(star.Table) || c.Hidden:
		case !changed:
			s.outputs = append(s.outputs, output{Pos: star.Pos, name: c.Name, expr: s.column(i), shadow: c.shadow})
		case replacement != nil:
			b.selectItem(s, *replacement)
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
