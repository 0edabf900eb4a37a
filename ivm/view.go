// Package ivm is the one engine that evaluates plans. A relation is a set of rows
// with signed weights, and every operator turns changes of its input into changes
// of its output. A View keeps its operators between refreshes; a Query feeds the
// same operators from empty.
//
// A view's contents, and their order, depend only on the rows that it was given:
// not on their order, their batches, or when it was committed, saved or loaded.
// A row whose expression fails is left out and counted, and can be retracted.
//
// At a commit no input row's weight may be negative, and a scan marked AppendOnly
// must never get a negative one. Nothing here locks. The package is not offered as an API.
package ivm

import (
	"iter"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

// Input is a relation that a plan reads. Batches pushed for it are as wide as the
// relation, but only the columns in Needs have to be loaded.
type Input struct {
	Relation string
	Needs    []bool
}

func inputsOf(g *operator.Graph) []Input {
	inputs := make([]Input, len(g.Inputs))
	for i, in := range g.Inputs {
		inputs[i] = Input{in.Relation, in.Needs}
	}
	return inputs
}

// View is a plan's result, kept up to date. It must not be read or saved between
// a Push and the next Commit, nor pushed to while it is being read or saved.
type View struct {
	root    plan.Node
	graph   *operator.Graph
	changed func(*row.Batch)
}

// NewView returns the view of root over empty relations.
func NewView(root plan.Node) (*View, error) {
	v := &View{root: root}
	var err error
	if v.graph, err = v.newGraph(); err != nil {
		return nil, err
	}
	v.graph.Flush(0)
	return v, nil
}

func (v *View) newGraph() (*operator.Graph, error) {
	return operator.New(v.root, operator.Maintained, func(b *row.Batch) {
		if v.changed != nil {
			v.changed(b)
		}
	})
}

// Inputs lists the relations that the view reads, each once.
func (v *View) Inputs() []Input { return inputsOf(v.graph) }

// Push folds in a change of one relation.
func (v *View) Push(relation string, b *row.Batch) { v.graph.Push(relation, b) }

// Commit ends a refresh. Unless it is nil, changed gets the change in the view's
// rows. That may hold a row and its retraction, if the view hides what changed in a group.
func (v *View) Commit(now int64, changed func(*row.Batch)) {
	v.changed = changed
	v.graph.Flush(now)
	v.changed = nil
}

// Rows lists the contents with positive weights, in the order of the group keys
// or, if there is no aggregate, of the rows.
func (v *View) Rows() iter.Seq[*row.Batch] { return v.graph.Rows }

// Failures returns the number of rows that are left out because an expression or
// an aggregate fails on them, and one of the causes.
func (v *View) Failures() (rows int64, cause string) { return v.graph.Faults.Summary() }

// StateBytes estimates the view's memory, contents included, without visiting them.
func (v *View) StateBytes() int64 { return v.graph.Bytes() }
