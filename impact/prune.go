package impact

import (
	"strings"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// maxPruningSteps bounds the work for a summary, since shared nodes can multiply the paths from a scan.
const maxPruningSteps = 1000

// Pruner tells from a summary that a query can do without some rows of a stream: on every
// path from every scan, a filter drops them all, and no expression on the way can fail on them.
type Pruner struct {
	columns row.Schema
	paths   []*pruningStep
}

// pruningStep is a filter or a projection, with the steps that its rows go on to.
type pruningStep struct {
	condition *expr.Expr
	exprs     []*expr.Expr
	// next is nil if they go where no filter can be followed.
	next []*pruningStep
}

// NewPruner returns nil if a plan that runs once, at the given time, may need any row of the relation.
func NewPruner(root plan.Node, relation string, now int64) *Pruner {
	f := pathFinder{readers: map[plan.Node][]plan.Node{}, now: now}
	plan.Walk(root, func(n plan.Node) {
		for _, input := range n.Inputs() {
			f.readers[input] = append(f.readers[input], n)
		}
	})
	var p Pruner
	for _, scan := range plan.Scans(root) {
		if strings.EqualFold(scan.Relation, relation) {
			paths := f.from(scan)
			if paths == nil {
				return nil
			}
			p.columns, p.paths = scan.Columns, append(p.paths, paths...)
		}
	}
	if p.paths == nil {
		return nil
	}
	return &p
}

type pathFinder struct {
	readers map[plan.Node][]plan.Node
	now     int64
	steps   int
}

// from returns nil unless a filter stands on every path from n.
func (f *pathFinder) from(n plan.Node) (paths []*pruningStep) {
	for _, reader := range f.readers[n] {
		if f.steps++; f.steps > maxPruningSteps {
			return nil
		}
		step := &pruningStep{}
		switch reader := reader.(type) {
		case *plan.Filter:
			step.condition = reader.Condition
		case *plan.Rolling:
			bound := reader.Bound.Substitute(func(*expr.Expr) *expr.Expr { return expr.Const(row.TimestampValue(f.now)) })
			var err error
			if step.condition, err = expr.Call(reader.Op, reader.Value, bound); err != nil {
				return nil
			}
		case *plan.Project:
			step.exprs = reader.Exprs
		default:
			return nil
		}
		if step.next = f.from(reader); step.next == nil && step.condition == nil {
			return nil
		}
		paths = append(paths, step)
	}
	return paths
}

// Excludes reports whether the answer, or the error, is the same without the rows of s.
func (p *Pruner) Excludes(s *row.Summary) bool {
	return allDrop(p.paths, ranges.Summarised(s, p.columns, nil).Cols)
}

func allDrop(paths []*pruningStep, cols []ranges.Range) bool {
	for _, step := range paths {
		if !step.drops(cols) {
			return false
		}
	}
	return paths != nil
}

func (s *pruningStep) drops(cols []ranges.Range) bool {
	if s.condition != nil {
		verdict, mayFault := ranges.Eval(s.condition, cols)
		return !mayFault && (!verdict.Contains(row.BoolValue(true)) || allDrop(s.next, cols))
	}
	projected := make([]ranges.Range, len(s.exprs))
	for i, e := range s.exprs {
		var mayFault bool
		if projected[i], mayFault = ranges.Eval(e, cols); mayFault {
			return false
		}
	}
	return allDrop(s.next, projected)
}
