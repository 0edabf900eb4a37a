package shape

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Over a join, the engine works out sum(a.x * b.y) from each side's sums if the whole aggregate allows that, and then
// rounds once where it would otherwise round each product. This file finds the plans whose last digits could so change.

// mayFactor reports whether an aggregate adds up arithmetic on the rows of a join.
func mayFactor(n *plan.Aggregate) bool {
	var sums, joins, computes bool
	for _, c := range n.Calls {
		if c.Func == "sum" || c.Func == "avg" {
			sums, computes = true, computes || hasArithmetic(c.Args[0])
		}
	}
	if !sums {
		return false
	}
	plan.Walk(n.Input, func(node plan.Node) {
		switch below := node.(type) {
		case *plan.Join:
			joins = true
		case *plan.Project:
			computes = computes || joins && slices.ContainsFunc(below.Exprs, hasArithmetic)
		}
	})
	return joins && computes
}

func hasArithmetic(e *expr.Expr) bool {
	return e.Func == "+" || e.Func == "-" || e.Func == "*" || slices.ContainsFunc(e.Args, hasArithmetic)
}

// sumsWithinScans reports whether each sum reads one leaf only, and that a scan. It is then exact in any plan.
func (s *Shape) sumsWithinScans() bool {
	return !slices.ContainsFunc(s.Calls, func(c plan.Call) bool {
		first := 0
		for _, l := range s.Leaves {
			end := first + len(l.Node.Schema())
			if c.Func != "sum" && c.Func != "avg" || len(l.Node.Inputs()) == 0 && readsWithin(c.Args[0], first, end) {
				return false
			}
			first = end
		}
		return true
	})
}

// isPlainJoin reports whether the engine sees the same leaves and expressions in a region as in its shape.
func (r *Region) isPlainJoin() bool {
	return !slices.ContainsFunc(r.leaves, func(n plan.Node) bool { return len(n.Inputs()) > 0 }) && !slices.ContainsFunc(r.Inner, func(node plan.Node) bool {
		switch n := node.(type) {
		case *plan.Project:
			return slices.ContainsFunc(n.Exprs, func(e *expr.Expr) bool { return e.Kind != expr.KindColumn })
		case *plan.Rolling:
			return true
		}
		return false
	})
}

// picksOnly reports whether the filters that are not held only pick among groups by one column.
func (m *Match) picksOnly() bool {
	return m.asked.Range == m.held.Range && !slices.ContainsFunc(m.asked.Where, func(test *expr.Expr) bool {
		return indexOf(m.held.Where, test) < 0 && !fewValues(test)
	})
}

// Fragile reports whether rewriting one part of the plan could change how another is rounded. The engine's
// choice also depends on whether a node is shared, and on whether the streams under a join have a lateness.
func (f *Flattener) Fragile() (fragile bool) {
	depends := false
	for n, readers := range f.readers {
		scan, isScan := n.(*plan.Scan)
		depends = depends || readers > 1 && !isScan || isScan && scan.Timing != nil && scan.Timing.Lateness != plan.NoLimit
	}
	if depends {
		plan.Walk(f.root, func(n plan.Node) {
			groups, ok := n.(*plan.Aggregate)
			fragile = fragile || ok && mayFactor(groups)
		})
	}
	return fragile
}
