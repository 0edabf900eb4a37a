package core

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/table"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

// A view reads a table's changes, and with one missing it would take away a row that it never had, or keep
// one for ever. So a table whose history has a hole is restated: its rows are logged anew, reading starts
// there, and its views are built again.

const historyPrefix = "history/"

var errRestated = errors.New("a table has lost part of its history, and its views are being built again")

// history says which of a table's changes count.
type history struct {
	loaded bool
	// since is the log position of its last restatement, or 0.
	since uint64
	// unchecked means that it may have a hole which came while the table was not in the schema.
	unchecked bool
	// recoveredFrom is where the table's recovery began to read changes, until that has been checked.
	recoveredFrom uint64
}

func (c *Core) historyOf(s *source) *history {
	h := &s.history
	if !h.loaded {
		var since, unchecked int64
		c.loadNumbers(keyOf(historyPrefix, s.def.Name), &since, &unchecked)
		*h = history{loaded: true, since: uint64(since), unchecked: unchecked != 0}
	}
	return h
}

func (c *Core) saveHistory(s *source) {
	h := c.historyOf(s)
	c.saveNumbers(keyOf(historyPrefix, s.def.Name), new(int64(h.since)), new(row.BoolValue(h.unchecked).I))
}

// savedAs tells which checkpoints suit a view: those of its plan, since its tables were last restated.
func (v *view) savedAs() string {
	text := ivm.Fingerprint(v.def.Plan)
	for _, input := range v.inputs {
		if since := input.source.history.since; since > 0 {
			text += fmt.Sprint("@", since)
		}
	}
	return text
}

// changesToRecover returns the ranges of positions that bring a table from its checkpoint's cut up to date.
func (c *Core) changesToRecover(s *source, cut uint64) [][2]uint64 {
	h := c.historyOf(s)
	if cut < h.since {
		s.table, cut = table.New(s.table.Definition()), h.since
	}
	h.recoveredFrom = cut
	return c.changesAfter(s, cut)
}

// recoverChanges applies changes from the store. Unless some may be missing, a repeated key is left for CheckKeys to refuse.
func (c *Core) recoverChanges(s *source, changes *row.Batch) {
	if c.store.HasUnsettled() || len(c.holesIn(s)) > 0 || s.history.unchecked {
		s.table.Mend(changes)
	} else {
		s.table.Apply(changes)
	}
}

// openHistories checks the tables, once their views are restored.
func (c *Core) openHistories() error {
	c.takeLosses()
	c.checkHistories()
	c.damage.opened = true
	for _, s := range c.sources {
		s.history.recoveredFrom = math.MaxUint64
	}
	return nil
}

func (c *Core) checkHistories() {
	due := func(s *source) bool {
		return s.isTable() && (c.historyOf(s).unchecked && s.table != nil || len(c.holesIn(s)) > 0)
	}
	// Each history is read first, as that may find more holes, which concern the others too.
	whole := map[*source]bool{}
	for known := -1; known != len(c.damage.holes); c.takeLosses() {
		known = len(c.damage.holes)
		for _, s := range c.sources {
			if _, read := whole[s]; !read && due(s) {
				whole[s] = c.historyAddsUp(s)
			}
		}
	}
	for _, s := range c.allSources() {
		if !due(s) {
			continue
		}
		// A hole in the log may have held no change of this table, but one in its own files did.
		certain := slices.ContainsFunc(c.holesIn(s), func(h hole) bool { return h.source == s })
		if s.history.unchecked = s.table == nil; s.table != nil && (certain || !whole[s] || c.viewsMayDiffer(s)) {
			c.restate(s)
		}
		c.saveHistory(s)
	}
	c.damage.holes = nil
}

func (c *Core) holesIn(s *source) []hole {
	return slices.DeleteFunc(slices.Clone(c.damage.holes), func(h hole) bool {
		return h.source != nil && h.source != s || h.to <= c.historyOf(s).since
	})
}

// historyAddsUp reports whether the changes that can be read lead from no rows to the table's, and never delete a row that is not there.
func (c *Core) historyAddsUp(s *source) bool {
	all := allColumns(s.def.Columns)
	replayed, sum := table.New(&catalog.Table{Relation: s.def.Relation}), int64(0)
	r := c.newReader(s, s.current(), all)
	r.lenient = true
	err := r.read(nil, 0, c.store.Head(), func(changes *row.Batch) error {
		replayed.Apply(changes)
		for _, weight := range changes.Weights {
			sum += weight
		}
		return nil
	})
	if err != nil || int64(replayed.Len()) != sum || replayed.Len() != s.table.Len() {
		return false
	}
	for rows := range s.table.Rows(all) {
		replayed.Apply(negated(rows))
	}
	return replayed.Len() == 0
}

// viewsMayDiffer reports whether a view has seen changes in a hole that it, or the table, cannot see the end of.
func (c *Core) viewsMayDiffer(s *source) bool {
	return slices.ContainsFunc(c.holesIn(s), func(h hole) bool {
		return slices.ContainsFunc(s.views, func(v *view) bool { return v.cut > h.from && min(v.cut, s.history.recoveredFrom) < h.to })
	})
}

// restate takes every row away before it logs them again, so that it changes nothing for a recovery that does not know of it.
func (c *Core) restate(s *source) {
	all := allColumns(s.def.Columns)
	for rows := range s.table.Rows(all) {
		c.recordRows(s, negated(rows))
	}
	s.history.since, s.changed = c.store.Head(), true
	c.caching.Forget(s.def.Name, timeEnds)
	for rows := range s.table.Rows(all) {
		c.recordRows(s, rows)
	}
	s.counts.exportedRows = min(s.counts.exportedRows, s.counts.rows-1)
	c.store.Note(deltastore.Loss{}, fmt.Sprintf(
		"changes of table %s may be lost: it goes on from position %d with the %d rows that are known, and its views are built again", s.def.Name, s.history.since, s.table.Len()))
	c.damage.obsolete = append(c.damage.obsolete, s.views...)
	c.emptyObsolete()
}

// emptyObsolete empties those views that no job is using.
func (c *Core) emptyObsolete() {
	c.damage.obsolete = slices.DeleteFunc(c.damage.obsolete, func(v *view) bool {
		if v.locked {
			return false
		}
		empty, _ := c.emptyContents(v.def) // It compiled when the view was opened.
		v.changed, v.copies = true, tableCopies{}
		if l := v.lookout; l != nil {
			l.looks, l.last, l.unsaved = nil, look{}, true
		}
		v.withdrawals++
		c.adopt(v, empty)
		c.restorePartitions(v)
		return true
	})
}

// checkHistory keeps a reader from handing on a table's changes after a hole.
func (r *reader) checkHistory(since uint64) error {
	c := r.core
	if r.lenient {
		return nil
	}
	c.settleDamage()
	if s := r.source; s.isTable() && (s.history.since != since || slices.ContainsFunc(c.damage.obsolete, func(v *view) bool { return slices.Contains(s.views, v) })) {
		return errRestated
	}
	return nil
}

// despiteRestatement runs work again if a table was restated under it. The work must hold no view between tries.
func (c *Core) despiteRestatement(j *job, work func() error) error {
	for {
		err := work()
		if !errors.Is(err, errRestated) || j.err() != nil {
			return err
		}
		c.emptyObsolete()
		j.wait(func() bool { return len(c.damage.obsolete) == 0 || j.err() != nil })
	}
}
