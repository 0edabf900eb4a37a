package operator

import (
	"math"
	"math/bits"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

func (g *Graph) buildUnion(n *plan.Union, needs []bool, out Sink) (output, error) {
	g.step.Title = "union all"
	union, parts := output{appendOnly: true}, make([]output, len(n.Parts))
	for i, part := range n.Parts {
		var err error
		if parts[i], err = g.build(part, needs, onlyColumns(n.Columns, needs, out)); err != nil {
			return output{}, err
		}
		union.appendOnly, union.endless = union.appendOnly && parts[i].appendOnly, union.endless || parts[i].endless
	}
	union.floors = make([]*floor, len(n.Columns))
	for c := range union.floors {
		union.floors[c] = lowestFloor(parts, c)
	}
	// Parts that group their rows drop their old groups too. It is still for the reader to drop what it holds.
	union.expire = func(column int) bool {
		for _, part := range parts {
			if part.expire != nil {
				part.expire(column)
			}
		}
		return false
	}
	return union, nil
}

// onlyColumns hides the columns that a reader did not ask for, which one part may have loaded and another not.
func onlyColumns(schema row.Schema, needs []bool, out Sink) Sink {
	narrow := row.NewBatch(schema)
	return func(b *row.Batch) {
		for c, needed := range needs {
			if needed {
				narrow.Cols[c] = b.Cols[c]
			}
		}
		narrow.Weights = b.Weights
		out(narrow)
	}
}

func lowestFloor(parts []output, column int) *floor {
	if slices.ContainsFunc(parts, func(part output) bool { return part.floor(column) == nil }) {
		return nil
	}
	return &floor{
		arm: func() {
			for _, part := range parts {
				part.floor(column).arm()
			}
		},
		value: func() int64 {
			lowest := int64(math.MaxInt64)
			for _, part := range parts {
				lowest = min(lowest, part.floor(column).value())
			}
			return lowest
		},
	}
}

// repeat multiplies each row's weight by one of its columns.
type repeat struct {
	count int
	picks []int32
	kept  *row.Batch
}

func (g *Graph) buildRepeat(n *plan.Repeat, needs []bool, out Sink) (output, error) {
	reads := slices.Clone(needs)
	reads[n.Count] = true
	g.step.Title = "repeat rows"
	return g.buildStage(n.Input, reads, nil, func() stage { return &repeat{count: n.Count, kept: row.NewBatch(n.Schema())} }, out)
}

func (r *repeat) apply(b *row.Batch, faults *Faults) *row.Batch {
	counts := &b.Cols[r.count]
	r.picks = r.picks[:0]
	for i, weight := range b.Weights {
		switch {
		case counts.IsNull(i) || counts.Ints[i] < 1:
		case bits.Len64(uint64(counts.Ints[i]))+bits.Len64(uint64(max(weight, -weight))) > 62:
			faults.add("there are too many copies of one row", weight)
		default:
			r.picks = append(r.picks, int32(i))
		}
	}
	r.kept.Truncate(0)
	r.kept.AppendPicked(b, r.picks)
	for i := range r.kept.Weights {
		r.kept.Weights[i] *= r.kept.Cols[r.count].Ints[i]
	}
	return r.kept
}
