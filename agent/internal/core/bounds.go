package core

import (
	"fmt"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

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
	for _, v := range s.views {
		v.waitingSince = min(v.waitingSince, since)
		if !c.foldAtOnce(v, s, b) && v.tracked && v.family == nil {
			v.pending.AddRows(s.def.Name, b)
		}
	}
	for _, f := range s.families {
		f.router.Route(b, func(member int, rows *row.Batch) {
			if v := f.views[member]; v.tracked {
				v.pending.AddRows(s.def.Name, rows)
			}
		})
	}
}

// boundSummary takes a block that is in the log, undecoded.
func (c *Core) boundSummary(s *source, summary *row.Summary) {
	for _, v := range s.views {
		v.waitingSince = min(v.waitingSince, c.now.Mono)
		if v.tracked {
			v.pending.AddSummary(s.def.Name, summary)
		}
	}
}

// boundHeld takes a block whose rows are still on its device.
func (c *Core) boundHeld(s *source, h *heldBlock) {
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
	for _, v := range s.views {
		v.tracked = false
		v.withdrawals++
	}
}

// resetBounds follows every change of a view's contents.
func (c *Core) resetBounds(v *view) {
	v.pending.Reset()
	if v.tracked = false; v.pendingRows() == 0 {
		v.startTracking()
	}
}

// startTracking adds what is pending besides the log. From then on, arrivals are added as they come.
func (v *view) startTracking() {
	for _, input := range v.inputs {
		for _, h := range input.source.held.blocks {
			v.addHeld(input.source, h)
		}
	}
	if !v.state.TakesKeys(row.BatchRows) {
		v.pending.AddUnknown()
	}
	v.tracked = true
}

// track brings a locked view's bounds up to date with rows that came while it was not watching.
func (c *Core) track(j *job, v *view) error {
	if v.pending.Opaque() && c.behind(v) {
		v.pending.AddUnknown()
		v.tracked = true
	}
	for !v.tracked {
		withdrawals := v.withdrawals
		v.pending.Reset()
		if err := c.boundLog(j, v); err != nil {
			return fmt.Errorf("bound view %s: %w", v.def.Name, err)
		}
		if v.withdrawals == withdrawals {
			v.startTracking()
		}
	}
	return nil
}

func (c *Core) boundLog(j *job, v *view) error {
	if v.pendingRows() == 0 {
		return nil
	}
	s := v.inputs[0].source
	r := c.newReader(s, s.current(), v.pending.Needs(s.def.Name))
	r.onSummary = func(summary *row.Summary) { v.pending.AddSummary(s.def.Name, summary) }
	for seen := v.cut; seen < c.store.Head(); {
		head := c.store.Head()
		err := r.read(j, seen, head, func(b *row.Batch) error {
			v.pending.AddRows(s.def.Name, b)
			return j.err()
		})
		if err != nil {
			return err
		}
		seen = head
	}
	return nil
}
