package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// frame is a clause whose names a query within it may use.
type frame struct{ clause }

// parameter is a value that an inner query reads from a frame.
type parameter struct {
	frame *frame
	value *expr.Expr
}

// subquery is a plan that reads some parameters of the clause in which it stands.
type subquery struct {
	node       plan.Node
	parameters []int
}

// within binds something for which c is the enclosing clause.
func (b *binder) within(c clause, bind func()) *frame {
	f := &frame{c}
	b.frames = append(b.frames, f)
	bind()
	b.frames = b.frames[:len(b.frames)-1]
	return f
}

// parameter returns what stands, in an inner query, for a value of f.
func (b *binder) parameter(at place, f *frame, value *expr.Expr) *expr.Expr {
	if value.Kind == expr.KindConst {
		return value
	}
	id := slices.IndexFunc(b.parameters, func(p parameter) bool { return p.frame == f && expr.Equal(p.value, value) })
	if id < 0 {
		id, b.parameters = len(b.parameters), append(b.parameters, parameter{f, b.keep(at, value)})
		b.limitCount(at, len(b.parameters), "values that subqueries read from the queries around them")
	}
	return placeholder(outerValue, id, value.Type)
}

// freeParameters lists, in order, the parameters that the plan under node reads.
func (b *binder) freeParameters(node plan.Node) []int {
	ids, known := b.free[node]
	if known || len(b.parameters) == 0 {
		return ids
	}
	ids = slices.Concat(each(node.Inputs(), b.freeParameters)...)
	for _, e := range ownExpressions(node) {
		visit(e, func(e *expr.Expr) {
			if e.Func == outerValue {
				ids = append(ids, e.Column)
			}
		})
	}
	slices.Sort(ids)
	if b.free == nil {
		b.free = map[plan.Node][]int{}
	}
	b.free[node] = slices.Compact(ids)
	return b.free[node]
}

// nested returns a placeholder for node, which was bound within f.
func (b *binder) nested(kind string, t row.Type, f *frame, node plan.Node) *expr.Expr {
	e, sub := placeholder(kind, len(b.subqueries), t), subquery{node: node}
	for _, id := range b.freeParameters(node) {
		if p := b.parameters[id]; p.frame == f {
			sub.parameters, e.Args = append(sub.parameters, id), append(e.Args, p.value)
		}
	}
	b.subqueries = append(b.subqueries, sub)
	return e
}

// innerQuery binds a subquery of an expression. It must have the given width, unless that is 0.
func (b *binder) innerQuery(c clause, q *syntax.Query, width int) (node plan.Node, f *frame) {
	if !c.inQuery {
		b.fail(q, "a subquery is not allowed in %s", c.name)
	}
	f = b.within(c, func() { node, _ = b.unordered(q) })
	if width > 0 && widthOf(node) != width {
		b.fail(q, "the subquery must have %d %s here, not %d", width, pick(width == 1, "column", "columns"), widthOf(node))
	}
	return node, f
}

func (b *binder) subquery(c clause, e *syntax.Subquery) *expr.Expr {
	if !e.Exists {
		node, f := b.innerQuery(c, e.Query, 1)
		return b.nested(scalarValue, node.Schema()[0].Type, f, node)
	}
	node, f := b.innerQuery(c, e.Query, 0)
	return b.nested(existsValue, row.Bool, f, existence(node))
}

// existence drops the operators at the top of a plan that cannot change whether it has a row.
func existence(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Project:
		if widthOf(n.Input) > 0 {
			return existence(n.Input)
		}
	case *plan.Aggregate:
		if len(n.Keys) > 0 && widthOf(n.Input) > 0 {
			return existence(n.Input)
		}
	case *plan.TopK:
		if n.Offset == 0 && n.Limit != 0 {
			return existence(n.Input)
		}
	}
	return node
}

// quantified uses the fact that x op ALL (q) is NOT (x opposite ANY (q)).
func (b *binder) quantified(c clause, e *syntax.Quantified) *expr.Expr {
	op := pick(e.All, opposites[e.Op], e.Op)
	return b.negate(e, e.All, b.anyOf(c, e, e.Operand, op, e.Query))
}

