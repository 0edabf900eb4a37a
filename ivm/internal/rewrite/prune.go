package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// pruneShared blanks the columns of shared nodes that no reader wants. Operators
// prune by themselves, except there: a shared node is built before all its readers are known.
func pruneShared(root plan.Node) plan.Node {
	nodes, needs := neededColumns(root)
	readers, pruned := countReaders(root), map[plan.Node]plan.Node{}
	for _, n := range nodes {
		pruned[n] = mapInputs(n, func(input plan.Node) plan.Node { return pruned[input] })
		if readers[n] > 1 && len(n.Inputs()) > 0 {
			pruned[n] = blank(pruned[n], n.Schema(), needs[n])
		}
	}
	return pruned[root]
}

// neededColumns lists a plan's nodes, inputs first, and which columns of each are read.
func neededColumns(root plan.Node) (nodes []plan.Node, needs map[plan.Node][]bool) {
	needs = map[plan.Node][]bool{}
	plan.Walk(root, func(n plan.Node) {
		nodes, needs[n] = append(nodes, n), slices.Repeat([]bool{n == root}, len(n.Schema()))
	})
	for _, n := range slices.Backward(nodes) {
		markInputs(n, needs)
	}
	return nodes, needs
}

// blank gives a schema's needed columns from the same places of n, and NULL for the others.
func blank(n plan.Node, schema row.Schema, needs []bool) plan.Node {
	exprs := make([]*expr.Expr, len(needs))
	for c, needed := range needs {
		if exprs[c] = expr.Column(c, schema[c].Type); !needed {
			exprs[c] = null(schema[c].Type)
		}
	}
	return project(n, exprs, schema)
}

func null(t row.Type) *expr.Expr { return &expr.Expr{Kind: expr.KindConst, Type: t} }

// markInputs adds what a node reads to the needs of its inputs.
func markInputs(node plan.Node, needs map[plan.Node][]bool) {
	width := 0
	for _, input := range node.Inputs() {
		width += len(needs[input])
	}
	reads := make([]bool, width) // the inputs' columns, end to end
	markReads(node, needs[node], reads)
	for _, input := range node.Inputs() {
		for c, needed := range needs[input] {
			needs[input][c] = needed || reads[c]
		}
		reads = reads[len(needs[input]):]
	}
}

func markReads(node plan.Node, needs, reads []bool) {
	switch n := node.(type) {
	case *plan.Filter:
		copy(reads, needs)
		n.Condition.MarkColumns(reads)
	case *plan.Rolling:
		copy(reads, needs)
		n.Value.MarkColumns(reads)
	case *plan.Project:
		for c, e := range n.Exprs {
			if needs[c] || e.CanFault() {
				e.MarkColumns(reads)
			}
		}
	case *plan.Aggregate:
		mark(reads, n.Keys)
		for _, call := range n.Calls {
			mark(reads, call.Args)
			call.Filter.MarkColumns(reads)
		}
	case *plan.Join:
		copy(reads, needs)
		n.Condition.MarkColumns(reads)
		if n.AsOf != nil { // the whole right row breaks ties
			n.AsOf.MarkColumns(reads)
			markAll(reads[len(n.Left.Schema()):])
		}
	case *plan.Union:
		copy(reads, slices.Repeat(needs, len(n.Parts)))
	case *MultiJoin:
		copy(reads, needs)
		for p, part := range n.Parts {
			mark(reads, n.Keys[p])
			reads = reads[len(part.Schema()):]
		}
	case *RankFilter:
		copy(reads, needs)
		n.Value.MarkColumns(reads)
		n.PeerValue.MarkColumns(reads[len(needs):])
		markAll(reads[len(needs)+len(n.Peers.Schema()):])
	case *ViewTree:
		for p, part := range n.Parts {
			mark(reads, n.Leaves[p].Exprs)
			reads = reads[len(part.Schema()):]
		}
	default:
		markAll(reads)
	}
}

func mark(reads []bool, exprs []*expr.Expr) {
	for _, e := range exprs {
		e.MarkColumns(reads)
	}
}

func markAll(reads []bool) {
	for c := range reads {
		reads[c] = true
	}
}
