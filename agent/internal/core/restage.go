package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// restage replaces a waiting file that must not be sent. If its rows are gone, it is dropped and reported.
func (w *wakeUp) restage(f spool.File) error {
	c := w.core
	if w.restaged == nil {
		w.restaged = map[string]bool{}
	}
	w.restaged[f.Name] = true
	defer c.takeWriting(w.job)()
	var err error
	if f.View {
		err = c.restageView(w.job, f)
	} else {
		err = c.restageRows(w.job, f)
	}
	switch {
	case errors.Is(err, spool.ErrRowsGone):
		lost := fmt.Errorf("%s may never reach upstream: it was damaged while it waited, and %w", f.Name, spool.ErrRowsGone)
		c.env.Log.Error("an outgoing file is lost", "what", lost)
		c.store.Note(deltastore.Loss{}, lost.Error())
		if w.note(lost); c.Commit() != nil {
			return lost
		}
	case err != nil:
		return fmt.Errorf("write %s again: %w", f.Name, err)
	case f.Recalled():
		c.log.Info("an outgoing file is sent again, as the last run may not have sent it", "file", f.Name)
	case !c.isInherited(f):
		c.warn("an outgoing file was damaged, and has been written again", "", func() []any { return []any{"file", f.Name} })
	}
	return c.spool.Discard(f)
}

func (c *Core) restageRows(j *job, f spool.File) error {
	err := spool.ErrRowsGone
	if s := c.sourceOf(f); s != nil {
		// A piece lies within one version.
		_ = s.eachSpan(f.From, f.To, func(v *version, from, to uint64) error {
			columns, _ := c.upstreamColumns(s.def.Name, v.def.Columns)
			err = c.spool.Rebuild(f, columns, v.def.TimeColumn, c.rowsBetween(j, s, v, from, to))
			return nil
		})
	}
	return err
}

func (c *Core) sourceOf(f spool.File) *source {
	sources := c.allSources()
	if i := slices.IndexFunc(sources, func(s *source) bool { return f.Of(s.def.Name) }); i >= 0 {
		return sources[i]
	}
	return nil
}

// restageView writes a view's or a table's file as it would be now.
func (c *Core) restageView(j *job, f spool.File) error {
	i := slices.IndexFunc(c.views, func(v *view) bool { return f.Of(v.def.Name) && v.def.Sync })
	s := c.sourceOf(f)
	var name string
	var columns row.Schema
	switch {
	case i >= 0:
		name, columns = c.views[i].def.Name, c.views[i].def.Columns
	case s != nil && s.table != nil && s.def.Sync:
		name, columns = s.def.Name, s.def.Columns
	case c.isInherited(f):
		return nil
	default:
		return spool.ErrRowsGone
	}
	switch {
	case f.Empty() && c.isInherited(f):
		return nil
	case f.Empty():
		columns, _ = c.upstreamColumns(name, columns)
		return c.spool.Rebuild(f, columns, -1, nil)
	case i < 0:
		return c.replaced(f, c.exportTable(j, s))
	}
	v, day := c.views[i], f.Day
	if v.def.TimeColumn < 0 {
		day = 0
	} else if v.def.Retention > 0 && !v.holdsDay(day) {
		return spool.ErrRowsGone // An empty file would shrink history.
	}
	v.partitions.dirty[day] = true
	return c.replaced(f, c.exportView(j, v))
}

// replaced turns an export that passed over a file's partition into a loss.
func (c *Core) replaced(f spool.File, err error) error {
	if err == nil && !c.isInherited(f) && c.spool.Waits(f) {
		return spool.ErrRowsGone
	}
	return err
}

func (v *view) holdsDay(day int64) bool {
	held := partitions{dirty: map[int64]bool{}}
	for b := range v.state.Rows() {
		held.markDays(b, v.def.TimeColumn)
	}
	return held.dirty[day]
}
