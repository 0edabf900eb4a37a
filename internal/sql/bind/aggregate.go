package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

var aggregates = []string{"count", "sum", "avg", "min", "max", "mean", "count_star"}

func aggregateHint(c clause) string {
	if c.name == "WHERE" {
		return "a SELECT filters its groups with HAVING"
	}
	return ""
}

// aggregate adds a call to the clause's grouping, and returns the column that stands for it.
func (b *binder) aggregate(c clause, e *syntax.Call) *expr.Expr {
	switch {
	case c.grouping == nil:
		b.failHint(e, aggregateHint(c), "the aggregate %s is not allowed in %s", e.Func, c.name)
	case e.Distinct:
		b.refuse(e, e.Func+"(DISTINCT ...)")
	case e.Filter != nil:
		b.refuse(e.Filter, "FILTER")
	case e.OrderBy != nil:
		b.refuse(e.OrderBy[0].Expr, "ORDER BY in an aggregate")
	case e.IgnoreNulls:
		b.refuse(e, "IGNORE NULLS")
	}
	call := b.aggregateCall(clause{scope: c.scope, name: "another aggregate"}, e)
	g := c.grouping
	index := slices.IndexFunc(g.calls, func(other plan.Call) bool {
		return other.Func == call.Func && slices.EqualFunc(other.Args, call.Args, expr.Equal)
	})
	if index < 0 {
		index, g.calls, g.callNames = len(g.calls), append(g.calls, call), append(g.callNames, columnName(e))
		b.limitCount(e, len(g.calls), "aggregates")
	}
	return expr.Column(len(c.columns)+index, call.Type)
}

func countsRows(e *syntax.Call) bool {
	return (e.Func == "count" || e.Func == "count_star") && (len(e.Args) == 0 || len(e.Args) == 1 && isStar(e.Args[0]))
}

func (b *binder) aggregateCall(c clause, e *syntax.Call) plan.Call {
	switch {
	case countsRows(e):
		return plan.Call{Func: "count", Type: row.Int}
	case e.Func == "count_star":
		b.fail(e, "count_star takes no arguments")
	case len(e.Args) != 1:
		b.fail(e, "%s takes one argument, not %d", e.Func, len(e.Args))
	}
	arg := b.typed(e, b.whole(c, e.Args[0]))
	call := plan.Call{Func: e.Func, Type: arg.Type}
	switch e.Func {
	case "count":
		call.Type = row.Int
	case "sum":
		if arg.Type == row.Bool {
			arg, call.Type = b.cast(e, arg, row.Int, false), row.Int
		}
	case "avg", "mean":
		call.Func, call.Type = "avg", row.Float
	}
	if (call.Func == "sum" || call.Func == "avg") && !arg.Type.Numeric() {
		b.fail(e.Args[0], "%s needs a number, not %s", e.Func, arg.Type)
	}
	call.Args = []*expr.Expr{arg}
	return call
}
