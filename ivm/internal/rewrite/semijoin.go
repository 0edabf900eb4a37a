package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// withoutSemiJoins writes L ⋉ R on equalities as L ⋈ distinct(R's keys), which a view tree can
// take apart. The tree keeps sums by key, where a semi join would keep every left row.
func (r *rewriter) withoutSemiJoins(node plan.Node) plan.Node {
	if r.sealed(node) {
		return node
	}
	switch n := node.(type) {
	case *plan.Filter, *plan.Rolling:
		return mapInputs(n, r.withoutSemiJoins)
	case *plan.Join:
		if n.Kind == plan.SemiJoin {
			return r.joinWithKeys(n)
		}
	}
	return node
}

// joinWithKeys returns n itself unless its condition is equalities that cannot fail.
func (r *rewriter) joinWithKeys(n *plan.Join) plan.Node {
	columns := n.Left.Schema()
	width, end := len(columns), len(columns)+len(n.Right.Schema())
	keys := &plan.Aggregate{Input: n.Right}
	var equalities []*expr.Expr
	for _, e := range Conjuncts(n.Condition) {
		if !isCall(e, "=") || e.CanFault() {
			return n
		}
		left, right := e.Args[0], e.Args[1]
		if !readsWithin(left, 0, width) {
			left, right = right, left
		}
		if !readsWithin(left, 0, width) || !readsWithin(right, width, end) {
			return n
		}
		equalities = append(equalities, test("=", left, expr.Column(width+len(keys.Keys), right.Type)))
		keys.Keys, keys.Columns = append(keys.Keys, shift(right, -width)), append(keys.Columns, row.Column{Name: "key", Type: right.Type})
	}
	if len(equalities) == 0 {
		return n
	}
	picks := &plan.Project{Input: &plan.Join{Left: r.withoutSemiJoins(n.Left), Right: keys, Condition: and(equalities)}, Columns: slices.Clone(columns)}
	for c, column := range columns {
		picks.Exprs = append(picks.Exprs, expr.Column(c, column.Type))
	}
	return picks
}
