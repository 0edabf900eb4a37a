package operator

import (
	"fmt"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// values sends its rows at the first flush.
type values struct {
	rows *row.Batch
	sent bool
	out  Sink
}

func (g *Graph) buildValues(n *plan.Values, out Sink) output {
	v := &values{rows: row.NewBatch(n.Columns), out: out}
	for _, r := range n.Rows {
		v.rows.AppendRow(r, 1)
	}
	g.step.Title = fmt.Sprintf("%d constant rows", len(n.Rows))
	g.stateful = append(g.stateful, v)
	return output{appendOnly: true}
}

func (v *values) flush(int64) {
	if !v.sent && v.rows.Len() > 0 {
		v.out(v.rows)
	}
	v.sent = true
}

func (v *values) bytes() int64       { return 0 }
func (v *values) save(*saved.Writer) {}
func (v *values) load(*saved.Reader) { v.sent = true }