// anyOf binds operand op ANY (q).
func (b *binder) anyOf(c clause, at place, operand syntax.Expr, op string, q *syntax.Query) *expr.Expr {
	if list, ok := operand.(*syntax.Row); ok && op == "=" && len(list.Items) > 0 {
		return b.rowIn(c, list, q)
	}
	x := b.expr(c, operand)
	node, f := b.innerQuery(c, q, 1)
	// Comparing them brings both sides to one type.
	item := columnsOf(node)[0]
	sides := b.apply(at, "=", x, item).Args
	x, item = sides[0], sides[1]

	// The first call is NULL if there is no row, and otherwise says whether one is NULL.
	calls := []plan.Call{{Func: "max", Type: row.Bool, Args: []*expr.Expr{predicate("is_null", item)}}}
	results := row.Schema{{Name: "has a NULL", Type: row.Bool}}
	for _, extreme := range map[string][]string{"<": {"max"}, "<=": {"max"}, ">": {"min"}, ">=": {"min"}, "<>": {"min", "max"}}[op] {
		calls = append(calls, plan.Call{Func: extreme, Type: item.Type, Args: []*expr.Expr{item}})
		results = append(results, row.Column{Name: extreme + "(" + label(node.Schema(), item) + ")", Type: item.Type})
	}
	hasNull := b.nested(scalarValue, row.Bool, f, groupedBy(node, nil, calls, results))
	unknown := choose(predicate("is_null", x), notNull(hasNull), isTrue(hasNull))
	if op == "=" {
		found := b.nested(existsValue, row.Bool, f, filter(node, predicate("=", b.parameter(at, f, x), item)))
		return placeholder(maybeValue, 0, row.Bool, found, unknown)
	}
	found := predicate(op, x, scalarColumn(hasNull, 1, item.Type))
	if op == "<>" {
		found = predicate("or", found, predicate(op, x, scalarColumn(hasNull, 2, item.Type)))
	}
	return placeholder(maybeValue, 0, row.Bool, isTrue(found), unknown)
}

func isTrue(e *expr.Expr) *expr.Expr { return predicate("is_not_distinct", e, boolConst(true)) }

// scalarColumn returns a placeholder for another column of the same subquery.
func scalarColumn(first *expr.Expr, column int64, t row.Type) *expr.Expr {
	other := *first
	other.Value, other.Type = row.IntValue(column), t
	return &other
}

// rowIn binds (a, b) IN (q).
func (b *binder) rowIn(c clause, list *syntax.Row, q *syntax.Query) *expr.Expr {
	operands := b.exprs(c, list.Items...)
	node, f := b.innerQuery(c, q, len(operands))
	var equalities []*expr.Expr
	for i, item := range columnsOf(node) {
		equalities = append(equalities, b.apply(list.Items[i], "=", b.parameter(list, f, operands[i]), item))
	}
	equal := conjunction(equalities)
	return placeholder(maybeValue, 0, row.Bool,
		b.nested(existsValue, row.Bool, f, filter(node, equal)),
		b.nested(existsValue, row.Bool, f, filter(node, predicate("is_null", equal))))
}

// ownAggregate binds an aggregate. One that reads only an enclosing query's columns belongs to that query.
func (b *binder) ownAggregate(c clause, e *syntax.Call) *expr.Expr {
	c.windowed = false
	if len(b.frames) == 0 || !c.inQuery {
		return b.aggregate(c, e)
	}
	trial := c
	trial.grouping = &grouping{}
	b.aggregate(trial, e)
	owner := -1
	for _, arg := range slices.Concat(each(trial.grouping.calls, callExpressions)...) {
		visit(arg, func(e *expr.Expr) {
			if e.Kind == expr.KindColumn {
				owner = len(b.frames)
			} else if e.Func == outerValue {
				owner = max(owner, slices.Index(b.frames, b.parameters[e.Column].frame))
			}
		})
	}
	if owner < 0 || owner == len(b.frames) {
		return b.aggregate(c, e)
	}
	frames := b.frames
	b.frames = slices.Clip(frames[:owner])
	value := b.ownAggregate(frames[owner].clause, e)
	b.frames = frames
	return b.parameter(e, frames[owner], value)
}
