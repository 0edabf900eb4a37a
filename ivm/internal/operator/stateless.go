package operator

import (
	"iter"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// stage is a stateless operator: ΔQ = Q(Δ). Its result is valid until the next call.
type stage interface {
	apply(b *row.Batch, faults *Faults) *row.Batch
}

// buildStage puts a stage, which reads the columns in needs, on top of input. What the
// result says of single columns is still about the input's.
func (g *Graph) buildStage(input plan.Node, needs []bool, exprs []*expr.Expr, newStage func() stage, out Sink) (output, error) {
	live := newStage()
	push := func(b *row.Batch) {
		if b = live.apply(b, &g.Faults); b.Len() > 0 {
			out(b)
		}
	}
	if g.mode == Once && slices.ContainsFunc(exprs, makesLongText) {
		push = g.rowByRow(input.Schema(), push)
	}
	below, err := g.build(input, needs, push)
	replayBelow := below.replay
	if err != nil || replayBelow == nil {
		return below, err
	}
	through := func(rows iter.Seq[*row.Batch]) iter.Seq[*row.Batch] {
		if rows == nil {
			return nil
		}
		return func(yield func(*row.Batch) bool) {
			s, alreadyCounted := newStage(), new(Faults)
			for b := range rows {
				if b = s.apply(b, alreadyCounted); b.Len() > 0 && !yield(b) {
					return
				}
			}
		}
	}
	below.replay = through(replayBelow)
	if daysBelow := below.replayDays; daysBelow != nil {
		below.replayDays = func(days Days) iter.Seq[*row.Batch] { return through(daysBelow(days)) }
	}
	return below, nil
}

// makesLongText reports whether e may turn short values into so much text that a batch of it would pass a memory limit unseen.
func makesLongText(e *expr.Expr) bool {
	const long = 1 << 10
	if e.Func == "repeat" || e.Func == "lpad" || e.Func == "rpad" {
		if count := e.Args[1]; count.Kind != expr.KindConst || count.Value.I > long {
			return true
		}
	}
	return len(e.Value.S) > long || slices.ContainsFunc(e.Args, makesLongText)
}

// rowByRow hands on one row at a time, and counts each as a batch's work.
func (g *Graph) rowByRow(schema row.Schema, out Sink) Sink {
	one := row.NewBatch(schema)
	return func(b *row.Batch) {
		for i := range b.Len() {
			one.Truncate(0)
			one.AppendPicked(b, []int32{int32(i)})
			out(one)
			g.work(row.BatchRows)
		}
	}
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
