package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// columnName spells an expression as DuckDB does when it names a column that has no alias.
func columnName(e syntax.Expr) string {
	var n namer
	n.expr(e)
	return n.String()
}

type namer struct{ strings.Builder }

// put writes text, expressions and lists of expressions.
func (n *namer) put(parts ...any) {
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			n.WriteString(part)
		case syntax.Expr:
			n.expr(part)
		case []syntax.Expr:
			for i, e := range part {
				n.put(pick(i > 0, ", ", ""), e)
			}
		}
	}
}

func pick(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}

func (n *namer) expr(e syntax.Expr) {
	switch e := e.(type) {
	case *syntax.Literal:
		n.literal(e)
	case *syntax.ColumnRef:
		if e.Table.Text != "" {
			n.put(syntax.QuoteName(e.Table.Text), ".")
		}
		n.put(syntax.QuoteName(e.Column.Text))
	case *syntax.Unary:
		n.unary(e)
	case *syntax.Binary:
		n.put("(")
		n.binary(e)
		n.put(")")
	case *syntax.Is:
		if e.Value.Kind == syntax.NullLiteral {
			n.put("(", e.Operand, pick(e.Not, " IS NOT NULL)", " IS NULL)"))
		} else {
			n.put("(CAST(", e.Operand, " AS BOOLEAN) IS ", pick(e.Not, "", "NOT "), "DISTINCT FROM ", e.Value.Text, ")")
		}
	case *syntax.Between:
		n.put(pick(e.Not, "(NOT (", "("), e.Operand, " BETWEEN ", e.Low, " AND ", e.High, pick(e.Not, "))", ")"))
	case *syntax.In:
		if e.Query != nil {
			n.put(pick(e.Not, "(NOT (", "("), e.Operand, " = ANY(", queryName(e.Query), pick(e.Not, ")))", "))"))
		} else {
			n.put("(", e.Operand, pick(e.Not, " NOT IN (", " IN ("), e.List, "))")
		}
	case *syntax.Quantified:
		n.put("(", e.Operand, " ", e.Op, pick(e.All, " ALL(", " ANY("), queryName(e.Query), "))")
	case *syntax.Subquery:
		n.put(pick(e.Exists, "EXISTS(", "("), queryName(e.Query), ")")
	case *syntax.Row:
		n.put("(", e.Items, ")")
	case *syntax.Like:
		n.like(e)
	case *syntax.Case:
		n.caseExpr(e)
	case *syntax.Cast:
		n.put(pick(e.Try, "TRY_CAST(", "CAST("), e.Operand, " AS ", duckType(e.Type.Name), ")")
	case *syntax.Interval:
		n.interval(e)
	case *syntax.Call:
		n.call(e)
	}
}

func (n *namer) literal(e *syntax.Literal) {
	switch e.Kind {
	case syntax.NullLiteral:
		n.put("NULL")
	case syntax.BoolLiteral:
		n.put("CAST('", e.Text[:1], "' AS BOOLEAN)")
	case syntax.StringLiteral:
		n.put("'", strings.ReplaceAll(e.Text, "'", "''"), "'")
	default:
		n.put(e.Text)
	}
}

