package core

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

// refreshesAfterRead is for how many refreshes a view goes on keeping bounds that a read has asked for.
const refreshesAfterRead = 4

// markViewColumns marks the columns of a source that its views read on arrival.
func (c *Core) markViewColumns(s *source, needs []bool) {
	mark := func(more []bool) {
		for column, needed := range more {
			needs[column] = needs[column] || needed
		}
	}
	for _, v := range s.views {
		if !v.pending.Opaque() {
			mark(v.pending.Needs(s.def.Name))
		}
		for _, input := range v.inputs {
			if input.source == s && c.eager() {
				mark(input.needs)
			}
		}
		if v.family != nil {
			mark(v.family.router.Needs())
		}
	}
}

// showRows takes rows of a source that have arrived since a monotonic time.
func (c *Core) showRows(s *source, b *row.Batch, since time.Duration) {
	loners := s.views
	if len(s.families) > 0 {
		loners = s.loners
	}
	s.common.Begin()
	for _, v := range loners {
		v.waitingSince = min(v.waitingSince, since)
		// A table's change is added even if it is folded at once, which keeps the copy of the table in step.
		if s.table != nil && v.tracked {
			v.addTableChange(s, b)
		}
		if !c.foldAtOnce(v, s, b) && v.tracked && s.table == nil {
			v.pending.AddRows(s.def.Name, b)
		}
	}
	for _, f := range s.families {
		f.rowsCame(since)
		f.router.Route(b, func(member int, rows *row.Batch) {
			v := f.views[member]
			if f.touch(v); v.tracked {
				v.pending.AddRows(s.def.Name, rows)
			}
		})
	}
}

// boundSummary takes a block that is in the log, undecoded.
func (c *Core) boundSummary(s *source, summary *row.Summary) {
	c.stir()
	for _, v := range s.views {
		v.waitingSince = min(v.waitingSince, c.now.Mono)
		if v.tracked {
			v.pending.AddSummary(s.def.Name, summary)
		}
	}
}

// boundHeld takes a block whose rows are still on its device.
func (c *Core) boundHeld(s *source, h *heldBlock) {
	c.stir()
	for _, v := range s.views {
		v.waitingSince = min(v.waitingSince, c.monoOf(h.message.Arrival))
		if v.tracked {
			v.addHeld(s, h)
		}
	}
}

func (v *view) addHeld(s *source, h *heldBlock) {
	if h.doubtful {
		v.pending.AddUnknown()
	} else {
		v.pending.AddSummary(s.def.Name, &h.summary)
	}
}

// unbound withdraws the bounds of a source's views, since something that they rest on no longer holds.
func (c *Core) unbound(s *source) {
	c.stir()
	for _, v := range s.views {
		v.tracked = false
		v.withdrawals++
	}
}

// resetBounds follows every change of a view's contents.
func (c *Core) resetBounds(v *view) {
	c.noteState(v)
	if v.family != nil {
		v.family.renew(v)
	}
	v.pending.Reset()
	if v.tracked = false; v.pendingRows() == 0 && c.keepsBounds(v) {
		if v.copies != v.tablesNow() {
			_ = c.copyTables(nil, v, v.cut) // It reads no log, so it cannot fail.
		}
		v.startTracking()
	}
}

// keepsBounds reports whether a view bounds its rows as they come. If not, a stale read bounds those in the log.
// A plain view with no interval does, since that costs it little and its rows may wait without end.
func (c *Core) keepsBounds(v *view) bool {
	r := v.def.Refresh
	return v.boundsReadFor > 0 || c.alerts.Relation(v.def.Name) != nil || r != nil && mentions(r, catalog.RefreshChange) ||
		v.pending.Chain() && longestWait(r) == Never
}

// startTracking adds what is pending besides the log. From then on, arrivals are added as they come.
func (v *view) startTracking() {
	for _, input := range v.inputs {
		for _, h := range input.source.held.blocks {
			v.addHeld(input.source, h)
		}
	}
	v.tracked = true
}

// track brings a locked view's bounds up to date with rows that came while it was not watching.
func (c *Core) track(j *job, v *view) error {
	v.boundsReadFor = refreshesAfterRead
	if v.pending.Opaque() && c.behind(v) {
		v.pending.AddUnknown()
		v.tracked = true
	}
	for !v.tracked {
		withdrawals := v.withdrawals
		v.pending.Reset()
		if err := c.boundLog(j, v); err != nil {
			v.copies = tableCopies{}
			return fmt.Errorf("bound view %s: %w", v.def.Name, err)
		}
		if v.withdrawals == withdrawals {
			v.startTracking()
		}
	}
	if !v.state.TakesPartitions(v.pendingRows() + v.heldRows()) {
		v.pending.AddUnknown() // The bounds take every row to be admitted.
	}
	return nil
}

