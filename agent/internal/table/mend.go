package table

import "github.com/crocoedge/crocoedge/internal/row"

// Mend is Apply for changes some of whose predecessors may be lost. A change to a key first deletes
// whatever row has that key, so that no key is there twice, and no row outlives its known deletion.
func (t *Table) Mend(changes *row.Batch) {
	if len(t.def.Key) == 0 {
		t.Apply(changes)
		return
	}
	freed := int32(noSlot)
	var values []row.Value
	for i, weight := range changes.Weights {
		values = changes.Row(i, values)
		if slot, found := t.first[t.keyOf(values)]; found {
			freed = t.remove(append([]row.Value(nil), t.decode(t.slots[slot])...))
		}
		if weight > 0 {
			t.put(freed, t.encode(values))
			freed = noSlot
		}
	}
	t.Apply(&row.Batch{}) // It closes the gaps.
}
