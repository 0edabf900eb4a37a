// Package rewrite turns a bound plan into one that gives the same rows for less work.
//
// The result depends on the plan alone, the input is never changed, and a shared node stays
// shared. An expression that can fail may be spared rows, and meets no new ones, except that
// a comparison which a join needs for its index is computed for unmatched rows too. The one change
// of meaning is that a ViewTree multiplies without rounding or overflow.
package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// View rewrites a plan that will be maintained.
func View(root plan.Node) plan.Node { return run(root, true) }

// Query rewrites a plan that will be run once. Its joins keep their first input's row order.
func Query(root plan.Node) plan.Node { return run(root, false) }

type rewriter struct {
	maintained bool
	readers    map[plan.Node]int
	// pinned holds Lookup joins and their left spines, where the order of events matters.
	pinned map[plan.Node]bool
	done   map[plan.Node]plan.Node
	levels int
}

func run(root plan.Node, maintained bool) plan.Node {
	if isChain(root) {
		return root
	}
	r := &rewriter{maintained: maintained, readers: countReaders(root), pinned: map[plan.Node]bool{}, done: map[plan.Node]plan.Node{}}
	plan.Walk(root, func(n plan.Node) {
		if join, ok := n.(*plan.Join); ok && join.Lookup {
			for ; !r.pinned[n] && len(n.Inputs()) > 0; n = n.Inputs()[0] {
				r.pinned[n] = true
			}
		}
	})
	return pruneShared(fuseRanks(r.push(root, nil)))
}

// isChain recognises the plans whose state package impact reads, and which must stay as they are.
func isChain(n plan.Node) bool {
	switch n.(type) {
	case *plan.Scan:
		return true
	case *plan.Filter, *plan.Project, *plan.Aggregate, *plan.Retain:
		return isChain(n.Inputs()[0])
	}
	return false
}

func countReaders(root plan.Node) map[plan.Node]int {
	readers := map[plan.Node]int{}
	plan.Walk(root, func(n plan.Node) {
		for _, input := range n.Inputs() {
			readers[input]++
		}
	})
	return readers
}

// sealed reports that nothing may be moved into or out of a node.
func (r *rewriter) sealed(n plan.Node) bool { return r.readers[n] > 1 || r.pinned[n] }

// push rewrites n with some predicates applied to its rows.
func (r *rewriter) push(n plan.Node, above []predicate) plan.Node {
	if !r.sealed(n) {
		return r.pushInto(n, above)
	}
	if r.done[n] == nil && r.pinned[n] {
		r.done[n] = r.rewriteInputs(n)
	} else if r.done[n] == nil {
		r.done[n] = r.pushInto(n, nil)
	}
	return apply(r.done[n], above)
}

func (r *rewriter) pushInto(node plan.Node, above []predicate) plan.Node {
	switch n := node.(type) {
	case *plan.Filter, *plan.Rolling:
		return r.push(n.Inputs()[0], slices.Concat(above, r.predicatesOf(n)))
	case *plan.Project:
		return r.pushProject(n, above)
	case *plan.Aggregate:
		return r.pushAggregate(n, above)
	case *plan.Join:
		return r.pushJoin(n, above)
	case *plan.Union:
		below, kept := split(above, predicate.safe)
		return apply(mapInputs(n, func(part plan.Node) plan.Node { return r.push(part, below) }), kept)
	case *plan.Repeat:
		return r.pushPast(n, above, predicate.safe)
	case *plan.TopK:
		return r.pushPast(n, above, func(p predicate) bool { return p.picksGroups(n.Partition) })
	case *plan.Window:
		return r.pushPast(n, above, func(p predicate) bool { return p.picksGroups(n.Partition) })
	}
	return apply(r.rewriteInputs(node), above)
}

func (r *rewriter) rewriteInputs(n plan.Node) plan.Node {
	return mapInputs(n, func(input plan.Node) plan.Node { return r.push(input, nil) })
}

// pushPast serves a node whose columns start with its input's.
func (r *rewriter) pushPast(n plan.Node, above []predicate, passes func(predicate) bool) plan.Node {
	below, kept := split(above, passes)
	return apply(mapInputs(n, func(input plan.Node) plan.Node { return r.push(input, below) }), kept)
}

func (r *rewriter) pushProject(n *plan.Project, above []predicate) plan.Node {
	var below, kept []predicate
	for _, p := range above {
		switch moved, ok := inline(p.test, n.Exprs); {
		case ok && (onlyPicks(n) || !moved.CanFault()):
			below = append(below, p.with(moved))
		case ok && !p.safe():
			below, kept = append(below, p.with(moved).asHint()), append(kept, p)
		default:
			kept = append(kept, p)
		}
	}
	return apply(project(r.push(n.Input, below), n.Exprs, n.Columns), kept)
}

func (r *rewriter) pushAggregate(n *plan.Aggregate, above []predicate) plan.Node {
	var below, kept []predicate
	keys := sequence(0, len(n.Keys))
	for _, p := range above {
		if len(keys) > 0 && p.picksGroups(keys) {
			if moved, ok := inline(p.test, n.Keys); ok && !moved.CanFault() {
				below = append(below, p.with(moved))
				continue
			}
		}
		kept = append(kept, p)
	}
	if tree := r.viewTree(n, below); tree != nil {
		return apply(tree, kept)
	}
	return apply(mapInputs(n, func(input plan.Node) plan.Node { return r.push(input, below) }), kept)
}

func (r *rewriter) pushJoin(n *plan.Join, above []predicate) plan.Node {
	join := *n
	join.Kind = narrowed(n, rejected(len(n.Schema()), above))
	if join.Kind == plan.InnerJoin && n.AsOf == nil {
		g := &region{rewriter: r}
		outputs := g.addJoin(n, rejected(len(n.Schema()), above))
		g.adopt(above, outputs, 0)
		g.classify()
		return g.joins(outputs, n.Schema())
	}
	if join.Kind == plan.FullJoin {
		return apply(r.rewriteInputs(&join), above)
	}
	width := len(n.Left.Schema())
	var left, right, kept []predicate
	for _, p := range above {
		switch onLeft := readsWithin(p.test, 0, width); {
		case p.window != nil && r.sidesOf(n).timed:
			kept = append(kept, p)
		case onLeft && p.safe():
			left = append(left, p)
		case onLeft:
			left, kept = append(left, p.asHint()), append(kept, p)
		default:
			kept = append(kept, p)
		}
	}
	var condition []*expr.Expr
	for _, p := range r.predicatesOf(n) {
		switch {
		case p.safe() && n.AsOf == nil && readsWithin(p.test, width, width+len(n.Right.Schema())):
			right = append(right, p.with(shift(p.test, -width)))
		case p.safe() && n.Kind == plan.SemiJoin && readsWithin(p.test, 0, width):
			left = append(left, p)
		default:
			condition = append(condition, p.test)
		}
	}
	join.Left, join.Right, join.Condition = r.push(n.Left, left), r.push(n.Right, right), and(condition)
	return apply(&join, kept)
}

// narrowed gives a join's kind once rows with a NULL in a rejected column need not be made.
func narrowed(n *plan.Join, rejected []bool) plan.JoinKind {
	width, kind := len(n.Left.Schema()), n.Kind
	if kind == plan.FullJoin && slices.Contains(rejected[:width], true) {
		kind = plan.LeftJoin
	}
	if kind == plan.LeftJoin && slices.Contains(rejected[width:], true) {
		kind = plan.InnerJoin
	}
	return kind
}
