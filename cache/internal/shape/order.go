package shape

import "github.com/crocoedge/crocoedge/internal/sql/plan"

// This file finds the plans whose rows depend on the order in which their inputs are read.

// takesFirstComers reports whether a node ranks rows by the order in which they come.
func takesFirstComers(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.TopK:
		return len(n.Order) == 0
	case *plan.Window:
		return len(n.Order) == 0
	}
	return false
}

// Interleaves reports whether the answer shows how a union mixes its parts' rows. That changes with the
// order of the relations and the ends of their batches, and so with any part of the plan that is rewritten.
func (f *Flattener) Interleaves() (shows bool) {
	// An aggregate's rows come in the order of its keys, and after all others have been read.
	scans, mixes := map[plan.Node]bool{}, map[plan.Node]bool{}
	plan.Walk(f.root, func(node plan.Node) {
		if _, groups := node.(*plan.Aggregate); groups {
			return
		}
		scanning := 0
		for _, input := range node.Inputs() {
			if mixes[node] = mixes[node] || mixes[input]; scans[input] {
				scanning++
			}
		}
		_, isScan := node.(*plan.Scan)
		_, unites := node.(*plan.Union)
		scans[node], mixes[node] = isScan || scanning > 0, mixes[node] || unites && scanning > 1
		shows = shows || mixes[node] && (node == f.root || takesFirstComers(node))
	})
	return shows
}
