package core

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// takeWriting waits for the right to write files, and returns the function that gives it up.
func (c *Core) takeWriting(j *job) (release func()) {
	j.wait(func() bool { return !c.storage.writing })
	c.storage.writing = true
	c.lend()
	return func() {
		c.storage.writing = false
		c.refill()
	}
}

// exportViews puts the changes to a schedule's views and tables in the spool.
func (c *Core) exportViews(j *job, s *schedule, forced bool) error {
	defer c.takeWriting(j)()
	views := slices.DeleteFunc(slices.Clone(s.views), func(v *view) bool { return !c.unexported(v) || (!forced && !c.Allows(v.work())) })
	// Whatever fails here is tried again, and reported, for each view alone.
	_ = c.refreshTogether(j, views)
	var failures []error
	for _, v := range views {
		if j.err() == nil {
			failures = append(failures, c.exportView(j, v))
		}
	}
	for _, source := range s.sources {
		if source.isTable() && source.unexported() {
			failures = append(failures, c.exportTable(j, source))
		}
	}
	return errors.Join(append(failures, j.err())...)
}

func (s *source) unexported() bool {
	return s.def.Sync && s.counts.rows > s.counts.exportedRows && (!s.isTable() || s.table != nil)
}

// exportTable writes a table as one file.
func (c *Core) exportTable(j *job, s *source) error {
	one := partitions{exported: map[int64]uint64{0: 0}}
	c.store.Set(keyOf(exportedPrefix, s.def.Name), one.appendExported(nil))
	if err := c.Commit(); err != nil {
		return err
	}
	changes := s.counts.rows
	err := c.spool.StageView(s.def.Name, s.def.Columns, -1, nil, pausing(j, s.table.Rows(allColumns(s.def.Columns))))
	if err == nil {
		err = c.emptyFormer(s.def.Name, s.def.Columns, false, []int64{0})
	}
	if err != nil {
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
	if err := c.stageDays(v, v.def.Columns, days, pausing(j, v.state.RowsOn(v.def.TimeColumn, spool.DayOf, days))); err != nil {
		return fmt.Errorf("write out view %s: %w", v.def.Name, err)
	}
	clear(v.partitions.dirty)
	v.changed = true
	c.expire(v)
	return nil
}

// stageDays stages some of a view's partitions, in place of whatever upstream has of them.
func (c *Core) stageDays(v *view, columns row.Schema, days []int64, rows iter.Seq[*row.Batch]) error {
	if len(days) >= len(v.partitions.exported) {
		c.store.Delete(keyOf(columnsPrefix, v.def.Name)) // No older file will be left to disagree with.
	}
	columns, remember := c.upstreamColumns(v.def.Name, columns)
	if err := c.spool.StageView(v.def.Name, columns, v.def.TimeColumn, days, rows); err != nil {
		return err
	}
	remember()
	return c.emptyFormer(v.def.Name, columns, v.def.TimeColumn >= 0, days)
}

func (c *Core) unexported(v *view) bool {
	return v.def.Sync && !c.withheld(v) && (c.canChange(v) || len(v.partitions.dirty) > 0 || v.relaid())
}
