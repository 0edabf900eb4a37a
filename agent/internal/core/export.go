package core

import (
	"errors"
	"fmt"
	"iter"

	"github.com/crocoedge/crocoedge/internal/row"
)

var errEnough = errors.New("no more rows are wanted")

// exportSource turns the rows that no upstream file has yet into files in the spool.
func (c *Core) exportSource(j *job, s *source) error {
	if !s.unexported() {
		return nil
	}
	// Only committed rows may leave: after a crash the others come again, at new positions.
	if err := c.Commit(); err != nil {
		return err
	}
	if s.isTable() {
		return c.exportTable(j, s)
	}
	head, atHead := c.store.Head(), s.counts
	err := s.eachSpan(uint64(s.counts.exportedThrough), head, func(v *version, from, to uint64) error {
		r := c.wholeReader(s, v)
		rows := func(yield func(*row.Batch, error) bool) {
			err := r.read(j, from, to, func(b *row.Batch) error {
				if !yield(b, nil) {
					return errEnough
				}
				return j.err()
			})
			if err != nil && !errors.Is(err, errEnough) {
				yield(nil, err)
			}
		}
		if err := c.spool.StageStream(s.def.Name, v.def.Columns, v.def.TimeColumn, from, to, rows); err != nil {
			return err
		}
		s.counts.exportedThrough = int64(to)
		return nil
	})
	if err != nil {
		return fmt.Errorf("write out stream %s: %w", s.def.Name, err)
	}
	s.counts.exportedRows, s.counts.exportedBytes = atHead.rows, atHead.bytes
	return nil
}

func (s *source) unexported() bool {
	return s.def.Sync && s.counts.rows > s.counts.exportedRows && (!s.isTable() || s.table != nil)
}

// exportTable writes a table as one file.
func (c *Core) exportTable(j *job, s *source) error {
	changes := s.counts.rows
	if err := c.spool.StageView(s.def.Name, s.def.Columns, -1, []int64{0}, pausing(j, s.table.Rows(allColumns(s.def.Columns)))); err != nil {
		return fmt.Errorf("write out table %s: %w", s.def.Name, err)
	}
	s.counts.exportedRows, s.counts.exportedBytes = changes, s.counts.bytes
	return nil
}

// pausing makes each batch a slice of a job.
func pausing(j *job, batches iter.Seq[*row.Batch]) iter.Seq[*row.Batch] {
	return func(yield func(*row.Batch) bool) {
		for b := range batches {
			if !yield(b) {
				return
			}
			j.pause()
		}
	}
}

// exportView refreshes a view and puts its changed partitions in the spool.
func (c *Core) exportView(j *job, v *view) error {
	defer lock(j, v)()
	if err := c.refresh(j, v); err != nil || (len(v.partitions.dirty) == 0 && !v.relaid()) {
		return err
	}
	if v.relaid() {
		if err := c.emptyOldLayout(v); err != nil {
			return fmt.Errorf("write out view %s: %w", v.def.Name, err)
		}
	}
	days := c.noteExport(v)
	if err := c.Commit(); err != nil {
		return err
	}
	if err := c.spool.StageView(v.def.Name, v.def.Columns, v.def.TimeColumn, days, pausing(j, v.state.Rows())); err != nil {
		return fmt.Errorf("write out view %s: %w", v.def.Name, err)
	}
	clear(v.partitions.dirty)
	v.changed = true
	c.expire(v)
	return nil
}

func (c *Core) unexported(v *view) bool {
	return v.def.Sync && (c.canChange(v) || len(v.partitions.dirty) > 0 || v.relaid())
}
