package bind

import (
	"errors"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
	"github.com/crocoedge/crocoedge/internal/suggest"
)

var (
	// clockWords need no brackets.
	clockWords     = []string{"current_timestamp", "current_date", "localtimestamp"}
	clockFunctions = append([]string{"now", "today", "get_current_timestamp", "transaction_timestamp"}, clockWords...)
	// missingAggregates are refused by name, since a spelling hint would mislead.
	missingAggregates = strings.Fields(`any_value approx_count_distinct approx_quantile arg_max arg_min argmax argmin
		array_agg bool_and bool_or corr count_if covar_pop covar_samp first group_concat last list max_by median
		min_by mode percentile_cont product quantile quantile_cont quantile_disc regr_avgx regr_avgy regr_count
		regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy stddev stddev_pop stddev_samp string_agg
		var_pop var_samp variance`)
)

func (b *binder) call(c clause, e *syntax.Call) *expr.Expr {
	switch {
	case e.Over != nil:
		b.refuse(e.Over, "a window function (OVER)")
	case slices.Contains(missingAggregates, e.Func):
		b.refuse(e, "the aggregate "+e.Func)
	case slices.Contains(aggregates, e.Func):
		return b.aggregate(c, e)
	}
	bound, err := b.scalar(c, e)
	if errors.Is(err, expr.ErrUnknownFunction) {
		known := slices.Concat(aggregates, expr.Functions(), clockFunctions)
		b.failHint(e, suggest.Hint(e.Func, known), "unknown function %q", e.Func)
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
		return b.clock(e, e.Func+"()"), nil
	}
	if len(e.Args) == 1 && isStar(e.Args[0]) && !slices.Contains(expr.Functions(), e.Func) {
		return nil, expr.ErrUnknownFunction
	}
	args := b.exprs(c, e.Args...)
	b.limitSize(e, args...)
	return expr.Call(e.Func, args...)
}

func isStar(e syntax.Expr) bool {
	_, ok := e.(*syntax.Star)
	return ok
}

func timestampConst(micros int64) *expr.Expr { return expr.Const(row.TimestampValue(micros)) }

// clock returns the query's time, or its date.
func (b *binder) clock(at place, name string) *expr.Expr {
	if b.now == nil {
		b.failHint(at, "use it in a query, or use the stream's _arrival column",
			"%s in a view, stream or alert%s", name, notSupported)
	}
	if name == "today()" || strings.HasPrefix(name, "current_date") {
		return expr.Const(row.DateValue(row.FloorDiv(b.now.Value.I, row.Day)))
	}
	return b.now
}
