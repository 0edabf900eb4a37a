package index

import (
	"hash/maphash"
	"math"
	"math/bits"

	"github.com/crocoedge/crocoedge/internal/row"
)

// entry finds a row by its contents.
type entry struct {
	hash uint32 // never 0 in an entry that is in use
	id   int32
}

func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word, 0x9e3779b97f4a7c15)
	return high ^ low
}

func (r *Rows) hash(g int32, cols []row.Vector, i int) uint32 {
	hash := mix(r.seed, uint64(g))
	for c := range cols {
		switch v := &cols[c]; {
		case v.IsNull(i):
			hash = mix(hash, r.seed)
		case len(v.Ints) > 0:
			hash = mix(hash, uint64(v.Ints[i]))
		case len(v.Floats) > 0:
			hash = mix(hash, bitsOf(v.Floats[i]))
		default:
			hash = mix(hash, maphash.String(r.textSeed, v.Texts[i]))
		}
	}
	return uint32(mix(hash, 0)) | 1<<31
}

// probe returns the entry of a row, or the empty one where it belongs.
func (r *Rows) probe(hash uint32, g int32, cols []row.Vector, i int) *entry {
	mask := uint32(len(r.table) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		if e := &r.table[at]; e.hash == 0 || e.hash == hash && r.slots[e.id].group == g && r.same(e.id, cols, i) {
			return e
		}
	}
}

// same tells apart even values that compare equal, such as 0 and -0, so that a row comes out as it went in.
func (r *Rows) same(id int32, cols []row.Vector, i int) bool {
	for c := range cols {
		a, b := r.Cols[c].Value(int(id)), cols[c].Value(i)
		if a != b && (a.Type != row.Float || b.Type != row.Float || bitsOf(a.Float()) != bitsOf(b.Float())) {
			return false
		}
	}
	return true
}

// bitsOf gives every NaN one spelling, as saved state does.
func bitsOf(f float64) uint64 {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	return math.Float64bits(f)
}

func (r *Rows) growTable() {
	old := r.table
	r.table = make([]entry, 2*len(old))
	mask := uint32(len(r.table) - 1)
	for _, e := range old {
		if e.hash == 0 {
			continue
		}
		at := e.hash & mask
		for r.table[at].hash != 0 {
			at = (at + 1) & mask
		}
		r.table[at] = e
	}
}

// deleteEntry closes the hole that it leaves, so that no tombstone is needed.
func (r *Rows) deleteEntry(id int32) {
	mask := uint32(len(r.table) - 1)
	hole := r.slots[id].hash & mask
	for r.table[hole].id != id {
		hole = (hole + 1) & mask
	}
	for at := (hole + 1) & mask; r.table[at].hash != 0; at = (at + 1) & mask {
		if (at-r.table[at].hash)&mask >= (at-hole)&mask {
			r.table[hole], hole = r.table[at], at
		}
	}
	r.table[hole] = entry{}
}
