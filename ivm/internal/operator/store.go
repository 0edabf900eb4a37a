package operator

import (
	"iter"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// store holds the rows of a view that its other operators cannot list again.
type store struct {
	schema  row.Schema
	table   *keys.Table
	weights []int64
	touched []bool
	dirty   []dirtyRow
	out     emitter
	key     []byte
	values  []row.Value
	// expiry is set if the view has a retention.
	expiry *expiry
	days   dayIndex
}

type dirtyRow struct {
	id     int32
	before int64
}

func newStore(schema row.Schema, out Sink) *store {
	return &store{schema: schema, table: keys.NewTable(), out: emitter{row.NewBatch(schema), out}}
}

func (s *store) add(key []byte) int32 {
	id, added := s.table.Add(key)
	if added {
		s.days.added(id)
	}
	if int(id) == len(s.weights) {
		s.weights, s.touched = append(s.weights, 0), append(s.touched, false)
	}
	return id
}

func (s *store) push(b *row.Batch) {
	b = s.expiry.admit(b)
	for i, weight := range b.Weights {
		s.key = keys.AppendSpelled(s.key[:0], b.Cols, i)
		id := s.add(s.key)
		if !s.touched[id] {
			s.touched[id], s.dirty = true, append(s.dirty, dirtyRow{id, s.weights[id]})
		}
		s.weights[id] += weight
	}
}

func (s *store) flush(int64) {
	for _, d := range s.dirty {
		if change := s.weights[d.id] - d.before; change != 0 {
			s.values, _ = keys.DecodeSpelled(s.values, s.table.Key(d.id), s.schema)
			s.out.add(s.values, change)
		}
		if s.touched[d.id] = false; s.weights[d.id] == 0 {
			s.table.Delete(d.id)
		}
	}
	s.out.flush()
	s.dirty = reuse(s.dirty)
}

// expire drops the rows that have outlived the retention.
func (s *store) expire() {
	for _, id := range s.table.Sorted() {
		if s.values, _ = keys.DecodeSpelled(s.values, s.table.Key(id), s.schema); s.expiry.ended(s.values[s.expiry.column]) {
			s.weights[id] = 0
			s.table.Delete(id)
		}
	}
}

func (s *store) replay(yield func(*row.Batch) bool) { s.replayOf(s.table.Sorted())(yield) }

func (s *store) replayOf(ids []int32) iter.Seq[*row.Batch] {
	read := func(id int32, buf []row.Value) ([]row.Value, int64) {
		values, _ := keys.DecodeSpelled(buf, s.table.Key(id), s.schema)
		return values, s.weights[id]
	}
	return func(yield func(*row.Batch) bool) { replayRows(s.schema, ids, read, yield) }
}

func (s *store) bytes() int64 { return s.table.Bytes() + s.days.bytes() + 9*int64(cap(s.weights)) }

func (s *store) save(to *saved.Writer) {
	for _, id := range s.table.Sorted() {
		to.Int(s.weights[id])
		to.Text(s.table.Key(id))
	}
	to.Int(0)
}

func (s *store) load(from *saved.Reader) {
	for weight := from.Int(); weight != 0; weight = from.Int() {
		key, ok := from.Text(), false
		if s.values, ok = keys.DecodeSpelled(s.values, key, s.schema); from.Require(ok, "bad row") {
			s.key = append(s.key[:0], key...)
			id := s.add(s.key)
			s.weights[id] = weight
		}
	}
}
