package bind

import (
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// aggregateKind says how a function's arguments are bound.
type aggregateKind uint8

const (
	countKind aggregateKind = iota
	totalKind
	extremeKind
	truthKind
	spreadKind
	pairKind
	fitKind
	quantileKind
	pickKind
	concatKind
)

var (
	aggregateKinds = map[string]aggregateKind{
		"count": countKind, "count_star": countKind, "approx_count_distinct": countKind,
		"sum": totalKind, "avg": totalKind, "min": extremeKind, "max": extremeKind,
		"bool_and": truthKind, "bool_or": truthKind, "count_if": truthKind,
		"var_pop": spreadKind, "var_samp": spreadKind, "stddev_pop": spreadKind, "stddev_samp": spreadKind,
		"covar_pop": pairKind, "covar_samp": pairKind, "corr": pairKind, "regr_count": pairKind,
		"regr_avgx": pairKind, "regr_avgy": pairKind, "regr_sxx": pairKind, "regr_sxy": pairKind, "regr_syy": pairKind,
		"regr_slope": pairKind, "regr_intercept": pairKind, "regr_r2": pairKind,
		"regr_coef": fitKind, "regr_fit_r2": fitKind,
		"median": quantileKind, "quantile_cont": quantileKind, "quantile_disc": quantileKind,
		"percentile_cont": quantileKind, "percentile_disc": quantileKind, "mode": quantileKind,
		"arg_min": pickKind, "arg_max": pickKind, "arg_min_null": pickKind, "arg_max_null": pickKind,
		"first": pickKind, "last": pickKind, "any_value": pickKind, "string_agg": concatKind,
	}
	aggregateAliases = map[string]string{
		"mean": "avg", "countif": "count_if", "stddev": "stddev_samp", "variance": "var_samp", "quantile": "quantile_disc",
		"argmin": "arg_min", "min_by": "arg_min", "argmax": "arg_max", "max_by": "arg_max", "arbitrary": "first",
		"group_concat": "string_agg", "listagg": "string_agg", "fsum": "sum", "kahan_sum": "sum", "sumkahan": "sum", "favg": "avg",
	}
	aggregates = append(slices.Sorted(maps.Keys(aggregateKinds)), slices.Sorted(maps.Keys(aggregateAliases))...)
)

func aggregateHint(c clause) string {
	if c.name == "WHERE" {
		return "a SELECT filters its groups with HAVING"
	}
	return ""
}

// aggregate adds a call to the clause's grouping, and returns the column that stands for it.
func (b *binder) aggregate(c clause, e *syntax.Call) *expr.Expr {
	if c.grouping == nil {
		b.failHint(e, aggregateHint(c), "the aggregate %s is not allowed in %s", e.Func, c.name)
	}
	call := b.aggregateCall(clause{scope: c.scope, name: "another aggregate"}, e)
	g := c.grouping
	index := slices.IndexFunc(g.calls, func(other plan.Call) bool { return sameAggregate(call, other) })
	if index < 0 {
		index, g.calls, g.callNames = len(g.calls), append(g.calls, call), append(g.callNames, columnName(e))
		b.limitCount(e, len(g.calls), "aggregates")
	}
	return expr.Column(len(c.columns)+index, call.Type)
}

func sameAggregate(a, b plan.Call) bool {
	return a.Func == b.Func && a.Distinct == b.Distinct && expr.Equal(a.Filter, b.Filter) &&
		slices.EqualFunc(a.Args, b.Args, expr.Equal) && slices.Equal(a.Params, b.Params)
}

func countsRows(e *syntax.Call) bool {
	return (e.Func == "count" || e.Func == "count_star") && (len(e.Args) == 0 || len(e.Args) == 1 && isStar(e.Args[0]))
}

// aggregateCall binds all of a call but its OVER.
func (b *binder) aggregateCall(c clause, e *syntax.Call) plan.Call {
	if e.IgnoreNulls {
		b.failHint(e, "use FILTER (WHERE ... IS NOT NULL)", "the aggregate %s takes no IGNORE NULLS", e.Func)
	}
	a := &aggregation{binder: b, clause: c, source: e, call: plan.Call{Func: e.Func, Distinct: e.Distinct}}
	if name, ok := aggregateAliases[e.Func]; ok {
		a.call.Func = name
	}
	a.bind()
	if a.call.Filter = b.condition(c, e.Filter); e.Filter != nil {
		for range a.call.Args { // it is written out again to guard each argument
			b.keep(e.Filter, a.call.Filter)
		}
	}
	return a.call
}

// aggregation binds the arguments of one call.
type aggregation struct {
	binder *binder
	clause clause
	source *syntax.Call
	call   plan.Call
}

func (a *aggregation) bind() {
	switch aggregateKinds[a.call.Func] {
	case quantileKind:
		a.quantile()
		return
	case pickKind:
		a.pick()
		return
	case concatKind:
		a.concat()
		return
	case countKind:
		a.count()
	case totalKind:
		a.total()
	case extremeKind:
		a.extreme(a.call.Func, a.only())
	case truthKind:
		a.truth()
	case spreadKind:
		a.arity(1, 1, "one argument")
		a.numbers(a.source.Args)
	case pairKind:
		a.arity(2, 2, "two arguments, y and x")
		a.numbers(a.source.Args)
	case fitKind:
		a.fit()
	}
	for _, item := range a.source.OrderBy { // it must be valid, but cannot change these results
		a.value(item.Expr)
	}
}

func (a *aggregation) arity(least, most int, wanted string) {
	if n := len(a.source.Args); n < least || n > most {
		a.binder.fail(a.source, "%s takes %s, not %d", a.source.Func, wanted, n)
	}
}

func (a *aggregation) value(e syntax.Expr) *expr.Expr {
	return a.binder.typed(e, a.binder.whole(a.clause, e))
}

func (a *aggregation) only() *expr.Expr {
	a.arity(1, 1, "one argument")
	return a.value(a.source.Args[0])
}

func (a *aggregation) cast(e *expr.Expr, t row.Type) *expr.Expr {
	return a.binder.cast(a.source, e, t, false)
}

func (a *aggregation) set(name string, result row.Type, args ...*expr.Expr) {
	a.call.Func, a.call.Type, a.call.Args = name, result, args
}
