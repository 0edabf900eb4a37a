// Package report holds what commands show, results and status, and prints them.
package report

import "github.com/crocoedge/crocoedge/internal/row"

// Result is the answer to a SELECT.
type Result struct {
	Columns row.Schema
	// Rows are in order, each with weight 1.
	Rows *row.Batch
	// Exact is false if rows are pending for a view that was read.
	Exact bool
	// AsOf is when the answer was last exact, in microseconds since 1970 UTC.
	AsOf int64
	// Bounded lists the columns that have bounds: numeric ones that are no group key.
	Bounded []int
	// Bounds[i][k] bounds column Bounded[k] of row i. It is nil if Exact is set.
	Bounds        [][]Bound
	RowsMayChange bool
	// Unseen is like Bounds, but also allows for rows that have not arrived. It is nil unless a constraint applies.
	Unseen [][]Bound
	// Warnings tell of rows that a view had to leave out, and the like.
	Warnings []string
}

// Bound is the least and greatest value that a cell can have after a refresh. NULL is no bound.
type Bound struct{ Low, High row.Value }
