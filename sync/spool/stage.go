package spool

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/row"
)

// StageStream stages the stream's rows from log positions from up to to as one
// lot, split by the UTC day of timeColumn. With no rows it stages nothing. A range
// that starts before Staged is refused, since it would double rows upstream.
func (s *Spool) StageStream(name string, schema row.Schema, timeColumn int, from, to uint64, rows iter.Seq2[*row.Batch, error]) error {
	if staged := s.Staged(name); from < staged {
		return fmt.Errorf("stage %q from position %d: it is already staged up to %d", name, from, staged)
	}
	return s.stage(name, &lot{to: to}, func(dir string) error {
		split, err := s.newSplitter(dir, schema, timeColumn)
		if err != nil {
			return err
		}
		split.suffix = func(part int) string { return fmt.Sprintf("-%d-%d-%d", from, to, part) }
		for b, err := range rows {
			if err == nil {
				err = split.add(b)
			}
			if err != nil {
				return err
			}
		}
		return split.close()
	})
}

// StageView stages one whole file for each of days as one lot, even for a day with
// no rows, and supersedes waiting files of the same names. With timeColumn -1 it
// stages one file and ignores days. rows is the whole view, and may be iterated
// several times. A row is written as often as its weight says.
func (s *Spool) StageView(name string, schema row.Schema, timeColumn int, days []int64, rows iter.Seq[*row.Batch]) error {
	if timeColumn == -1 {
		days = []int64{NullDay}
	}
	var partitions []int64
	for _, day := range days {
		partitions = append(partitions, DayOf(row.DateValue(day)))
	}
	slices.Sort(partitions)
	return s.stage(name, &lot{view: true}, func(dir string) error {
		for some := range slices.Chunk(slices.Compact(partitions), maxUnfinishedFiles) {
			split, err := s.newSplitter(dir, schema, timeColumn)
			if err != nil {
				return err
			}
			split.keepOnly(some)
			for b := range rows {
				if err := split.add(b); err != nil {
					return err
				}
			}
			if err := split.close(); err != nil {
				return err
			}
		}
		return nil
	})
}

// stage has write fill a folder with synced files, then makes that folder the lot.
func (s *Spool) stage(name string, l *lot, write func(dir string) error) error {
	if name == "" {
		return errors.New("stage a relation: it has no name")
	}
	s.lastLot++
	dir := filepath.Join(s.dir, strconv.FormatUint(s.lastLot, 10)+durable.TempSuffix)
	defer os.RemoveAll(dir)
	err := os.Mkdir(dir, 0o755)
	if err == nil {
		err = write(dir)
	}
	if err == nil {
		// Another lot may have begun and ended while write waited for rows.
		s.lastLot++
		l.number, l.relation = s.lastLot, relationFolder(name)
		err = s.publish(l, dir)
	}
	if err != nil {
		return fmt.Errorf("stage %q: %w", name, err)
	}
	return nil
}

func (s *Spool) publish(l *lot, dir string) error {
	files, err := l.list(dir)
	if err != nil || len(files) == 0 {
		return err
	}
	if err := durable.SyncDir(dir); err != nil {
		return err
	}
	if err := durable.Rename(dir, s.folder(l)); err != nil {
		_ = os.Rename(s.folder(l), dir) // only the sync after the rename may have failed
		return err
	}
	s.admit(files)
	return nil
}
