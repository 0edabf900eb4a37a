package bind

import (
	"errors"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
	"github.com/crocoedge/crocoedge/internal/suggest"
)

// missingAggregates are refused by name, since a spelling hint would mislead.
var missingAggregates = strings.Fields("approx_quantile array_agg bit_and bit_or bit_xor entropy histogram kurtosis list mad product skewness")

func (b *binder) call(c clause, e *syntax.Call) *expr.Expr {
	switch {
	case slices.Contains(missingAggregates, e.Func) && !slices.Contains(aggregates, e.Func):
		b.fail(e, "the aggregate %s is not supported", e.Func)
	case e.Over != nil:
		return b.over(c, e)
	case slices.Contains(aggregates, e.Func):
		return b.ownAggregate(c, e)
	case slices.Contains(windowFunctions, e.Func):
		b.failHint(e, "add OVER (ORDER BY ...)", "%s is a window function", e.Func)
	case e.Func == "unnest" || e.Func == "range" || e.Func == "generate_series":
		b.failHint(e, "join with range(...) in FROM, or use hop_bucket for hopping windows", "there are no lists, so %s cannot be used here", e.Func)
	}
	bound, err := b.scalar(c, e)
	if errors.Is(err, expr.ErrUnknownFunction) {
		b.failHint(e, suggest.Hint(e.Func, Functions()), "unknown function %q", e.Func)
	}
	b.check(e, err)
	if e.Distinct || e.Filter != nil || e.OrderBy != nil || e.IgnoreNulls {
		b.fail(e, "%s is not an aggregate, so it takes no DISTINCT, FILTER, ORDER BY or IGNORE NULLS", e.Func)
	}
	return bound
}

func (b *binder) scalar(c clause, e *syntax.Call) (*expr.Expr, error) {
	if slices.Contains(clockFunctions, e.Func) {
		if len(e.Args) > 0 {
			b.fail(e.Args[0], "%s takes no arguments", e.Func)
		}
		return b.clock(c, e, e.Func+"()"), nil
	}
	if e.Func == "hop_bucket" {
		return b.hopBucket(c, e), nil
	}
	if len(e.Args) == 1 && isStar(e.Args[0]) && !slices.Contains(expr.Functions(), e.Func) {
		return nil, expr.ErrUnknownFunction
	}
	if e.Func == "date" && len(e.Args) == 1 {
		return b.writtenCast(c, &syntax.Cast{Pos: e.Pos, Operand: e.Args[0], Type: syntax.TypeName{Pos: e.Pos, Name: "DATE"}}), nil
	}
	args := b.exprs(c, e.Args...)
	b.limitSize(e, args...)
	return b.callAsDuckDB(e, e.Func, args)
}

func isStar(e syntax.Expr) bool {
	_, ok := e.(*syntax.Star)
	return ok
}

// Functions lists every name that can be called.
func Functions() []string {
	return slices.Concat(aggregates, expr.Functions(), clockFunctions, windowFunctions, []string{"hop_bucket"})
}
