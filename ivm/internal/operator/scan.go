package operator

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Input is a relation that a graph reads, and the columns that any scan of it needs.
type Input struct {
	Relation string
	Needs    []bool
	scans    []*scan
	// gate is set for a stream that has a lateness.
	gate *gate
}

// scan drops the columns that its reader does not need, and cuts long batches so
// that no operator's scratch memory grows with them.
type scan struct {
	needs  []bool
	pruned row.Batch
	out    Sink
}

func (g *Graph) buildScan(n *plan.Scan, needs []bool, out Sink) output {
	at := slices.IndexFunc(g.Inputs, func(in *Input) bool { return strings.EqualFold(in.Relation, n.Relation) })
	if at < 0 {
		at, g.Inputs = len(g.Inputs), append(g.Inputs, &Input{Relation: n.Relation, Needs: make([]bool, len(needs))})
	}
	input := g.Inputs[at]
	for c, needed := range needs {
		input.Needs[c] = input.Needs[c] || needed
	}
	input.scans = append(input.scans, &scan{needs, *row.NewBatch(n.Columns), out})
	g.step.Title = "scan " + n.Relation
	built := output{appendOnly: n.AppendOnly || g.mode == Once, endless: n.Timing != nil}
	if t := n.Timing; t != nil && t.Lateness != plan.NoLimit && g.mode == Maintained {
		if input.gate == nil {
			input.gate = &gate{timing: t, needs: input.Needs, newest: NoFloor, kept: row.NewBatch(n.Columns)}
		}
		built.floors = make([]*floor, len(n.Columns))
		built.floors[t.EventTime] = input.gate.floor()
	}
	return built
}

func (in *Input) push(b *row.Batch, late *int64) {
	if in.gate != nil && in.gate.armed {
		b = in.gate.admit(b, late)
	}
	for from := 0; from < b.Len(); from += row.BatchRows {
		for _, s := range in.scans {
			s.push(b, from, min(from+row.BatchRows, b.Len()))
		}
	}
}

func (s *scan) push(b *row.Batch, from, to int) {
	for c, needed := range s.needs {
		if needed {
			s.pruned.Cols[c] = b.Cols[c].Slice(from, to)
		}
	}
	s.pruned.Weights = b.Weights[from:to]
	s.out(&s.pruned)
}
