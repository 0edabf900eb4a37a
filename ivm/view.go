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
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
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
	root    plan.Node // rewritten
	graph   *operator.Graph
	changed func(*row.Batch)
	err     error
}

// NewView returns the view of root over empty relations.
func NewView(root plan.Node) (*View, error) {
	v := &View{root: rewrite.View(root)}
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

// SetPause names a function to call now and then during Advance, Push and Commit. It may
// suspend. If it returns an error, the view does no more work and must be thrown away.
func (v *View) SetPause(pause func() error) { v.graph.Pause = abortOn(pause) }

// Err returns the error with which a pause or a lost state broke the view, if one did.
func (v *View) Err() error { return v.err }

// Advance begins a refresh by moving now() on. That is optional, but spares a
// rolling window from keeping pushed rows that the commit would drop again.
func (v *View) Advance(now int64) { attempt(&v.err, func() { v.graph.Advance(now) }) }

// Push folds in a change of one relation. A stream's rows must come in the order of their arrival.
func (v *View) Push(relation string, b *row.Batch) {
	attempt(&v.err, func() { v.graph.Push(relation, b) })
}

// NextChange returns a time before which the view cannot change without new input,
// or math.MaxInt64 if it never can.
func (v *View) NextChange() int64 { return v.graph.NextChange() }

// Expire applies the view's retention, if it has one, between refreshes: rows before the cutoff
// go without being reported as changes, and later input for them counts as late. The cutoff never moves back.
func (v *View) Expire(cutoff int64) { attempt(&v.err, func() { v.graph.Expire(cutoff) }) }

// LateRows counts rows that were left out for coming after the stream's lateness or the view's retention.
func (v *View) LateRows() int64 { return v.graph.Late }

// Lookups counts the work done in indexes since the view was made or loaded.
func (v *View) Lookups() int64 { return v.graph.Lookups }

// AdaptiveSteps counts the rows that were given to a conjunct or a join probe whose place in the order is drawn by lottery.
func (v *View) AdaptiveSteps() int64 { return v.graph.Eddies.Steps }

// FixOrder turns the lottery off until the next Load, so that conjuncts and probes run as written. It is a baseline for measuring.
func (v *View) FixOrder() { v.graph.Eddies.Fixed = true }

// Commit ends a refresh. Unless it is nil, changed gets the change in the view's
// rows. That may hold a row and its retraction, if the view hides what changed in a group.
func (v *View) Commit(now int64, changed func(*row.Batch)) {
	v.changed = changed
	attempt(&v.err, func() { v.graph.Flush(now) })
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
