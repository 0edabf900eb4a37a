package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/row"
)

// ErrTooLarge says that a piece's files would pass its MaxBytes. Nothing was staged.
var ErrTooLarge = errors.New("the piece is too large")

// ErrRowsGone says that a file cannot be written again as it was.
var ErrRowsGone = errors.New("its rows are no longer all held")

// Piece is a range of log positions.
type Piece struct {
	From, To uint64
	// Tag ends each name. It tells apart the files of two copies of one store, whose positions repeat.
	Tag uint32
	// MaxBytes, unless 0, bounds the files together.
	MaxBytes int64
}

// Size is how much was staged.
type Size struct{ Rows, Bytes int64 }

// StageStream stages a piece's rows as one lot, with one file for each UTC day of
// timeColumn. So a file's name alone says which rows it has. rows may be iterated
// several times. A piece that starts before Staged is refused, since it would double rows upstream.
func (s *Spool) StageStream(name string, schema row.Schema, timeColumn int, p Piece, rows iter.Seq2[*row.Batch, error]) (size Size, err error) {
	if staged := s.Staged(name); p.From < staged {
		return size, fmt.Errorf("stage %q from position %d: it is already staged up to %d", name, p.From, staged)
	}
	if s.sizeOf != nil {
		return s.simulateStream(name, timeColumn, p, rows)
	}
	err = s.stage(&lot{to: p.To, relation: relationFolder(name)}, func(d *draft) error {
		d.maxBytes = p.MaxBytes
		// passOf gives each day the pass over the rows that writes it.
		passOf := map[int64]int{}
		for pass, more := 0, true; more; pass++ {
			split, err := d.newSplitter(fmt.Sprintf("%s-%d-%d-%x", s.prefix, p.From, p.To, p.Tag), schema, timeColumn)
			if err != nil {
				return err
			}
			more = false
			split.wants = func(day int64) bool {
				if its, seen := passOf[day]; seen {
					return its == pass
				}
				if len(passOf) == (pass+1)*maxUnfinishedFiles {
					more = true
					return false
				}
				passOf[day] = pass
				return true
			}
			if err := split.write(rows); err != nil {
				return err
			}
		}
		size = d.size()
		return nil
	})
	return size, err
}

// StageView stages one whole file for each of days as one lot, even for a day with
// no rows, and supersedes waiting files of the same names. With timeColumn -1 it
// stages one file and ignores days. rows is the whole view, and may be iterated
// several times. A row is written as often as its weight says.
func (s *Spool) StageView(name string, schema row.Schema, timeColumn int, days []int64, rows iter.Seq[*row.Batch]) error {
	return s.stageView(s.prefix, name, schema, timeColumn, days, rows)
}

// StageEmpty is StageView with no rows, for files whose names have a given Prefix.
func (s *Spool) StageEmpty(prefix, name string, schema row.Schema, daily bool, days []int64) error {
	schema, timeColumn := datedIf(daily, schema)
	return s.stageView(prefix, name, schema, timeColumn, days, func(func(*row.Batch) bool) {})
}

// datedIf finds or adds a column that empty files can be partitioned by.
func datedIf(daily bool, schema row.Schema) (row.Schema, int) {
	if !daily {
		return schema, -1
	}
	if i := slices.IndexFunc(schema, func(c row.Column) bool { return c.Type == row.Timestamp || c.Type == row.Date }); i >= 0 {
		return schema, i
	}
	return append(slices.Clone(schema), row.Column{Name: "_day", Type: row.Date}), len(schema)
}