func (n *namer) like(e *syntax.Like) {
	if e.Escape == nil {
		n.put("(", e.Operand, pick(e.Not, " !~~", " ~~"), pick(e.IgnoreCase, "* ", " "), e.Pattern, ")")
		return
	}
	n.put("main.", pick(e.Not, "not_", ""), pick(e.IgnoreCase, "i", ""), "like_escape(", []syntax.Expr{e.Operand, e.Pattern, e.Escape}, ")")
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

func (n *namer) unary(e *syntax.Unary) {
	if inner, ok := e.Operand.(*syntax.Binary); ok && e.Op == "NOT" && opposites[inner.Op] != "" {
		n.expr(&syntax.Binary{Op: opposites[inner.Op], Left: inner.Left, Right: inner.Right})
		return
	}
	n.put(pick(e.Op == "NOT", "(NOT ", e.Op+"("), e.Operand, ")")
}

// binary leaves out the brackets inside a chain of AND or of OR.
func (n *namer) binary(e *syntax.Binary) {
	for i, operand := range []syntax.Expr{e.Left, e.Right} {
		if i > 0 {
			n.put(" ", pick(e.Op == "<>", "!=", e.Op), " ")
		}
		if inner, ok := operand.(*syntax.Binary); ok && inner.Op == e.Op && (e.Op == "AND" || e.Op == "OR") {
			n.binary(inner)
		} else {
			n.expr(operand)
		}
	}
}

// maxRepeatedName keeps nested CASE operands, which each branch repeats, from making a name without bound.
const maxRepeatedName = 4096

func (n *namer) caseExpr(e *syntax.Case) {
	n.put("CASE ")
	for _, when := range e.Whens {
		switch {
		case e.Operand == nil:
			n.put(" WHEN (", when.Condition)
		case n.Len() > maxRepeatedName:
			n.put(" WHEN ((... = ", when.Condition, ")")
		default:
			n.put(" WHEN ((", e.Operand, " = ", when.Condition, ")")
		}
		n.put(") THEN (", when.Result, ")")
	}
	n.put(" ELSE ", pick(e.Else == nil, "NULL", ""), e.Else, " END")
}

func (n *namer) interval(e *syntax.Interval) {
	if keepsFraction(e.Unit) {
		n.put(intervalFunction(e.Unit), "(CAST(", e.Amount, " AS DOUBLE))")
		return
	}
	wide := e.Unit == "microsecond" || e.Unit == "minute" || e.Unit == "hour"
	n.put(intervalFunction(e.Unit), "(CAST(trunc(CAST(", e.Amount, " AS DOUBLE)) AS ", pick(wide, "BIGINT", "INTEGER"), "))")
}

func (n *namer) call(e *syntax.Call) {
	switch {
	case countsRows(e):
		n.put("count_star()")
	case e.Func == "coalesce" || e.Func == "ifnull":
		n.put("COALESCE(", e.Args, ")")
	case slices.Contains([]string{"trim", "substring", "position", "nullif", "replace", "left", "right",
		"year", "quarter", "month", "week", "day", "hour", "minute", "second"}, e.Func):
		n.put(pick(e.Special, "main.", ""), fmt.Sprintf("%q(", e.Func), e.Args, ")")
	default:
		n.put(pick(e.Special, "main.", ""), e.Func, pick(e.Distinct, "(DISTINCT ", "("), e.Args)
		n.orderBy(" ", e.OrderBy)
		n.put(pick(e.IgnoreNulls, " IGNORE NULLS)", ")"))
	}
	if e.Filter != nil {
		n.put(" FILTER (WHERE ", e.Filter, ")")
	}
	if e.Over != nil {
		n.over(e.Over)
	}
}

func (n *namer) orderBy(before string, items []syntax.OrderItem) {
	for i, item := range items {
		n.put(pick(i > 0, ", ", before+"ORDER BY "), item.Expr, pick(item.Descending, " DESC", ""), pick(item.NullsFirst, " NULLS FIRST", ""))
	}
}

func (n *namer) over(w *syntax.Window) {
	n.put(" OVER (")
	start := n.Len()
	gap := func() string { return pick(n.Len() > start, " ", "") }
	if n.put(w.Base.Text); w.PartitionBy != nil {
		n.put(gap(), "PARTITION BY ", w.PartitionBy)
	}
	if n.orderBy(gap(), w.OrderBy); w.Frame != nil {
		n.put(gap(), w.Frame.Unit)
		for i, edge := range []syntax.FrameBound{w.Frame.Start, w.Frame.End} {
			unbounded := edge.Offset == nil && edge.Side != "CURRENT ROW"
			n.put(pick(i == 0, " BETWEEN ", " AND "), edge.Offset, pick(unbounded, "UNBOUNDED ", pick(edge.Offset != nil, " ", "")), edge.Side)
		}
	}
	n.put(")")
}

// queryName is the start of a subquery as it was written, on one line.
func queryName(q *syntax.Query) string {
	const longest = 200
	return strings.Join(strings.Fields(shortened(q.Text, longest)), " ")
}

func duckType(name string) string {
	switch {
	case name == "TIMESTAMPTZ":
		return "TIMESTAMP WITH TIME ZONE"
	case name == "INT":
		return "INTEGER"
	case name == "REAL":
		return "FLOAT"
	case slices.Contains(strings.Fields(typeSpellings[row.Text]), name):
		return "VARCHAR"
	case slices.Contains(strings.Fields(typeSpellings[row.Bool]), name):
		return "BOOLEAN"
	}
	return name
}
