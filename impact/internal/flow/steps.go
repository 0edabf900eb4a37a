package flow

import (
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Steps is a chain of filters and projections.
type Steps []func(*Item)

// NewSteps prepares a chain that has no aggregate.
func NewSteps(nodes []plan.Node) Steps {
	var steps Steps
	for _, node := range nodes {
		switch n := node.(type) {
		case *plan.Filter:
			steps = append(steps, filterStep(n))
		case *plan.Project:
			steps = append(steps, projectStep(n))
		}
	}
	return steps
}

// Apply moves an item to the top of the chain, where it is valid until the next
// call. It returns false if there is no row for the item, now or after a refresh.
func (s Steps) Apply(it *Item) bool {
	for _, step := range s {
		if !it.matters() {
			return false
		}
		step(it)
	}
	return it.matters()
}

func (it *Item) matters() bool { return it.Stored || it.Touched && it.Box.Rows.High > 0 }

func filterStep(n *plan.Filter) func(*Item) {
	condition, buf := newScalar(n.Condition, n.Schema()), make([]ranges.Range, 0, len(n.Schema()))
	return func(it *Item) {
		if it.Stored {
			v, ok := condition(it.Old)
			it.Stored = ok && v.True()
		}
		if it.Touched && it.Stored {
			// A row that is shown keeps bounds that hold even if it then leaves.
			it.Box.Rows = it.Box.Passing(n.Condition)
		} else if it.Touched {
			it.Box = it.Box.Filter(n.Condition, buf)
		}
	}
}

func projectStep(n *plan.Project) func(*Item) {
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

// FilterStep is the step of a condition.
func FilterStep(condition *expr.Expr, input row.Schema) func(*Item) {
	return filterStep(&plan.Filter{Input: &plan.Scan{Columns: input}, Condition: condition})
}