func (s *Spool) stageView(prefix, name string, schema row.Schema, timeColumn int, days []int64, rows iter.Seq[*row.Batch]) error {
	if timeColumn == -1 {
		days = []int64{NullDay}
	}
	var partitions []int64
	for _, day := range days {
		partitions = append(partitions, DayOf(row.DateValue(day)))
	}
	if s.sizeOf != nil {
		s.simulateView(name, partitions)
		return nil
	}
	slices.Sort(partitions)
	return s.stage(&lot{view: true, relation: relationFolder(name)}, func(d *draft) error {
		for some := range slices.Chunk(slices.Compact(partitions), maxUnfinishedFiles) {
			err := d.writeDays(prefix, schema, timeColumn, some, func(yield func(*row.Batch, error) bool) {
				rows(func(b *row.Batch) bool { return yield(b, nil) })
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Rebuild supersedes a damaged file with one of the same name and rows. rows are those
// of its piece, or nil for a file that had none.
func (s *Spool) Rebuild(f File, schema row.Schema, timeColumn int, rows iter.Seq2[*row.Batch, error]) error {
	if !f.file.lot.summed && !f.View {
		return errors.New("its lot has no list of what it held")
	}
	_, name, daily := dayOfName(f.file.name)
	if rows == nil {
		schema, timeColumn = datedIf(daily, schema)
		rows = func(func(*row.Batch, error) bool) {}
	}
	return s.stage(&lot{view: f.View, to: f.To, relation: f.file.lot.relation}, func(d *draft) error {
		err := d.writeDays(strings.TrimSuffix(name, extension), schema, timeColumn, []int64{f.Day}, rows)
		if found, was := d.size().Rows, f.file.sum; err == nil && (was != nil && found != was.rows || !f.View && found == 0) {
			return ErrRowsGone
		}
		return err
	})
}

func (d *draft) writeDays(name string, schema row.Schema, timeColumn int, days []int64, rows iter.Seq2[*row.Batch, error]) error {
	split, err := d.newSplitter(name, schema, timeColumn)
	if err != nil {
		return err
	}
	split.keepOnly(days)
	return split.write(rows)
}

func (s *splitter) write(rows iter.Seq2[*row.Batch, error]) error {
	for b, err := range rows {
		if err == nil {
			err = s.add(b)
		}
		if err != nil {
			return err
		}
	}
	return s.close()
}

// stage has write fill a draft, then makes that the lot.
func (s *Spool) stage(l *lot, write func(*draft) error) error {
	if l.relation == "" {
		return errors.New("stage a relation: it has no name")
	}
	s.lastLot++
	d := &draft{dir: filepath.Join(s.dir, strconv.FormatUint(s.lastLot, 10)+durable.TempSuffix), options: s.options}
	defer func() { _ = durable.RemoveAll(d.dir) }() // The next start removes what is left.
	err := durable.Do(durable.Creating, d.dir, func() error { return os.Mkdir(d.dir, 0o755) })
	if err == nil {
		err = write(d)
	}
	if err == nil && len(d.files) > 0 {
		// Another lot may have begun and ended while write waited for rows.
		s.lastLot++
		l.number = s.lastLot
		err = s.publish(l, d)
	}
	if err != nil {
		return fmt.Errorf("stage %q: %w", l.relation, err)
	}
	return nil
}

func (s *Spool) publish(l *lot, d *draft) error {
	if err := s.removeStray(); err != nil {
		return err
	}
	if err := d.seal(); err != nil {
		return err
	}
	files, err := l.list(d.dir)
	if err != nil {
		return err
	}
	if err := durable.SyncDir(d.dir); err != nil {
		return err
	}
	if err := durable.Rename(d.dir, s.folder(l)); err != nil {
		s.stray = s.folder(l) // only the sync after the rename may have failed
		_ = s.removeStray()
		return err
	}
	s.admit(files)
	return nil
}

// removeStray must succeed before another lot appears. Otherwise a restart would
// find the failed one, and send an old view over a newer one, or rows twice.
func (s *Spool) removeStray() error {
	if s.stray == "" {
		return nil
	}
	hidden := filepath.Join(s.dir, strconv.FormatUint(s.lastLot, 10)+".stray"+durable.TempSuffix)
	if err := durable.Move(s.stray, hidden); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := durable.SyncDir(s.dir); err != nil {
		return err
	}
	s.stray = ""
	_ = durable.RemoveAll(hidden) // or else Open will
	return nil
}
