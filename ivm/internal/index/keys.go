package index

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/slots"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
)

// A cell's first byte is one of these, or one more than the length of the key that follows it.
const freeCell, longCell = 0, 0xff

// cellBytesMax is the most that one long key can make every cell take.
const cellBytesMax = 48

// Keys numbers join keys from 0, and uses the ids of deleted ones again. Unlike a keys.Table it lends out no
// strings, so short keys can lie in one array of cells: they come and go without allocating, and cost the collector nothing.
type Keys struct {
	seed  maphash.Seed
	table slots.Table
	// cells has cellBytes for each id. That grows to fit the keys.
	cells     []byte
	cellBytes int
	// long has, by id, the keys that fit no cell.
	long                [][]byte
	free                []int32
	encoded             []byte
	keyBytes, longBytes int64
}

// NewKeys returns an empty set.
func NewKeys() *Keys { return &Keys{seed: maphash.MakeSeed(), cellBytes: 1} }

// Len returns the number of keys.
func (k *Keys) Len() int { return k.table.Len() }

func (k *Keys) ids() int { return k.Len() + len(k.free) }

func (k *Keys) cell(id int32) []byte { return k.cells[int(id)*k.cellBytes:][:k.cellBytes] }

// Key returns an id's key. It is valid until the next Add, and must not be changed.
func (k *Keys) Key(id int32) []byte {
	cell := k.cell(id)
	if cell[0] == longCell {
		return k.long[id]
	}
	return cell[1:cell[0]:cell[0]]
}

func (k *Keys) hash(key []byte) uint32 { return uint32(maphash.Bytes(k.seed, key)) }

func (k *Keys) find(hash uint32, key []byte) int32 {
	return k.table.Find(hash, func(id int32) bool { return bytes.Equal(k.Key(id), key) })
}

// Find returns the id of a key, if it is there.
func (k *Keys) Find(key []byte) (id int32, ok bool) {
	id = k.find(k.hash(key), key)
	return id, id != None
}

// Add returns the id of a key, and adds a copy of it if it is new.
func (k *Keys) Add(key []byte) (id int32, added bool) { return k.add(k.hash(key), key) }

// AddAll appends to ids that of each row's key, or None for a row that is skipped.
func (k *Keys) AddAll(ids []int32, cols []row.Vector, skipped []bool) []int32 {
	var hashes [slots.Ahead]uint32
	var starts [slots.Ahead + 1]int
	for first := 0; first < len(skipped); first += slots.Ahead {
		some := skipped[first:min(first+slots.Ahead, len(skipped))]
		k.encoded = k.encoded[:0]
		for i := range some {
			k.encoded = keys.Append(k.encoded, cols, first+i)
			starts[i+1] = len(k.encoded)
		}
		for i := range some {
			hashes[i] = k.hash(k.encoded[starts[i]:starts[i+1]])
		}
		k.table.Warm(hashes[:len(some)], func(id int32) int64 { return int64(k.cell(id)[0]) })
		for i, skip := range some {
			id := None
			if !skip {
				id, _ = k.add(hashes[i], k.encoded[starts[i]:starts[i+1]])
			}
			ids = append(ids, id)
		}
	}
	return ids
}

func (k *Keys) add(hash uint32, key []byte) (id int32, added bool) {
	if id = k.find(hash, key); id != None {
		return id, false
	}
	if len(key) >= k.cellBytes && len(key) < cellBytesMax {
		k.enlarge((len(key) + 4) &^ 3)
	}
	if last := len(k.free) - 1; last >= 0 {
		id, k.free = k.free[last], k.free[:last]
	} else {
		id, k.cells = int32(k.ids()), append(k.cells, make([]byte, k.cellBytes)...)
	}
	k.store(id, key)
	k.table.Add(hash, id)
	return id, true
}

func (k *Keys) store(id int32, key []byte) {
	cell := k.cell(id)
	if k.keyBytes += allocated(key); len(key) < len(cell) {
		cell[0] = byte(1 + copy(cell[1:], key))
		return
	}
	for int(id) >= len(k.long) {
		k.long = append(k.long, nil)
	}
	cell[0], k.long[id], k.longBytes = longCell, bytes.Clone(key), k.longBytes+allocated(key)
}

func allocated(key []byte) int64 { return int64(len(key)+15) &^ 15 }

func (k *Keys) enlarge(cellBytes int) {
	cells := make([]byte, k.ids()*cellBytes)
	for id := range k.ids() {
		copy(cells[id*cellBytes:], k.cell(int32(id)))
	}
	k.cells, k.cellBytes = cells, cellBytes
}

// Delete removes the key with an id.
func (k *Keys) Delete(id int32) {
	key, cell := k.Key(id), k.cell(id)
	k.table.Remove(k.hash(key), id)
	if k.keyBytes -= allocated(key); cell[0] == longCell {
		k.long[id], k.longBytes = nil, k.longBytes-allocated(key)
	}
	cell[0], k.free = freeCell, append(k.free, id)
}

// Compare orders two ids by their keys.
func (k *Keys) Compare(a, b int32) int { return bytes.Compare(k.Key(a), k.Key(b)) }

// Sorted returns every id in key order.
func (k *Keys) Sorted() []int32 {
	ids := make([]int32, 0, k.Len())
	for id := range int32(k.ids()) {
		if k.cell(id)[0] != freeCell {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, k.Compare)
	return ids
}

// KeyBytes returns what the keys would take as strings, which is what a limit on them counts.
func (k *Keys) KeyBytes() int64 { return k.keyBytes }

// Bytes estimates the memory in use.
func (k *Keys) Bytes() int64 {
	return k.table.Bytes() + int64(cap(k.cells)) + 24*int64(cap(k.long)) + k.longBytes + 4*int64(cap(k.free))
}
