package row

import (
	"math"
	"slices"
)

// Vector is a column of values of one type. Only the slice for that type is in
// use: Floats for DOUBLE, Texts for TEXT and INTERVAL, and Ints for the rest.
type Vector struct {
	Type   Type
	Ints   []int64
	Floats []float64
	Texts  []string
	// Nulls is empty if no value is NULL, and otherwise as long as the vector.
	// The slot of a NULL holds an arbitrary value.
	Nulls []bool
	// Codes and Dictionary are a hint beside Texts, and say nothing unless Coded reports true.
	// Slice and Pick keep them; any other change ends them.
	Codes      []int32
	Dictionary Dictionary
}

// Len returns the number of values.
func (v *Vector) Len() int { return len(v.Ints) + len(v.Floats) + len(v.Texts) }

// IsNull reports whether value i is NULL.
func (v *Vector) IsNull(i int) bool { return len(v.Nulls) > 0 && v.Nulls[i] }

// True reports whether value i of a BOOLEAN vector is true.
func (v *Vector) True(i int) bool { return !v.IsNull(i) && v.Ints[i] != 0 }

// Value returns value i.
func (v *Vector) Value(i int) Value {
	if v.IsNull(i) {
		return Value{}
	}
	switch v.Type {
	case Float:
		return FloatValue(v.Floats[i])
	case Text, Interval:
		return Value{Type: v.Type, S: v.Texts[i]}
	}
	return Value{Type: v.Type, I: v.Ints[i]}
}

// Append adds x, which is NULL or of the vector's type.
func (v *Vector) Append(x Value) {
	if x.IsNull() || len(v.Nulls) > 0 {
		v.padNulls()
		v.Nulls = append(v.Nulls, x.IsNull())
	}
	switch v.Type {
	case Float:
		v.Floats = append(v.Floats, math.Float64frombits(uint64(x.I)))
	case Text, Interval:
		v.Texts = append(v.Texts, x.S)
	default:
		v.Ints = append(v.Ints, x.I)
	}
}

// AppendVector adds every value of from, a vector of the same type.
func (v *Vector) AppendVector(from *Vector) {
	if len(from.Nulls) > 0 {
		v.padNulls()
		v.Nulls = append(v.Nulls, from.Nulls...)
	}
	v.Ints = append(v.Ints, from.Ints...)
	v.Floats = append(v.Floats, from.Floats...)
	v.Texts = append(v.Texts, from.Texts...)
	if len(v.Nulls) > 0 {
		v.padNulls()
	}
}

// AppendPicked adds the values of from, a vector of the same type, at the given indexes.
func (v *Vector) AppendPicked(from *Vector, picks []int32) {
	if len(from.Nulls) > 0 {
		v.padNulls()
		v.Nulls = gather(v.Nulls, from.Nulls, picks)
	}
	v.Ints = gather(v.Ints, from.Ints, picks)
	v.Floats = gather(v.Floats, from.Floats, picks)
	v.Texts = gather(v.Texts, from.Texts, picks)
	if len(v.Nulls) > 0 {
		v.padNulls()
	}
}

// Truncate keeps at most the first n values, and the memory of the rest.
func (v *Vector) Truncate(n int) {
	v.Ints = v.Ints[:min(n, len(v.Ints))]
	v.Floats = v.Floats[:min(n, len(v.Floats))]
	v.Texts = v.Texts[:min(n, len(v.Texts))]
	v.Nulls = v.Nulls[:min(n, len(v.Nulls))]
	v.Codes = v.Codes[:0]
}

// Bytes estimates the memory that the values take.
func (v *Vector) Bytes() int {
	size := 8*(len(v.Ints)+len(v.Floats)) + 16*len(v.Texts) + len(v.Nulls)
	for _, s := range v.Texts {
		size += len(s)
	}
	return size
}

func (v *Vector) padNulls() {
	if missing := v.Len() - len(v.Nulls); missing > 0 {
		v.Nulls = append(v.Nulls, make([]bool, missing)...)
	}
}

func gather[T any](to, from []T, picks []int32) []T {
	if len(from) == 0 {
		return to
	}
	to = slices.Grow(to, len(picks))[:len(to)+len(picks)]
	added := to[len(to)-len(picks):]
	for i, pick := range picks {
		added[i] = from[pick]
	}
	return to
}
