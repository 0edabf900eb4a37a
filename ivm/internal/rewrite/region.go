package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// region is adjacent inner joins, taken apart. Its expressions read the leaves' columns, end to end.
type region struct {
	*rewriter
	leaves  []leaf
	columns row.Schema
	owners  []int // by column: its leaf
	// links are the predicates that are neither in a leaf nor in keys.
	links []link
	// keys are sets of expressions that must be equal, with at most one for each leaf.
	keys [][]term
	// timed is set if binary joins could forget old rows.
	timed bool
}

type leaf struct {
	node    plan.Node
	offset  int
	filters []predicate // over the leaf's own columns
}

type link struct {
	predicate
	// reads lists the leaves that it reads, and scope those whose join it was applied to.
	reads, scope []int
}

type term struct {
	leaf int
	expr *expr.Expr
}

// add takes a node apart, and returns the region's column for each of its own.
// A row with a NULL in one of its notNull columns will be dropped.
func (g *region) add(node plan.Node, notNull []bool) []int {
	if g.sealed(node) {
		return g.addLeaf(node)
	}
	switch n := node.(type) {
	case *plan.Filter, *plan.Rolling:
		first, own := len(g.leaves), g.predicatesOf(n)
		outputs := g.add(n.Inputs()[0], either(notNull, rejected(len(notNull), own)))
		g.adopt(own, outputs, first)
		return outputs
	case *plan.Project:
		if onlyPicks(n) {
			return g.addPicks(n, notNull)
		}
	case *plan.Join:
		if n.AsOf == nil && narrowed(n, notNull) == plan.InnerJoin {
			return g.addJoin(n, notNull)
		}
	}
	return g.addLeaf(node)
}

// sidesOf returns a region of just a join's two inputs, with its conditions as links.
func (r *rewriter) sidesOf(n *plan.Join) *region {
	g, conditions := &region{rewriter: r}, r.predicatesOf(n)
	if n.AsOf != nil {
		conditions = append(conditions, predicate{test: n.AsOf})
	}
	g.adopt(conditions, slices.Concat(g.addLeaf(n.Left), g.addLeaf(n.Right)), 0)
	g.timed = g.forgets()
	return g
}

func either(a, b []bool) []bool {
	for c := range b {
		b[c] = b[c] || a[c]
	}
	return b
}

func (g *region) addLeaf(n plan.Node) []int {
	offset := len(g.columns)
	g.columns = append(g.columns, n.Schema()...)
	g.owners = append(g.owners, slices.Repeat([]int{len(g.leaves)}, len(g.columns)-offset)...)
	g.leaves = append(g.leaves, leaf{node: n, offset: offset})
	return sequence(offset, len(g.columns))
}

func (g *region) addPicks(n *plan.Project, notNull []bool) (outputs []int) {
	below := make([]bool, len(n.Input.Schema()))
	for c, e := range n.Exprs {
		below[e.Column] = below[e.Column] || notNull[c]
	}
	inputs := g.add(n.Input, below)
	for _, e := range n.Exprs {
		outputs = append(outputs, inputs[e.Column])
	}
	return outputs
}

func (g *region) addJoin(n *plan.Join, notNull []bool) []int {
	first, own, width := len(g.leaves), g.predicatesOf(n), len(n.Left.Schema())
	notNull = either(notNull, rejected(len(notNull), own))
	outputs := slices.Concat(g.add(n.Left, notNull[:width]), g.add(n.Right, notNull[width:]))
	g.adopt(own, outputs, first)
	return outputs
}

// adopt takes on predicates over the join of the leaves from first on.
func (g *region) adopt(list []predicate, outputs []int, first int) {
	scope := sequence(first, len(g.leaves))
	for _, p := range list {
		p.test = renumber(p.test, outputs)
		reads := g.leavesOf(p.test)
		if len(reads) == 0 {
			reads = scope[:1]
		}
		g.links = append(g.links, link{p, reads, scope})
	}
}

func (g *region) leavesOf(e *expr.Expr) []int {
	return sources(e, func(column int) int { return g.owners[column] })
}

func (g *region) local(leaf int, e *expr.Expr) *expr.Expr { return shift(e, -g.leaves[leaf].offset) }

