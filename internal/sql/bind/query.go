package bind

import (
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

func (b *binder) query(q *syntax.Query) *plan.Query {
	bound, _ := b.queryWithOutputs(q, true)
	return bound
}

// unordered binds a query whose order matters only to its own LIMIT and OFFSET.
func (b *binder) unordered(e *syntax.Query) (plan.Node, []output) {
	q, outputs := b.queryWithOutputs(e, false)
	return narrowed(limited(q), q.Width), outputs
}

// limited returns the rows that a query's LIMIT and OFFSET leave.
func limited(q *plan.Query) plan.Node {
	if q.Limit == plan.NoLimit && q.Offset == 0 {
		return q.Root
	}
	return &plan.TopK{Input: q.Root, Order: q.Order, Offset: q.Offset, Limit: q.Limit}
}

// queryWithOutputs also says where each column of the result was written. Unless ordered
// is set, an ORDER BY that picks no rows is checked and leaves nothing in the plan.
func (b *binder) queryWithOutputs(q *syntax.Query, ordered bool) (*plan.Query, []output) {
	outer := len(b.ctes)
	b.depth++
	b.with(q)
	bound, outputs := b.queryBody(q, ordered || q.Limit != nil || q.Offset != nil)
	b.ctes = b.ctes[:outer]
	if b.depth--; b.depth == 0 {
		b.limitPlan(q, bound.Root)
	}
	return bound, outputs
}

func (b *binder) queryBody(q *syntax.Query, ordered bool) (bound *plan.Query, outputs []output) {
	b.countRelation(q)
	switch body := q.Body.(type) {
	case *syntax.Select:
		body = seriesInFrom(body)
		bound, outputs = b.selectBlock(body, b.from(body.From), q.OrderBy, ordered)
	case *syntax.SetOperation:
		node, columns := b.setOperation(body)
		bound, outputs = b.sorted(q, plainInput(node), ordered), columns
	case *syntax.Values:
		node, columns := b.valuesList(body)
		bound, outputs = b.sorted(q, plainInput(node), ordered), columns
	case *syntax.Query:
		if q.OrderBy == nil && q.Limit == nil && q.Offset == nil {
			return b.queryWithOutputs(body, ordered)
		}
		if body.Limit == nil && body.Offset == nil {
			merged := *body
			if merged.Limit, merged.Offset = q.Limit, q.Offset; q.OrderBy != nil {
				merged.OrderBy = q.OrderBy
			}
			return b.queryWithOutputs(&merged, ordered)
		}
		bound, outputs = b.selectBlock(selectAll(q), b.derivedTable(body), q.OrderBy, ordered)
	}
	bound.Limit, bound.Offset = b.rowCount(q.Limit, "LIMIT", plan.NoLimit), b.rowCount(q.Offset, "OFFSET", 0)
	return bound, outputs
}

func selectAll(at place) *syntax.Select {
	return &syntax.Select{Pos: at.At(), Items: []syntax.SelectItem{{Expr: &syntax.Star{Pos: at.At()}}}}
}

// sorted applies the ORDER BY of a query whose body is not a SELECT block.
func (b *binder) sorted(q *syntax.Query, body input, ordered bool) *plan.Query {
	if q.OrderBy == nil {
		return &plan.Query{Root: body.node, Width: widthOf(body.node)}
	}
	bound, _ := b.selectBlock(selectAll(q), body, q.OrderBy, ordered)
	return bound
}
