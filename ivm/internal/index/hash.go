package index

import (
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/crocoedge/crocoedge/internal/row"
)

func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word, 0x9e3779b97f4a7c15)
	return high ^ low
}

type hasher struct {
	seed     uint64
	textSeed maphash.Seed
}

func newHasher() hasher { return hasher{rand.Uint64(), maphash.MakeSeed()} }

func (h *hasher) hash(g int32, cols []row.Vector, i int) uint32 {
	hash := mix(h.seed, uint64(g))
	for c := range cols {
		switch v := &cols[c]; {
		case v.IsNull(i):
			hash = mix(hash, h.seed)
		case len(v.Ints) > 0:
			hash = mix(hash, uint64(v.Ints[i]))
		case len(v.Floats) > 0:
			hash = mix(hash, bitsOf(v.Floats[i]))
		default:
			hash = mix(hash, maphash.String(h.textSeed, v.Texts[i]))
		}
	}
	return uint32(mix(hash, 0))
}

// same tells apart even values that compare equal, such as 0 and -0, so that a row comes out as it went in.
func same(others []row.Vector, id int, cols []row.Vector, i int) bool {
	same := true
	for c := 0; c < len(cols) && same; c++ {
		switch held, v := &others[c], &cols[c]; {
		case held.IsNull(id) || v.IsNull(i):
			same = held.IsNull(id) && v.IsNull(i)
		case len(v.Ints) > 0:
			same = held.Ints[id] == v.Ints[i]
		case len(v.Floats) > 0:
			same = bitsOf(held.Floats[id]) == bitsOf(v.Floats[i])
		default:
			same = held.Texts[id] == v.Texts[i]
		}
	}
	return same
}

// bitsOf gives every NaN one spelling, as saved state does.
func bitsOf(f float64) uint64 {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	return math.Float64bits(f)
}
