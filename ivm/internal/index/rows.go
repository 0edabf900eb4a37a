// Package index holds one side of a join: weighted rows, stored by column, merged
// when they are the same, and found by group and, within a group, in order.
//
// A change takes three steps. Add nets it with the others, Commit makes it visible
// to searches, and Settle frees the rows that are gone. So a row can still be read
// between its retraction and Settle. Only new text and growth allocate.
package index

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/slots"
)

// None is the id of no row.
const None = slots.None

// Rows numbers its rows, and uses the ids of freed ones again. Callers number the groups, from 0.
type Rows struct {
	// Cols is indexed by id and must not be changed. The slice itself stays the same.
	Cols []row.Vector

	order     func(a, b int32) int
	slots     []slot
	groups    []group
	free      []int32
	pending   []int32
	isPending []uint64 // a bit for each id, so that it stays in the cache
	textBytes int64

	table slots.Table // finds a row by its contents
	hasher
}

type slot struct {
	weight, change int64
	group          int32 // None in a free slot
	hash           uint32
	// links are the children in an ordered group, and otherwise the neighbours in a ring.
	links [2]int32
}

type group struct {
	root int32
	held int32 // slots, committed or not
}

// New returns an empty set. If order is nil, a group lists its rows as they were committed.
func New(schema row.Schema, order func(a, b int32) int) *Rows {
	return &Rows{Cols: row.NewBatch(schema).Cols, order: order, hasher: newHasher()}
}

// Len returns the number of distinct rows.
func (r *Rows) Len() int { return len(r.slots) - len(r.free) }

// IDs returns a number above every id in use.
func (r *Rows) IDs() int32 { return int32(len(r.slots)) }

// Weight returns a row's committed weight, which is 0 once it is freed.
func (r *Rows) Weight(id int32) int64 { return r.slots[id].weight }

// Change returns what Commit would add to a row's weight.
func (r *Rows) Change(id int32) int64 { return r.slots[id].change }

// Group returns a row's group.
func (r *Rows) Group(id int32) int32 { return r.slots[id].group }

// Holds reports whether a group has any row, committed or not.
func (r *Rows) Holds(g int32) bool { return int(g) < len(r.groups) && r.groups[g].held > 0 }

// Pending lists the rows that were added to since the last Settle. The caller may reorder them.
func (r *Rows) Pending() []int32 { return r.pending }

// Add adds weight to the change of row i of cols in a group, and returns its id.
func (r *Rows) Add(g int32, cols []row.Vector, i int, weight int64) int32 {
	return r.add(r.hash(g, cols, i), g, cols, i, weight)
}

// AddAll is Add for each row whose group is not None.
func (r *Rows) AddAll(groups []int32, cols []row.Vector, weights []int64) {
	var hashes [slots.Ahead]uint32
	for first := 0; first < len(groups); first += slots.Ahead {
		some := groups[first:min(first+slots.Ahead, len(groups))]
		for i, g := range some {
			hashes[i] = r.hash(g, cols, first+i)
		}
		r.table.Warm(hashes[:len(some)], r.touch)
		for i, g := range some {
			if g != None {
				r.add(hashes[i], g, cols, first+i, weights[first+i])
			}
		}
	}
}

// touch reads a word of each place where a row lies.
func (r *Rows) touch(id int32) int64 {
	sum := r.slots[id].weight
	for c := range r.Cols {
		if v := &r.Cols[c]; len(v.Ints) > 0 {
			sum += v.Ints[id]
		} else if len(v.Floats) > 0 {
			sum += int64(math.Float64bits(v.Floats[id]))
		}
	}
	return sum
}

func (r *Rows) add(hash uint32, g int32, cols []row.Vector, i int, weight int64) int32 {
	id := r.find(hash, g, cols, i)
	r.slots[id].change += weight
	r.markPending(id)
	return id
}

