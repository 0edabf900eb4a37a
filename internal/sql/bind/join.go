package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

var joinKinds = map[string]plan.JoinKind{
	"CROSS": plan.InnerJoin, "INNER": plan.InnerJoin, "LEFT": plan.LeftJoin, "RIGHT": plan.LeftJoin,
	"FULL": plan.FullJoin, "SEMI": plan.SemiJoin, "ANTI": plan.AntiJoin,
}

// mirrored gives the comparison that holds with its sides swapped.
var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (b *binder) joinTables(e *syntax.Join) input {
	left := b.from(e.Left)
	var right input
	// As in DuckDB, a subquery may read the relations before it with or without the word LATERAL.
	f := b.within(clause{scope: left.scope, name: "FROM"}, func() { right = b.from(e.Right) })
	both := &scope{columns: slices.Concat(left.scope.columns, right.scope.columns)}
	b.limitCount(e, len(both.columns), "columns")
	pairs, conditions := b.joinConditions(e, left.scope, right.scope, both)

	s := b.stage(e, left.node)
	switch lateral := b.nested(existsValue, row.Bool, f, right.node); {
	case len(lateral.Args) > 0:
		s.joinLateral(e, s.correlation(lateral), conditions)
	case e.Kind == "RIGHT":
		s.joinSwapped(e, right.node, conditions)
	default:
		s.joinOn(e, right.node, conditions)
	}
	if e.Kind == "SEMI" || e.Kind == "ANTI" {
		return input{node: narrowed(s.node, len(left.scope.columns)), scope: left.scope}
	}
	return b.mergeUsing(e, input{node: narrowed(s.node, len(both.columns)), scope: both}, pairs)
}

// joinConditions binds ON, or else USING or NATURAL, for which it also returns the pairs of columns.
func (b *binder) joinConditions(e *syntax.Join, left, right, both *scope) (pairs [][2]int, conditions []*expr.Expr) {
	names := e.Using
	if e.Natural {
		names = b.commonNames(e, left, right)
	}
	for i, name := range names {
		pair := [2]int{b.usingColumn(left, name, "left"), len(left.columns) + b.usingColumn(right, name, "right")}
		if !slices.Contains(pairs, pair) {
			op := pick(e.AsOf && i == len(names)-1, ">=", "=")
			pairs, conditions = append(pairs, pair), append(conditions, b.apply(name, op, both.column(pair[0]), both.column(pair[1])))
		}
	}
	on := &scope{columns: both.columns, inQuery: true}
	return pairs, append(conditions, conjuncts(b.condition(clause{scope: on, name: "ON"}, e.On))...)
}

func (b *binder) commonNames(e *syntax.Join, left, right *scope) (names []syntax.Name) {
	visible := func(c scopeColumn) bool { return !c.Hidden && !c.merged }
	for _, l := range left.columns {
		if visible(l) && slices.ContainsFunc(right.columns, func(r scopeColumn) bool { return visible(r) && strings.EqualFold(l.Name, r.Name) }) {
			names = append(names, syntax.Name{Pos: e.Pos, Text: l.Name})
		}
	}
	if names == nil {
		b.failHint(e, "write CROSS JOIN, or JOIN with ON", "the sides of NATURAL JOIN have no column name in common")
	}
	return names
}

func (b *binder) usingColumn(s *scope, name syntax.Name, side string) int {
	column := b.findColumn(s, &syntax.ColumnRef{Pos: name.Pos, Column: name})
	if column < 0 {
		known := each(s.columns, func(c scopeColumn) string { return c.Name })
		b.failHint(name, choices(name.Text, known), "the %s side of the join has no column %q", side, name.Text)
	}
	return column
}

// mergeUsing makes one column of each pair, in the place of the left one.
func (b *binder) mergeUsing(e *syntax.Join, in input, pairs [][2]int) input {
	for _, pair := range pairs {
		in.scope.columns[pair[1]].merged = true
	}
	if len(pairs) == 0 || e.Kind != "RIGHT" && e.Kind != "FULL" {
		return in
	}
	var outputs []output
	merged := &scope{}
	for i, o := range outputsOf(in.node) {
		column := in.scope.columns[i]
		if at := slices.IndexFunc(pairs, func(pair [2]int) bool { return pair[0] == i }); at >= 0 {
			value := in.scope.column(pairs[at][1])
			if e.Kind == "FULL" {
				value = b.apply(e, "coalesce", o.expr, value)
			}
			outputs = append(outputs, output{name: column.Name, expr: value})
			merged.columns = append(merged.columns, scopeColumn{Column: row.Column{Name: column.Name, Type: value.Type, Hidden: column.Hidden}})
			column.merged = true
		}
		outputs, merged.columns = append(outputs, o), append(merged.columns, column)
	}
	return input{node: project(in.node, outputs), scope: merged}
}

