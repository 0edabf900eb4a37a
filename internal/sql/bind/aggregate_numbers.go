package bind

import (
	"fmt"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// maxRegressors limits a fit, whose state grows with their square and whose reading with their cube.
const maxRegressors = 8

func (a *aggregation) count() {
	switch e := a.source; {
	case countsRows(e) && e.Distinct:
		a.binder.failHint(e, "name a column, or count the rows of a SELECT DISTINCT", "count(DISTINCT ...) needs a value")
	case countsRows(e):
		a.set("count", row.Int)
	case e.Func == "count_star":
		a.binder.fail(e, "count_star takes no arguments")
	default:
		a.set(e.Func, row.Int, a.only())
		a.call.Distinct = e.Distinct && e.Func == "count"
	}
}

// total gives sums of times their own names, so that "sum" and "avg" are always of numbers.
func (a *aggregation) total() {
	arg, name := a.only(), a.call.Func
	switch t, plain := arg.Type, a.source.Func == name || a.source.Func == "mean"; {
	case t.Numeric() && !plain:
		a.set(name, row.Float, a.cast(arg, row.Float))
	case t.Numeric() && name == "avg":
		a.set(name, row.Float, arg)
	case t.Numeric():
		a.set(name, t, arg)
	case plain && t == row.Bool && name == "sum":
		a.set(name, row.Int, a.cast(arg, row.Int))
	case plain && t == row.Interval:
		a.set(name+"_interval", t, arg)
	case plain && name == "avg" && (t == row.Timestamp || t == row.Date):
		a.set("avg_timestamp", row.Timestamp, a.cast(arg, row.Timestamp))
	default:
		a.binder.fail(a.source.Args[0], "%s needs a number, not %s", a.source.Func, t)
	}
}

func (a *aggregation) extreme(name string, arg *expr.Expr) {
	a.set(name, arg.Type, arg)
	a.call.Distinct = false
}

// truth writes its functions as min, max and sum, which have bounds and go below joins.
func (a *aggregation) truth() {
	a.arity(1, 1, "one argument")
	switch arg := a.coerced(a.source.Args[0], row.Bool, "a BOOLEAN"); a.call.Func {
	case "bool_and":
		a.extreme("min", arg)
	case "bool_or":
		a.extreme("max", arg)
	default:
		a.set("sum", row.Int, a.cast(arg, row.Int))
	}
}

func (a *aggregation) coerced(e syntax.Expr, t row.Type, wanted string) *expr.Expr {
	arg := a.binder.whole(a.clause, e)
	coerced, err := expr.Coerce(arg, t)
	if err != nil {
		hint := ""
		if t == row.Float && (arg.Type == row.Timestamp || arg.Type == row.Date || arg.Type == row.Interval) {
			hint = "epoch(...) turns it into seconds"
		}
		a.binder.failHint(e, hint, "%s needs %s, not %s", a.source.Func, wanted, arg.Type)
	}
	return coerced
}

func (a *aggregation) numbers(args []syntax.Expr) {
	if a.call.Type = row.Float; a.call.Func == "regr_count" {
		a.call.Type = row.Int
	}
	for _, e := range args {
		a.call.Args = append(a.call.Args, a.coerced(e, row.Float, "a number"))
	}
}

func (a *aggregation) fit() {
	args, variables := a.source.Args, fmt.Sprintf("y and 1 to %d variables as arguments", maxRegressors)
	if a.call.Func == "regr_fit_r2" {
		a.arity(2, 1+maxRegressors, variables)
		a.numbers(args)
		return
	}
	a.arity(3, 2+maxRegressors, "a coefficient's number, "+variables)
	k, last := a.binder.constant(args[0], row.Int, "the coefficient's number"), int64(len(args)-2)
	if k.IsNull() || k.I < 0 || k.I > last {
		a.binder.fail(args[0], "the coefficient's number must be from 0 (the intercept) to %d, not %s", last, k)
	}
	a.call.Params = []row.Value{k}
	a.numbers(args[1:])
}
