// Package expr holds typed scalar expressions and the one evaluator for them.
// Results follow DuckDB. A row whose expression fails gives a Fault and leaves
// the other rows of its batch alone.
package expr

import "github.com/crocoedge/crocoedge/internal/row"

// Kind says which fields of an Expr are in use.
type Kind uint8

const (
	// KindColumn reads column Column of the input.
	KindColumn Kind = iota
	// KindConst is Value.
	KindConst
	// KindCall applies Func to Args, which already have the types that it takes.
	// Operators are functions too: + - * / // % neg || = <> < <= > >= and or not
	// is_null is_not_distinct in like ilike.
	KindCall
	// KindCast converts Args[0] to Type. With Try set, a failure gives NULL.
	KindCast
	// KindCase has Args of condition, result, condition, result, ..., else.
	KindCase
)

// Expr is an immutable expression tree.
type Expr struct {
	Kind   Kind
	Type   row.Type
	Column int
	Value  row.Value
	Func   string
	Args   []*Expr
	Try    bool
	// Literal marks quoted text, which takes the type that its context needs.
	Literal bool
}

// Fault says why an expression failed on one row of a batch.
type Fault struct {
	Row   int
	Cause string
}

// Column returns a reference to a column of the input.
func Column(index int, t row.Type) *Expr { return &Expr{Kind: KindColumn, Type: t, Column: index} }

// Const returns a constant of v's type.
func Const(v row.Value) *Expr { return &Expr{Kind: KindConst, Type: v.Type, Value: v} }

// Literal returns quoted text.
func Literal(text string) *Expr {
	return &Expr{Kind: KindConst, Type: row.Text, Value: row.TextValue(text), Literal: true}
}

// MarkColumns sets used[i] for each column i that e reads. A nil e reads none.
func (e *Expr) MarkColumns(used []bool) {
	if e == nil {
		return
	}
	if e.Kind == KindColumn {
		used[e.Column] = true
	}
	for _, arg := range e.Args {
		arg.MarkColumns(used)
	}
}

// Substitute returns e with each column reference replaced by what with returns for it.
func (e *Expr) Substitute(with func(column *Expr) *Expr) *Expr {
	if e.Kind == KindColumn {
		return with(e)
	}
	changed := *e
	changed.Args = make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		changed.Args[i] = arg.Substitute(with)
	}
	return &changed
}
