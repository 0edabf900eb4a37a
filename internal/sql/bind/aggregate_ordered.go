package bind

import (
	"math"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// quantile binds the functions of a group's sorted values. A quantile's Params are its fraction and whether it counts from the top.
func (a *aggregation) quantile() {
	e, name := a.source, a.call.Func
	var arg *expr.Expr
	fraction, descending := 0.5, false
	switch percentile := strings.HasPrefix(name, "percentile"); {
	case percentile:
		if len(e.Args) != 1 || len(e.OrderBy) != 1 {
			a.binder.fail(e, "write %s(fraction) WITHIN GROUP (ORDER BY value)", name)
		}
		fraction, descending = a.fraction(e.Args[0])
		name, arg = strings.Replace(name, "percentile", "quantile", 1), a.value(e.OrderBy[0].Expr)
		descending = descending != e.OrderBy[0].Descending
	case name == "mode" && len(e.Args) == 0 && len(e.OrderBy) == 1:
		arg = a.value(e.OrderBy[0].Expr)
	case e.OrderBy != nil:
		a.binder.refuse(e.OrderBy[0].Expr, "ORDER BY in "+e.Func)
	case name == "mode" || name == "median":
		arg = a.only()
	default:
		a.arity(2, 2, "two arguments, a value and a fraction")
		arg = a.value(e.Args[0])
		fraction, descending = a.fraction(e.Args[1])
	}
	if name != "mode" {
		a.call.Params = []row.Value{row.FloatValue(fraction), row.BoolValue(descending)}
	}
	switch t := arg.Type; {
	case name == "mode" || name == "quantile_disc":
		a.set(name, t, arg)
	case t.Numeric():
		a.set("quantile_cont", row.Float, arg)
	case t == row.Timestamp || t == row.Date:
		a.set("quantile_cont", row.Timestamp, a.cast(arg, row.Timestamp))
	case name == "median":
		a.set("quantile_disc", t, arg)
	default:
		a.binder.failHint(e, "quantile_disc takes any type", "%s needs a number or a time, not %s", e.Func, t)
	}
}

// fraction takes a negative number, as DuckDB does, to count from the top.
func (a *aggregation) fraction(e syntax.Expr) (fraction float64, descending bool) {
	v := a.binder.constant(e, row.Float, "a quantile's fraction")
	if v.IsNull() || !(math.Abs(v.Float()) <= 1) {
		a.binder.fail(e, "a quantile's fraction must be from -1 to 1, not %s", v)
	}
	return math.Abs(v.Float()), v.Float() < 0
}

// sortBy adds a sort key to Args, and to Params whether it is descending and whether NULLs come first.
func (a *aggregation) sortBy(key *expr.Expr, descending, nullsFirst bool) {
	a.call.Args = append(a.call.Args, key)
	a.call.Params = append(a.call.Params, row.BoolValue(descending), row.BoolValue(nullsFirst))
}

// orderBy adds the call's ORDER BY. With DISTINCT that may name only the given arguments.
func (a *aggregation) orderBy(reversed bool, args ...*expr.Expr) {
	for i, item := range a.source.OrderBy {
		a.binder.limitCount(item.Expr, i+1, "sort keys")
		key := a.value(item.Expr)
		if a.source.Distinct && indexOf(args, key) < 0 {
			a.binder.fail(item.Expr, "in an aggregate with DISTINCT, ORDER BY may name only its arguments")
		}
		a.sortBy(key, item.Descending != reversed, item.NullsFirst != reversed)
	}
}

func (a *aggregation) needOrder(example string) {
	if a.source.OrderBy == nil {
		a.binder.failHint(a.source, "write "+a.source.Func+example, "%s needs ORDER BY, since a group's rows have no order", a.source.Func)
	}
}

// pick binds the functions that give a value of one row. last is first in the opposite order.
func (a *aggregation) pick() {
	name := a.call.Func
	a.call.Distinct = false
	if strings.HasPrefix(name, "arg_") {
		a.arity(2, 2, "two arguments, a value and what to order it by")
		arg, key := a.value(a.source.Args[0]), a.value(a.source.Args[1])
		a.set(name, arg.Type, arg)
		a.sortBy(key, strings.HasPrefix(name, "arg_max"), false)
		a.orderBy(false, arg, key)
		return
	}
	arg := a.only()
	if name == "any_value" && a.source.OrderBy == nil {
		a.extreme("min", arg)
		return
	}
	a.needOrder("(value ORDER BY time), or use any_value")
	a.set(strings.Replace(name, "last", "first", 1), arg.Type, arg)
	a.orderBy(name == "last", arg)
}

// concat binds string_agg, whose last Param is the separator.
func (a *aggregation) concat() {
	a.arity(1, 2, "a value and perhaps a separator")
	arg, separator := a.value(a.source.Args[0]), row.TextValue(",")
	if len(a.source.Args) == 2 {
		separator = a.binder.constant(a.source.Args[1], row.Text, "the separator")
	}
	a.needOrder("(value, ', ' ORDER BY value)")
	a.set("string_agg", row.Text, a.cast(arg, row.Text))
	a.orderBy(false, arg)
	a.call.Params = append(a.call.Params, separator)
}
