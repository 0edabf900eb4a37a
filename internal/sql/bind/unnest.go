package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// correlation is a subquery with the values that one row of a stage gives its parameters.
type correlation struct {
	subquery
	arguments []*expr.Expr
}

func (s *stage) correlation(e *expr.Expr) correlation {
	return correlation{s.subqueries[e.Column], each(e.Args, s.resolve)}
}

func (s *stage) correlated(c correlation, node plan.Node) bool {
	return slices.ContainsFunc(s.freeParameters(node), func(id int) bool { return slices.Contains(c.parameters, id) })
}

// readBy reports whether e reads one of c's parameters.
func (c correlation) readBy(e *expr.Expr) bool {
	return e.Func == outerValue && slices.Contains(c.parameters, e.Column) || slices.ContainsFunc(e.Args, c.readBy)
}

// supply moves e's columns right by a distance, and puts c's arguments in the place of its parameters.
func (c correlation) supply(e *expr.Expr, distance int) *expr.Expr {
	return rewrite(e, func(e *expr.Expr) *expr.Expr {
		if e.Kind == expr.KindColumn {
			return expr.Column(e.Column+distance, e.Type)
		}
		if e.Func == outerValue && slices.Contains(c.parameters, e.Column) {
			return c.arguments[slices.Index(c.parameters, e.Column)]
		}
		return nil
	})
}

// lifted is a plan as some values of the rows of base that meet some conditions.
type lifted struct {
	base               plan.Node
	values, conditions []*expr.Expr
}

// lift takes filters and projections off the top of node for as long as more allows.
func (s *stage) lift(node plan.Node, values []*expr.Expr, more func(plan.Node) bool) lifted {
	l := lifted{base: node, values: values}
	for more(l.base) {
		switch n := l.base.(type) {
		case *plan.Filter:
			l.base, l.conditions = n.Input, append(conjuncts(n.Condition), l.conditions...)
		case *plan.Project:
			inline := func(e *expr.Expr) *expr.Expr {
				return s.keep(s.at, e.Substitute(func(c *expr.Expr) *expr.Expr { return n.Exprs[c.Column] }))
			}
			l = lifted{n.Input, each(l.values, inline), each(l.conditions, inline)}
		default:
			return l
		}
	}
	return l
}

func (s *stage) liftCorrelated(c correlation, node plan.Node, values []*expr.Expr) lifted {
	return s.lift(node, values, func(n plan.Node) bool { return s.correlated(c, n) })
}

// unnest returns c as a base that reads no parameter of it, with values and
// conditions over the join of the stage with that base.
func (s *stage) unnest(c correlation, values []*expr.Expr) lifted {
	l, width := s.liftCorrelated(c, c.node, values), widthOf(s.node)
	supply := func(e *expr.Expr) *expr.Expr { return s.keep(s.at, c.supply(e, width)) }
	l.values, l.conditions = each(l.values, supply), each(l.conditions, supply)
	if s.correlated(c, l.base) {
		d := s.domain(c, l.base)
		l.base = d.push(l.base)
		l.conditions = append(d.matches(width+widthOf(l.base)-len(d.arguments)), l.conditions...)
	}
	return l
}

// semiJoin applies a condition if it is EXISTS or NOT EXISTS.
func (s *stage) semiJoin(condition *expr.Expr) bool {
	kind := plan.SemiJoin
	if condition.Func == "not" {
		kind, condition = plan.AntiJoin, condition.Args[0]
	}
	if condition.Func != existsValue {
		return false
	}
	l := s.unnest(s.correlation(condition), nil)
	s.join(kind, l.base, l.conditions)
	return true
}

// markExists returns whether c has a row.
func (s *stage) markExists(c correlation) *expr.Expr {
	// Unlike a count, this does not change with each further match.
	found := groupedBy(c.node, nil, []plan.Call{{Func: "max", Type: row.Bool, Args: []*expr.Expr{boolConst(true)}}},
		row.Schema{{Name: "exists", Type: row.Bool}})
	if results := s.joinGroups(c, found); results != nil {
		return notNull(results[0])
	}
	if s.now != nil {
		return notNull(s.joinByDomain(c, found)[0])
	}
	// A view need not keep its rows in order, and these joins can forget what lies outside a band of time.
	l := s.unnest(c, nil)
	marked := func(kind plan.JoinKind) plan.Node {
		join := &plan.Join{Kind: kind, Left: s.node, Right: l.base, Condition: conjunction(l.conditions)}
		return widened(join, output{name: "exists", expr: boolConst(kind == plan.SemiJoin)})
	}
	parts := []plan.Node{marked(plan.SemiJoin), marked(plan.AntiJoin)}
	s.node = &plan.Union{Parts: parts, Columns: parts[0].Schema()}
	return expr.Column(widthOf(s.node)-1, row.Bool)
}

