package operator

import (
	"math"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// NoFloor is the value of a floor that promises nothing yet.
const NoFloor = math.MinInt64

// floor is a promise about a TIMESTAMP, DATE or BIGINT column of an output: no change that
// is sent after the current flush has a value below it. It lets a reader forget old rows.
type floor struct {
	// arm must be called, while building, by an operator that will rely on the floor.
	// From then on the stream's late rows are left out of the whole view, and counted.
	arm func()
	// value may be read only during the reader's flush. It never falls.
	value func() int64
}

func (o output) floor(column int) *floor {
	if len(o.floors) == 0 {
		return nil
	}
	return o.floors[column]
}

// floorOf returns the floor of an expression that never falls as one column rises, or nil.
func floorOf(e *expr.Expr, input []*floor) *floor {
	if len(input) == 0 || e.Type != row.Timestamp && e.Type != row.Date && e.Type != row.Int {
		return nil
	}
	if e.Kind == expr.KindColumn {
		return input[e.Column]
	}
	moving, ok := e.Monotone()
	if !ok {
		return nil
	}
	below := floorOf(e.Args[moving], input)
	if below == nil {
		return nil
	}
	args, highest := make([]row.Value, len(e.Args)), int64(NoFloor)
	for i, arg := range e.Args {
		args[i] = arg.Value
	}
	return &floor{arm: below.arm, value: func() int64 {
		if args[moving] = (row.Value{Type: e.Args[moving].Type, I: below.value()}); args[moving].I != NoFloor {
			if v, err := expr.Apply(e, args); err == nil && !v.IsNull() {
				highest = max(highest, v.I)
			}
		}
		return highest
	}}
}

func floorsOf(exprs []*expr.Expr, input []*floor) []*floor {
	if len(input) == 0 {
		return nil
	}
	floors := make([]*floor, len(exprs))
	for i, e := range exprs {
		floors[i] = floorOf(e, input)
	}
	return floors
}

// gate leaves out a stream's rows that come later than its lateness. The verdict follows
// from the order of the rows alone, so no pace, restart or rebuild changes it.
type gate struct {
	timing *plan.Timing
	needs  []bool
	armed  bool
	// newest is the greatest event time so far. None counts as later than its own arrival,
	// so a device whose clock runs ahead cannot make the others late.
	newest int64
	picks  []int32
	kept   *row.Batch
}

func (g *gate) floor() *floor {
	return &floor{value: g.earliest, arm: func() {
		g.armed, g.needs[g.timing.EventTime], g.needs[g.timing.Arrival] = true, true, true
	}}
}

func (g *gate) earliest() int64 {
	if g.newest < NoFloor+g.timing.Lateness {
		return NoFloor
	}
	return g.newest - g.timing.Lateness
}

func (g *gate) admit(b *row.Batch, late *int64) *row.Batch {
	arrivals := b.Cols[g.timing.Arrival].Ints
	g.picks = g.picks[:0]
	for i, t := range b.Cols[g.timing.EventTime].Ints {
		if t < g.earliest() {
			*late += b.Weights[i]
			continue
		}
		g.newest, g.picks = max(g.newest, min(t, arrivals[i])), append(g.picks, int32(i))
	}
	return picked(b, g.picks, g.kept)
}

// picked returns some rows of b: b itself if that is all of them, and otherwise a copy in scratch.
func picked(b *row.Batch, picks []int32, scratch *row.Batch) *row.Batch {
	if len(picks) == b.Len() {
		return b
	}
	scratch.Truncate(0)
	scratch.AppendPicked(b, picks)
	return scratch
}
