package flow

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Step moves an item through a filter or a projection. The item is then valid until the next call.
type Step func(*Item)

// Steps is a chain of steps over an input.
type Steps struct {
	Input Node
	Chain []Step

	visit, take Visit
}

// Above returns a node that is input with one more step.
func Above(input Node, step Step) *Steps {
	s := &Steps{Input: input, Chain: []Step{step}}
	if below, ok := input.(*Steps); ok {
		s.Input, s.Chain = below.Input, append(slices.Clone(below.Chain), step)
	}
	s.take = func(it *Item) { s.Apply(it, s.visit) }
	return s
}

// Apply visits an item at the top of the chain, unless it has no row there, now or after a refresh.
func (s *Steps) Apply(it *Item, visit Visit) {
	for _, step := range s.Chain {
		if step(it); !it.matters() {
			return
		}
	}
	visit(it)
}

func (s *Steps) Separable() bool { return s.Input.Separable() }

func (s *Steps) Changes(f Focus, visit Visit) {
	s.visit = visit
	s.Input.Changes(f, s.take)
}

func (s *Steps) Lists() bool {
	lister, ok := s.Input.(Lister)
	return ok && lister.Lists()
}

func (s *Steps) All(visit Visit) {
	s.visit = visit
	s.Input.(Lister).All(s.take)
}

// FilterStep returns the step of a condition.
func FilterStep(condition *expr.Expr, input row.Schema) Step {
	return filterStep(condition, condition, input)
}

// filterStep takes the condition as it was for the stored rows, and as it is for a refresh.
func filterStep(was, is *expr.Expr, input row.Schema) Step {
	condition, buf := newScalar(was, input), make([]ranges.Range, 0, len(input))
	return func(it *Item) {
		if it.Stored {
			v, ok := condition(it.Old)
			it.Stored = ok && v.True()
		}
		if it.Touched && it.Stored {
			// A row that is shown keeps bounds that hold even if it then leaves.
			it.Box.Rows = it.Box.Passing(is)
		} else if it.Touched {
			it.Box = it.Box.Filter(is, buf)
		}
	}
}

// ProjectStep returns the step of a projection.
func ProjectStep(n *plan.Project) Step {
	old, buf := make([]row.Value, len(n.Exprs)), make([]ranges.Range, 0, len(n.Exprs))
	scalars := make([]scalar, len(n.Exprs))
	for c, e := range n.Exprs {
		scalars[c] = newScalar(e, n.Input.Schema())
	}
	return func(it *Item) {
		for c := 0; c < len(scalars) && it.Stored; c++ {
			old[c], it.Stored = scalars[c](it.Old)
		}
		if it.Old = old; it.Touched {
			it.Box = it.Box.Project(n.Exprs, buf)
		}
	}
}

// scalar runs the real evaluator on one row. It is not ok if the expression fails.
type scalar func([]row.Value) (v row.Value, ok bool)

func newScalar(e *expr.Expr, input row.Schema) scalar {
	if e.Kind == expr.KindColumn {
		return func(values []row.Value) (row.Value, bool) { return values[e.Column], true }
	}
	program, batch := expr.Compile(e), row.NewBatch(input)
	return func(values []row.Value) (row.Value, bool) {
		batch.Truncate(0)
		batch.AppendRow(values, 1)
		result, faults := program.Eval(batch)
		return result.Value(0), len(faults) == 0
	}
}

// Sealed keeps a node's steps apart from those above it, so that its rows can be listed in between.
type Sealed struct{ Node }

func (s Sealed) Lists() bool {
	lister, ok := s.Node.(Lister)
	return ok && lister.Lists()
}

func (s Sealed) All(visit Visit) { s.Node.(Lister).All(visit) }
