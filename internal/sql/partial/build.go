package partial

import (
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

func over(name string, result row.Type, args ...*expr.Expr) plan.Call {
	return plan.Call{Func: name, Type: result, Args: args}
}

// renamed is another function of the same rows.
func renamed(c plan.Call, name string, result row.Type) plan.Call {
	c.Func, c.Type = name, result
	return c
}

// must takes an expression whose types this package has chosen, so that an error is a bug.
func must(e *expr.Expr, err error) *expr.Expr {
	if err != nil {
		panic(err)
	}
	return e
}

func call(name string, args ...*expr.Expr) *expr.Expr { return must(expr.Call(name, args...)) }

func number(x float64) *expr.Expr      { return expr.Const(row.FloatValue(x)) }
func asFloat(e *expr.Expr) *expr.Expr  { return must(expr.Coerce(e, row.Float)) }
func times(a, b *expr.Expr) *expr.Expr { return call("*", a, b) }
func minus(a, b *expr.Expr) *expr.Expr { return call("-", a, b) }
func nonZero(e *expr.Expr) *expr.Expr  { return call("<>", e, number(0)) }
func notNull(e *expr.Expr) *expr.Expr  { return call("not", call("is_null", e)) }

func atLeast(count *expr.Expr, least int64) *expr.Expr {
	return call(">=", count, expr.Const(row.IntValue(least)))
}

// ratio is NULL for a count of 0.
func ratio(total, count *expr.Expr) *expr.Expr {
	return when(atLeast(count, 1), call("/", total, count))
}

func either(condition, then, otherwise *expr.Expr) *expr.Expr {
	return must(expr.Case(condition, then, otherwise))
}

func when(condition, then *expr.Expr) *expr.Expr {
	return either(condition, then, expr.Const(row.Value{}))
}

// and takes a nil a as true.
func and(a, b *expr.Expr) *expr.Expr {
	if a == nil {
		return b
	}
	return call("and", a, b)
}
