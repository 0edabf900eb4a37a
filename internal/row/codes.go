package row

import "sync/atomic"

// MaxCodes bounds the codes of a Dictionary, so that a table indexed by them stays small.
const MaxCodes = 1 << 14

// Dictionary identifies one numbering of texts: where two rows have the same code in it, they
// have the same value, NULL included. So what follows from a value can be remembered by its code.
// The zero Dictionary is none.
type Dictionary uint64

var dictionaries atomic.Uint64

// NewDictionary returns one that differs from all others.
func NewDictionary() Dictionary { return Dictionary(dictionaries.Add(1)) }

// Coded reports whether every value of a TEXT vector has a code.
func (v *Vector) Coded() bool { return len(v.Codes) > 0 && len(v.Codes) == len(v.Texts) }

// Pick replaces the values with those of from, a vector of the same type, at the given indexes. It keeps their codes.
func (v *Vector) Pick(from *Vector, picks []int32) {
	v.Truncate(0)
	if v.AppendPicked(from, picks); from.Coded() {
		v.Codes, v.Dictionary = gather(v.Codes, from.Codes, picks), from.Dictionary
	}
}
