package operator

import (
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

type project struct {
	programs []*expr.Program // nil for a column that is not computed
	common   []*commonPart
	computed *row.Batch // borrows its vectors from the programs
	failed   failedRows
	picks    []int32
	kept     *row.Batch
}

func (g *Graph) buildProject(n *plan.Project, needs []bool, out Sink) (output, error) {
	// An expression that can fail decides whether its row exists, even if nobody reads it.
	wanted := func(c int) bool { return needs[c] || n.Exprs[c].CanFault() }
	reads := make([]bool, len(n.Input.Schema()))
	for c, e := range n.Exprs {
		if wanted(c) {
			e.MarkColumns(reads)
		}
	}
	g.step.Title = "compute " + g.spell(n.Input.Schema(), n.Exprs...)
	built, err := g.buildStage(n.Input, reads, n.Exprs, func() stage {
		p := &project{programs: make([]*expr.Program, len(n.Exprs)), computed: row.NewBatch(n.Columns), kept: row.NewBatch(n.Columns)}
		p.common = make([]*commonPart, len(n.Exprs))
		for c, e := range n.Exprs {
			if wanted(c) {
				p.programs[c], p.common[c] = expr.Compile(e), g.commonColumn(n, c)
			}
		}
		return p
	}, out)
	built.floors, built.replayDays = floorsOf(n.Exprs, built.floors), daysThrough(n, built.replayDays)
	if expire := built.expire; expire != nil {
		built.expire = func(c int) bool { return n.Exprs[c].Kind == expr.KindColumn && expire(n.Exprs[c].Column) }
	}
	return built, err
}

func (p *project) apply(b *row.Batch, faults *Faults) *row.Batch {
	p.failed = p.failed[:0]
	for c, program := range p.programs {
		if program != nil {
			values, rowFaults := p.common[c].eval(program, b)
			p.computed.Cols[c] = *values
			p.failed.mark(rowFaults, b.Weights, faults)
		}
	}
	p.computed.Weights = b.Weights
	if len(p.failed) == 0 {
		return p.computed
	}
	p.picks = p.picks[:0]
	for i, failed := range p.failed {
		if !failed {
			p.picks = append(p.picks, int32(i))
		}
	}
	p.kept.Truncate(0)
	p.kept.AppendPicked(p.computed, p.picks)
	return p.kept
}
