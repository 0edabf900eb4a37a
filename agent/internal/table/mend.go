package table

import "github.com/crocoedge/crocoedge/internal/row"

// Mend is Apply for changes some of whose predecessors may be lost. A change to a key first deletes
// whatever row has that key, so that no key is there twice, and no row outlives its known deletion.
func (t *Table) Mend(changes *row.Batch) {
	if len(t.def.Key) == 0 {
		t.Apply(changes)
		return
	}
	freed := noSlot
	var values []row.Value
	for i, weight := range changes.Weights {
		values = changes.Row(i, values)
		if holder := t.withKey(t.identify(values)); holder != "" {
			freed = t.remove(t.decode(holder))
		}
		if weight > 0 {
			t.put(freed, values)
			freed = noSlot
		}
	}
	t.Apply(&row.Batch{}) // It closes the gaps.
}
