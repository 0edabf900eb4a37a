package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Outline is a rewritten plan spelled with binary joins and plain aggregates again, for reasoning about it.
type Outline struct {
	Root plan.Node
	// Source gives the rewritten node that a node stands for.
	Source map[plan.Node]plan.Node
	// Needs marks the columns of each node that are read, if the outline is pruned.
	Needs map[plan.Node][]bool
	// Unrounded counts, for each call of an aggregate that runs as a ViewTree, the
	// operators in its argument which the tree computes without rounding or overflow.
	Unrounded map[plan.Node][]int
}

// NewOutline outlines a rewritten plan. If pruned, it computes only what is needed of each node.
func NewOutline(root plan.Node, pruned bool) *Outline {
	o := &Outline{Source: map[plan.Node]plan.Node{}, Unrounded: map[plan.Node][]int{}}
	plain := map[plan.Node]plan.Node{}
	plan.Walk(root, func(n plan.Node) {
		plain[n] = o.plain(mapInputs(n, func(input plan.Node) plan.Node { return plain[input] }))
		o.Source[plain[n]] = n
	})
	if o.Root = plain[root]; pruned {
		o.prune()
	}
	return o
}

// WithInputs returns a copy of a node with other inputs.
func WithInputs(n plan.Node, replace func(plan.Node) plan.Node) plan.Node {
	return mapInputs(n, replace)
}

func (o *Outline) plain(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *MultiJoin:
		return chainOf(n.Parts, n.Keys, plan.InnerJoin)
	case *ViewTree:
		return o.aggregateOf(n)
	}
	return node
}

// chainOf joins parts from left to right. keys[p][k] is part p's expression for key k, or nil.
func chainOf(parts []plan.Node, keys [][]*expr.Expr, kind plan.JoinKind) plan.Node {
	joined, first := parts[0], slices.Clone(keys[0])
	for p := 1; p < len(parts); p++ {
		var equalities []*expr.Expr
		for k, e := range keys[p] {
			if e == nil {
				continue
			}
			if e = shift(e, len(joined.Schema())); first[k] == nil {
				first[k] = e
			} else {
				equalities = append(equalities, test("=", first[k], e))
			}
		}
		joined = &plan.Join{Kind: kind, Left: joined, Right: parts[p], Condition: and(equalities)}
	}
	return joined
}

func (o *Outline) aggregateOf(n *ViewTree) plan.Node {
	parts, keys := slices.Clone(n.Parts), make([][]*expr.Expr, len(n.Parts))
	var owners []int
	for p, leaf := range n.Leaves {
		for _, check := range leaf.Checks {
			parts[p] = &plan.Filter{Input: parts[p], Condition: leaf.Exprs[check]}
		}
		keys[p], owners = make([]*expr.Expr, len(n.Variables)), append(owners, slices.Repeat([]int{p}, len(parts[p].Schema()))...)
		for _, b := range leaf.Bindings {
			if n.Variables[b.Variable].Role == JoinKey {
				keys[p][b.Variable] = leaf.Exprs[b.Expr]
			}
		}
	}
	aggregate, kind := *n.Summary, plan.InnerJoin
	if n.Outer {
		kind = plan.LeftJoin
	}
	aggregate.Input, aggregate.Columns = chainOf(parts, keys, kind), n.Columns
	unrounded := make([]int, len(aggregate.Calls))
	for c, call := range aggregate.Calls {
		if len(call.Args) > 0 {
			_, unrounded[c] = spanning(call.Args[0], owners)
		}
	}
	o.Unrounded[&aggregate] = unrounded
	return &aggregate
}

// spanning returns the parts that e reads, a bit for each, and how many of its operators read several.
func spanning(e *expr.Expr, owners []int) (parts uint32, operators int) {
	if e.Kind == expr.KindColumn {
		return 1 << owners[e.Column], 0
	}
	for _, arg := range e.Args {
		below, count := spanning(arg, owners)
		parts, operators = parts|below, operators+count
	}
	if parts&(parts-1) != 0 {
		operators++
	}
	return parts, operators
}

// prune may change nodes in place, as all but the leaves are copies.
func (o *Outline) prune() {
	var nodes []plan.Node
	o.Needs = map[plan.Node][]bool{}
	plan.Walk(o.Root, func(n plan.Node) {
		nodes, o.Needs[n] = append(nodes, n), slices.Repeat([]bool{n == o.Root}, len(n.Schema()))
	})
	for _, node := range slices.Backward(nodes) {
		switch n := node.(type) {
		case *plan.TopK:
			o.passNeeds(n, n.Partition, n.Order)
		case *plan.Window:
			o.passNeeds(n, n.Partition, n.Order)
			for _, call := range n.Calls {
				mark(o.Needs[n.Input], call.Args)
				call.Filter.MarkColumns(o.Needs[n.Input])
			}
		case *plan.Repeat:
			o.passNeeds(n, []int{n.Count}, nil)
		case *plan.Project:
			n.Exprs = blanked(n.Exprs, o.Needs[n], n.Columns)
			markInputs(n, o.Needs)
		default:
			markInputs(n, o.Needs)
		}
	}
}

// passNeeds serves a node whose columns start with its input's.
func (o *Outline) passNeeds(n plan.Node, others []int, order []plan.SortKey) {
	reads := o.Needs[n.Inputs()[0]]
	for c := range reads {
		reads[c] = reads[c] || o.Needs[n][c] || slices.Contains(others, c)
	}
	for _, by := range order {
		reads[by.Column] = true
	}
}

func blanked(exprs []*expr.Expr, needs []bool, columns row.Schema) []*expr.Expr {
	exprs = slices.Clone(exprs)
	for c, e := range exprs {
		if !needs[c] && !e.CanFault() {
			exprs[c] = null(columns[c].Type)
		}
	}
	return exprs
}
