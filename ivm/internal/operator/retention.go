package operator

import "github.com/crocoedge/crocoedge/internal/row"

// retention is a view's cutoff, in microseconds, and the way to drop what lies before it.
type retention struct {
	cutoff int64
	drops  []func()
}

// expiry applies the retention in the operator that holds the view's rows.
type expiry struct {
	graph  *Graph
	column int
	picks  []int32
	kept   *row.Batch
}

func (g *Graph) newExpiry(input row.Schema, column int, drop func()) *expiry {
	g.drops = append(g.drops, drop)
	return &expiry{graph: g, column: column, kept: row.NewBatch(input)}
}

// Expire moves the cutoff forward. It is called between flushes.
func (g *Graph) Expire(cutoff int64) {
	if g.drops != nil && cutoff > g.cutoff {
		g.cutoff = cutoff
		for _, drop := range g.drops {
			drop()
		}
	}
}

func (e *expiry) ended(t row.Value) bool {
	if t.Type == row.Date {
		return t.I < row.FloorDiv(e.graph.cutoff, row.Day)
	}
	return !t.IsNull() && t.I < e.graph.cutoff
}

// admit leaves out changes to rows that are gone: folding them in would bring back part of a bucket. A nil expiry admits all.
func (e *expiry) admit(b *row.Batch) *row.Batch {
	if e == nil || e.graph.cutoff == NoFloor {
		return b
	}
	e.picks = e.picks[:0]
	for i, weight := range b.Weights {
		if e.ended(b.Cols[e.column].Value(i)) {
			e.graph.Late += max(weight, 0)
		} else {
			e.picks = append(e.picks, int32(i))
		}
	}
	return picked(b, e.picks, e.kept)
}
