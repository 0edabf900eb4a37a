// Package predicate finds, among many conditions that differ only in constants, those that a row
// may meet: equalities are hashed and thresholds sorted, as in NiagaraCQ. It compares values and
// evaluates nothing itself; terms go through package expr.
package predicate

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Test is "Term Op Value", where Op is one of = < <= > >= and Value is not NULL.
type Test struct {
	Term  *expr.Expr
	Op    string
	Value row.Value
}

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// AsTest recognises a comparison with a constant, written either way round.
func AsTest(e *expr.Expr) (Test, bool) {
	if e.Kind != expr.KindCall || mirrored[e.Func] == "" {
		return Test{}, false
	}
	term, op, constant := e.Args[0], e.Func, e.Args[1]
	if term.Kind == expr.KindConst {
		term, op, constant = constant, mirrored[op], term
	}
	return Test{term, op, constant.Value}, isValue(constant, term.Type)
}

func isValue(e *expr.Expr, t row.Type) bool {
	return e.Kind == expr.KindConst && !e.Value.IsNull() && e.Type == t
}

// Holds reports whether the test is true when its term is v, which is not NULL.
func (t Test) Holds(v row.Value) bool {
	switch order := row.Compare(v, t.Value); {
	case order < 0:
		return t.Op[0] == '<'
	case order > 0:
		return t.Op[0] == '>'
	}
	return t.Op[len(t.Op)-1] == '='
}

// Conjuncts lists the parts of an AND. A nil e has none.
func Conjuncts(e *expr.Expr) []*expr.Expr {
	if e == nil {
		return nil
	}
	if e.Kind != expr.KindCall || e.Func != "and" {
		return []*expr.Expr{e}
	}
	var parts []*expr.Expr
	for _, arg := range e.Args {
		parts = append(parts, Conjuncts(arg)...)
	}
	return parts
}

// Condition is an AND, sorted into what an index can use and the rest.
type Condition struct {
	equal []choice
	// bounds are the tests other than equalities.
	bounds []Test
	// restCanFault is about the conjuncts that are neither.
	restCanFault bool
}

// choice is a term that must be one of some values.
type choice struct {
	term   *expr.Expr
	values []row.Value
}

// Split takes a condition apart. Only its first IN list is used, since lists would multiply.
func Split(e *expr.Expr) Condition {
	var c Condition
	hasList := false
	for _, part := range Conjuncts(e) {
		switch test, ok := AsTest(part); {
		case ok && test.Op == "=":
			c.equal = append(c.equal, choice{test.Term, []row.Value{test.Value}})
		case ok:
			c.bounds = append(c.bounds, test)
		case !hasList && isList(part):
			list := choice{term: part.Args[0]}
			for _, item := range part.Args[1:] {
				list.values = append(list.values, item.Value)
			}
			c.equal, hasList = append(c.equal, list), true
		default:
			c.restCanFault = c.restCanFault || part.CanFault()
		}
	}
	return c
}

func isList(e *expr.Expr) bool {
	return e.Kind == expr.KindCall && e.Func == "in" &&
		!slices.ContainsFunc(e.Args[1:], func(item *expr.Expr) bool { return !isValue(item, e.Args[0].Type) })
}

// Signature is the same for conditions that can share an Index, and empty if an index is of no use.
func (c Condition) Signature() (signature string) {
	for _, e := range c.equal {
		signature += e.term.String() + " = ?;"
	}
	for _, b := range c.bounds {
		signature += b.Term.String() + " " + b.Op + " ?;"
	}
	return signature
}
