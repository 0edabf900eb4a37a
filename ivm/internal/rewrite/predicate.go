package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// predicate is a conjunct, or a rolling window, on its way down a plan.
type predicate struct {
	// test is the condition or, for a window, its Value.
	test   *expr.Expr
	window *plan.Rolling
	// level is shared by the conjuncts of one node, and is higher for a node that rows meet earlier.
	level int
	// hint marks a copy of a predicate that can fail and so stays above. Only a harmless form of it may be applied.
	hint bool
	// inJoin marks a conjunct that was written in a join's condition.
	inJoin bool
}

func (p predicate) safe() bool                     { return !p.hint && !p.test.CanFault() }
func (p predicate) with(test *expr.Expr) predicate { p.test = test; return p }
func (p predicate) asHint() predicate              { p.hint = true; return p }

// picksGroups reports that p keeps or drops whole groups. Equal DOUBLEs and
// INTERVALs can be told apart by an expression, so those do not count.
func (p predicate) picksGroups(keys []int) bool {
	return p.safe() && everyColumn(p.test, func(c *expr.Expr) bool { return slices.Contains(keys, c.Column) && oneSpelling(c.Type) })
}

func oneSpelling(t row.Type) bool { return t != row.Float && t != row.Interval }

func (r *rewriter) predicatesOf(node plan.Node) (list []predicate) {
	r.levels++
	var condition *expr.Expr
	_, inJoin := node.(*plan.Join)
	switch n := node.(type) {
	case *plan.Rolling:
		return []predicate{{test: n.Value, window: n, level: r.levels}}
	case *plan.Filter:
		condition = n.Condition
	case *plan.Join:
		condition = n.Condition
	}
	for _, e := range Conjuncts(condition) {
		if e.Kind != expr.KindConst || !e.Value.True() {
			list = append(list, predicate{test: e, level: r.levels, inJoin: inJoin})
		}
	}
	return list
}

// apply filters a node: first by all that cannot fail, then by the rest in their original order.
func apply(n plan.Node, list []predicate) plan.Node {
	list = slices.DeleteFunc(slices.Clone(list), func(p predicate) bool { return p.hint })
	safe, risky := split(list, predicate.safe)
	n = applyTogether(n, safe)
	order.Stable(risky, func(a, b predicate) int { return b.level - a.level })
	for len(risky) > 0 {
		var first []predicate
		first, risky = split(risky, func(p predicate) bool { return p.level == risky[0].level })
		n = applyTogether(n, first)
	}
	return n
}

func applyTogether(n plan.Node, list []predicate) plan.Node {
	windows, conditions := split(list, func(p predicate) bool { return p.window != nil })
	var tests []*expr.Expr
	for _, p := range conditions {
		intern(&tests, p.test, expr.Equal)
	}
	if len(tests) > 0 {
		n = &plan.Filter{Input: n, Condition: and(tests)}
	}
	for _, p := range windows {
		n = &plan.Rolling{Input: n, Value: p.test, Op: p.window.Op, Bound: p.window.Bound}
	}
	return n
}

// rejected marks the columns in which a NULL keeps a row from passing.
func rejected(width int, list []predicate) []bool {
	marks := make([]bool, width)
	for _, p := range list {
		for _, c := range rejectedBy(p.test) {
			marks[c] = true
		}
	}
	return marks
}

func rejectedBy(e *expr.Expr) (columns []int) {
	switch {
	case isCall(e, "and"):
		for _, arg := range e.Args {
			columns = append(columns, rejectedBy(arg)...)
		}
		return columns
	case isCall(e, "or"):
		columns = rejectedBy(e.Args[0])
		for _, arg := range e.Args[1:] {
			others := rejectedBy(arg)
			columns = slices.DeleteFunc(columns, func(c int) bool { return !slices.Contains(others, c) })
		}
		return columns
	case isCall(e, "not") && isCall(e.Args[0], "is_null"):
		return nulledBy(e.Args[0].Args[0])
	}
	return nulledBy(e)
}

// nulledBy lists columns in which a NULL makes e NULL.
func nulledBy(e *expr.Expr) (columns []int) {
	switch {
	case e.Kind == expr.KindColumn:
		return []int{e.Column}
	case isCall(e, "in"):
		return nulledBy(e.Args[0])
	case e.Kind == expr.KindCast || isComparison(e) ||
		isCall(e, "<>", "+", "-", "*", "/", "//", "%", "neg", "not", "abs", "round", "like", "ilike", "lower", "upper"):
		for _, arg := range e.Args {
			columns = append(columns, nulledBy(arg)...)
		}
	}
	return columns
}

func split[T any](list []T, test func(T) bool) (yes, no []T) {
	for _, item := range list {
		if test(item) {
			yes = append(yes, item)
		} else {
			no = append(no, item)
		}
	}
	return yes, no
}

// intern returns the place of item in a list, to which it is added if it is new.
func intern[T any](list *[]T, item T, equal func(a, b T) bool) int {
	at := slices.IndexFunc(*list, func(other T) bool { return equal(other, item) })
	if at < 0 {
		at, *list = len(*list), append(*list, item)
	}
	return at
}

func sequence(from, to int) (numbers []int) {
	for ; from < to; from++ {
		numbers = append(numbers, from)
	}
	return numbers
}
