// Package operator turns a plan into a graph of operators on weighted rows.
//
// A batch pushed into a scan flows at once through the stateless operators and
// stops in the first stateful one. Flush then visits the stateful operators,
// inputs first, and each sends on its net change.
//
// To add an operator, write its build function in a file of its own and add a
// case to Graph.build and to Describe.
package operator

import (
	"fmt"
	"iter"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// Sink takes an operator's output, in batches that are never empty.
type Sink func(*row.Batch)

// Mode says how a graph will be used.
type Mode uint8

const (
	// Maintained graphs are flushed many times, and can list their output.
	Maintained Mode = iota
	// Once graphs get positive weights only and are flushed once.
	Once
)

// stateful is an operator that holds rows back until a flush.
type stateful interface {
	flush(now int64)
	bytes() int64
	save(to *saved.Writer)
	// load reads into an operator that has seen no row and no flush.
	load(from *saved.Reader)
}

// output is what an operator's reader may rely on.
type output struct {
	appendOnly bool
	// replay lists the whole output as of the last flush, in an order that depends
	// only on the contents. It is nil if the state is not enough for that. Several
	// replays may be under way at once, so they share no scratch memory.
	replay iter.Seq[*row.Batch]
}

// Graph is a plan's operators.
type Graph struct {
	Inputs []*Input
	Faults Faults
	// Aggregates lists those operators, inputs first.
	Aggregates []*Aggregate
	// Rows lists the output of a Maintained graph.
	Rows iter.Seq[*row.Batch]

	mode     Mode
	stateful []stateful // inputs first
}

// New builds the operators for root, which send its changes to out.
func New(root plan.Node, mode Mode, out Sink) (*Graph, error) {
	g := &Graph{mode: mode}
	needs := make([]bool, len(root.Schema()))
	for i := range needs {
		needs[i] = true
	}
	sink := out
	built, err := g.build(root, needs, func(b *row.Batch) { sink(b) })
	if err != nil {
		return nil, err
	}
	if g.Rows = built.replay; g.Rows == nil && mode == Maintained {
		s := newStore(root.Schema(), out)
		sink, g.Rows, g.stateful = s.push, s.replay, append(g.stateful, s)
	}
	return g, nil
}

// build adds the operators of a node, of whose columns out reads those in needs.
func (g *Graph) build(node plan.Node, needs []bool, out Sink) (output, error) {
	switch n := node.(type) {
	case *plan.Scan:
		return g.buildScan(n, needs, out), nil
	case *plan.Values:
		return g.buildValues(n, out), nil
	case *plan.Filter:
		return g.buildFilter(n, needs, out)
	case *plan.Project:
		return g.buildProject(n, needs, out)
	case *plan.Aggregate:
		return g.buildAggregate(n, out)
	}
	return output{}, fmt.Errorf("the operator %T is not supported", node)
}

// Push feeds a relation's change to each scan of it.
func (g *Graph) Push(relation string, b *row.Batch) {
	for _, input := range g.Inputs {
		if strings.EqualFold(input.Relation, relation) {
			input.push(b)
		}
	}
}

// Flush brings the output up to date with what was pushed.
func (g *Graph) Flush(now int64) {
	for _, s := range g.stateful {
		s.flush(now)
	}
}

// Bytes estimates the memory that the state takes.
func (g *Graph) Bytes() (total int64) {
	for _, s := range g.stateful {
		total += s.bytes()
	}
	return total
}

// Save writes the state as of the last flush.
func (g *Graph) Save(to *saved.Writer) {
	g.Faults.save(to)
	for _, s := range g.stateful {
		s.save(to)
	}
}

// Load reads state into a new graph of the same plan.
func (g *Graph) Load(from *saved.Reader) {
	g.Faults.load(from)
	for _, s := range g.stateful {
		s.load(from)
	}
}
