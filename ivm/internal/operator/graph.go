// Package operator turns a plan into a graph of operators on weighted rows.
//
// A batch pushed into a scan flows at once through the stateless operators and
// stops in the first stateful one. Flush then visits the stateful operators,
// inputs first, and each sends on its net change. An operator may also send
// changes on as it gets them, so until its flush a reader may see a row's
// retraction before the row.
//
// To add an operator, write its build function in a file of its own and add a
// case to Graph.buildOperator and to Describe.
package operator

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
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
	// replays may be under way at once, so they share no scratch memory. An operator
	// that offers it sends changes only during a flush.
	replay iter.Seq[*row.Batch]
	// replayDays, if set, is Graph.RowsOn for this output.
	replayDays func(Days) iter.Seq[*row.Batch]
	// endless means that the number of rows grows for as long as a stream runs.
	endless bool
	// floors has an entry, which may be nil, for each column; or it is empty.
	floors []*floor
	// expire, if set, makes the operator that holds the output apply a retention to
	// one of its columns. It returns false, and changes nothing, if that cannot be done.
	expire func(column int) bool
}

// Graph is a plan's operators.
type Graph struct {
	Inputs []*Input
	Faults Faults
	Eddies Eddies
	// Aggregates lists those operators, inputs first.
	Aggregates []*Aggregate
	// Rows lists the output of a Maintained graph.
	Rows iter.Seq[*row.Batch]
	// RowsOn, if set, lists the part of it that is on some days, or returns nil if it cannot.
	RowsOn func(Days) iter.Seq[*row.Batch]
	// Common is set while a batch is pushed that other graphs get too.
	Common *Common
	// Root explains the operators.
	Root *Step
	// Lookups counts probes and updates of indexes, and entries visited in them.
	Lookups int64
	// Late counts rows that were left out because the state for their time is gone.
	Late int64
	// KeyLimit bounds the distinct keys of each aggregate over append-only rows, or is 0.
	KeyLimit int
	// Pause, if set, is called after every few thousand rows of work. It may suspend, or panic.
	Pause func()
	// States lists what can leave memory. Settled means that nothing has been pushed since the last flush.
	States  []*State
	Settled bool

	mode     Mode
	stateful []stateful // inputs first
	timed    []timed    // inputs first
	now      int64
	retention
	metering
	worked int
	// operators has those that package impact reads.
	operators []builtNode
	// asleep has the operators that have left memory whole.
	asleep map[stateful]*State

	// These are used while building.
	noted  int
	shared map[plan.Node]*fanOut
	step   *Step
}

// New builds the operators for root, which send its changes to out.
func New(root plan.Node, mode Mode, out Sink) (*Graph, error) {
	g := &Graph{mode: mode, now: NoFloor, retention: retention{cutoff: NoFloor}, shared: sharedNodes(root), step: &Step{}}
	retain, retains := root.(*plan.Retain)
	if retains {
		root = retain.Input
	}
	sink := out
	built, err := g.build(root, slices.Repeat([]bool{true}, len(root.Schema())), func(b *row.Batch) { sink(b) })
	if err != nil {
		return nil, err
	}
	g.Root, g.Rows, g.shared = g.step.Inputs[0], built.replay, nil
	if pickedFromAggregate(root) {
		g.RowsOn = built.replayDays
	}
	if retains && g.Rows != nil && (built.expire == nil || !built.expire(retain.Column)) {
		g.Rows = nil
	}
	if g.Rows == nil && mode == Maintained {
		s := newStore(root.Schema(), out)
		sink, g.Rows, g.stateful = s.push, s.replay, append(g.stateful, s)
		g.RowsOn = s.replayDays
		g.Root = &Step{Title: "result", State: "its rows", Inputs: []*Step{g.Root}}
		if retains {
			s.expiry = g.newExpiry(root.Schema(), retain.Column, s.expire)
			g.Root.State = "its rows, until their retention ends"
		} else if built.endless {
			g.Root.Grows = "it keeps every row of its result; give the view a retention, or a rolling WHERE"
		}
	}
	g.finishMeters()
	return g, nil
}

