package operator

import (
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Common holds what graphs have computed from one batch, so that the next graph need not.
// The results are borrowed from the operator that computed them.
type Common struct {
	// Batch counts the batches, from 1. Reused counts the results that were not computed again.
	Batch, Reused int64
	results       map[string]*commonResult
}

// commonResult is an expression's values, or the rows that a filter picks, for one batch.
type commonResult struct {
	batch  int64
	values *row.Vector
	picks  []int32
}

// commonPart ties a filter or an expression to its result in whichever Common the graph is given.
type commonPart struct {
	graph  *Graph
	node   plan.Node
	name   string
	in     *Common
	result *commonResult
}

// newCommonPart returns nil unless the rows that reach a node follow from the pushed batch alone.
func (g *Graph) newCommonPart(node plan.Node) *commonPart {
	for below := node; g.mode == Maintained; below = below.Inputs()[0] {
		switch n := below.(type) {
		case *plan.Filter, *plan.Project:
			continue
		case *plan.Scan:
			if n.Timing == nil || n.Timing.Lateness == plan.NoLimit {
				return &commonPart{graph: g, node: node}
			}
		}
		break
	}
	return nil
}

// find returns the place of the result, or nil if nothing is shared now, and whether it is filled.
func (p *commonPart) find() (_ *commonResult, known bool) {
	if p == nil || p.graph.Common == nil {
		return nil, false
	}
	if p.in != p.graph.Common {
		p.join(p.graph.Common)
	}
	if known = p.result.batch == p.in.Batch; known {
		p.in.Reused++
	}
	return p.result, known
}

func (p *commonPart) join(in *Common) {
	if p.name == "" {
		p.name, _ = Describe(p.node)
	}
	if in.results == nil {
		in.results = map[string]*commonResult{}
	}
	if in.results[p.name] == nil {
		in.results[p.name] = &commonResult{}
	}
	p.in, p.result = in, in.results[p.name]
}

// commonColumn is newCommonPart for one expression of a projection. A bare column is not worth it.
func (g *Graph) commonColumn(n *plan.Project, c int) *commonPart {
	if len(n.Exprs[c].Args) == 0 {
		return nil
	}
	return g.newCommonPart(&plan.Project{Input: n.Input, Exprs: n.Exprs[c : c+1], Columns: n.Columns[c : c+1]})
}

// eval shares no result with faults, since each graph must count its own.
func (p *commonPart) eval(program *expr.Program, b *row.Batch) (*row.Vector, []expr.Fault) {
	result, known := p.find()
	if known {
		return result.values, nil
	}
	values, faults := program.Eval(b)
	if result != nil && len(faults) == 0 {
		result.batch, result.values = p.in.Batch, values
	}
	return values, faults
}

// commonFilter is a filter whose picks are shared. Each graph still copies the columns that it needs.
type commonFilter struct {
	stage
	filter *filter
	part   *commonPart
}

func (g *Graph) shareFilter(n *plan.Filter, s stage, f *filter) stage {
	if part := g.newCommonPart(n); part != nil {
		return &commonFilter{s, f, part}
	}
	return s
}

func (f *commonFilter) apply(b *row.Batch, faults *Faults) *row.Batch {
	result, known := f.part.find()
	if known {
		f.filter.picks = append(f.filter.picks[:0], result.picks...)
		return f.filter.survivors(b)
	}
	kept := f.stage.apply(b, faults)
	if result != nil && len(f.filter.failed) == 0 {
		result.batch, result.picks = f.part.in.Batch, f.filter.picks
	}
	return kept
}
