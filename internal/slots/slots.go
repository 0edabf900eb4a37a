// Package slots is a flat hash table from hashes to small ids. It holds no keys and no pointers:
// the caller keeps what an id stands for, and says which of the ids with a hash is the one.
package slots

import (
	"math/bits"
	"slices"
)

// None is the id of nothing.
const None int32 = -1

// Table uses open addressing with linear probing. The zero Table is empty. The low bits of a hash must be well mixed.
type Table struct {
	slots []slot // a power of two long
	used  int
	// warmed keeps the compiler from dropping what Warm reads.
	warmed int64
}

type slot struct {
	hash uint32
	// after is one more than the id, and 0 in a slot that is free.
	after int32
}

// Len returns the number of ids.
func (t *Table) Len() int { return t.used }

// Bytes returns the memory in use.
func (t *Table) Bytes() int64 { return 8 * int64(len(t.slots)) }

// Reset empties the table and gives it room for so many ids, at a cost that follows their number.
func (t *Table) Reset(room int) {
	size := 2 << bits.Len(uint(max(room, 2)-1))
	t.slots, t.used = slices.Grow(t.slots[:0], size)[:size], 0
	clear(t.slots)
}

// Find returns the id with a hash that matches, or None.
func (t *Table) Find(hash uint32, matches func(id int32) bool) int32 {
	for at := int(hash); t.used > 0; at++ {
		if s := t.slots[at&(len(t.slots)-1)]; s.after == 0 || s.hash == hash && matches(s.after-1) {
			return s.after - 1
		}
	}
	return None
}

// Add adds an id that is not there.
func (t *Table) Add(hash uint32, id int32) {
	if t.used++; t.used > len(t.slots)/4*3 {
		old := t.slots
		t.slots = make([]slot, max(2*len(old), 8))
		for _, s := range old {
			if s.after != 0 {
				t.slots[t.place(s.hash, None)] = s
			}
		}
	}
	t.slots[t.place(hash, None)] = slot{hash, id + 1}
}

// place returns the slot of an id, which must be there, or with None the free one for a hash.
func (t *Table) place(hash uint32, id int32) uint32 {
	mask := uint32(len(t.slots) - 1)
	at := hash & mask
	for t.slots[at].after != id+1 {
		at = (at + 1) & mask
	}
	return at
}

// Replace puts another id in the place of an old one. Either may be None, to add or to remove.
func (t *Table) Replace(hash uint32, old, id int32) {
	switch {
	case old == None:
		t.Add(hash, id)
	case id == None:
		t.Remove(hash, old)
	default:
		t.slots[t.place(hash, old)].after = id + 1
	}
}

// Remove takes out an id that is there. It closes the hole, so that no tombstone is needed.
func (t *Table) Remove(hash uint32, id int32) {
	mask, hole := uint32(len(t.slots)-1), t.place(hash, id)
	for at := (hole + 1) & mask; t.slots[at].after != 0; at = (at + 1) & mask {
		if (at-t.slots[at].hash)&mask >= (at-hole)&mask {
			t.slots[hole], hole = t.slots[at], at
		}
	}
	t.slots[hole] = slot{}
	t.used--
}

// Ahead is the most hashes that Warm takes.
const Ahead = 32

// Warm stands in for a prefetch, which Go lacks, before a run of Finds in a large table. It reads the slots of the
// hashes, and then has touch read what their ids stand for. No read waits for another, so their cache misses overlap.
func (t *Table) Warm(hashes []uint32, touch func(id int32) int64) {
	const cachedSlots = 1 << 12
	if len(t.slots) <= cachedSlots || len(hashes) < 4 {
		return
	}
	var sum int64
	for _, hash := range hashes {
		sum += int64(t.slots[int(hash)&(len(t.slots)-1)].after)
	}
	var ids [Ahead]int32
	found := 0
	for _, hash := range hashes {
		if ids[found] = t.Find(hash, func(int32) bool { return true }); ids[found] != None {
			found++
		}
	}
	for _, id := range ids[:found] {
		sum += touch(id)
	}
	t.warmed = sum
}
