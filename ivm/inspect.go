package ivm

import (
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
)

// This file lets package impact read a view that is at rest. A reader holds until the next Load.

// Outline is the plan that the engine runs, in plain operators. Readers take the Source of its nodes.
type Outline = rewrite.Outline

// Outline returns the view's outline, pruned.
func (v *View) Outline() *Outline { return rewrite.NewOutline(v.root, true) }

// OutlineOf returns the outline of a query.
func OutlineOf(q *plan.Query) *Outline { return rewrite.NewOutline(rewrite.Query(q.Root), false) }

// WithInputs returns a copy of a node with other inputs.
func WithInputs(n plan.Node, replace func(plan.Node) plan.Node) plan.Node {
	return rewrite.WithInputs(n, replace)
}

// Conjuncts returns the parts of an AND.
func Conjuncts(e *expr.Expr) []*expr.Expr { return rewrite.Conjuncts(e) }

// Never is the cutoff of a view whose retention has dropped nothing.
const Never = operator.NoFloor

// Now returns the time of the last refresh.
func (v *View) Now() int64 { return v.graph.Now() }

// Cutoff returns the greatest time that Expire was given, or Never.
func (v *View) Cutoff() int64 { return v.graph.Cutoff() }

// KeepsRows reports whether Rows are in their own order, and not in that of an aggregate's keys.
func (v *View) KeepsRows() bool { return v.graph.KeepsRows() }

// Newest returns the time from which a stream's lateness counts. It is not ok if the view takes rows however late.
func (v *View) Newest(relation string) (newest int64, ok bool) { return v.graph.Newest(relation) }

// GroupsOf returns the reader of an aggregate.
func (v *View) GroupsOf(source plan.Node) Groups { return Groups{v.graph.GroupsOf(source)} }

type (
	// Ahead reads the rows that a rolling window's bound has yet to pass.
	Ahead = operator.Ahead
	// Limit is a place of that bound.
	Limit = operator.Limit
)

// AheadOf returns the reader of a rolling window.
func (v *View) AheadOf(source plan.Node) Ahead { return v.graph.AheadOf(source) }

// Leaders returns up to count of the first rows that a top-k holds in the partition of a row.
func (v *View) Leaders(source plan.Node, of []row.Value, count int64) [][]row.Value {
	return v.graph.Leaders(source, of, count)
}

// Feed passes all rows of a relation to push.
type Feed func(input Input, push func(*row.Batch)) error

// Run sends root's rows to out, without rewriting it, and leaves out those on which an expression fails. pause may be nil.
func Run(root plan.Node, now int64, pause func(), feed Feed, out func(*row.Batch)) error {
	graph, err := operator.New(root, operator.Once, out)
	if err != nil {
		return err
	}
	graph.Pause = pause
	graph.Advance(now)
	for _, input := range inputsOf(graph) {
		if err := feed(input, func(b *row.Batch) { graph.Push(input.Relation, b) }); err != nil {
			return err
		}
	}
	graph.Flush(now)
	return nil
}
