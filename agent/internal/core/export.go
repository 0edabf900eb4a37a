package core

import (
	"errors"
	"fmt"

	"github.com/crocoedge/crocoedge/internal/row"
)

var errEnough = errors.New("no more rows are wanted")

// exportStream turns the rows that no upstream file has yet into files in the spool.
func (c *Core) exportStream(j *job, s *stream) error {
	if !s.unexported() {
		return nil
	}
	// Only committed rows may leave: after a crash the others come again, at new positions.
	if err := c.Commit(); err != nil {
		return err
	}
	head, atHead := c.store.Head(), s.counts
	err := s.eachSpan(uint64(s.counts.exportedThrough), head, func(v *version, from, to uint64) error {
		r := c.newReader(s, v, allColumns(v.def.Columns))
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

func (s *stream) unexported() bool { return s.def.Sync && s.counts.rows > s.counts.exportedRows }

// exportView refreshes a view and puts its changed partitions in the spool.
func (c *Core) exportView(j *job, v *view) error {
	defer lock(j, v)()
	if err := c.refresh(j, v); err != nil || len(v.partitions.dirty) == 0 {
		return err
	}
	days := c.noteExport(v)
	if err := c.Commit(); err != nil {
		return err
	}
	rows := func(yield func(*row.Batch) bool) {
		for b := range v.state.Rows() {
			if !yield(b) {
				return
			}
			j.pause()
		}
	}
	if err := c.spool.StageView(v.def.Name, v.def.Columns, v.def.TimeColumn, days, rows); err != nil {
		return fmt.Errorf("write out view %s: %w", v.def.Name, err)
	}
	clear(v.partitions.dirty)
	v.changed = true
	return nil
}

func (v *view) unexported() bool {
	return v.def.Sync && (v.pendingRows() > 0 || len(v.partitions.dirty) > 0)
}