func (g *region) filter(leaf int, p predicate) {
	g.leaves[leaf].filters = append(g.leaves[leaf].filters, p.with(g.local(leaf, p.test)))
}

// classify moves each link that it can into keys or into a leaf.
func (g *region) classify() {
	// A window under a join that forgets would hide from it how far time has got.
	links := g.links
	g.timed = g.forgets()
	g.links = nil
	var single []link
	for _, l := range links {
		switch {
		case l.window != nil && g.timed && len(l.scope) > 1:
			l.reads = sequence(0, len(g.leaves))
			g.links = append(g.links, l)
		case len(l.reads) == 1 && (l.safe() || len(l.scope) == 1):
			g.filter(l.reads[0], l.predicate)
			single = append(single, l)
		case l.safe() && g.isKey(l.test):
			g.equate(l.test.Args[0], l.test.Args[1])
		default:
			g.links = append(g.links, l)
		}
	}
	for _, l := range single {
		g.spread(l)
	}
	for k := range g.keys {
		g.keepOneTermALeaf(k)
	}
}

// forgets reports that two streams with a lateness are matched by time, so that binary joins can drop old rows.
func (g *region) forgets() bool {
	bounded := func(scan *plan.Scan) bool { return scan.Timing != nil && scan.Timing.Lateness != plan.NoLimit }
	return slices.ContainsFunc(g.links, func(l link) bool {
		if l.window != nil || len(l.reads) < 2 || !isComparison(l.test) || !isTime(l.test.Args[0].Type) {
			return false
		}
		return !slices.ContainsFunc(l.reads, func(leaf int) bool { return !slices.ContainsFunc(plan.Scans(g.leaves[leaf].node), bounded) })
	})
}

func (g *region) isKey(e *expr.Expr) bool {
	return isCall(e, "=") && len(g.leavesOf(e.Args[0])) == 1 && len(g.leavesOf(e.Args[1])) == 1
}

func (g *region) keyOf(e *expr.Expr) int {
	return slices.IndexFunc(g.keys, func(key []term) bool {
		return slices.ContainsFunc(key, func(t term) bool { return expr.Equal(t.expr, e) })
	})
}

func (g *region) equate(a, b *expr.Expr) {
	for _, e := range []*expr.Expr{a, b} {
		if g.keyOf(e) < 0 {
			g.keys = append(g.keys, []term{{g.leavesOf(e)[0], e}})
		}
	}
	if i, j := g.keyOf(a), g.keyOf(b); i != j {
		i, j = min(i, j), max(i, j)
		g.keys[i] = append(g.keys[i], g.keys[j]...)
		g.keys = slices.Delete(g.keys, j, j+1)
	}
}

// spread copies a predicate on one column to the columns that equal it.
func (g *region) spread(l link) {
	columns := sources(l.test, func(column int) int { return column })
	if !l.safe() || len(columns) != 1 || !oneSpelling(g.columns[columns[0]].Type) {
		return
	}
	if k := g.keyOf(expr.Column(columns[0], g.columns[columns[0]].Type)); k >= 0 {
		for _, t := range g.keys[k] {
			if t.leaf != l.reads[0] && t.expr.Kind == expr.KindColumn {
				g.filter(t.leaf, l.with(l.test.Substitute(func(*expr.Expr) *expr.Expr { return t.expr })))
			}
		}
	}
}

func (g *region) keepOneTermALeaf(k int) {
	terms := g.keys[k]
	g.keys[k] = nil
	for _, t := range terms {
		if first := g.term(k, t.leaf); first != nil {
			g.filter(t.leaf, predicate{test: test("=", first, t.expr)})
		} else {
			g.keys[k] = append(g.keys[k], t)
		}
	}
}

// term returns a leaf's expression for key k, or nil.
func (g *region) term(k, leaf int) *expr.Expr {
	for _, t := range g.keys[k] {
		if t.leaf == leaf {
			return t.expr
		}
	}
	return nil
}

func (g *region) rewriteLeaf(i int) plan.Node { return g.push(g.leaves[i].node, g.leaves[i].filters) }
