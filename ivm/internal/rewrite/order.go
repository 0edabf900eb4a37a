package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// joins puts a region together again, with the given columns.
func (g *region) joins(outputs []int, columns row.Schema) plan.Node {
	g.screenLeaves()
	order, keyed := g.order()
	var node plan.Node
	places := sequence(0, len(g.columns))
	if g.maintained && keyed && len(order) > 2 && !g.timed && !slices.ContainsFunc(g.links, link.compares) {
		node = g.multiJoin()
	} else {
		node = g.binaryJoins(order, places)
	}
	exprs := make([]*expr.Expr, len(outputs))
	for c, column := range outputs {
		exprs[c] = expr.Column(places[column], columns[c].Type)
	}
	return project(node, exprs, columns)
}

// compares reports that a binary join may be able to index a link.
func (l link) compares() bool {
	return len(l.reads) > 1 && l.window == nil && (isComparison(l.test) || isCall(l.test, "is_not_distinct"))
}

// screenLeaves drops early the rows for which a predicate that can fail is plainly false.
func (g *region) screenLeaves() {
	for _, l := range g.links {
		if len(l.reads) == 1 && l.window == nil {
			g.filter(l.reads[0], predicate{test: test("coalesce", lenient(l.test), expr.Const(row.BoolValue(true)))})
		}
	}
}

// How well a leaf is tied to those already joined.
const (
	untied = iota
	tiedLoosely
	tiedByEquality
	tiedByKey
)

// order starts with the first leaf, and goes on with the first of those best tied to what it has.
func (g *region) order() (order []int, keyed bool) {
	joined := make([]bool, len(g.leaves))
	order, joined[0], keyed = []int{0}, true, true
	for len(order) < len(g.leaves) {
		best, strongest := -1, -1
		for i := range g.leaves {
			if joined[i] || strongest == tiedByKey {
				continue
			}
			if tie := g.tie(i, joined); tie > strongest {
				best, strongest = i, tie
			}
		}
		order, joined[best], keyed = append(order, best), true, keyed && strongest == tiedByKey
	}
	return order, keyed
}

func (g *region) tie(next int, joined []bool) int {
	if len(g.equalities(next, joined)) > 0 {
		return tiedByKey
	}
	tie := untied
	for _, l := range g.links {
		if len(l.reads) > 1 && slices.Contains(l.reads, next) && covered(l.reads, joined, next) {
			if isCall(l.test, "=", "is_not_distinct") {
				return tiedByEquality
			}
			tie = tiedLoosely
		}
	}
	return tie
}

func covered(leaves []int, joined []bool, next int) bool {
	return !slices.ContainsFunc(leaves, func(leaf int) bool { return !joined[leaf] && leaf != next })
}

func (g *region) equalities(next int, joined []bool) (list []*expr.Expr) {
	for k, key := range g.keys {
		if own := g.term(k, next); own != nil {
			if at := slices.IndexFunc(key, func(t term) bool { return joined[t.leaf] }); at >= 0 {
				list = append(list, test("=", key[at].expr, own))
			}
		}
	}
	return list
}

// binaryJoins builds a left-deep tree, and notes in places where each column ends up.
func (g *region) binaryJoins(order, places []int) plan.Node {
	joined, width := make([]bool, len(order)), 0
	var node plan.Node
	for _, next := range order {
		part := g.rewriteLeaf(next)
		for c := range part.Schema() {
			places[g.leaves[next].offset+c] = width
			width++
		}
		if node == nil {
			node, joined[next] = part, true
			continue
		}
		condition, after := g.takeLinks(next, joined)
		condition = append(g.equalities(next, joined), condition...)
		for i, e := range condition {
			condition[i] = renumber(e, places)
		}
		for i, p := range after {
			after[i].test = renumber(p.test, places)
		}
		node, joined[next] = apply(&plan.Join{Left: node, Right: part, Condition: and(condition)}, after), true
	}
	return node
}

// takeLinks removes the links that can be applied in, or after, the join with the next leaf.
func (g *region) takeLinks(next int, joined []bool) (condition []*expr.Expr, after []predicate) {
	var waiting []link
	// A join computes each side of a comparison for all of that side's rows, matched or not.
	ready, _ := split(g.links, func(l link) bool { return covered(l.reads, joined, next) })
	unscreened := len(ready) == 1 && len(g.equalities(next, joined)) == 0
	for _, l := range g.links {
		indexable := l.compares() && slices.Contains(l.reads, next)
		switch {
		case !covered(l.reads, joined, next):
			waiting = append(waiting, l)
		case !l.safe() && (l.hint || !covered(l.scope, joined, next)):
			// Without its key or band this would be a cross product. A value out of range matches nothing.
			if indexable && onlyOverflows(l.test) && (isCall(l.test, "=") || isTime(l.test.Args[0].Type)) {
				condition = append(condition, lenient(l.test))
			} else {
				waiting = append(waiting, l)
			}
		case l.safe() && l.window == nil, indexable && (l.inJoin || onlyOverflows(l.test) || unscreened && isCall(l.test, "=")):
			condition = append(condition, l.test)
		default:
			after = append(after, l.predicate)
		}
	}
	g.links = waiting
	return condition, after
}

func (g *region) multiJoin() plan.Node {
	n := &MultiJoin{Columns: g.columns}
	for i := range g.leaves {
		keys := make([]*expr.Expr, len(g.keys))
		for k := range keys {
			if e := g.term(k, i); e != nil {
				keys[k] = g.local(i, e)
			}
		}
		n.Parts, n.Keys = append(n.Parts, g.rewriteLeaf(i)), append(n.Keys, keys)
	}
	var after []predicate
	for _, l := range g.links {
		after = append(after, l.predicate)
	}
	return apply(n, after)
}
