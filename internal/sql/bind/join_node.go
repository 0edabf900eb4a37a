package bind

import (
	"cmp"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// joinOn joins the stage with right. The columns of both come first in the result.
func (s *stage) joinOn(e *syntax.Join, right plan.Node, conditions []*expr.Expr) {
	kind, width := joinKinds[e.Kind], widthOf(s.node)
	if kind == plan.InnerJoin && !e.AsOf {
		later, now := separate(conditions, func(c *expr.Expr) bool { return needsOperator(c) || holds(c, outerValue) })
		if s.spread(right) {
			later = conditions
		} else {
			s.join(kind, right, now)
		}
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

// maxSpread is the longest list of constant rows that spread writes out.
const maxSpread = 100

// spread makes a view's cross join with a few constant rows a union with a part for each.
// A join would keep every row of its other side, for changes that never come.
func (s *stage) spread(right plan.Node) bool {
	rows, at := s.node, widthOf(s.node)
	list, ok := right.(*plan.Values)
	if first, swapped := s.node.(*plan.Values); swapped {
		rows, at, list, ok = right, 0, first, !ok
	}
	if !ok || s.now != nil || s.depth == 0 || len(list.Rows) == 0 || len(list.Rows) > maxSpread {
		return false
	}
	union := &plan.Union{}
	for _, values := range list.Rows {
		s.countCopy(s.at)
		constants := outputsOf(list)
		for i, v := range values {
			constants[i].expr = &expr.Expr{Kind: expr.KindConst, Type: list.Columns[i].Type, Value: v}
		}
		outputs := outputsOf(rows)
		union.Parts = append(union.Parts, project(rows, slices.Concat(outputs[:at], constants, outputs[at:])))
	}
	s.node, union.Columns = union, union.Parts[0].Schema()
	return true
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
