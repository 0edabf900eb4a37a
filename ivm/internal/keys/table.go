package keys

import (
	"hash/maphash"
	"slices"
	"strings"
)

// Table gives each key a small number, its id, by which callers index their own
// columns. Ids count up from 0, and those of deleted keys are used again.
type Table struct {
	seed     maphash.Seed
	slots    []slot // open addressing with linear probing; a power of two long
	keys     []string
	free     []int32
	keyBytes int64
	sorted   []int32 // nil when out of date
}

type slot struct {
	hash uint32 // never 0 in a slot that is in use
	id   int32
}

// NewTable returns an empty table.
func NewTable() *Table { return &Table{seed: maphash.MakeSeed(), slots: make([]slot, 8)} }

// Len returns the number of keys.
func (t *Table) Len() int { return len(t.keys) - len(t.free) }

// Key returns the key with the given id.
func (t *Table) Key(id int32) string { return t.keys[id] }

// KeyBytes returns the memory that the keys themselves take.
func (t *Table) KeyBytes() int64 { return t.keyBytes }

// Bytes estimates the memory in use.
func (t *Table) Bytes() int64 {
	return 8*int64(len(t.slots)) + 20*int64(cap(t.keys)) + 4*int64(cap(t.free)) + t.keyBytes
}

func slotHash(hash uint64) uint32 { return uint32(hash) | 1<<31 }

func allocated(key string) int64 { return int64(len(key)+15) &^ 15 }

// probe returns the slot that holds key, or the empty one where it belongs.
func (t *Table) probe(key []byte, hash uint32) *slot {
	mask := uint32(len(t.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		if s := &t.slots[at]; s.hash == 0 || s.hash == hash && t.keys[s.id] == string(key) {
			return s
		}
	}
}

// Find returns the id of key, if it is there.
func (t *Table) Find(key []byte) (id int32, ok bool) {
	s := t.probe(key, slotHash(maphash.Bytes(t.seed, key)))
	return s.id, s.hash != 0
}

// Add returns the id of key, and adds a copy of it if it is new.
func (t *Table) Add(key []byte) (id int32, added bool) {
	hash := slotHash(maphash.Bytes(t.seed, key))
	s := t.probe(key, hash)
	if s.hash != 0 {
		return s.id, false
	}
	if last := len(t.free) - 1; last >= 0 {
		id, t.free = t.free[last], t.free[:last]
	} else {
		id, t.keys = int32(len(t.keys)), append(t.keys, "")
	}
	t.keys[id], t.sorted, *s = string(key), nil, slot{hash, id}
	t.keyBytes += allocated(t.keys[id])
	if t.Len() > len(t.slots)/4*3 {
		t.grow()
	}
	return id, true
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]slot, 2*len(old))
	mask := uint32(len(t.slots) - 1)
	for _, s := range old {
		if s.hash == 0 {
			continue
		}
		at := s.hash & mask
		for t.slots[at].hash != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = s
	}
}

// Delete removes the key with the given id.
func (t *Table) Delete(id int32) {
	mask := uint32(len(t.slots) - 1)
	hole := slotHash(maphash.String(t.seed, t.keys[id])) & mask
	for t.slots[hole].id != id {
		hole = (hole + 1) & mask
	}
	// Move back each later entry whose probe passes the hole, so that no tombstone is needed.
	for at := (hole + 1) & mask; t.slots[at].hash != 0; at = (at + 1) & mask {
		if (at-t.slots[at].hash)&mask >= (at-hole)&mask {
			t.slots[hole], hole = t.slots[at], at
		}
	}
	t.keyBytes -= allocated(t.keys[id])
	t.slots[hole], t.keys[id], t.sorted = slot{}, "", nil
	t.free = append(t.free, id)
}

// Sorted returns every id in key order. The slice is shared and never changed.
func (t *Table) Sorted() []int32 {
	if t.sorted == nil {
		t.sorted = make([]int32, 0, t.Len())
		for _, s := range t.slots {
			if s.hash != 0 {
				t.sorted = append(t.sorted, s.id)
			}
		}
		slices.SortFunc(t.sorted, t.Compare)
	}
	return t.sorted
}

// Compare orders two ids by their keys.
func (t *Table) Compare(a, b int32) int { return strings.Compare(t.keys[a], t.keys[b]) }
