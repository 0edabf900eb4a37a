package impact

import "github.com/crocoedge/crocoedge/internal/sql/plan"

// GroupKeys marks the columns of a view's plan that are group keys, and so never have bounds.
func GroupKeys(view plan.Node) []bool {
	a := annotator{queryBuilder: &queryBuilder{}}
	return a.groupKeys(view, map[plan.Node][]bool{})
}
