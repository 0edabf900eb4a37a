package bind

import (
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
