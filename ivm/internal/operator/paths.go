package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
)

// Hold says what an operator does with its input until a flush. Those that hold any cut a plan into paths.
type Hold uint8

const (
	// Passes holds nothing.
	Passes Hold = iota
	// Folds sends a change for each group that was touched, however many rows touched it.
	Folds
	// Pairs sends changes for each row that it held.
	Pairs
)

const (
	// meterKeep is what a meter's past weighs after a flush that it had a part in.
	meterKeep = 0.8
	// After keysInFull rows between flushes, one key in keyStride is sampled: a prime, as devices may take turns.
	keysInFull, keyStride = 2048, 17
)

// Meter counts the rows round one operator of a Maintained graph. The counts fade, so only their ratios mean anything.
type Meter struct {
	Step *Step
	// Scans is the relation that a scan reads.
	Scans  string
	Inputs []Flow
	Hold   Hold
	// Last means that a flush of it would change the view's rows.
	Last bool
	// Out counts the rows sent, and Releases the flushes that had rows to work on.
	Out, Releases float64

	holder stateful
	// held counts the rows taken since its last flush. used means that it has sent or taken any since the graph's.
	held int
	used bool
}

// Flow is one input of an operator.
type Flow struct {
	// From is an index into Graph.Meters.
	From int
	// Rows came in. Caused counts the rows that a binary join sent on account of them.
	Rows, Caused float64
}

// KeySampler gets a key that stands for so many rows of one input of an aggregate or a join.
type KeySampler func(meter, input int, key []byte, rows float64)

// metering is a graph's share of this file.
type metering struct {
	// Meters lists the operators, inputs first.
	Meters []*Meter
	Sample KeySampler
	// Worked counts the rows that operators have handled, and Pushed those that the graph was given.
	Worked, Pushed int64

	sampled []byte
	// These are used while building.
	reader  *Meter
	claimed stateful
	meterOf map[plan.Node]int
}

// metered puts a meter on a node that is about to be built. finish must follow the building.
func (g *Graph) metered(node plan.Node, out Sink) (counting Sink, finish func()) {
	if g.mode != Maintained {
		return out, func() {}
	}
	m, reader, input := &Meter{}, g.reader, 0
	at, again := g.meterOf[node]
	if reader != nil {
		input, reader.Inputs = len(reader.Inputs), append(reader.Inputs, Flow{})
	}
	g.reader = m
	counting = func(b *row.Batch) {
		m.sent(b.Len())
		if out(b); reader != nil {
			g.took(reader, input, b)
		}
	}
	return counting, func() {
		if g.reader = reader; !again {
			at = g.addMeter(m, node)
		}
		if reader != nil {
			reader.Inputs[input].From = at
		}
	}
}

func (g *Graph) addMeter(m *Meter, node plan.Node) (at int) {
	at, g.Meters, m.Step = len(g.Meters), append(g.Meters, m), g.step.Inputs[len(g.step.Inputs)-1]
	if g.shared[node] != nil {
		if g.meterOf == nil {
			g.meterOf = map[plan.Node]int{}
		}
		g.meterOf[node] = at
	}
	if scan, ok := node.(*plan.Scan); ok {
		m.Scans = scan.Relation
	}
	if len(g.stateful) == 0 || g.stateful[len(g.stateful)-1] == g.claimed {
		return at
	}
	switch g.claimed = g.stateful[len(g.stateful)-1]; g.claimed.(type) {
	case *partitionLimit, *rolling, *multiJoin:
	case *join, *rankFilter, *over:
		m.holder, m.Hold = g.claimed, Pairs
	default:
		m.holder, m.Hold = g.claimed, Folds
	}
	return at
}

// finishMeters follows the building of the graph.
func (g *Graph) finishMeters() {
	if g.meterOf = nil; len(g.Meters) > 0 && !g.KeepsRows() {
		g.markLast(g.Meters[len(g.Meters)-1])
	}
}

func (g *Graph) markLast(m *Meter) {
	if m.Last = m.Hold != Passes; !m.Last {
		for _, input := range m.Inputs {
			g.markLast(g.Meters[input.From])
		}
	}
}

func (m *Meter) sent(rows int) {
	m.Out, m.used = m.Out+float64(rows), true
	if j, ok := m.holder.(*join); ok {
		side := leftSide
		if len(j.sides[rightSide].rows.Pending()) > 0 { // A flush applies the right's changes first.
			side = rightSide
		}
		m.Inputs[side].Caused += float64(rows)
	}
}

func (g *Graph) took(m *Meter, input int, b *row.Batch) {
	if g.Sample != nil {
		g.sampleKeys(m, input, b)
	}
	m.Inputs[input].Rows += float64(b.Len())
	m.held, m.used = min(m.held+b.Len(), keysInFull), true
}

func (g *Graph) sampleKeys(m *Meter, input int, b *row.Batch) {
	var cols []row.Vector
	switch holder := m.holder.(type) {
	case *Aggregate:
		cols = b.Cols[:len(holder.node.Keys)]
	case *join:
		if cols = holder.sides[input].keyCols; len(cols) == 0 || holder.probes {
			return
		}
	default:
		return
	}
	stride, at := 1, slices.Index(g.Meters, m)
	if m.held >= keysInFull {
		stride = min(keyStride, b.Len())
	}
	for i := 0; i < b.Len(); i += stride {
		g.sampled = keys.Append(g.sampled[:0], cols, i)
		g.Sample(at, input, g.sampled, float64(stride))
	}
}

func (m *Meter) released() {
	if m.held > 0 || len(m.Inputs) == 0 && m.used {
		m.Releases, m.held = m.Releases+1, 0
	}
}

// fadeMeters follows a flush.
func (g *Graph) fadeMeters() {
	for _, m := range g.Meters {
		if !m.used {
			continue
		}
		m.released()
		m.Out, m.Releases, m.used = m.Out*meterKeep, m.Releases*meterKeep, false
		for i := range m.Inputs {
			m.Inputs[i].Rows *= meterKeep
			m.Inputs[i].Caused *= meterKeep
		}
	}
}

// InheritMeters takes over what another graph of the same plan has counted.
func (g *Graph) InheritMeters(from *Graph) {
	for i, m := range g.Meters {
		m.Out, m.Releases = from.Meters[i].Out, from.Meters[i].Releases
		copy(m.Inputs, from.Meters[i].Inputs)
	}
}

// Forgets reports whether an operator forgets rows by a stream's lateness. Its flush
// relies on all that feeds it having been flushed, so no path may outrun those.
func (g *Graph) Forgets() bool {
	return slices.ContainsFunc(g.Inputs, func(in *Input) bool { return in.gate != nil && in.gate.armed })
}

// FlushAhead flushes the operators that release picks, as far as that is safe. The graph sends no output.
func (g *Graph) FlushAhead(release func(meter int) bool) {
	holding, forgets := make([]bool, len(g.Meters)), g.Forgets()
	for i, m := range g.Meters {
		holding[i] = slices.ContainsFunc(m.Inputs, func(input Flow) bool { return holding[input.From] })
		switch {
		case m.Hold == Passes:
		case m.Last || forgets && holding[i] || !release(i):
			holding[i] = true
		default:
			m.holder.flush(g.now)
			m.released()
		}
	}
}
