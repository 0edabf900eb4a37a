package tally

import "github.com/crocoedge/crocoedge/impact/internal/ranges"

// Suppose lets boxes of ivm.Arguments, whose rows may or may not come, reach every
// group within keys while look runs. Theirs is the first of Strangers. It leaves the ledger as it was.
func (l *Ledger) Suppose(keys []ranges.Range, boxes []ranges.Box, look func()) {
	touched, slots, regions := l.Touched, len(l.slots), l.regions
	l.Touched = nil
	at := l.newSlot(slot{region: true})
	l.regions = append([]region{{slot: at, keys: keys}}, regions...)
	for _, box := range boxes {
		l.addToSlot(at, box, false)
	}
	look()
	l.Touched, l.regions = touched, regions
	l.resize(slots)
}
