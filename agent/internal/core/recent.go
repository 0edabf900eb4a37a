package core

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// recentBytes is the memory, shared by all streams, for rows that wait as they were decoded on arrival.
const recentBytes = 1 << 20

// recentRows spares a refresh reading and decoding the newest part of the log. It has the gate's columns
// of every row of a stream from a log position on, as long as rows equals the stream's count.
type recentRows struct {
	from   uint64
	rows   int64
	chunks []*recentChunk
	bytes  int
	// spare is an emptied chunk.
	spare *recentChunk
	// arriving has the log position of each row at the gate that came in a message.
	arriving []uint64
}

// recentChunk is about a batch of rows, and the log position of each.
type recentChunk struct {
	rows      *row.Batch
	positions []uint64
	bytes     int
}

// noteArriving follows the recording of a message, whose rows are the last at the gate.
func (c *Core) noteArriving(s *source, rows int) {
	for range rows {
		s.recent.arriving = append(s.recent.arriving, c.store.Head()-1)
	}
}

// keepRecent takes the rows that leave the gate. A lone view decodes each row but once, which is not worth the memory.
func (c *Core) keepRecent(s *source, b *row.Batch) {
	r, room := &s.recent, recentBytes/len(c.sources)
	positions := r.arriving
	r.arriving = r.arriving[:0]
	if len(positions) != b.Len() || b.Len() > 2*row.BatchRows || len(s.views) < 2 || c.eager() {
		if r.chunks, r.bytes = nil, 0; cap(positions) > 4*row.BatchRows {
			r.arriving = nil
		}
		return
	}
	if len(r.chunks) == 0 || r.rows+int64(b.Len()) != s.counts.rows { // Rows have come another way.
		r.from, r.chunks, r.bytes = positions[0], nil, 0
	}
	if n := len(r.chunks); n == 0 || r.chunks[n-1].rows.Len()+b.Len() > row.BatchRows {
		startChunk(s)
	}
	last, bytes := r.chunks[len(r.chunks)-1], b.Bytes()+8*b.Len()
	last.rows.AppendBatch(b)
	last.positions, last.bytes = append(last.positions, positions...), last.bytes+bytes
	r.rows, r.bytes = s.counts.rows, r.bytes+bytes
	for r.bytes > room {
		r.dropFirst()
	}
	if len(r.chunks) == 0 {
		r.spare = nil // It has outgrown the room.
	}
}

// startChunk first drops the chunks that every view has folded in.
func startChunk(s *source) {
	r := &s.recent
	for len(r.chunks) > 0 {
		end := r.chunks[0].end()
		if slices.ContainsFunc(s.views, func(v *view) bool { return v.cut < end }) {
			break
		}
		r.dropFirst()
	}
	chunk := r.spare
	if r.spare = nil; chunk == nil {
		chunk = &recentChunk{rows: row.NewBatch(s.def.Columns)}
	}
	r.chunks = append(r.chunks, chunk)
}

func (k *recentChunk) end() uint64 { return k.positions[len(k.positions)-1] + 1 }

func (r *recentRows) dropFirst() {
	first := r.chunks[0]
	r.from, r.bytes, r.chunks = first.end(), r.bytes-first.bytes, slices.Delete(r.chunks, 0, 1)
	first.rows.Truncate(0)
	first.positions, first.bytes, r.spare = first.positions[:0], 0, first
}

// recentFrom returns the position from which memory has all that a reader wants of a version, or else to.
func (r *reader) recentFrom(v *version, to uint64) uint64 {
	s := r.source
	if !r.takesRecent || len(s.recent.chunks) == 0 || s.recent.rows != s.counts.rows || v != s.current() || v != r.shape || len(r.core.shiftsOf(s)) > 0 {
		return to
	}
	for column, needed := range r.needs {
		if needed && !s.gate.needs[column] {
			return to
		}
	}
	return min(to, s.recent.from)
}

// readNewest is readLog, but takes from memory what is there.
func (r *reader) readNewest(j *job, v *version, from, to uint64, take func(*row.Batch) error) error {
	for from < to {
		// What memory has may change at each pause.
		if kept := r.recentFrom(v, to); from < kept {
			if err := r.readLog(j, v, from, kept, take); err != nil {
				return err
			}
			from = kept
			continue
		}
		chunks := r.source.recent.chunks
		at := slices.IndexFunc(chunks, func(k *recentChunk) bool { return k.end() > from })
		if at < 0 {
			break
		}
		first, _ := slices.BinarySearch(chunks[at].positions, from)
		end, _ := slices.BinarySearch(chunks[at].positions, to)
		if from = chunks[at].end(); first == end {
			break
		}
		if err := take(r.part(chunks[at].rows, first, end)); err != nil {
			return err
		}
		if from < to {
			j.pause()
		}
	}
	return nil
}

// part copies the reader's columns of some rows.
func (r *reader) part(rows *row.Batch, first, end int) *row.Batch {
	part := r.decoding(r.shape).rows
	part.Weights = append(part.Weights, rows.Weights[first:end]...)
	for column, needed := range r.needs {
		if needed {
			part.Cols[column].AppendVector(new(rows.Cols[column].Slice(first, end)))
		}
	}
	return part
}
