package ivm

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
)

// Lookup runs a stream's rows through look-up joins. It maintains what they are joined with,
// and keeps neither them nor the result.
type Lookup struct{ graph *operator.Graph }

// NewLookup returns a look-up over empty tables, which sends root's rows to out in the
// stream's order, with the columns in needs.
func NewLookup(root plan.Node, needs []bool, out func(*row.Batch)) (*Lookup, error) {
	graph, err := operator.NewLookup(rewrite.View(root), needs, out)
	if err != nil {
		return nil, err
	}
	graph.Flush(0)
	return &Lookup{graph}, nil
}

// Inputs lists the relations that the look-up reads, the stream among them.
func (l *Lookup) Inputs() []Input { return inputsOf(l.graph) }

// Push sends rows of the stream through at once, or takes a change of a table.
func (l *Lookup) Push(relation string, b *row.Batch) { l.graph.Push(relation, b) }

// Commit must come between a change of a table and the next rows of the stream.
func (l *Lookup) Commit() { l.graph.Flush(0) }

// Failures returns the number of rows that were left out because an expression failed, and a cause.
func (l *Lookup) Failures() (rows int64, cause string) { return l.graph.Faults.Summary() }
