package ivm

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/crocoedge/crocoedge/ivm/internal/operator"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// This file lets a copy of a view work ahead of its commit, and counts work.

type (
	// Meter counts the rows round one operator.
	Meter = operator.Meter
	// KeySampler gets samples of the keys that aggregates and joins are given.
	KeySampler = operator.KeySampler
)

// What an operator does with its input until a commit.
const (
	Passes = operator.Passes
	Folds  = operator.Folds
	Pairs  = operator.Pairs
)

// Meters lists the operators, inputs first, in an order that depends only on the plan.
func (v *View) Meters() []*Meter { return v.graph.Meters }

// SampleKeys names a sampler, until the next Load.
func (v *View) SampleKeys(sample KeySampler) { v.graph.Sample = sample }

// Forgets reports whether RunAhead releases an operator only together with all that feed it.
func (v *View) Forgets() bool { return v.graph.Forgets() }

// TakeWork returns the rows pushed since the last call, and the rows and index entries that operators have handled.
func (v *View) TakeWork() (pushed, work int64) {
	g := v.graph
	pushed, work = g.Pushed, g.Worked+g.Lookups
	g.Pushed, g.Worked = 0, -g.Lookups
	return pushed, work
}

// Fork returns a copy of a view that is at rest, and the bytes that it took to make. It calls pause now and then.
func (v *View) Fork(pause func()) (fork *View, size int, err error) {
	if !v.InMemory() {
		return nil, 0, errors.New("some of the view's state is not in memory")
	}
	image := pausingBuffer{pause: pause}
	to := saved.NewWriter(&image)
	attempt(&v.err, func() { v.graph.Save(to) })
	if err := cmp.Or(v.err, to.Close()); err != nil {
		return nil, 0, err
	}
	fork, size = &View{root: v.root}, image.Len()
	if fork.graph, err = fork.newGraph(); err != nil {
		return nil, 0, err
	}
	from := saved.NewReader(&image)
	fork.graph.Load(from)
	fork.graph.KeyLimit = v.graph.KeyLimit
	fork.graph.InheritMeters(v.graph)
	fork.TakeWork()
	return fork, size, from.Close()
}

// RunAhead does some of the next Commit's work: the operators that release picks, by their place in Meters, send on
// what they hold. The view reports no change until that Commit, and must not be read or saved before it.
func (v *View) RunAhead(release func(meter int) bool) {
	attempt(&v.err, func() { v.graph.FlushAhead(release) })
}

type pausingBuffer struct {
	bytes.Buffer
	pause func()
}

func (b *pausingBuffer) Write(p []byte) (int, error) {
	b.pause()
	return b.Buffer.Write(p)
}

func (b *pausingBuffer) Read(p []byte) (int, error) {
	b.pause()
	return b.Buffer.Read(p)
}