// joinOn joins the stage with right. The columns of both come first in the result.
func (s *stage) joinOn(e *syntax.Join, right plan.Node, conditions []*expr.Expr) {
	kind, width := joinKinds[e.Kind], widthOf(s.node)
	if kind == plan.InnerJoin && !e.AsOf {
		later, now := separate(conditions, func(c *expr.Expr) bool { return needsOperator(c) || holds(c, outerValue) })
		s.join(kind, right, now)
		s.where(later)
		return
	}
	other, rightWidth := s.stage(e, right), widthOf(right)
	if kind != plan.FullJoin {
		var own []*expr.Expr
		own, conditions = separate(conditions, func(c *expr.Expr) bool { return !readsBefore(c, width) && (e.AsOf || needsOperator(c)) })
		other.where(each(own, func(c *expr.Expr) *expr.Expr { return shifted(c, width, -width) }))
	}
	conditions = s.resolveOnSides(other, conditions)
	join := &plan.Join{Kind: kind, Left: s.node, Right: other.node}
	if e.AsOf {
		join.AsOf, conditions = s.asOf(e, widthOf(s.node), conditions)
	}
	join.Condition = conjunction(conditions)
	if s.node = join; widthOf(join.Left) > width && kind != plan.SemiJoin && kind != plan.AntiJoin {
		all := outputsOf(join)
		s.node = project(join, slices.Concat(all[:width], all[widthOf(join.Left):][:rightWidth]))
	}
}

// resolveOnSides computes each placeholder of a join's conditions on the side that it reads,
// since only an inner join can be filtered afterwards. It returns conditions over the grown sides.
func (s *stage) resolveOnSides(right *stage, conditions []*expr.Expr) []*expr.Expr {
	width := widthOf(s.node)
	convert := func(e *expr.Expr) *expr.Expr {
		switch {
		case !readsFrom(e, width):
			return s.resolve(e)
		case !readsBefore(e, width):
			return shifted(right.resolve(shifted(e, width, -width)), 0, widthOf(s.node))
		case e.Func == scalarValue || e.Func == existsValue || e.Func == maybeValue || e.Func == hopValue:
			s.fail(s.at, "in ON, only an inner join can have a subquery that reads both sides")
		}
		return nil
	}
	all := func(e *expr.Expr) *expr.Expr { return rewrite(e, convert) }
	// The first pass settles how wide the left side is.
	each(conditions, all)
	return each(conditions, all)
}

// joinSwapped makes a right join of a left one.
func (s *stage) joinSwapped(e *syntax.Join, right plan.Node, conditions []*expr.Expr) {
	left, leftWidth, rightWidth := s.node, widthOf(s.node), widthOf(right)
	if e.AsOf {
		s.failHint(e, "write ASOF JOIN or ASOF LEFT JOIN", "ASOF RIGHT JOIN is not supported")
	}
	s.node = right
	s.joinOn(e, left, each(conditions, func(c *expr.Expr) *expr.Expr {
		return c.Substitute(func(c *expr.Expr) *expr.Expr {
			return expr.Column((c.Column+rightWidth)%(leftWidth+rightWidth), c.Type)
		})
	}))
	s.node = movedLast(narrowed(s.node, leftWidth+rightWidth), 0, rightWidth)
}

// asOf takes the one inequality out of a join's conditions, and turns it to have the left side first.
func (s *stage) asOf(e *syntax.Join, width int, conditions []*expr.Expr) (nearest *expr.Expr, equalities []*expr.Expr) {
	const hint = "write it like ON a.id = b.id AND a.ts >= b.ts"
	if e.Kind != "INNER" && e.Kind != "LEFT" {
		s.failHint(e, "write ASOF JOIN or ASOF LEFT JOIN", "ASOF %s JOIN is not supported", e.Kind)
	}
	for _, c := range conditions {
		op := cmp.Or(mirrored[c.Func], pick(c.Func == "is_not_distinct", c.Func, ""))
		if op != "" && readsFrom(c.Args[0], width) {
			c = predicate(op, c.Args[1], c.Args[0])
		}
		switch {
		case op == "" || readsFrom(c.Args[0], width) || !readsFrom(c.Args[1], width) || readsBefore(c.Args[1], width) || holds(c, outerValue):
			s.failHint(e, hint, "each condition of ASOF JOIN must compare one side with the other, or read only the right side")
		case op == "=" || op == "is_not_distinct":
			equalities = append(equalities, c)
		case nearest != nil:
			s.failHint(e, hint, "ASOF JOIN has more than one inequality")
		default:
			nearest = c
		}
	}
	if nearest == nil {
		s.failHint(e, hint, "ASOF JOIN needs an inequality between its sides")
	}
	return nearest, equalities
}

// joinLateral joins the stage with a relation that reads its rows.
func (s *stage) joinLateral(e *syntax.Join, c correlation, conditions []*expr.Expr) {
	if e.AsOf || e.Kind == "RIGHT" || e.Kind == "FULL" {
		s.fail(e, "the right side of a RIGHT, FULL or ASOF join cannot read the left side")
	}
	if joinKinds[e.Kind] != plan.InnerJoin {
		d := s.domain(c, c.node)
		s.joinOn(e, d.push(c.node), append(d.matches(widthOf(s.node)+widthOf(c.node)), conditions...))
		return
	}
	outputs, added := outputsOf(s.node), outputsOf(c.node)
	l := s.unnest(c, columnsOf(c.node))
	if isOneRow(l.base) {
		s.node = filter(s.node, conjunction(l.conditions))
	} else {
		s.join(plan.InnerJoin, l.base, l.conditions)
	}
	for i, value := range l.values {
		added[i].expr = value
	}
	s.node = project(s.node, append(outputs, added...))
	s.where(conditions)
}
