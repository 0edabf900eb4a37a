package tally

import "github.com/crocoedge/crocoedge/impact/internal/ranges"

// Suppose lets boxes of ivm.Arguments, whose rows may or may not come, reach every
// group within keys while look runs. It leaves the ledger as it was.
func (l *Ledger) Suppose(keys []ranges.Range, boxes []ranges.Box, look func()) {
	touched, slots, regions := l.Touched, len(l.slots), len(l.regions)
	l.Touched = nil
	at := l.newSlot(slot{region: true})
	l.regions = append(l.regions, region{slot: at, keys: keys})
	for _, box := range boxes {
		l.addToSlot(at, box)
	}
	look()
	l.Touched, l.regions = touched, l.regions[:regions]
	l.resize(slots)
}
