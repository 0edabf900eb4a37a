package spool

import (
	"fmt"
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	// maxBufferBytes bounds the rows held for all days together.
	maxBufferBytes = 1 << 20
	// An unfinished file costs only its footer so far: no descriptor and no buffer.
	maxUnfinishedFiles = 128
	// vectorBytes is the memory of a buffer's column before it has any values.
	vectorBytes = 160
)

// splitter sorts rows into files by day, in bounded memory. When its buffers are
// full, the largest becomes a row group of its day's file.
type splitter struct {
	*draft
	schema     row.Schema
	timeColumn int
	// name is that of each file, after its day.
	name string
	// wants says whether a day's rows are to be written.
	wants func(day int64) bool

	buffers     map[int64]*buffer
	bufferBytes int
	outputs     map[int64]*output

	picks []int32
	order seriesOrder
}

type buffer struct {
	rows  *row.Batch
	bytes int
}

type output struct {
	file    *appendingFile
	parquet *columnar.Writer
}

func (d *draft) newSplitter(name string, schema row.Schema, timeColumn int) (*splitter, error) {
	if timeColumn < -1 || timeColumn >= len(schema) {
		return nil, fmt.Errorf("there is no column %d to partition by", timeColumn)
	}
	if timeColumn >= 0 {
		if c := schema[timeColumn]; c.Type != row.Timestamp && c.Type != row.Date {
			return nil, fmt.Errorf("cannot partition by %q, which is %s", c.Name, c.Type)
		}
	}
	return &splitter{draft: d, name: name, schema: schema, timeColumn: timeColumn, buffers: map[int64]*buffer{}, outputs: map[int64]*output{}}, nil
}

// keepOnly gives each of days a file, and drops the rows of other days.
func (s *splitter) keepOnly(days []int64) {
	s.wants = func(day int64) bool {
		_, listed := slices.BinarySearch(days, day)
		return listed
	}
	for _, day := range days {
		s.output(day)
	}
}

func (s *splitter) dayOf(b *row.Batch, i int) int64 {
	if s.timeColumn < 0 || b.Cols[s.timeColumn].IsNull(i) {
		return NullDay
	}
	times := &b.Cols[s.timeColumn]
	return DayOf(row.Value{Type: times.Type, I: times.Ints[i]})
}

func (s *splitter) add(b *row.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	if err := columnar.Check(b, s.schema); err != nil {
		return err
	}
	for first := 0; first < b.Len(); {
		day, end := s.dayOf(b, first), first+1
		for end < b.Len() && s.dayOf(b, end) == day {
			end++
		}
		if s.wants(day) {
			if err := s.addRun(day, b, first, end); err != nil {
				return err
			}
		}
		first = end
	}
	return nil
}

// addRun adds rows of one day, each as often as its weight says.
func (s *splitter) addRun(day int64, b *row.Batch, first, end int) error {
	for i := first; i < end; i++ {
		if b.Weights[i] < 0 {
			return fmt.Errorf("a row has weight %d", b.Weights[i])
		}
		for range b.Weights[i] {
			if s.picks = append(s.picks, int32(i)); len(s.picks) == row.BatchRows {
				if err := s.addPicks(day, b); err != nil {
					return err
				}
			}
		}
	}
	return s.addPicks(day, b)
}

func (s *splitter) addPicks(day int64, b *row.Batch) error {
	if len(s.picks) == 0 {
		return nil
	}
	buf, added := s.buffers[day], pickedBytes(b, s.picks)
	if buf == nil {
		buf = &buffer{rows: row.NewBatch(s.schema)}
		s.buffers[day] = buf
		added += vectorBytes * len(s.schema)
	}
	buf.rows.AppendPicked(b, s.picks)
	s.picks = s.picks[:0]
	buf.bytes += added
	s.bufferBytes += added
	// The day that is still filling goes last, since one row group compresses better than two.
	ripeness := func(b *buffer) int {
		if b == buf {
			return (b.bytes + 7) / 8
		}
		return b.bytes
	}
	for s.bufferBytes > maxBufferBytes {
		if err := s.flush(greatest(s.buffers, ripeness)); err != nil {
			return err
		}
	}
	return nil
}

// pickedBytes estimates the memory of some rows, up to what fills the buffers.
func pickedBytes(b *row.Batch, picks []int32) int {
	size := int64(8 * (len(b.Cols) + 1) * len(picks))
	for c := range b.Cols {
		if texts := b.Cols[c].Texts; len(texts) > 0 {
			for _, i := range picks {
				size += 8 + int64(len(texts[i]))
			}
		}
	}
	return int(min(size, maxBufferBytes+1))
}

// greatest returns the day with the greatest measure, and the earliest among equals.
func greatest[T any](byDay map[int64]T, measure func(T) int) int64 {
	best, most, found := int64(0), 0, false
	for day, v := range byDay {
		if m := measure(v); !found || m > most || m == most && day < best {
			best, most, found = day, m, true
		}
	}
	return best
}

func (s *splitter) flush(day int64) error {
	buf, out := s.buffers[day], s.output(day)
	if err := out.parquet.WriteGroup(buf.rows, s.order.of(buf.rows, s.timeColumn)); err != nil {
		return err
	}
	out.file.rows += int64(buf.rows.Len())
	s.bufferBytes -= buf.bytes
	if len(s.buffers) == 1 {
		// A busy day keeps its memory. If many did, that would be beyond the bound.
		buf.rows.Truncate(0)
		buf.bytes = 0
	} else {
		maps.DeleteFunc(s.buffers, func(d int64, b *buffer) bool { return d == day || b.bytes == 0 })
	}
	return s.checkSize()
}

// output returns day's unfinished file, starting one if needed.
func (s *splitter) output(day int64) *output {
	if s.outputs[day] == nil {
		name := s.name
		if s.timeColumn >= 0 {
			name = dayLevel(day) + name
		}
		file := s.create(name + extension)
		s.outputs[day] = &output{file: file, parquet: columnar.NewWriter(file, s.schema, s.options)}
	}
	return s.outputs[day]
}

func (s *splitter) close() error {
	for _, day := range slices.Sorted(maps.Keys(s.buffers)) {
		if buf := s.buffers[day]; buf != nil && buf.bytes > 0 {
			if err := s.flush(day); err != nil {
				return err
			}
		}
	}
	for _, out := range s.outputs {
		if err := out.parquet.Close(); err != nil {
			return err
		}
	}
	return s.checkSize()
}
