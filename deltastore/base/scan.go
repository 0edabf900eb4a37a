package base

import (
	"iter"
	"slices"
	"sort"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Scan yields the rows with from <= position < to in order, with weight 1, from
// the files that exist when the iteration starts. Batches are as wide as schema,
// and load column i only if needs[i]. Columns are matched by name: one that a
// file lacks is NULL, and one of another type goes through columnar.Convert.
//
// An error is a *ScanError for a row group or a file that is skipped. The consumer may go on.
func (t *Tables) Scan(stream string, schema row.Schema, needs []bool, from, to uint64) iter.Seq2[*row.Batch, error] {
	return t.ScanWhere(stream, schema, needs, from, to, nil)
}

// ScanWhere is Scan, less the files and row groups that filter excludes. filter may be nil.
func (t *Tables) ScanWhere(stream string, schema row.Schema, needs []bool, from, to uint64, filter *Filter) iter.Seq2[*row.Batch, error] {
	return func(yield func(*row.Batch, error) bool) {
		s := scan{tables: t, stream: stream, schema: schema, needs: needs, from: from, to: to, filter: filter, yield: yield}
		s.group, s.batch = row.NewBatch(schema), row.NewBatch(schema)
		files := hold(t.folder(stream).within(from, to))
		defer func() { release(files...) }()
		for len(files) > 0 && (s.skipsFile(files[0]) || s.readFile(files[0])) {
			// A commit that failed may have left a file that the next one overlaps.
			s.from = files[0].To
			release(files[0])
			files = files[1:]
		}
	}
}

type scan struct {
	tables   *Tables
	stream   string
	schema   row.Schema
	needs    []bool
	from, to uint64
	filter   *Filter
	yield    func(*row.Batch, error) bool

	group *row.Batch // the columns of a row group
	batch *row.Batch // a window on group
	spare row.Vector
	ones  []int64
}

// readFile reports whether the consumer wants more.
func (s *scan) readFile(e *entry) bool {
	file, err := openFile(s.tables.folder(s.stream).path(e))
	if err != nil {
		return s.yield(nil, s.tables.scanError(s.stream, e, e.File, err))
	}
	defer file.close()
	for group := range file.Groups() {
		if s.skipsGroup(file, group) {
			continue
		}
		first, end, err := s.wantedRows(file.Reader, group, len(file.stored)-1)
		if err == nil && first < end {
			err = s.load(file.Reader, group, file.stored)
		}
		if err != nil {
			part := partOf(e.File, file.Reader, file.stored, group, s.tables.timeColumn(s.stream, e.From, file.stored))
			if !s.yield(nil, s.tables.scanError(s.stream, e, part, err)) {
				return false
			}
			continue
		}
		for ; first < end; first += row.BatchRows {
			if !s.yield(s.window(first, min(end, first+row.BatchRows)), nil) {
				return false
			}
		}
	}
	return true
}

// wantedRows reads a row group's positions only if an end of the scan falls among them.
func (s *scan) wantedRows(r *columnar.Reader, group, column int) (first, end int, err error) {
	if low, high, ok := r.Range(group, column); ok {
		if uint64(high) < s.from || uint64(low) >= s.to {
			return 0, 0, nil
		}
		if uint64(low) >= s.from && uint64(high) < s.to {
			return 0, r.Rows(group), nil
		}
	}
	if err := r.Read(group, column, &s.spare); err != nil {
		return 0, 0, err
	}
	before := func(position uint64) int {
		return sort.Search(len(s.spare.Ints), func(i int) bool { return uint64(s.spare.Ints[i]) >= position })
	}
	return before(s.from), before(s.to), nil
}

func (s *scan) load(r *columnar.Reader, group int, stored row.Schema) error {
	for i, c := range s.schema {
		if i >= len(s.needs) || !s.needs[i] {
			continue
		}
		to := &s.group.Cols[i]
		switch at := stored.Index(c.Name); {
		case at < 0:
			to.Truncate(0)
			for range r.Rows(group) {
				to.Append(row.Value{})
			}
		case stored[at].Type == c.Type:
			if err := r.Read(group, at, to); err != nil {
				return err
			}
		default:
			if err := r.Read(group, at, &s.spare); err != nil {
				return err
			}
			columnar.Convert(&s.spare, to)
		}
	}
	return nil
}

func (s *scan) window(first, end int) *row.Batch {
	if len(s.ones) < end-first {
		s.ones = slices.Repeat([]int64{1}, end-first)
	}
	s.batch.Weights = s.ones[:end-first]
	for i := range s.group.Cols {
		from, to := &s.group.Cols[i], &s.batch.Cols[i]
		to.Ints, to.Floats = part(from.Ints, first, end), part(from.Floats, first, end)
		to.Texts, to.Nulls = part(from.Texts, first, end), part(from.Nulls, first, end)
		if !slices.Contains(to.Nulls, true) {
			to.Nulls = nil
		}
	}
	return s.batch
}

func part[T any](values []T, first, end int) []T {
	if len(values) == 0 {
		return nil
	}
	return values[first:end:end]
}
