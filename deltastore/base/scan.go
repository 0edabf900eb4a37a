package base

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"sort"
	"strconv"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/row"
)

var errStopped = errors.New("the consumer stopped")

// Scan yields the rows with from <= position < to in order, with weight 1, from
// the files that exist when the iteration starts. Batches are as wide as schema,
// and load column i only if needs[i]. Columns are matched by name: one that a
// file lacks is NULL, and one of another type goes through columnar.Convert.
//
// An error names a file whose remaining rows are skipped; it wraps
// columnar.ErrDamaged if that is the cause. The consumer may go on to the next file.
func (t *Tables) Scan(stream string, schema row.Schema, needs []bool, from, to uint64) iter.Seq2[*row.Batch, error] {
	return func(yield func(*row.Batch, error) bool) {
		s := scan{schema: schema, needs: needs, want: span{from, to}, yield: yield, group: row.NewBatch(schema), batch: row.NewBatch(schema)}
		folder := folderOf(stream)
		for _, file := range t.files[folder] {
			if max(file.from, s.want.from) >= min(file.to, to) {
				continue
			}
			path := t.path(folder, file)
			err := s.readFile(path)
			if errors.Is(err, errStopped) || err != nil && !yield(nil, fmt.Errorf("base table %s: %w", path, err)) {
				return
			}
			// A commit that failed may have left a file that the next one overlaps.
			s.want.from = file.to
		}
	}
}

type scan struct {
	schema row.Schema
	needs  []bool
	want   span
	yield  func(*row.Batch, error) bool

	group *row.Batch // the columns of a row group
	batch *row.Batch // a window on group
	spare row.Vector
	ones  []int64
}

func (s *scan) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	r, stored, err := openReader(file)
	if err != nil {
		return err
	}
	for group := range r.Groups() {
		first, end, err := s.wantedRows(r, group, len(stored)-1)
		if err == nil && first < end {
			err = s.load(r, group, stored[:len(stored)-1])
		}
		if err != nil {
			return err
		}
		for ; first < end; first += row.BatchRows {
			if !s.yield(s.window(first, min(end, first+row.BatchRows)), nil) {
				return errStopped
			}
		}
	}
	return nil
}

func openReader(file *os.File) (*columnar.Reader, row.Schema, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	r, err := columnar.NewReader(file, info.Size())
	if err != nil {
		return nil, nil, err
	}
	version, _ := strconv.Atoi(r.Metadata(versionKey))
	if version > formatVersion {
		return nil, nil, fmt.Errorf("it has base table format %d, and this release reads up to format %d", version, formatVersion)
	}
	stored, err := r.Schema()
	if err != nil {
		return nil, nil, err
	}
	if version < 1 || len(stored) == 0 || stored[len(stored)-1] != (row.Column{Name: positionColumn, Type: row.Int}) {
		return nil, nil, errors.New("it is not a base table")
	}
	return r, stored, nil
}

// wantedRows reads a row group's positions only if an end of the scan falls among them.
func (s *scan) wantedRows(r *columnar.Reader, group, column int) (first, end int, err error) {
	if low, high, ok := r.Range(group, column); ok {
		if uint64(high) < s.want.from || uint64(low) >= s.want.to {
			return 0, 0, nil
		}
		if uint64(low) >= s.want.from && uint64(high) < s.want.to {
			return 0, r.Rows(group), nil
		}
	}
	if err := r.Read(group, column, &s.spare); err != nil {
		return 0, 0, err
	}
	before := func(position uint64) int {
		return sort.Search(len(s.spare.Ints), func(i int) bool { return uint64(s.spare.Ints[i]) >= position })
	}
	return before(s.want.from), before(s.want.to), nil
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
