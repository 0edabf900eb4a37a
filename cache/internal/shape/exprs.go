package shape

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// call applies a function to arguments that already have its types.
func call(name string, result row.Type, args ...*expr.Expr) *expr.Expr {
	return &expr.Expr{Kind: expr.KindCall, Type: result, Func: name, Args: args}
}

func null(t row.Type) *expr.Expr { return &expr.Expr{Kind: expr.KindConst, Type: t} }

func and(tests ...*expr.Expr) *expr.Expr {
	if len(tests) == 1 {
		return tests[0]
	}
	return call("and", row.Bool, tests...)
}

// Filtered returns the rows of input that pass some tests.
func Filtered(input plan.Node, tests []*expr.Expr) plan.Node {
	if len(tests) == 0 {
		return input
	}
	return &plan.Filter{Input: input, Condition: and(tests...)}
}

// product leaves it to the engine to make joins of the filter above.
func product(nodes []plan.Node) plan.Node {
	joined := nodes[0]
	for _, n := range nodes[1:] {
		joined = &plan.Join{Left: joined, Right: n}
	}
	return joined
}

func columnsOf(schema row.Schema, first int) []*expr.Expr {
	columns := make([]*expr.Expr, len(schema))
	for i, c := range schema {
		columns[i] = expr.Column(first+i, c.Type)
	}
	return columns
}

func columnsRead(width int, exprs ...*expr.Expr) []bool {
	used := make([]bool, width)
	for _, e := range exprs {
		e.MarkColumns(used)
	}
	return used
}

func everyColumn(e *expr.Expr, holds func(column *expr.Expr) bool) bool {
	if e.Kind == expr.KindColumn {
		return holds(e)
	}
	for _, arg := range e.Args {
		if !everyColumn(arg, holds) {
			return false
		}
	}
	return true
}

func readsWithin(e *expr.Expr, from, to int) bool {
	return everyColumn(e, func(c *expr.Expr) bool { return from <= c.Column && c.Column < to })
}

func isConstant(e *expr.Expr) bool { return readsWithin(e, 0, 0) }

func indexOf(list []*expr.Expr, e *expr.Expr) int {
	return slices.IndexFunc(list, func(other *expr.Expr) bool { return expr.Equal(other, e) })
}

func with(list []*expr.Expr, e *expr.Expr) []*expr.Expr {
	if indexOf(list, e) >= 0 {
		return list
	}
	return append(slices.Clip(list), e)
}

// inlined rewrites expressions over some columns into ones over what those are computed from.
func inlined(exprs, columns []*expr.Expr) []*expr.Expr {
	list := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		list[i] = e.Substitute(func(c *expr.Expr) *expr.Expr { return columns[c.Column] })
	}
	return list
}

func size(exprs []*expr.Expr) int {
	nodes := len(exprs)
	for _, e := range exprs {
		nodes += size(e.Args)
	}
	return nodes
}

// evaluate returns NULL if e fails.
func evaluate(e *expr.Expr) row.Value {
	values, _ := expr.Compile(e).Eval(&row.Batch{Weights: []int64{1}})
	return values.Value(0)
}

// comparison takes apart a comparison with a constant that is not NULL. op is empty for anything else.
func comparison(e *expr.Expr) (left *expr.Expr, op string, right row.Value) {
	switch {
	case e.Kind != expr.KindCall || mirrored[e.Func] == "":
	case e.Args[1].Kind == expr.KindConst && !e.Args[1].Value.IsNull():
		return e.Args[0], e.Func, e.Args[1].Value
	case e.Args[0].Kind == expr.KindConst && !e.Args[0].Value.IsNull():
		return e.Args[1], mirrored[e.Func], e.Args[0].Value
	}
	return nil, "", row.Value{}
}

// implies reports whether wide is surely true wherever narrow is.
func implies(narrow, wide *expr.Expr) bool {
	if expr.Equal(narrow, wide) {
		return true
	}
	subject, op, bound := comparison(narrow)
	other, wideOp, wideBound := comparison(wide)
	switch {
	case op != "" && wideOp != "" && expr.Equal(subject, other):
		if order := row.Compare(bound, wideBound); order == 0 {
			return op == wideOp || len(wideOp) == 2 && (op == "=" || op[0] == wideOp[0])
		} else if order > 0 {
			return wideOp[0] == '>' && op[0] != '<'
		}
		return wideOp[0] == '<' && op[0] != '>'
	case wide.Func != "in":
		return false
	case op == "=":
		return expr.Equal(subject, wide.Args[0]) && indexOf(wide.Args[1:], expr.Const(bound)) >= 0
	}
	return narrow.Func == "in" && expr.Equal(narrow.Args[0], wide.Args[0]) &&
		!slices.ContainsFunc(narrow.Args[1:], func(e *expr.Expr) bool { return indexOf(wide.Args[1:], e) < 0 })
}