// Restore adds to a row's committed weight, and leaves its change alone. Settle frees the row only if it is pending.
func (r *Rows) Restore(g int32, cols []row.Vector, i int, weight int64) int32 {
	id := r.find(r.hash(g, cols, i), g, cols, i)
	change := r.slots[id].change
	r.slots[id].change = weight
	r.Commit(id)
	r.slots[id].change = change
	return id
}

// find adds the row if it is new.
func (r *Rows) find(hash uint32, g int32, cols []row.Vector, i int) int32 {
	id := r.table.Find(hash, func(id int32) bool { return r.slots[id].group == g && same(r.Cols, int(id), cols, i) })
	if id == None {
		id = r.allocate(g, hash, cols, i)
		r.table.Add(hash, id)
	}
	return id
}

// Remove takes a committed row out of searches, whatever its weight. Settle frees it.
func (r *Rows) Remove(id int32) {
	r.slots[id].change = -r.slots[id].weight
	r.markPending(id)
	r.Commit(id)
}

func (r *Rows) markPending(id int32) {
	if word, bit := &r.isPending[id>>6], uint64(1)<<(id&63); *word&bit == 0 {
		*word, r.pending = *word|bit, append(r.pending, id)
	}
}

func (r *Rows) allocate(g int32, hash uint32, cols []row.Vector, i int) (id int32) {
	if last := len(r.free) - 1; last >= 0 {
		id, r.free = r.free[last], r.free[:last]
	} else if id, r.slots = r.IDs(), extended(r.slots); id&63 == 0 {
		r.isPending = append(r.isPending, 0)
	}
	for int(g) >= len(r.groups) {
		r.groups = append(r.groups, group{root: None})
	}
	r.groups[g].held++
	r.slots[id] = slot{group: g, hash: hash}
	for c := range cols {
		r.store(&r.Cols[c], id, &cols[c], i)
	}
	return id
}

// extended adds a zero element. It grows by half, since append's quarter copies a large index too often.
func extended[T any](s []T) []T {
	if len(s) == cap(s) {
		s = slices.Grow(s, len(s)/2+1)
	}
	var zero T
	return append(s, zero)
}

// Commit adds a row's change to its weight. Searches find it while that is positive.
func (r *Rows) Commit(id int32) {
	s := &r.slots[id]
	before := s.weight
	s.weight, s.change = before+s.change, 0
	switch {
	case before <= 0 && s.weight > 0:
		r.link(id)
	case before > 0 && s.weight <= 0:
		r.unlink(id)
	}
}

// Settle frees the pending rows, all committed by now, that have no weight. It names each group that this empties.
func (r *Rows) Settle(emptied func(group int32)) {
	for _, id := range r.pending {
		r.isPending[id>>6] = 0
		if s := &r.slots[id]; s.weight == 0 {
			g := s.group
			r.release(id)
			if r.groups[g].held--; r.groups[g].held == 0 {
				emptied(g)
			}
		}
	}
	if r.pending = r.pending[:0]; cap(r.pending) > 4*row.BatchRows {
		r.pending = nil
	}
}

func (r *Rows) release(id int32) {
	r.table.Remove(r.slots[id].hash, id)
	for c := range r.Cols {
		if texts := r.Cols[c].Texts; len(texts) > 0 {
			r.textBytes -= int64(len(texts[id]))
			texts[id] = ""
		}
	}
	r.slots[id].group, r.free = None, append(r.free, id)
}

// Bytes estimates the memory in use.
func (r *Rows) Bytes() int64 {
	total := r.textBytes + r.table.Bytes() + 32*int64(cap(r.slots)) + 8*int64(cap(r.groups)+cap(r.isPending)) + 4*int64(cap(r.free)+cap(r.pending))
	for c := range r.Cols {
		v := &r.Cols[c]
		total += 8*int64(cap(v.Ints)+cap(v.Floats)) + 16*int64(cap(v.Texts)) + int64(cap(v.Nulls))
	}
	return total
}
