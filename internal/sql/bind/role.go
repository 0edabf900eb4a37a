package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// role says where the values of a column come from. The greatest of its parts' is an expression's.
type role uint8

const (
	constantRole role = iota
	// keyRole is a group key, or what is computed from keys alone.
	keyRole
	// rowRole is a value of a row that is not grouped.
	rowRole
	// resultRole is the result of an aggregate or a window function, or the time.
	resultRole
)

// isGroupKey reports whether a column of node is a group key, or is computed from keys alone.
func isGroupKey(node plan.Node, column int) bool { return roles(node)[column] == keyRole }

func roles(root plan.Node) []role {
	known := map[plan.Node][]role{}
	plan.Walk(root, func(node plan.Node) {
		known[node] = rolesOf(node, each(node.Inputs(), func(input plan.Node) []role { return known[input] }))
	})
	return known[root]
}

func rolesOf(node plan.Node, inputs [][]role) []role {
	all := func(r role, count int) []role { return slices.Repeat([]role{r}, count) }
	of := func(e *expr.Expr) (r role) {
		visit(e, func(e *expr.Expr) {
			if e.Kind == expr.KindColumn {
				r = max(r, inputs[0][e.Column])
			}
		})
		return r
	}
	switch n := node.(type) {
	case *plan.Scan, *plan.Values:
		return all(rowRole, widthOf(n))
	case *plan.Clock:
		return all(resultRole, 1)
	case *plan.Project:
		return each(n.Exprs, of)
	case *plan.Aggregate:
		keys := each(n.Keys, func(key *expr.Expr) role {
			// DISTINCT over aggregates does not make keys of them.
			if of(key) == resultRole {
				return resultRole
			}
			return keyRole
		})
		return append(keys, all(resultRole, len(n.Calls))...)
	case *plan.Window:
		return slices.Concat(inputs[0], all(resultRole, len(n.Calls)))
	case *plan.Union:
		merged := all(constantRole, len(n.Columns))
		for _, part := range inputs {
			for i, r := range part {
				merged[i] = max(merged[i], r)
			}
		}
		return merged
	}
	return slices.Concat(inputs...)[:widthOf(node)]
}
