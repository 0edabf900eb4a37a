package operator

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// stage is a stateless operator: ΔQ = Q(Δ). Its result is valid until the next call.
type stage interface {
	apply(b *row.Batch, faults *Faults) *row.Batch
}

// buildStage puts a stage, which reads the columns in needs, on top of input. What the
// result says of single columns is still about the input's.
func (g *Graph) buildStage(input plan.Node, needs []bool, newStage func() stage, out Sink) (output, error) {
	live := newStage()
	below, err := g.build(input, needs, func(b *row.Batch) {
		if b = live.apply(b, &g.Faults); b.Len() > 0 {
			out(b)
		}
	})
	replayBelow := below.replay
	if err != nil || replayBelow == nil {
		return below, err
	}
	below.replay = func(yield func(*row.Batch) bool) {
		s, alreadyCounted := newStage(), new(Faults)
		for b := range replayBelow {
			if b = s.apply(b, alreadyCounted); b.Len() > 0 && !yield(b) {
				return
			}
		}
	}
	return below, nil
}

// emitter gathers single rows into batches.
type emitter struct {
	batch *row.Batch
	out   Sink
}

func (e *emitter) add(values []row.Value, weight int64) {
	if e.batch.AppendRow(values, weight); e.batch.Len() >= row.BatchRows {
		e.flush()
	}
}

func (e *emitter) flush() {
	if e.batch.Len() > 0 {
		e.out(e.batch)
		e.batch.Truncate(0)
	}
}

// replayRows yields in batches the row that read gives for each id, unless its weight is not positive.
func replayRows(schema row.Schema, ids []int32, read func(id int32, buf []row.Value) ([]row.Value, int64), yield func(*row.Batch) bool) {
	more, buf := true, make([]row.Value, 0, len(schema))
	e := emitter{row.NewBatch(schema), func(b *row.Batch) { more = yield(b) }}
	for _, id := range ids {
		if values, weight := read(id, buf); weight > 0 {
			e.add(values, weight)
		}
		if !more {
			return
		}
	}
	e.flush()
}

// reuse empties a scratch slice, and lets go of one that a large refresh blew up.
func reuse[T any](s []T) []T {
	if cap(s) > 2*row.BatchRows {
		return nil
	}
	return s[:0]
}
