package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// MultiJoin is an inner equi-join of three or more parts. Its columns are theirs, end to end.
type MultiJoin struct {
	Parts []plan.Node
	// Keys[p][k] is part p's expression for key k, or nil. All those of one key must be equal. None can fail.
	Keys    [][]*expr.Expr
	Columns row.Schema
}

func (n *MultiJoin) Schema() row.Schema  { return n.Columns }
func (n *MultiJoin) Inputs() []plan.Node { return n.Parts }

// mapInputs returns a copy of a node with other inputs.
func mapInputs(node plan.Node, replace func(plan.Node) plan.Node) plan.Node {
	inputs := slices.Clone(node.Inputs())
	for i, input := range inputs {
		inputs[i] = replace(input)
	}
	switch n := node.(type) {
	case *plan.Filter:
		return changed(n, func(c *plan.Filter) { c.Input = inputs[0] })
	case *plan.Project:
		return changed(n, func(c *plan.Project) { c.Input = inputs[0] })
	case *plan.Aggregate:
		return changed(n, func(c *plan.Aggregate) { c.Input = inputs[0] })
	case *plan.Repeat:
		return changed(n, func(c *plan.Repeat) { c.Input = inputs[0] })
	case *plan.TopK:
		return changed(n, func(c *plan.TopK) { c.Input = inputs[0] })
	case *plan.Window:
		return changed(n, func(c *plan.Window) { c.Input = inputs[0] })
	case *plan.Rolling:
		return changed(n, func(c *plan.Rolling) { c.Input = inputs[0] })
	case *plan.Retain:
		return changed(n, func(c *plan.Retain) { c.Input = inputs[0] })
	case *plan.Join:
		return changed(n, func(c *plan.Join) { c.Left, c.Right = inputs[0], inputs[1] })
	case *plan.Union:
		return changed(n, func(c *plan.Union) { c.Parts = inputs })
	case *MultiJoin:
		return changed(n, func(c *MultiJoin) { c.Parts = inputs })
	case *RankFilter:
		return changed(n, func(c *RankFilter) { c.Rows, c.Peers, c.Limit = inputs[0], inputs[1], inputs[2] })
	case *ViewTree:
		return changed(n, func(c *ViewTree) { c.Parts = inputs })
	}
	return node
}

func changed[T any](original *T, change func(*T)) *T {
	c := *original
	change(&c)
	return &c
}

// project leaves out a projection that would change nothing but names.
func project(input plan.Node, exprs []*expr.Expr, columns row.Schema) plan.Node {
	identity := len(exprs) == len(input.Schema())
	for c, e := range exprs {
		identity = identity && e.Kind == expr.KindColumn && e.Column == c
	}
	if identity {
		return input
	}
	return &plan.Project{Input: input, Exprs: exprs, Columns: columns}
}

func onlyPicks(n *plan.Project) bool {
	return !slices.ContainsFunc(n.Exprs, func(e *expr.Expr) bool { return e.Kind != expr.KindColumn })
}