// build adds the operators of a node, of whose columns out reads those in needs.
func (g *Graph) build(node plan.Node, needs []bool, out Sink) (output, error) {
	out, finish := g.metered(node, out)
	defer finish()
	if shared := g.shared[node]; shared != nil {
		return g.buildShared(node, shared, out)
	}
	return g.buildStep(node, needs, out)
}

func (g *Graph) buildStep(node plan.Node, needs []bool, out Sink) (output, error) {
	reader := g.step
	g.step = &Step{}
	reader.Inputs = append(reader.Inputs, g.step)
	defer func() { g.step = reader }()
	defer g.note(node)
	defer g.noteStates(node)
	return g.buildOperator(node, needs, func(b *row.Batch) {
		g.work(b.Len())
		out(b)
	})
}

func (g *Graph) buildOperator(node plan.Node, needs []bool, out Sink) (output, error) {
	switch n := node.(type) {
	case *plan.Scan:
		return g.buildScan(n, needs, out), nil
	case *plan.Values:
		return g.buildValues(n, out), nil
	case *plan.Clock:
		return g.buildClock(n, out), nil
	case *plan.Filter:
		return g.buildFilter(n, needs, out)
	case *plan.Project:
		return g.buildProject(n, needs, out)
	case *plan.Aggregate:
		return g.buildAggregate(n, out)
	case *plan.Join:
		return g.buildJoin(n, needs, out)
	case *rewrite.MultiJoin:
		return g.buildMultiJoin(n, needs, out)
	case *rewrite.RankFilter:
		return g.buildRankFilter(n, needs, out)
	case *rewrite.ViewTree:
		return g.buildViewTree(n, out)
	case *plan.Union:
		return g.buildUnion(n, needs, out)
	case *plan.Repeat:
		return g.buildRepeat(n, needs, out)
	case *plan.TopK:
		return g.buildTopK(n, needs, out)
	case *plan.Window:
		return g.buildWindow(n, needs, out)
	case *plan.Rolling:
		return g.buildRolling(n, needs, out)
	}
	return output{}, fmt.Errorf("the operator %T is not supported", node)
}

// Push feeds a relation's change to each scan of it.
func (g *Graph) Push(relation string, b *row.Batch) {
	g.Settled = false
	for _, input := range g.Inputs {
		if strings.EqualFold(input.Relation, relation) {
			g.Pushed += int64(b.Len())
			input.push(b, &g.Late)
		}
	}
}

// Flush brings the output up to date with what was pushed, and with the time.
func (g *Graph) Flush(now int64) {
	g.Advance(now)
	g.Settled = false
	for _, s := range g.stateful {
		if g.sleeping(s) == nil {
			s.flush(g.now)
		}
	}
	g.fadeMeters()
	for _, s := range g.States {
		s.measure()
	}
	g.Settled = true
}

// Bytes estimates the memory that the state takes.
func (g *Graph) Bytes() (total int64) {
	for _, s := range g.stateful {
		total += s.bytes()
	}
	for _, s := range g.States {
		total += s.directoryBytes()
	}
	return total
}

// Save writes the state as of the last flush.
func (g *Graph) Save(to *saved.Writer) {
	g.Faults.save(to)
	for _, n := range g.numbers() {
		to.Int(*n)
	}
	for _, s := range g.stateful {
		g.saveOperator(s, to)
	}
}

// Load reads state into a new graph of the same plan.
func (g *Graph) Load(from *saved.Reader) {
	g.Faults.load(from)
	for _, n := range g.numbers() {
		*n = from.Int()
	}
	for _, s := range g.stateful {
		s.load(from)
	}
	g.Settled = true
}

// numbers lists the state that belongs to no one operator. A graph that ignores
// the time, or a stream's order, keeps neither, so its state depends on the rows alone.
func (g *Graph) numbers() []*int64 {
	numbers := []*int64{&g.Late, &g.cutoff}
	if len(g.timed) > 0 {
		numbers = append(numbers, &g.now)
	}
	for _, input := range g.Inputs {
		if input.gate != nil && input.gate.armed {
			numbers = append(numbers, &input.gate.newest)
		}
	}
	return numbers
}
