package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
)

type filter struct {
	condition *expr.Program
	needs     []bool
	failed    failedRows
	picks     []int32
	kept      *row.Batch
}

func (g *Graph) buildFilter(n *plan.Filter, needs []bool, out Sink) (output, error) {
	reads := slices.Clone(needs)
	n.Condition.MarkColumns(reads)
	g.step.Title = "filter " + g.spell(n.Input.Schema(), n.Condition)
	if conjuncts := rewrite.Conjuncts(n.Condition); len(conjuncts) > 1 && !n.Condition.CanFault() {
		g.step.Title += " (in adaptive order)"
		return g.buildStage(n.Input, reads, []*expr.Expr{n.Condition}, func() stage {
			f := g.newEddyFilter(n.Schema(), conjuncts, needs)
			return g.shareFilter(n, f, &f.filter)
		}, out)
	}
	return g.buildStage(n.Input, reads, []*expr.Expr{n.Condition}, func() stage {
		f := &filter{condition: expr.Compile(n.Condition), needs: needs, kept: row.NewBatch(n.Schema())}
		return g.shareFilter(n, f, f)
	}, out)
}

func (f *filter) apply(b *row.Batch, faults *Faults) *row.Batch {
	verdicts, rowFaults := f.condition.Eval(b)
	f.failed = f.failed[:0]
	f.failed.mark(rowFaults, b.Weights, faults)
	f.picks = f.picks[:0]
	for i := range b.Weights {
		if !f.failed.has(i) && verdicts.True(i) {
			f.picks = append(f.picks, int32(i))
		}
	}
	return f.survivors(b)
}

// survivors returns the needed columns of the rows in picks.
func (f *filter) survivors(b *row.Batch) *row.Batch {
	if len(f.picks) == b.Len() {
		return b
	}
	f.kept.Truncate(0)
	for c, needed := range f.needs {
		if needed {
			f.kept.Cols[c].Pick(&b.Cols[c], f.picks)
		}
	}
	for _, i := range f.picks {
		f.kept.Weights = append(f.kept.Weights, b.Weights[i])
	}
	return f.kept
}
