// Package flow follows each row of a relation through a plan twice over: as it
// is stored now, and as a box around what a refresh can make of it.
package flow

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Item is one stored row, or rows that may appear.
type Item struct {
	// Stored means that the row exists now, and is Old.
	Stored bool
	Old    []row.Value
	// Touched means that Box holds what the item may become. Otherwise it stays as it is.
	Touched bool
	Box     ranges.Box
}

// MayComeOrGo reports whether a refresh may add or remove a row for the item.
func (it *Item) MayComeOrGo() bool {
	return it.Touched && (it.Stored && it.Box.Rows.Low == 0 || !it.Stored && it.Box.Rows.High > 0)
}

// Range returns what a column may be after a refresh.
func (it *Item) Range(column int) ranges.Range {
	if it.Touched {
		return it.Box.Cols[column]
	}
	return ranges.Point(it.Old[column])
}

// Flow visits a relation's items, the stored ones in the engine's order, and the
// same way each time. A visitor may change an item, but not its slices, and must not keep it.
type Flow func(visit func(*Item))

// Chain returns the scan under root and the operators above it, lowest first.
// The scan is nil if the plan is no chain of operators that have rules here.
func Chain(root plan.Node) (*plan.Scan, []plan.Node) {
	var nodes []plan.Node
	for {
		switch n := root.(type) {
		case *plan.Scan:
			slices.Reverse(nodes)
			return n, nodes
		case *plan.Filter, *plan.Project, *plan.Aggregate:
			nodes, root = append(nodes, n), n.Inputs()[0]
		default:
			return nil, nil
		}
	}
}

// FirstAggregate returns the index of the first aggregate in a chain, or its length.
func FirstAggregate(nodes []plan.Node) int {
	for i, n := range nodes {
		if _, ok := n.(*plan.Aggregate); ok {
			return i
		}
	}
	return len(nodes)
}

// Through returns the flow at the top of a chain.
func (f Flow) Through(nodes []plan.Node) (Flow, error) {
	at := FirstAggregate(nodes)
	steps := NewSteps(nodes[:at])
	stepped := Flow(func(visit func(*Item)) {
		f(func(it *Item) {
			if steps.Apply(it) {
				visit(it)
			}
		})
	})
	if at == len(nodes) {
		return stepped, nil
	}
	grouped, err := stepped.grouped(nodes[at].(*plan.Aggregate))
	if err != nil {
		return nil, err
	}
	return grouped.Through(nodes[at+1:])
}

// Batcher gathers rows and hands them on in batches.
type Batcher struct {
	batch *row.Batch
	out   func(*row.Batch)
}

// NewBatcher returns a Batcher for rows of a schema.
func NewBatcher(schema row.Schema, out func(*row.Batch)) Batcher {
	return Batcher{row.NewBatch(schema), out}
}

// Add adds a row with weight 1.
func (b Batcher) Add(values []row.Value) {
	if b.batch.AppendRow(values, 1); b.batch.Len() == row.BatchRows {
		b.Flush()
	}
}

// Flush hands on the rows that are left.
func (b Batcher) Flush() {
	b.out(b.batch)
	b.batch.Truncate(0)
}
