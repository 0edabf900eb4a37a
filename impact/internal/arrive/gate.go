package arrive

import (
	"math"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Gate follows the engine in leaving out a stream's rows that come later than its lateness.
type Gate struct {
	picker
	timing *plan.Timing
	stored func() int64
	// newest encloses the time from which lateness counts. Blocks leave it in doubt.
	newest struct{ low, high int64 }
	values []row.Value
	cols   []ranges.Range
	out    Sink
}

// NewGate returns the gate of a scan. stored gives the view's newest time.
func NewGate(n *plan.Scan, stored func() int64, out Sink) *Gate {
	return &Gate{picker: picker{kept: row.NewBatch(n.Columns)}, timing: n.Timing, stored: stored, out: out}
}

// Reset follows a change of the view.
func (g *Gate) Reset() { g.newest.low, g.newest.high = g.stored(), g.stored() }

func (g *Gate) late(t, newest int64) bool {
	return newest >= math.MinInt64+g.timing.Lateness && t < newest-g.timing.Lateness
}

func (g *Gate) Rows(b *row.Batch) {
	arrivals := b.Cols[g.timing.Arrival].Ints
	for i, t := range b.Cols[g.timing.EventTime].Ints {
		if !g.late(t, g.newest.high) {
			g.picks = append(g.picks, int32(i))
		} else if !g.late(t, g.newest.low) {
			g.values = b.Row(i, g.values)
			box := ranges.OfRow(g.values, b.Weights[i], g.cols)
			g.cols, box.Rows.Low = box.Cols, 0
			g.out.Box(box, false)
		}
		g.newest.low, g.newest.high = max(g.newest.low, min(t, arrivals[i])), max(g.newest.high, min(t, arrivals[i]))
	}
	g.send(b, g.out.Rows)
}

// Box counts no row as sure, since a device may hold the block until it is late.
func (g *Gate) Box(box ranges.Box, goes bool) {
	if latest := box.Cols[g.timing.EventTime].High; latest.IsNull() {
		g.newest.high = math.MaxInt64
	} else {
		g.newest.high = max(g.newest.high, latest.I)
	}
	box.Rows.Low = 0
	g.out.Box(box, goes)
}
