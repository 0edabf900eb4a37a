package operator

import (
	"fmt"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
)

func describeMultiJoin(n *rewrite.MultiJoin, input []string) string {
	return fmt.Sprint("multi-way join ", input, describeParts(n.Parts, input, func(p int) []*expr.Expr { return n.Keys[p] }))
}

func describeViewTree(n *rewrite.ViewTree, input []string) string {
	text := "view tree " + describeParts(n.Parts, input, func(p int) []*expr.Expr { return n.Leaves[p].Exprs })
	for _, leaf := range n.Leaves {
		text += fmt.Sprint(leaf.Checks, leaf.Bindings, leaf.Slots)
	}
	return fmt.Sprint(text, n.Branches, n.Variables, n.Results, n.Outer)
}

func describeRankFilter(n *rewrite.RankFilter, input []string) string {
	values := []*expr.Expr{n.Value, n.PeerValue, nil}
	return fmt.Sprint("rank filter ", input, n.Op, n.Test, describeParts(n.Inputs(), input, func(p int) []*expr.Expr { return values[p : p+1] }))
}

// describeParts describes expressions that each read one part's columns.
func describeParts(parts []plan.Node, input []string, exprs func(part int) []*expr.Expr) (text string) {
	for p, part := range parts {
		text, input = text+describeExprs(input, exprs(p)...), input[len(part.Schema()):]
	}
	return text
}
