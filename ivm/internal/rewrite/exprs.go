package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// inlineNodesMax stops stacked projections from doubling an expression at each step.
const inlineNodesMax = 128

// Conjuncts lists the parts of a condition that are joined by AND. A nil condition has none.
func Conjuncts(e *expr.Expr) (parts []*expr.Expr) {
	if e == nil {
		return nil
	}
	if !isCall(e, "and") {
		return []*expr.Expr{e}
	}
	for _, arg := range e.Args {
		parts = append(parts, Conjuncts(arg)...)
	}
	return parts
}

func and(parts []*expr.Expr) *expr.Expr {
	switch len(parts) {
	case 0:
		return nil
	case 1:
		return parts[0]
	}
	return test("and", parts...)
}

// test is a BOOLEAN call whose arguments already have the right types.
func test(name string, args ...*expr.Expr) *expr.Expr {
	return &expr.Expr{Kind: expr.KindCall, Type: row.Bool, Func: name, Args: args}
}

func isCall(e *expr.Expr, names ...string) bool {
	return e.Kind == expr.KindCall && slices.Contains(names, e.Func)
}

func isComparison(e *expr.Expr) bool { return isCall(e, "=", "<", "<=", ">", ">=") }

func isTime(t row.Type) bool { return t == row.Timestamp || t == row.Date }

func everyColumn(e *expr.Expr, holds func(column *expr.Expr) bool) bool {
	if e.Kind == expr.KindColumn {
		return holds(e)
	}
	return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !everyColumn(arg, holds) })
}

// sources lists, in order and once each, what source gives for the columns that e reads.
func sources(e *expr.Expr, source func(column int) int) (list []int) {
	everyColumn(e, func(c *expr.Expr) bool { list = append(list, source(c.Column)); return true })
	slices.Sort(list)
	return slices.Compact(list)
}

func readsWithin(e *expr.Expr, from, to int) bool {
	return everyColumn(e, func(c *expr.Expr) bool { return from <= c.Column && c.Column < to })
}

func shift(e *expr.Expr, by int) *expr.Expr {
	return e.Substitute(func(c *expr.Expr) *expr.Expr { return expr.Column(c.Column+by, c.Type) })
}

func renumber(e *expr.Expr, places []int) *expr.Expr {
	return e.Substitute(func(c *expr.Expr) *expr.Expr { return expr.Column(places[c.Column], c.Type) })
}

// inline rewrites an expression over a projection's columns into one over its input.
func inline(e *expr.Expr, exprs []*expr.Expr) (_ *expr.Expr, ok bool) {
	inlined := e.Substitute(func(c *expr.Expr) *expr.Expr { return exprs[c.Column] })
	return inlined, size(inlined) <= max(size(e), inlineNodesMax)
}

func size(e *expr.Expr) int {
	nodes := 1
	for _, arg := range e.Args {
		nodes += size(arg)
	}
	return nodes
}

// lenient returns e with NULL in place of each failure.
func lenient(e *expr.Expr) *expr.Expr {
	if !e.CanFault() {
		return e
	}
	changed := *e
	changed.Try, changed.Args = e.Kind != expr.KindCase, make([]*expr.Expr, len(e.Args))
	for i, arg := range e.Args {
		changed.Args[i] = lenient(arg)
	}
	return &changed
}

// onlyOverflows reports that e can fail only by leaving its type's range.
func onlyOverflows(e *expr.Expr) bool {
	return !e.CanFault() || (isComparison(e) || isCall(e, "+", "-", "*")) &&
		!slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !onlyOverflows(arg) })
}
