package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// A placeholder is a call that stands for a value which takes an operator to compute. Its Args
// are what it reads of the row, so grouping and aliases treat it as any other call, and its
// Column numbers an entry of nesting. A stage replaces it, and none is left in a finished plan.
const (
	// outerValue is a value of an enclosing query's row.
	outerValue = "?outer"
	// scalarValue is column Value.I of a subquery of one row.
	scalarValue = "?scalar"
	// existsValue is whether a subquery has a row.
	existsValue = "?exists"
	// maybeValue is true if Args[0] is, else NULL if Args[1] is true, else false. Neither is ever NULL.
	maybeValue  = "?maybe"
	windowValue = "?window"
	hopValue    = "?hop"
	clockValue  = "?now"
)

// nesting is what a binder knows of the queries within a statement.
type nesting struct {
	// frames are the clauses around the query that is being bound, innermost last.
	frames     []*frame
	ctes       []cte
	parameters []parameter
	subqueries []subquery
	windows    []windowCall
	hops       []hop
	// free remembers which parameters each node reads.
	free map[plan.Node][]int
	// relations and copies count towards limits. depth is that of the query being bound.
	relations, copies, seriesRows, depth int
}

func placeholder(kind string, id int, t row.Type, args ...*expr.Expr) *expr.Expr {
	return &expr.Expr{Kind: expr.KindCall, Func: kind, Column: id, Type: t, Args: args}
}

// holds reports whether e has a placeholder of one of the kinds.
func holds(e *expr.Expr, kinds ...string) bool {
	return slices.Contains(kinds, e.Func) || slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return holds(arg, kinds...) })
}

// needsOperator reports whether e cannot be computed from its row alone.
func needsOperator(e *expr.Expr) bool {
	return holds(e, scalarValue, existsValue, maybeValue, windowValue, hopValue, clockValue)
}

// rewrite replaces each largest part of e for which with returns something. A nil e stays nil.
func rewrite(e *expr.Expr, with func(*expr.Expr) *expr.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	if replaced := with(e); replaced != nil {
		return replaced
	}
	if len(e.Args) == 0 {
		return e
	}
	changed := *e
	changed.Args = each(e.Args, func(arg *expr.Expr) *expr.Expr { return rewrite(arg, with) })
	return &changed
}

// visit calls see for each part of e, which may be nil.
func visit(e *expr.Expr, see func(*expr.Expr)) {
	if e != nil {
		see(e)
		for _, arg := range e.Args {
			visit(arg, see)
		}
	}
}

func each[T, U any](list []T, convert func(T) U) []U {
	var converted []U
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

// shifted moves each column from first on by a distance.
func shifted(e *expr.Expr, first, by int) *expr.Expr {
	return rewrite(e, func(e *expr.Expr) *expr.Expr {
		if e.Kind == expr.KindColumn && e.Column >= first {
			return expr.Column(e.Column+by, e.Type)
		}
		return nil
	})
}

// readsBefore reports whether e reads a column whose index is under end.
func readsBefore(e *expr.Expr, end int) bool {
	return e.Kind == expr.KindColumn && e.Column < end ||
		slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return readsBefore(arg, end) })
}

// operation builds a call whose arguments are known to suit it.
func operation(name string, t row.Type, args ...*expr.Expr) *expr.Expr {
	return &expr.Expr{Kind: expr.KindCall, Func: name, Type: t, Args: args}
}

func predicate(name string, args ...*expr.Expr) *expr.Expr { return operation(name, row.Bool, args...) }

func notNull(e *expr.Expr) *expr.Expr { return predicate("not", predicate("is_null", e)) }

// choose builds a CASE whose results have one type.
func choose(args ...*expr.Expr) *expr.Expr {
	return &expr.Expr{Kind: expr.KindCase, Type: args[1].Type, Args: args}
}

func boolConst(v bool) *expr.Expr { return expr.Const(row.BoolValue(v)) }

func intConst(v int64) *expr.Expr { return expr.Const(row.IntValue(v)) }

func nullConst(t row.Type) *expr.Expr { return &expr.Expr{Kind: expr.KindConst, Type: t} }

// conjuncts returns conditions that are all true exactly when e is. A nil e has none.
func conjuncts(e *expr.Expr) []*expr.Expr {
	switch {
	case e == nil:
		return nil
	case e.Func == "and":
		return slices.Concat(each(e.Args, conjuncts)...)
	case e.Func == maybeValue, e.Func == "is_not_distinct" && e.Args[1].Kind == expr.KindConst && e.Args[1].Value.True():
		return conjuncts(e.Args[0])
	case e.Func == "not" && e.Args[0].Func == "not":
		return conjuncts(e.Args[0].Args[0])
	case e.Func == "not" && e.Args[0].Func == maybeValue:
		return each(e.Args[0].Args, func(arg *expr.Expr) *expr.Expr { return predicate("not", arg) })
	}
	return []*expr.Expr{e}
}

// conjunction joins conditions, in order, into a shallow tree. It is nil if there are none.
func conjunction(list []*expr.Expr) *expr.Expr {
	switch len(list) {
	case 0:
		return nil
	case 1:
		return list[0]
	}
	half := (len(list) + 1) / 2
	return predicate("and", conjunction(list[:half]), conjunction(list[half:]))
}

// separate splits a list into the items that pass a test and the rest.
func separate(list []*expr.Expr, test func(*expr.Expr) bool) (passed, rest []*expr.Expr) {
	for _, e := range list {
		if test(e) {
			passed = append(passed, e)
		} else {
			rest = append(rest, e)
		}
	}
	return passed, rest
}
