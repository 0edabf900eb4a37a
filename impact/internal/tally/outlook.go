package tally

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// Group places a group in a ledger: its id among the stored groups, and its slot. Either may be None.
type Group struct{ ID, Slot int32 }

// Slots returns the number of slots in use.
func (l *Ledger) Slots() int32 { return int32(len(l.slots)) }

// GroupAt returns the group that a slot stands for, and its key. It is not ok for a region.
func (l *Ledger) GroupAt(at int32) (g Group, key string, ok bool) {
	s := &l.slots[at]
	return Group{s.id, at}, s.key, !s.region
}

// Group looks a key up.
func (l *Ledger) Group(key string) Group {
	l.key = append(l.key[:0], key...)
	return l.lookUp()
}

// HasRegions reports whether groups without a slot may change.
func (l *Ledger) HasRegions() bool { return len(l.regions) > 0 }

// Outlook returns, in buf's memory, the box of the row that a stored or tracked
// group gives once all is folded in. If nothing waits for the group, touched is false.
func (l *Ledger) Outlook(g Group, keys []row.Value, buf []ranges.Range) (box ranges.Box, touched bool) {
	var rows traffic
	if l.feeding = l.feeding[:0]; g.Slot != None {
		l.feeding, rows = append(l.feeding, g.Slot), l.slots[g.Slot].rows
	}
	for _, r := range l.regions {
		if slices.EqualFunc(r.keys, keys, ranges.Range.Contains) {
			l.feeding, rows = append(l.feeding, r.slot), rows.plus(l.slots[r.slot].rows)
		}
	}
	box.Cols = buf[:0]
	if len(l.feeding) == 0 {
		return box, false
	}
	box.Rows = l.exists(g, rows)
	for _, key := range keys {
		box.Cols = append(box.Cols, ranges.Point(key))
	}
	return l.withCalls(box, g.ID), true
}

// Settled returns a call's stored state for Bound and Near, which is read once between resets. It returns nil
// unless the slot is that of a stored group whose row surely stays, and changes by that slot alone.
func (l *Ledger) Settled(at int32, call int) *ivm.Partial {
	s, place := &l.slots[at], int(at)*len(l.rules)+call
	if l.steady < len(l.rules) || len(l.regions) > 0 || s.region || s.id == None || s.rows.going.High > 0 || place >= partialsMax {
		return nil
	}
	for place >= len(l.partials) {
		l.partials = append(l.partials, ivm.Partial{Failed: true})
	}
	stored := &l.partials[place]
	if stored.Failed {
		// With steady rules, only a count past the range of BIGINT could have failed the row.
		if weight := l.stored.Weight(s.id); weight <= 0 || weight >= ranges.Many {
			return nil
		}
		if *stored = l.stored.Partial(s.id, call); stored.Failed {
			return nil
		}
	}
	return stored
}

// Bound is one call's column of Outlook, for a slot that is Settled.
func (l *Ledger) Bound(at int32, call int, stored *ivm.Partial) ranges.Range {
	l.feeding = append(l.feeding[:0], at)
	r, _ := l.rules[call].bound(*stored, l.feeding)
	return r
}

// exists counts the rows, one or none, that a group will give.
func (l *Ledger) exists(g Group, rows traffic) ranges.Count {
	if len(l.node.Keys) == 0 {
		return ranges.Exactly(1)
	}
	var stored int64
	if g.ID != None {
		stored = l.stored.Weight(g.ID)
	}
	n := rows.from(stored)
	if g.ID == None && !l.stored.Takes(l.mostNewGroups()) {
		n.Low = 0
	}
	return ranges.Count{Low: min(n.Low, 1), High: min(n.High, 1)}
}

func (l *Ledger) mostNewGroups() int64 {
	most := int64(l.newGroups)
	for _, r := range l.regions {
		most += l.slots[r.slot].rows.coming.High
	}
	if l.overflow.slot != None {
		most += l.slots[l.overflow.slot].rows.coming.High
	}
	return most
}

// Strangers returns boxes that hold the rows of all groups which are neither stored nor tracked.
func (l *Ledger) Strangers() []ranges.Box {
	regions := slices.Clip(l.regions)
	if l.overflow.slot != None {
		regions = append(regions, l.overflow)
	}
	l.feeding = l.feeding[:0]
	for _, r := range regions {
		l.feeding = append(l.feeding, r.slot)
	}
	var boxes []ranges.Box
	for _, r := range regions {
		boxes = append(boxes, l.withCalls(ranges.Box{Rows: l.slots[r.slot].rows.coming, Cols: slices.Clone(r.keys)}, None))
	}
	return boxes
}

// withCalls appends the bounds of each call, for a group that gets the slots in l.feeding.
func (l *Ledger) withCalls(box ranges.Box, id int32) ranges.Box {
	for c, rule := range l.rules {
		var stored ivm.Partial
		if id != None {
			stored = l.stored.Partial(id, c)
		}
		r, mayFail := rule.bound(stored, l.feeding)
		if box.Cols = append(box.Cols, r); mayFail {
			box.Rows.Low = 0
		}
	}
	return box
}
