package ivm

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

// Common lets views that are given the same batch compute their equal filters and expressions once.
// It serves one relation, and its zero value is ready. No state is shared, so any view may come or go.
type Common struct{ results operator.Common }

// Begin comes before each batch is pushed to the views.
func (c *Common) Begin() { c.results.Batch++ }

// Push is View.Push. Until the next Begin, b must be the same batch, and no view may get another.
func (c *Common) Push(v *View, relation string, b *row.Batch) {
	if graph := v.graph; b.Len() <= row.BatchRows { // A longer one goes through in parts.
		graph.Common = &c.results
		defer func() { graph.Common = nil }()
	}
	v.Push(relation, b)
}

// Reused counts the filters and expressions that were not computed again for a batch.
func (c *Common) Reused() int64 { return c.results.Reused }