// boundLog adds what the log has for a view. The order of the inputs does not matter.
func (c *Core) boundLog(j *job, v *view) error {
	if v.pendingRows() == 0 {
		return c.copyTables(j, v, v.cut)
	}
	if err := c.copyTables(j, v, c.store.Head()); err != nil {
		return err
	}
	v.pending.Advance(c.now.Wall)
	for seen := v.cut; seen < c.store.Head(); {
		head := c.store.Head()
		for _, input := range v.inputs {
			s := input.source
			r := c.newReader(s, s.current(), v.pending.Needs(s.def.Name))
			r.onSummary = func(summary *row.Summary) { v.pending.AddSummary(s.def.Name, summary) }
			err := r.read(j, seen, head, func(b *row.Batch) error {
				v.pending.AddRows(s.def.Name, b)
				return j.err()
			})
			if err != nil {
				return err
			}
		}
		seen = head
	}
	v.copies = v.tablesNow()
	return nil
}

// tableCopies says which Pending has copies of the tables, and after how many changes of them.
type tableCopies struct {
	in      *impact.Pending
	changes int64
}

func (v *view) tablesNow() tableCopies {
	now := tableCopies{in: v.pending}
	for _, input := range v.inputs {
		if input.source.table != nil {
			now.changes += input.source.counts.rows
		}
	}
	return now
}

func (v *view) addTableChange(s *source, b *row.Batch) {
	v.pending.AddRows(s.def.Name, b)
	v.copies.changes += int64(b.Len())
}

// copyTables gives the bounds the tables as of a view's cut: as they are now, less the changes between the cut and head.
func (c *Core) copyTables(j *job, v *view, head uint64) (err error) {
	current := map[*source]iter.Seq[*row.Batch]{}
	for _, name := range v.pending.Tables() {
		if s := findSource(c.sources, name); s.table != nil && s.table.Len() <= impact.TableRowsMax {
			current[s] = s.table.Rows(v.pending.Needs(name))
		}
	}
	v.copies = v.tablesNow()
	v.pending.LoadTables(func(name string, take func(*row.Batch)) bool {
		s := findSource(c.sources, name)
		if current[s] == nil {
			return false
		}
		for b := range current[s] {
			take(b)
		}
		if v.cut < head && err == nil {
			err = c.newReader(s, s.current(), v.pending.Needs(name)).read(j, v.cut, head, func(b *row.Batch) error {
				take(negated(b))
				return j.err()
			})
		}
		return true
	})
	return err
}

func negated(b *row.Batch) *row.Batch {
	undone := &row.Batch{Cols: b.Cols, Weights: make([]int64, b.Len())}
	for i, weight := range b.Weights {
		undone.Weights[i] = -weight
	}
	return undone
}

// exceeds decides a CHANGE for a refresh now, and asks to be woken when time alone may change the answer.
func (c *Core) exceeds(v *view, r *catalog.Refresh) bool {
	if v.pending.Advance(c.now.Wall); v.pending.Exceeds(r.Column, r.Amount, r.Percent) {
		return true
	}
	if next := v.pending.NextChange(); next != math.MaxInt64 {
		c.wakeAt(c.now.Mono + time.Duration(min(max(next-c.now.Wall, row.Second), 365*row.Day))*time.Microsecond)
	}
	return false
}

// boundSources lets the bounds of a query read its inputs again, as it saw them.
func (c *Core) boundSources(j *job, views []*view, inputs []ivm.Input, seen snapshot) impact.Sources {
	from := impact.Sources{Views: map[string]*impact.Pending{}, Pause: j.pause}
	for _, v := range views {
		if from.Views[v.def.Name] = v.pending; !v.tracked && c.behind(v) {
			v.pending.AddUnknown() // It has fallen behind, or its bounds were withdrawn, since it was prepared.
		}
	}
	from.Feed = func(wanted ivm.Input, push func(*row.Batch)) error {
		input := inputs[slices.IndexFunc(inputs, func(in ivm.Input) bool { return strings.EqualFold(in.Relation, wanted.Relation) })]
		if rows := seen.tables[input.Relation]; rows != nil {
			for b := range rows {
				push(b)
			}
			return j.err()
		}
		s := findSource(c.sources, input.Relation)
		return c.newReader(s, s.current(), input.Needs).read(j, 0, seen.cut, func(b *row.Batch) error {
			push(b)
			return j.err()
		})
	}
	return from
}