// joinScalar returns the columns of c's one row, which are NULL if it has none.
func (s *stage) joinScalar(c correlation) []*expr.Expr {
	var columns []*expr.Expr
	switch base := beneathRowwise(c.node).(type) {
	case *plan.Aggregate:
		if len(base.Keys) > 0 {
			return s.joinSingle(c)
		}
		if columns = s.joinGroups(c, base); columns == nil {
			columns = s.joinByDomain(c, base)
		}
	case *plan.Values:
		if !isOneRow(base) {
			return s.joinSingle(c)
		}
	default:
		return s.joinSingle(c)
	}
	l := s.lift(c.node, columnsOf(c.node), func(plan.Node) bool { return true })
	return each(l.values, func(value *expr.Expr) *expr.Expr {
		if l.conditions != nil {
			value = choose(conjunction(l.conditions), value, nullConst(value.Type))
		}
		value = value.Substitute(func(column *expr.Expr) *expr.Expr { return columns[column.Column] })
		return s.keep(s.at, c.supply(value, 0))
	})
}

// beneathRowwise returns the first node that is not a filter or a projection.
func beneathRowwise(node plan.Node) plan.Node {
	switch node.(type) {
	case *plan.Filter, *plan.Project:
		return beneathRowwise(node.Inputs()[0])
	}
	return node
}

// joinSingle joins a subquery that fails if it has more than one row. It is
// not grouped by its own keys, since it may have several for one that no row asks for.
func (s *stage) joinSingle(c correlation) []*expr.Expr {
	column := c.node.Schema()[0]
	single := groupedBy(c.node, nil, []plan.Call{{Func: "single", Type: column.Type, Args: columnsOf(c.node)}}, row.Schema{column})
	if !s.correlated(c, single) {
		return s.join(plan.InnerJoin, single, nil)
	}
	return s.joinByDomain(c, single)
}

// joinGroups returns the results of an aggregate without keys by joining to its groups,
// if nothing but equalities correlates it. Otherwise it returns nil.
func (s *stage) joinGroups(c correlation, a *plan.Aggregate) []*expr.Expr {
	if !s.correlated(c, a) {
		return s.join(plan.InnerJoin, a, nil)
	}
	l := s.liftCorrelated(c, a.Input, ownExpressions(a))
	if s.correlated(c, l.base) || slices.ContainsFunc(l.values, c.readBy) {
		return nil
	}
	correlated, local := separate(l.conditions, c.readBy)
	var keys, on []*expr.Expr
	width := widthOf(s.node)
	for _, condition := range correlated {
		if outer, inner := c.equated(condition); inner != nil {
			on = append(on, predicate(condition.Func, c.supply(outer, 0), expr.Column(width+len(keys), inner.Type)))
			keys = append(keys, inner)
		} else if readsFrom(condition, 0) {
			return nil
		} else {
			on = append(on, c.supply(condition, 0))
		}
	}
	calls := each(a.Calls, func(call plan.Call) plan.Call { return callWith(call, taking(&l.values)) })
	groups := groupedBy(filter(l.base, conjunction(local)), named(l.base, keys), calls, a.Columns)
	return resultsOrEmpty(a.Calls, s.join(plan.LeftJoin, groups, on)[len(keys):])
}

// taking returns a conversion that gives the items of a list in turn.
func taking(list *[]*expr.Expr) func(*expr.Expr) *expr.Expr {
	return func(*expr.Expr) *expr.Expr {
		first := (*list)[0]
		*list = (*list)[1:]
		return first
	}
}

// equated returns the sides of an equality of the outer row with the inner one, or nils.
func (c correlation) equated(e *expr.Expr) (outer, inner *expr.Expr) {
	if e.Func == "=" || e.Func == "is_not_distinct" {
		for i, side := range e.Args {
			if other := e.Args[1-i]; !readsFrom(side, 0) && !c.readBy(other) && readsFrom(other, 0) {
				return side, other
			}
		}
	}
	return nil, nil
}

// joinByDomain returns the results of an aggregate without keys, however it is correlated.
func (s *stage) joinByDomain(c correlation, a *plan.Aggregate) []*expr.Expr {
	d := s.domain(c, a)
	columns := s.join(plan.LeftJoin, d.groups(a), d.matches(widthOf(s.node)))
	return resultsOrEmpty(a.Calls, columns[len(d.arguments):])
}

// resultsOrEmpty gives each result that an outer join may have padded the value of its call on no rows.
func resultsOrEmpty(calls []plan.Call, results []*expr.Expr) []*expr.Expr {
	for i, call := range calls {
		if slices.Contains([]string{"count", "regr_count", "approx_count_distinct"}, call.Func) {
			results[i] = operation("coalesce", row.Int, results[i], intConst(0))
		}
	}
	return results
}
