package base

import (
	"iter"
	"slices"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/row"
)

// ScanOptions are ways to make a scan faster. The zero value is none of them.
type ScanOptions struct {
	// Filter, if set, lets it pass over files and row groups.
	Filter *Filter
	// Codes gives TEXT columns dictionary codes, for a consumer that groups or tests them.
	Codes bool
	// SpareCore, if set, says whether a second goroutine may now decode ahead of a long scan.
	// That changes neither what the scan yields nor when it calls the filter.
	SpareCore func() bool
}

// Scan yields the rows with from <= position < to in order, with weight 1, from
// the files that exist when the iteration starts. Batches are as wide as schema,
// and load column i only if needs[i]. Columns are matched by name: one that a
// file lacks is NULL, and one of another type goes through columnar.Convert.
//
// An error is a *ScanError for a row group or a file that is skipped. The consumer may go on.
func (t *Tables) Scan(stream string, schema row.Schema, needs []bool, from, to uint64) iter.Seq2[*row.Batch, error] {
	return t.ScanWith(stream, schema, needs, from, to, ScanOptions{})
}

// ScanWith is Scan with options.
func (t *Tables) ScanWith(stream string, schema row.Schema, needs []bool, from, to uint64, options ScanOptions) iter.Seq2[*row.Batch, error] {
	return func(yield func(*row.Batch, error) bool) {
		s := scan{ScanOptions: options, tables: t, stream: stream, schema: schema, yield: yield, batch: row.NewBatch(schema)}
		s.loader = &loader{schema: schema, needs: needs, from: from, to: to}
		if options.Codes {
			s.loader.coders = make([]columnar.Coder, len(schema))
		}
		files := hold(t.folder(stream).within(from, to))
		defer func() { release(files...) }()
		for len(files) > 0 && (s.skipsFile(files[0]) || s.readFile(files[0])) {
			// A commit that failed may have left a file that the next one overlaps.
			s.loader.from = files[0].To
			release(files[0])
			files = files[1:]
		}
	}
}

type scan struct {
	ScanOptions
	tables *Tables
	stream string
	schema row.Schema
	yield  func(*row.Batch, error) bool

	loader *loader
	// wanted lists the row groups of the open file that the filter lets through.
	wanted []int
	// parcels are used in turn, and only the first unless it decodes ahead.
	parcels [parcelsAhead]parcel
	// loaded counts the rows so far.
	loaded int64
	batch  *row.Batch // a window on a row group
	ones   []int64
}

// readFile reports whether the consumer wants more.
func (s *scan) readFile(e *entry) bool {
	file, err := openFile(s.tables.folder(s.stream).path(e))
	if err != nil {
		return s.yield(nil, s.tables.scanError(s.stream, e, e.File, err))
	}
	defer file.close()
	s.wanted = s.wanted[:0]
	for group := range file.Groups() {
		if !s.skipsGroup(file, group) {
			s.wanted = append(s.wanted, group)
		}
	}
	more := true
	for groups := s.wanted; more && len(groups) > 0; {
		if s.worthReadingAhead(file, groups) {
			groups, more = s.readAhead(e, file, groups)
		} else {
			p := &s.parcels[0]
			p.groups, groups = groups[:1], groups[1:]
			s.loader.fill(p, file)
			more = s.handOn(p, e, file)
		}
	}
	return more
}

// handOn reports whether the consumer wants more.
func (s *scan) handOn(p *parcel, e *entry, file *openedFile) bool {
	for i, group := range p.groups {
		loaded := &p.loaded[i]
		if loaded.err != nil {
			part := partOf(e.File, file.Reader, file.stored, group, s.tables.timeColumn(s.stream, e.From, file.stored))
			if !s.yield(nil, s.tables.scanError(s.stream, e, part, loaded.err)) {
				return false
			}
			continue
		}
		s.loaded += int64(loaded.end - loaded.first)
		for first := loaded.first; first < loaded.end; first += row.BatchRows {
			if !s.yield(s.window(loaded.cols, first, min(loaded.end, first+row.BatchRows)), nil) {
				return false
			}
		}
	}
	return true
}

func (s *scan) window(cols []row.Vector, first, end int) *row.Batch {
	if len(s.ones) < end-first {
		s.ones = slices.Repeat([]int64{1}, end-first)
	}
	s.batch.Weights = s.ones[:end-first]
	for i := range cols {
		if cols[i].Len() == 0 {
			continue
		}
		to := &s.batch.Cols[i]
		if *to = cols[i].Slice(first, end); !slices.Contains(to.Nulls, true) {
			to.Nulls = nil
		}
	}
	return s.batch
}
