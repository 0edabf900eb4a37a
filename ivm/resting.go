package ivm

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
	"github.com/crocoedge/crocoedge/ivm/internal/spill"
)

// This file lets a view's operator states leave memory between refreshes.

type (
	// State is one that can. It holds until the next Load.
	State = operator.State
	// Place is where it is.
	Place = operator.Place
	// Step is an operator, with its inputs.
	Step = operator.Step
	// SpillFile holds one state.
	SpillFile = spill.File
)

// The places.
const (
	Kept    = operator.Kept
	Spilled = operator.Spilled
	Dropped = operator.Dropped
)

// ErrStateLost breaks a view that needed a state which was dropped, or whose file is damaged.
// It has then reported no change of that commit.
var ErrStateLost = spill.ErrLost

// States lists those that can leave memory, in an order that depends only on the plan.
// Save writes a dropped one as empty, so the caller must drop it again after Load.
func (v *View) States() []*State { return v.graph.States }

// InMemory reports whether every state is kept.
func (v *View) InMemory() bool {
	return !slices.ContainsFunc(v.graph.States, func(s *State) bool { return s.Place() != Kept })
}

// RootStep returns the operator that gives the view's rows.
func (v *View) RootStep() *Step { return v.graph.Root }

// Settled reports whether all that was pushed has been committed. Only then may a state move.
func (v *View) Settled() bool { return v.graph.Settled && v.err == nil }

// Spill moves a state to its file, or what it has gained since. After an error other than
// the view's own, the state is still whole.
func (v *View) Spill(s *State, create func() (SpillFile, error)) (err error) {
	if attempt(&v.err, func() { err = s.Spill(create) }); v.err != nil {
		return v.err
	}
	return err
}

// Become replaces the view's state, even if it is broken, with that of another view of the same plan, which must not be used again.
func (v *View) Become(other *View) {
	other.graph.Succeed(v.graph)
	other.changed = func(b *row.Batch) {
		if v.changed != nil {
			v.changed(b)
		}
	}
	v.graph, v.err = other.graph, nil
}
