package aggfunc

import (
	"cmp"
	"math"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// ranking maps SQL values to Go values whose < is SQL's order. Values that
// compare equal get one rank, and so come back in one spelling.
type ranking[T cmp.Ordered] struct {
	rank  func(v *row.Vector, i int) T
	value func(T) row.Value
	keep  func(T) T
	// heapBytes is the memory that a rank points to.
	heapBytes func(T) int64
	save      func(*saved.Writer, T)
	load      func(*saved.Reader) T
}

func wordRanking(t row.Type) ranking[int64] {
	r := ranking[int64]{
		rank:      func(v *row.Vector, i int) int64 { return v.Ints[i] },
		value:     func(x int64) row.Value { return row.Value{Type: t, I: x} },
		keep:      func(x int64) int64 { return x },
		heapBytes: func(int64) int64 { return 0 },
		save:      (*saved.Writer).Int,
		load:      (*saved.Reader).Int,
	}
	if t == row.Float {
		r.rank = func(v *row.Vector, i int) int64 { return floatRank(v.Floats[i]) }
		r.value = func(x int64) row.Value { return row.Value{Type: t, I: flipNegative(x)} }
	}
	return r
}

func floatRank(x float64) int64 { return flipNegative(int64(math.Float64bits(row.CanonicalFloat(x)))) }

// flipNegative turns a float's bits into an integer that sorts the same way, and back.
func flipNegative(bits int64) int64 { return bits ^ (bits >> 63 & math.MaxInt64) }

func textRanking(t row.Type) ranking[string] {
	r := ranking[string]{
		rank:      func(v *row.Vector, i int) string { return v.Texts[i] },
		value:     row.TextValue,
		keep:      strings.Clone,
		heapBytes: func(s string) int64 { return int64(len(s)) + 8 },
		save:      (*saved.Writer).Text,
		load:      (*saved.Reader).Text,
	}
	if t == row.Interval {
		r.rank = func(v *row.Vector, i int) string { return string(row.AppendKey(nil, v.Value(i))) }
		r.value = func(key string) row.Value {
			v, _, _ := keys.DecodeValue(key, t)
			return v
		}
	}
	return r
}
