package ivm

import (
	"iter"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

// RowsOn is Rows, but passes over the rows whose column is on none of the days, where the view
// holds them by that column. Otherwise it lists them all. dayOf must be the same at every call.
func (v *View) RowsOn(column int, dayOf func(row.Value) int64, days []int64) iter.Seq[*row.Batch] {
	if column >= 0 && v.graph.RowsOn != nil {
		if rows := v.graph.RowsOn(operator.Days{Column: column, Of: dayOf, Wanted: days}); rows != nil {
			return rows
		}
	}
	return v.Rows()
}
