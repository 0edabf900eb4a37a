package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/eddy"
)

// Eddies is what a graph's adaptive operators share.
type Eddies struct {
	// Fixed makes them keep the plan's order, as a baseline.
	Fixed bool
	// Steps counts the rows that they gave to a conjunct or a probe.
	Steps int64
}

// next returns the place in ready of the step that some rows will go through now.
func (e *Eddies) next(lottery *eddy.Lottery, ready []int, rows int) int {
	if e.Steps += int64(rows); e.Fixed {
		return 0
	}
	return lottery.Draw(ready)
}

// eddyFilter tests conjuncts that cannot fail one after another, each on the rows that are left.
type eddyFilter struct {
	filter
	eddies  *Eddies
	lottery *eddy.Lottery
	tests   []*expr.Program
	reads   [][]int // by conjunct: its columns
	ready   []int
	left    *row.Batch
}

func (g *Graph) newEddyFilter(schema row.Schema, conjuncts []*expr.Expr, needs []bool) *eddyFilter {
	f := &eddyFilter{filter: filter{needs: needs, kept: row.NewBatch(schema)}, eddies: &g.Eddies, left: row.NewBatch(schema)}
	var costs []float64
	for _, e := range conjuncts {
		reads := make([]bool, len(schema))
		e.MarkColumns(reads)
		f.tests, f.reads, costs = append(f.tests, expr.Compile(e)), append(f.reads, markedColumns(reads)), append(costs, 1+testCost(e))
	}
	f.lottery = eddy.New(costs)
	return f
}

func markedColumns(marks []bool) (columns []int) {
	for c, marked := range marks {
		if marked {
			columns = append(columns, c)
		}
	}
	return columns
}

// testCost guesses an expression's work for a row. Timing it would make the order unrepeatable.
func testCost(e *expr.Expr) (cost float64) {
	for _, arg := range e.Args {
		cost += testCost(arg)
	}
	switch {
	case len(e.Args) == 0:
		return 0
	case e.Args[0].Type != row.Text:
		return cost + 1
	case e.Func == "=" || e.Func == "<>":
		return cost + 3
	}
	return cost + 10
}

func (f *eddyFilter) apply(b *row.Batch, _ *Faults) *row.Batch {
	f.lottery.Enter(b.Len())
	f.picks, f.ready = f.picks[:0], f.ready[:0]
	for i := range b.Weights {
		f.picks = append(f.picks, int32(i))
	}
	for step := range f.tests {
		f.ready = append(f.ready, step)
	}
	for len(f.ready) > 0 && len(f.picks) > 0 {
		taken := len(f.picks)
		at := f.eddies.next(f.lottery, f.ready, taken)
		f.test(f.ready[at], b)
		f.lottery.Record(f.ready[at], taken, len(f.picks))
		f.ready = slices.Delete(f.ready, at, at+1)
	}
	return f.survivors(b)
}

func (f *eddyFilter) test(step int, b *row.Batch) {
	if len(f.picks) < b.Len() {
		for _, c := range f.reads[step] {
			f.left.Cols[c].Pick(&b.Cols[c], f.picks)
		}
		f.left.Weights = b.Weights[:len(f.picks)] // only their number matters
		b = f.left
	}
	verdicts, _ := f.tests[step].Eval(b)
	kept := 0
	for i, pick := range f.picks {
		if f.picks[kept] = pick; !verdicts.IsNull(i) {
			kept += int(verdicts.Ints[i])
		}
	}
	f.picks = f.picks[:kept]
}
