package bind

import (
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// isPlain reports whether e is sure to fold to a constant: it reads no relation, nor the clock unless that stands still.
func isPlain(e syntax.Expr, clockFixed bool) bool {
	all := func(list ...syntax.Expr) bool {
		return !slices.ContainsFunc(list, func(e syntax.Expr) bool { return e != nil && !isPlain(e, clockFixed) })
	}
	switch e := e.(type) {
	case *syntax.Literal, *syntax.Default:
		return true
	case *syntax.ColumnRef:
		return clockFixed
	case *syntax.Unary:
		return all(e.Operand)
	case *syntax.Binary:
		return all(e.Left, e.Right)
	case *syntax.Cast:
		return all(e.Operand)
	case *syntax.Interval:
		return all(e.Amount)
	case *syntax.Case:
		return all(e.Operand, e.Else) && !slices.ContainsFunc(e.Whens, func(w syntax.When) bool { return !all(w.Condition, w.Result) })
	case *syntax.Call:
		return e.Over == nil && e.Filter == nil && (clockFixed || len(e.Args) > 0 || e.Func == "pi") && all(e.Args...)
	}
	return false
}

// cellValue evaluates a plain expression as a value of column c.
func (b *binder) cellValue(e syntax.Expr, c row.Column) row.Value {
	var bound *expr.Expr
	if l, ok := e.(*syntax.Literal); ok {
		bound = b.literalFor(l, c.Type)
	} else {
		// A folded value leaves no terms behind, so a long list does not run into their limit.
		bound = b.expr(clause{scope: &scope{}, name: "a value"}, e)
	}
	if bound.Kind != expr.KindConst || !bound.Value.IsNull() && bound.Type != c.Type {
		bound = b.assign(e, bound, c)
	}
	if bound.Kind == expr.KindConst {
		return bound.Value
	}
	values, faults := expr.Compile(bound).Eval(&row.Batch{Weights: []int64{1}})
	if len(faults) > 0 {
		b.fail(e, "the column %q cannot take this value: %s", c.Name, faults[0].Cause)
	}
	return values.Value(0)
}

// literalFor treats 2.5 as DuckDB's DECIMAL, which rounds away from zero where a DOUBLE rounds to even.
func (b *binder) literalFor(l *syntax.Literal, t row.Type) *expr.Expr {
	if l.Kind == syntax.NumberLiteral && t == row.Float {
		return expr.Const(row.FloatValue(b.float(l)))
	}
	e := b.literal(l)
	if t == row.Int && e.Type == row.Float && !strings.ContainsAny(l.Text, "eE") {
		return expr.Const(row.FloatValue(math.Round(e.Value.Float())))
	}
	return e
}

// assign converts a value for a column. As in DuckDB, whatever CAST allows is allowed.
func (b *binder) assign(at place, e *expr.Expr, c row.Column) *expr.Expr {
	if e.Type == c.Type && !e.Literal {
		return e
	}
	converted, err := expr.Cast(e, c.Type, false)
	if err != nil {
		b.fail(at, "the column %q cannot take this value: %v", c.Name, err)
	}
	return converted
}

// typedConst is expr.Const, except that a NULL has the type too.
func typedConst(v row.Value, t row.Type) *expr.Expr {
	return &expr.Expr{Kind: expr.KindConst, Type: t, Value: v}
}

// castSyntax has the query binder convert e, which keeps NULL and quoted text free to take the type.
func castSyntax(e syntax.Expr, t row.Type) syntax.Expr {
	return &syntax.Cast{Pos: e.At(), Operand: e, Type: syntax.TypeName{Pos: e.At(), Name: t.String()}}
}

func selectSyntax(at syntax.Pos, from syntax.TableExpr, where syntax.Expr, items ...syntax.Expr) *syntax.Query {
	block := &syntax.Select{Pos: at, From: from, Where: where}
	for _, item := range items {
		block.Items = append(block.Items, syntax.SelectItem{Expr: item})
	}
	return &syntax.Query{Pos: at, Body: block}
}
