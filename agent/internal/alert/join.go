package alert

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// joining is the part of an input that looks rows up in tables.
type joining struct {
	// join is nil if there are no tables.
	join   *ivm.Lookup
	joined func(*row.Batch)

	numbered row.Batch
	numbers  []int64
	arrivals []Arrival
}

func (s *Set) openJoin(in *input, root plan.Node) (err error) {
	in.needs[len(in.stream.Columns)] = true // The row's number.
	// To be looked up again, a joined row must carry whatever the joins read of the stream. A first build finds that out.
	for range 2 {
		if in.join, err = ivm.NewLookup(root, slices.Clone(in.needs), func(b *row.Batch) { in.joined(b) }); err != nil {
			return err
		}
		for _, read := range in.join.Inputs() {
			if read.Relation == in.stream.Name {
				copy(in.needs, read.Needs)
			}
		}
	}
	for _, table := range in.join.Inputs() {
		if table.Relation != in.stream.Name {
			s.subscribe(in, table, in.join.Push)
		}
	}
	in.join.Commit()
	return nil
}

// lookUp joins rows of the stream. With each batch of the result comes, for each row, its index in b.
func (in *input) lookUp(b *row.Batch, take func(joined *row.Batch, origins []int64)) {
	for len(in.numbers) < b.Len() {
		in.numbers = append(in.numbers, int64(len(in.numbers)))
	}
	in.numbered.Cols = append(append(in.numbered.Cols[:0], b.Cols...), row.Vector{Type: row.Int, Ints: in.numbers[:b.Len()]})
	in.numbered.Weights = b.Weights
	in.joined = func(joined *row.Batch) { take(joined, joined.Cols[len(b.Cols)].Ints) }
	in.join.Push(in.stream.Name, &in.numbered)
}

func (in *input) observeJoined(b *row.Batch, arrivals []Arrival) {
	in.lookUp(b, func(joined *row.Batch, origins []int64) {
		in.arrivals = in.arrivals[:0]
		for _, i := range origins {
			in.arrivals = append(in.arrivals, arrivals[i])
		}
		in.observe(joined, in.arrivals)
	})
}

func (in *input) changeTable(name string, changes *row.Batch, now Moment) {
	in.join.Push(name, changes)
	in.join.Commit()
	in.judgeAgain(now)
}

// judgeAgain looks up the last row of each key that is waiting out FOR. The wait goes on,
// with the new evidence and length, only for members whose WHEN that row still meets.
func (in *input) judgeAgain(now Moment) {
	for _, g := range in.groups {
		if in.join == nil || g.silent() || len(g.waits) == 0 {
			continue
		}
		waits, rows := slices.Clone(g.waits), row.NewBatch(in.stream.Columns)
		for _, w := range waits {
			rows.AppendRow(w.source, 1)
		}
		in.lookUp(rows, func(joined *row.Batch, origins []int64) {
			r := g.evaluate(joined)
			for i, origin := range origins {
				if w := waits[origin]; r.moveTo(i) && w.members.meets(r.meets) && string(g.idOf(joined, i)) == w.lane.key.id {
					confirmed := w.split(r.meets)
					confirmed.takeEvidence(&r)
					confirmed.notBefore = max(confirmed.notBefore, now.Mono)
					g.retime(confirmed)
				}
			}
		})
		for _, w := range waits {
			w.lane.quiet.add(w.members.take(g.everyone())...)
			w.lane.key.touch()
			g.retime(w)
		}
		g.reschedule()
	}
}

func (in *input) problem() string {
	if in.join != nil {
		if rows, cause := in.join.Failures(); rows > 0 {
			return "a row could not be joined: " + cause
		}
	}
	return ""
}
