package core

import (
	"fmt"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

// recordsPerSlice bounds a slice of work on a log that is mostly other streams' records.
const recordsPerSlice = 8 * row.BatchRows

// reader is a cursor's way to a stream's rows: from the base tables as far as
// they go, then from the log. It keeps its decoders, so that a short read is cheap.
type reader struct {
	core   *Core
	stream *stream
	// shape is the version whose columns the rows come in, of which needs are loaded.
	shape *version
	needs []bool
	// onSummary, if set, gets the summary of a block in place of its rows, where no one has decoded it yet.
	onSummary func(*row.Summary)

	sources map[*version]*source
	// positions holds the log position of each row of a batch that came from the log.
	positions []uint64
}

// source decodes one version's records.
type source struct {
	decoder *decoder
	rows    *row.Batch
}

func (c *Core) newReader(s *stream, shape *version, needs []bool) *reader {
	return &reader{core: c, stream: s, shape: shape, needs: needs, sources: map[*version]*source{}}
}

// read passes the rows between two log positions to take, in order, and pauses j between batches.
func (r *reader) read(j *job, from, to uint64, take func(*row.Batch) error) error {
	c := r.core
	c.storage.readers++
	defer func() { c.storage.readers-- }()
	compacted := min(to, c.tables.Through(r.stream.def.Name))
	if from < compacted {
		for b, err := range c.tables.Scan(r.stream.def.Name, r.shape.def.Columns, r.needs, from, compacted) {
			if err == nil {
				err = take(b)
			}
			if err != nil {
				return err
			}
			j.pause()
		}
	}
	return r.stream.eachSpan(max(from, compacted, c.store.Tail()), to, func(v *version, from, to uint64) error {
		return r.readLog(j, v, from, to, take)
	})
}

func (r *reader) readLog(j *job, v *version, from, to uint64, take func(*row.Batch) error) error {
	src, err := r.source(v)
	if err != nil {
		return err
	}
	log := r.core.store.Scan(from, to)
	defer log.Close()
	for scanned := 1; log.Next(); scanned++ {
		if record := log.Record(); record.Source == v.id {
			if err := r.decode(src, v, record, log.Position()); err != nil {
				return fmt.Errorf("stream %s, log position %d: %w", v.def.Name, log.Position(), err)
			}
		}
		if src.rows.Len() >= row.BatchRows || scanned >= recordsPerSlice {
			if err := r.handOn(src, v, take); err != nil {
				return err
			}
			scanned = 0
			j.pause()
		}
	}
	if err := log.Err(); err != nil {
		return err
	}
	return r.handOn(src, v, take)
}

// source returns an empty batch and the decoder for a version.
func (r *reader) source(v *version) (*source, error) {
	src := r.sources[v]
	if src == nil {
		needs := make([]bool, len(v.def.Columns))
		for i, column := range v.def.Columns {
			shaped := r.shape.def.Columns.Index(column.Name)
			needs[i] = shaped >= 0 && r.needs[shaped]
		}
		d, err := newDecoder(v.def, needs)
		if err != nil {
			return nil, err
		}
		src = &source{decoder: d, rows: row.NewBatch(v.def.Columns)}
		r.sources[v] = src
	}
	src.rows.Truncate(0)
	r.positions = r.positions[:0]
	return src, nil
}

func (r *reader) decode(src *source, v *version, record *deltastore.Record, position uint64) error {
	m := payload.Message{Topic: record.Topic, Payload: record.Payload, Arrival: record.Arrival, ClockTrusted: record.Flags&clockTrusted != 0}
	if counts := &r.stream.counts; record.Flags&undecodedBlock != 0 && int64(position) >= counts.decodedThrough {
		if r.onSummary != nil && v == r.shape {
			block, err := src.decoder.Summarize(m)
			if err == nil {
				r.onSummary(&block.Summary)
			}
			return err
		}
		counts.blocksDecoded++
		counts.decodedThrough = int64(position) + 1
		r.stream.committed.blocksDecoded = min(counts.blocksDecoded, r.stream.committed.blocks)
	}
	_, err := src.decoder.decode(m, src.rows)
	for len(r.positions) < src.rows.Len() {
		r.positions = append(r.positions, position)
	}
	return err
}

func (r *reader) handOn(src *source, v *version, take func(*row.Batch) error) error {
	if src.rows.Len() == 0 {
		return nil
	}
	rows := src.rows
	if v != r.shape {
		rows = r.reshape(rows, v.def.Columns)
	}
	err := take(rows)
	src.rows.Truncate(0)
	r.positions = r.positions[:0]
	return err
}

// reshape matches the columns of an earlier definition by name, as the base tables do.
func (r *reader) reshape(old *row.Batch, oldColumns row.Schema) *row.Batch {
	b := row.NewBatch(r.shape.def.Columns)
	b.Weights = old.Weights
	for i, column := range r.shape.def.Columns {
		if !r.needs[i] {
			continue
		}
		if from := oldColumns.Index(column.Name); from >= 0 {
			columnar.Convert(&old.Cols[from], &b.Cols[i])
			continue
		}
		for range old.Len() {
			b.Cols[i].Append(row.Value{})
		}
	}
	return b
}
