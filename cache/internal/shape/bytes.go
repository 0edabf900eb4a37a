package shape

import (
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// These are about what the parts of a plan take.
const (
	nodeBytes  = 128
	exprBytes  = 112
	valueBytes = 32
)

// Bytes estimates the memory of the shape itself, with the subplans that it holds on to.
func (s *Shape) Bytes() int {
	total := bytesOf(s.Where...) + bytesOf(s.Keys...) + bytesOf(argumentsOf(s.Calls)...)
	for _, l := range s.Leaves {
		plan.Walk(l.Node, func(node plan.Node) {
			total += nodeBytes + bytesOf(Reads(node)...)
			switch n := node.(type) {
			case *plan.Filter:
				total += bytesOf(n.Condition)
			case *plan.Join:
				total += bytesOf(n.Condition, n.AsOf)
			case *plan.Window:
				for _, c := range n.Calls {
					total += bytesOf(c.Args...) + bytesOf(c.Filter)
				}
			case *plan.Values:
				for _, values := range n.Rows {
					for _, v := range values {
						total += valueBytes + len(v.S)
					}
				}
			}
		})
	}
	return total
}

func bytesOf(exprs ...*expr.Expr) (total int) {
	for _, e := range exprs {
		if e != nil {
			total += exprBytes + len(e.Value.S) + bytesOf(e.Args...)
		}
	}
	return total
}
