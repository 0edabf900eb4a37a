package impact

import (
	"github.com/crocoedge/crocoedge/impact/internal/arrive"
	"github.com/crocoedge/crocoedge/impact/internal/pairing"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// input is a relation that a view reads.
type input struct {
	scan  *plan.Scan
	needs []bool
	// entry takes the relation's changes, and hands them to readers. copies has those of them that keep a copy.
	entry           arrive.Sink
	readers, copies fanOut
	copied          bool
}

func (in *input) refuses(weight int64) bool {
	return weight == 0 || weight < 0 && in.scan.AppendOnly || max(weight, -weight) >= 1<<20
}

// takesWhole is a short cut for a block that goes straight to one aggregate. It reports whether it applied.
func (in *input) takesWhole(s *row.Summary) bool {
	if _, ungated := in.entry.(*fanOut); !ungated || len(in.readers) != 1 {
		return false
	}
	ledger, ok := in.readers[0].(*arrive.Ledger)
	return ok && ledger.Whole(s, in.scan.Columns)
}

type fanOut []arrive.Sink

func (f *fanOut) Rows(b *row.Batch) {
	for _, sink := range *f {
		sink.Rows(b)
	}
}

func (f *fanOut) Box(box ranges.Box, goes bool) {
	for _, sink := range *f {
		sink.Box(box, goes)
	}
}

func (b *viewBuilder) addInput(n *plan.Scan) {
	in := b.input(n.Relation)
	if in == nil {
		in = &input{scan: n, needs: make([]bool, len(n.Columns))}
		in.entry, b.inputs = &in.readers, append(b.inputs, in)
		b.addGate(in)
	}
	for c, needed := range b.outline.Needs[n] {
		in.needs[c] = in.needs[c] || needed
	}
}

func (b *viewBuilder) addGate(in *input) {
	view, scan := b.view, in.scan
	if _, dropsLateRows := view.Newest(scan.Relation); !dropsLateRows {
		return
	}
	gate := arrive.NewGate(scan, func() int64 {
		newest, _ := view.Newest(scan.Relation)
		return newest
	}, in.entry)
	in.entry, b.resets = gate, append(b.resets, gate.Reset)
	in.needs[scan.Timing.EventTime], in.needs[scan.Timing.Arrival] = true, true
}

// hasLowerRule reports whether package arrive has an operator for a node.
func hasLowerRule(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan, *plan.Values, *plan.Filter, *plan.Project, *plan.Union, *plan.Rolling:
		return true
	case *plan.Join:
		return pairing.HasRule(n)
	}
	return false
}

// isTables reports whether the rows of a node of the lower part follow from the tables' rows alone, and add up.
func isTables(root plan.Node) bool {
	return !hasNode(root, func(node plan.Node) bool {
		switch n := node.(type) {
		case *plan.Scan:
			return n.AppendOnly || n.Timing != nil
		case *plan.Join:
			return n.Kind != plan.InnerJoin
		}
		_, rolls := node.(*plan.Rolling)
		return rolls
	})
}

// retracts reports whether a node of the lower part may send rows that go.
func retracts(root plan.Node) bool {
	return hasNode(root, func(node plan.Node) bool {
		switch n := node.(type) {
		case *plan.Scan:
			return !n.AppendOnly
		case *plan.Join:
			return n.Kind != plan.InnerJoin
		}
		_, rolls := node.(*plan.Rolling)
		return rolls
	})
}

func hasNode(root plan.Node, wanted func(plan.Node) bool) (found bool) {
	plan.Walk(root, func(n plan.Node) { found = found || wanted(n) })
	return found
}

// feed builds the operators of a node of the lower part. With copies, out is also to get its contents at a load.
func (b *viewBuilder) feed(node plan.Node, out arrive.Sink, copies bool) {
	if b.operators++; b.operators > operatorsMax {
		return
	}
	switch n := node.(type) {
	case *plan.Scan:
		in := b.input(n.Relation)
		if in.readers = append(in.readers, out); copies {
			in.copies, in.copied = append(in.copies, out), true
		}
	case *plan.Values:
		if copies {
			b.constants = append(b.constants, func() { pushValues(n, out) })
		}
	case *plan.Filter:
		b.feed(n.Input, arrive.NewFilter(n.Condition, n.Schema(), out), copies)
	case *plan.Project:
		b.feed(n.Input, arrive.NewProject(n, out), copies)
	case *plan.Union:
		for _, part := range n.Parts {
			b.feed(part, out, copies)
		}
	case *plan.Rolling:
		view := b.view
		window := arrive.NewRolling(n, view.AheadOf(b.outline.Source[n]), b.outline.Needs[n], out)
		b.resets = append(b.resets, func() { window.Reset(view.Now()) })
		b.feed(n.Input, window, false)
		b.windows = append(b.windows, window)
	case *plan.Join:
		b.feedJoin(n, out, copies)
	}
}

func (b *viewBuilder) feedJoin(n *plan.Join, out arrive.Sink, copied bool) {
	copies := [2]bool{isTables(n.Left), isTables(n.Right)}
	join := arrive.NewJoin(&b.phase, n, [2][]bool{b.outline.Needs[n.Left], b.outline.Needs[n.Right]}, copies, out)
	join.Copied = copied
	b.unloads = append(b.unloads, join.Unload)
	for side, input := range n.Inputs() {
		b.feed(input, join.Input(side), copies[side])
	}
}

func pushValues(n *plan.Values, out arrive.Sink) {
	inBatches(n.Columns, out.Rows, func(add func([]row.Value, int64)) {
		for _, values := range n.Rows {
			add(values, 1)
		}
	})
}
