package bind

import (
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// whole binds an expression that is not part of another.
func (b *binder) whole(c clause, e syntax.Expr) *expr.Expr { return b.keep(e, b.expr(c, e)) }

// condition binds a BOOLEAN, or returns nil for a clause that is absent.
func (b *binder) condition(c clause, e syntax.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	return b.truth(e, b.whole(c, e))
}

// truth converts a condition. As in DuckDB, a number is true unless it is 0.
func (b *binder) truth(at place, e *expr.Expr) *expr.Expr {
	if t := e.Type; t == row.Timestamp || t == row.Date || t == row.Interval {
		b.failHint(at, "compare it with something", "a condition must be BOOLEAN, not %s", t)
	}
	return b.cast(at, e, row.Bool, false)
}

// constant evaluates an expression that reads no column. The result is NULL or of type t.
func (b *binder) constant(e syntax.Expr, t row.Type, what string) row.Value {
	bound := b.whole(clause{scope: &scope{}, name: what}, e)
	coerced, err := expr.Coerce(bound, t)
	if err != nil {
		b.fail(e, "%s must be %s: %v", what, t, err)
	}
	if coerced.Kind != expr.KindConst {
		b.fail(e, "%s is not a valid %s", what, t)
	}
	return coerced.Value
}

func (b *binder) exprs(c clause, list ...syntax.Expr) []*expr.Expr {
	bound := make([]*expr.Expr, len(list))
	terms := 0
	for i, e := range list {
		bound[i] = b.expr(c, e)
		if terms += b.measure(bound[i]).terms; terms > maxTerms {
			b.limitSize(e, bound[:i+1]...)
		}
	}
	return bound
}

func (b *binder) expr(c clause, e syntax.Expr) *expr.Expr {
	switch e := e.(type) {
	case *syntax.Literal:
		return b.literal(e)
	case *syntax.ColumnRef:
		return b.columnRef(c, e)
	case *syntax.Unary:
		return b.unary(c, e)
	case *syntax.Binary:
		return b.binary(c, e)
	case *syntax.Is:
		return b.is(c, e)
	case *syntax.Between:
		args := b.exprs(c, e.Operand, e.Low, e.High)
		return b.negate(e, e.Not, b.apply(e, "and", b.apply(e, ">=", args[0], args[1]), b.apply(e, "<=", args[0], args[2])))
	case *syntax.In:
		if e.Query != nil {
			return b.negate(e, e.Not, b.anyOf(c, e, e.Operand, "=", e.Query))
		}
		return b.negate(e, e.Not, b.apply(e, "in", append(b.exprs(c, e.Operand), b.exprs(c, e.List...)...)...))
	case *syntax.Like:
		return b.like(c, e)
	case *syntax.Case:
		return b.caseExpr(c, e)
	case *syntax.Cast:
		return b.writtenCast(c, e)
	case *syntax.Interval:
		return b.interval(c, e)
	case *syntax.Call:
		return b.call(c, e)
	case *syntax.Subquery:
		return b.subquery(c, e)
	case *syntax.Quantified:
		return b.quantified(c, e)
	case *syntax.Row:
		b.refuse(e, "a list of values in brackets")
	case *syntax.Star:
		b.fail(e, "* is allowed only in a select list and in count(*)")
	}
	b.fail(e, "this is not a value")
	return nil
}

func (b *binder) literal(l *syntax.Literal) *expr.Expr {
	switch {
	case l.Kind == syntax.NullLiteral:
		return expr.Const(row.Value{})
	case l.Kind == syntax.BoolLiteral:
		return expr.Const(row.BoolValue(l.Text == "true"))
	case l.Kind == syntax.StringLiteral:
		return expr.Literal(l.Text)
	case strings.ContainsAny(l.Text, ".eE"):
		return b.decimalLiteral(l)
	}
	n, err := strconv.ParseInt(l.Text, 10, 64)
	if err != nil {
		b.failHint(l, "add .0 to make it a DOUBLE", "the number is too large for BIGINT")
	}
	return expr.Const(row.IntValue(n))
}

func (b *binder) float(l *syntax.Literal) float64 {
	f, err := strconv.ParseFloat(l.Text, 64)
	if err != nil {
		b.fail(l, "the number is too large for DOUBLE")
	}
	return f
}

// apply calls a scalar function or an operator.
func (b *binder) apply(at place, name string, args ...*expr.Expr) *expr.Expr {
	b.limitSize(at, args...)
	e, err := b.callAsDuckDB(at, name, args)
	b.check(at, err)
	return e
}

func (b *binder) cast(at place, e *expr.Expr, t row.Type, try bool) *expr.Expr {
	if e.Type == t && !e.Literal {
		return e
	}
	if t == row.Int && b.shadows[e].decimal {
		e = b.apply(at, "round", e) // A DECIMAL's half goes away from zero, a DOUBLE's to even.
	}
	b.limitSize(at, e)
	e, err := expr.Cast(e, t, try)
	b.check(at, err)
	return e
}

// typed gives an untyped NULL or quoted text the type that it has as a column.
func (b *binder) typed(at place, e *expr.Expr) *expr.Expr {
	switch {
	case e.Literal:
		return expr.Const(e.Value)
	case e.Type == row.Null:
		return b.cast(at, e, row.Int, false)
	}
	return e
}

func (b *binder) negate(at place, not bool, e *expr.Expr) *expr.Expr {
	if not {
		return b.apply(at, "not", e)
	}
	return e
}

func (b *binder) unary(c clause, e *syntax.Unary) *expr.Expr {
	operand := b.expr(c, e.Operand)
	switch e.Op {
	case "NOT":
		return b.apply(e, "not", b.truth(e.Operand, operand))
	case "-":
		return b.apply(e, "neg", operand)
	case "~":
		return b.apply(e, "~", operand)
	}
	if !operand.Type.Numeric() && operand.Type != row.Null {
		b.fail(e, "a plus sign needs a number, not %s", operand.Type)
	}
	return operand
}

func (b *binder) binary(c clause, e *syntax.Binary) *expr.Expr {
	args := b.exprs(c, e.Left, e.Right)
	switch e.Op {
	case "AND", "OR":
		return b.apply(e, strings.ToLower(e.Op), b.truth(e.Left, args[0]), b.truth(e.Right, args[1]))
	case "IS DISTINCT FROM", "IS NOT DISTINCT FROM":
		return b.negate(e, e.Op == "IS DISTINCT FROM", b.apply(e, "is_not_distinct", args...))
	case "^", "**":
		return b.apply(e, "pow", args...)
	}
	return b.apply(e, e.Op, args...)
}

func (b *binder) is(c clause, e *syntax.Is) *expr.Expr {
	operand := b.expr(c, e.Operand)
	if e.Value.Kind == syntax.NullLiteral {
		return b.negate(e, e.Not, b.apply(e, "is_null", operand))
	}
	return b.negate(e, e.Not, b.apply(e, "is_not_distinct", b.truth(e.Operand, operand), b.literal(e.Value)))
}

func (b *binder) like(c clause, e *syntax.Like) *expr.Expr {
	args := b.exprs(c, e.Operand, e.Pattern)
	if e.Escape != nil {
		args = append(args, b.expr(c, e.Escape))
	}
	name := "like"
	if e.IgnoreCase {
		name = "ilike"
	}
	return b.negate(e, e.Not, b.apply(e, name, args...))
}

func (b *binder) caseExpr(c clause, e *syntax.Case) *expr.Expr {
	var operand *expr.Expr
	if e.Operand != nil {
		operand = b.expr(c, e.Operand)
	}
	var args []*expr.Expr
	for _, when := range e.Whens {
		b.limitCount(when.Condition, len(args)/2+1, "branches")
		condition := b.expr(c, when.Condition)
		if operand != nil {
			condition = b.apply(when.Condition, "=", operand, condition)
		}
		args = append(args, b.truth(when.Condition, condition), b.expr(c, when.Result))
	}
	otherwise := expr.Const(row.Value{})
	if e.Else != nil {
		otherwise = b.expr(c, e.Else)
	}
	args = append(args, otherwise)
	b.limitSize(e, args...)
	bound, err := expr.Case(args...)
	b.check(e, err)
	return bound
}

// interval drops the fraction of an amount in minutes or any longer unit, as DuckDB does.
func (b *binder) interval(c clause, e *syntax.Interval) *expr.Expr {
	amount := b.expr(c, e.Amount)
	if amount.Type != row.Int {
		amount = b.cast(e.Amount, amount, row.Float, false)
		if !keepsFraction(e.Unit) {
			amount = b.cast(e.Amount, b.apply(e, "trunc", amount), row.Int, false)
		}
	}
	return b.apply(e, intervalFunction(e.Unit), amount)
}

func keepsFraction(unit string) bool { return unit == "second" || unit == "millisecond" }

func intervalFunction(unit string) string {
	switch unit {
	case "century":
		return "to_centuries"
	case "millennium":
		return "to_millennia"
	}
	return "to_" + unit + "s"
}
