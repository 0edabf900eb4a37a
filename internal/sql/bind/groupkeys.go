package bind

import "github.com/crocoedge/crocoedge/internal/sql/plan"

// GroupKeys lists the columns of a plan that are group keys, or made of them alone.
func GroupKeys(root plan.Node) (columns []int) {
	for column, role := range roles(root) {
		if role == keyRole {
			columns = append(columns, column)
		}
	}
	return columns
}
