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

// CodeIndex remembers a number, which is not negative, for each code of one Dictionary.
type CodeIndex []int32 // the number plus one, or 0

// Find sets numbers[i] to that of codes[i]. It asks miss about the first row of each code that is new.
func (x *CodeIndex) Find(numbers, codes []int32, miss func(row int) int32) {
	for i := 0; ; {
		if i += x.findKnown(numbers[i:], codes[i:]); i == len(numbers) {
			return
		}
		*x = append(*x, make([]int32, max(0, int(codes[i])+1-len(*x)))...)
		(*x)[codes[i]] = miss(i) + 1
	}
}

// findKnown returns the number of rows before the first new code. Inlined among calls, it would not keep to registers.
//
//go:noinline
func (x *CodeIndex) findKnown(numbers, codes []int32) int {
	known := *x
	for i, code := range codes[:len(numbers)] {
		if uint(code) >= uint(len(known)) || known[code] == 0 {
			return i
		}
		numbers[i] = known[code] - 1
	}
	return len(numbers)
}
