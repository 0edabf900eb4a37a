package core

import (
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/table"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/cores"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// recordsPerSlice bounds a slice of work on a log that is mostly other streams' records.
const recordsPerSlice = 8 * row.BatchRows

// reader is a cursor's way to a source's rows: from the base tables as far as
// they go, then from the log. It keeps its decoders, so that a short read is cheap.
type reader struct {
	core   *Core
	source *source
	// shape is the version whose columns the rows come in, of which needs are loaded.
	shape *version
	needs []bool
	// onSummary, if set, gets the summary of a block in place of its rows, where no one has decoded it yet.
	onSummary func(*row.Summary)
	// audits makes it count the bad values in messages that were converted only in part on arrival.
	audits bool
	// filter, if set, lets it pass over parts of the base tables.
	filter *base.Filter
	// lenient makes it hand on a table's changes even after a hole.
	lenient bool
	// takesRecent lets it have rows as they were decoded on arrival, without their positions.
	takesRecent bool

	decodings map[*version]*decoding
	// positions holds the log position of each row of a batch that came from the log.
	positions []uint64
}

// decoding decodes one version's records.
type decoding struct {
	needs []bool
	// decoder is made at the first message, since a source may never have had a topic.
	decoder *decoder
	rows    *row.Batch
}

func (c *Core) newReader(s *source, shape *version, needs []bool) *reader {
	return &reader{core: c, source: s, shape: shape, needs: needs, decodings: map[*version]*decoding{}}
}

// viewReader reads for a refresh.
func (c *Core) viewReader(s *source, needs []bool) *reader {
	r := c.newReader(s, s.current(), needs)
	r.takesRecent = true
	return r
}

// wholeReader reads every column of a version's own rows, for a Parquet file.
func (c *Core) wholeReader(s *source, v *version) *reader {
	r := c.newReader(s, v, allColumns(v.def.Columns))
	r.audits = true
	return r
}

// read passes the rows between two log positions to take, in order, and pauses j between batches.
// It passes over rows that are lost to damage, and notes them.
func (r *reader) read(j *job, from, to uint64, take func(*row.Batch) error) (err error) {
	c := r.core
	c.storage.readers++
	defer func() { c.storage.readers-- }()
	since := c.historyOf(r.source).since
	if handOn := take; r.source.isTable() {
		take = func(b *row.Batch) error {
			if err := r.checkHistory(since); err != nil {
				return err
			}
			return handOn(b)
		}
	}
	defer func() {
		if err == nil {
			err = r.checkHistory(since)
		}
	}()
	from = max(from, r.source.versions[0].from, since)
	compacted := min(to, c.tables.Through(r.source.def.Name))
	if from < compacted {
		if err := r.readBase(j, from, compacted, take); err != nil {
			return err
		}
	}
	return r.source.eachSpan(max(from, compacted, c.store.Tail()), to, func(v *version, from, to uint64) error {
		return r.readNewest(j, v, from, to, take)
	})
}

func (r *reader) readBase(j *job, from, to uint64, take func(*row.Batch) error) error {
	width, needs := len(r.needs), r.needs
	if r.shape.isTable {
		needs = append(slices.Clone(needs), true)
	}
	options := base.ScanOptions{Filter: r.filter}
	if !r.audits { // Rows on their way to a file are in no hurry, and writing it takes memory enough.
		options.Codes, options.SpareCore = true, r.core.hasSpareCore
	}
	for b, err := range r.core.tables.ScanWith(r.source.def.Name, r.shape.baseColumns(), needs, from, to, options) {
		if err != nil {
			if err := r.core.passDamage(j, r.source, err); err != nil {
				return err
			}
			continue
		}
		if r.shape.isTable {
			b = &row.Batch{Cols: b.Cols[:width], Weights: b.Cols[width].Ints}
		}
		if err := take(b); err != nil {
			return err
		}
		j.pause()
	}
	return nil
}

// hasSpareCore reports whether a long scan may use a second core, which ends it sooner but costs a little more energy.
func (c *Core) hasSpareCore() bool {
	return c.power.tier == powerpolicy.Full && c.Allows(powerpolicy.Optional) && cores.Available() > 1 && !c.cpuBusy()
}

func (r *reader) readLog(j *job, v *version, from, to uint64, take func(*row.Batch) error) error {
	src := r.decoding(v)
	log := r.core.store.Scan(from, to)
	defer log.Close()
	shifts := r.core.shiftsOf(r.source)
	for scanned := 1; log.Next(); scanned++ {
		if record := log.Record(); record.Source == v.id {
			if err := r.decodeShifted(src, v, record, log.Position(), shifts); err != nil {
				return fmt.Errorf("%s, log position %d: %w", v.def.Name, log.Position(), err)
			}
			for len(r.positions) < src.rows.Len() {
				r.positions = append(r.positions, log.Position())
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

// decoding returns an empty batch and the decoder for a version.
func (r *reader) decoding(v *version) *decoding {
	src := r.decodings[v]
	if src == nil {
		needs := make([]bool, len(v.def.Columns))
		for i, column := range v.def.Columns {
			shaped := r.shape.def.Columns.Index(column.Name)
			needs[i] = shaped >= 0 && r.needs[shaped]
		}
		src = &decoding{needs: needs, rows: row.NewBatch(v.def.Columns)}
		r.decodings[v] = src
	}
	src.rows.Truncate(0)
	r.positions = r.positions[:0]
	return src
}

func (r *reader) decode(src *decoding, v *version, record *deltastore.Record, position uint64) (err error) {
	if record.Kind == deltastore.KindRows {
		return table.ReadRows(record.Payload, src.needs, src.rows)
	}
	if src.decoder == nil {
		if src.decoder, err = newDecoder(v.def, src.needs); err != nil {
			return err
		}
	}
	m := payload.Message{Topic: record.Topic, Payload: record.Payload, Arrival: record.Arrival, ClockTrusted: record.Flags&clockTrusted != 0}
	m.Regular = record.Flags&regular != 0
	c, s := r.core, r.source
	if record.Flags&undecodedBlock != 0 && int64(position) >= s.counts.decodedThrough {
		if r.onSummary == nil {
			s.counts.blocksDecoded++
			s.counts.decodedThrough = int64(position) + 1
			s.committed.blocksDecoded = min(s.counts.blocksDecoded, s.committed.blocks)
		} else if v == r.shape && !c.distrusts(s, m.Topic) {
			block, err := src.decoder.Summarize(m)
			if err == nil {
				r.onSummary(&block.Summary)
			}
			return err
		}
	}
	notes, err := src.decoder.decode(m, src.rows)
	if r.audits && int64(position) >= s.counts.auditedThrough && record.Flags&audited == 0 {
		s.counts.auditedThrough = int64(position) + 1
		c.noteFaults(s, src.decoder, m.Topic, notes)
	} else if notes.FalseSummary {
		c.distrust(s, m.Topic, src.decoder.Problem())
	}
	if notes.FalseSummary && record.Flags&undecodedBlock != 0 && v == s.current() {
		c.alertOnBelied(s, m, int64(position))
	}
	return err
}

func (r *reader) handOn(src *decoding, v *version, take func(*row.Batch) error) error {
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
