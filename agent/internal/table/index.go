package table

import (
	"hash/maphash"
	"iter"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/slots"
)

const noSlot = slots.None

// index chains the slots that share an identity: the primary key, or else the whole row.
// It keeps no copy of an identity, and reads that of a chain from its first row.
type index struct {
	seed  maphash.Seed
	first slots.Table
	next  []int32 // by slot

	sought, held []byte
	heldValues   []row.Value
}

// identify returns a row's identity, which is valid until the next call.
func (t *Table) identify(values []row.Value) []byte {
	t.sought = t.appendIdentity(t.sought[:0], values)
	return t.sought
}

func (t *Table) appendIdentity(to []byte, values []row.Value) []byte {
	if len(t.def.Key) == 0 {
		return appendStored(to, values)
	}
	for _, c := range t.def.Key {
		to = row.AppendKey(to, values[c])
	}
	return to
}

// chain returns the first slot with an identity, or noSlot.
func (t *Table) chain(identity []byte) (slot int32, hash uint32) {
	if !t.indexed {
		identity = append([]byte(nil), identity...)
		t.reindex()
	}
	hash = uint32(maphash.Bytes(t.seed, identity))
	return t.first.Find(hash, func(slot int32) bool {
		if len(t.def.Key) == 0 {
			return t.slots[slot] == string(identity)
		}
		t.heldValues = t.decodeFirst(t.keyWidth, t.slots[slot], t.heldValues)
		t.held = t.appendIdentity(t.held[:0], t.heldValues)
		return string(t.held) == string(identity)
	}), hash
}

// withKey returns the stored row that has an encoded primary key, or "".
func (t *Table) withKey(key []byte) string {
	if slot, _ := t.chain(key); slot != noSlot {
		return t.slots[slot]
	}
	return ""
}

func (t *Table) link(slot int32, values []row.Value) {
	if int(slot) >= len(t.next) {
		t.next = append(t.next, make([]int32, int(slot)+1-len(t.next))...)
	}
	head, hash := t.chain(t.identify(values))
	t.next[slot] = head
	t.first.Replace(hash, head, slot)
}

func (t *Table) reindex() {
	t.first, t.next, t.indexed = slots.Table{}, nil, true
	var values []row.Value
	for slot, stored := range t.slots {
		if stored != "" {
			values = t.decodeFirst(t.keyWidth, stored, values)
			t.link(int32(slot), values)
		}
	}
}

// copies yields the slots of a chain that hold exactly a row, each with the slot before it.
func (t *Table) copies(head int32, stored []byte) iter.Seq2[int32, int32] {
	return func(yield func(slot, previous int32) bool) {
		for slot, previous := head, noSlot; slot != noSlot; slot, previous = t.next[slot], slot {
			if t.slots[slot] == string(stored) && !yield(slot, previous) {
				return
			}
		}
	}
}

// remove returns the slot that it frees, or noSlot.
func (t *Table) remove(values []row.Value) int32 {
	head, hash := t.chain(t.identify(values))
	for slot, previous := range t.copies(head, t.encode(values)) {
		if previous == noSlot {
			t.first.Replace(hash, slot, t.next[slot])
		} else {
			t.next[previous] = t.next[slot]
		}
		t.slots[slot] = ""
		t.live--
		return slot
	}
	return noSlot
}
