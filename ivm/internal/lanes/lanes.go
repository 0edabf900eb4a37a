// Package lanes finds the range and the exact sum of a run of numbers, several at a
// time: with AVX2 or NEON where there is one, and otherwise in plain Go, with the same results.
package lanes

import "math"

// MaxValues is the most that one call may sum.
const MaxValues = 2048

// A sum of floats is kept in three parts, each a count of some unit.
const (
	// LowestUnit is the binary exponent of the first part's unit.
	LowestUnit = -96
	// PartBits is how many bits each unit lies above the one before.
	PartBits = 51
)

// Adding a rounder rounds a float to a part's unit, and leaves the count of units in the low bits.
const (
	lowRounder    = 0x1.8p-44
	middleRounder = lowRounder * (1 << PartBits)
	highRounder   = middleRounder * (1 << PartBits)
)

// floatTotals is what a pass over floats adds up, in wrapping arithmetic.
type floatTotals struct {
	low, middle, high uint64
	// above has a bit of the sign or exponent set if a value was too large or not finite,
	// and below a bit other than the sign if one had bits under the lowest unit.
	above, below uint64
}

// FloatSum returns the parts of the exact sum of xs. It reports false if a value is not
// a whole number of the lowest unit, or is beyond about 2^57.
func FloatSum(xs []float64) (parts [3]int64, ok bool) {
	var t floatTotals
	t.add(t.addWide(xs))
	n := uint64(len(xs))
	return [3]int64{
		int64(t.low - n*math.Float64bits(lowRounder)),
		int64(t.middle - n*math.Float64bits(middleRounder)),
		int64(t.high - n*math.Float64bits(highRounder)),
	}, t.above>>52 == 0 && t.below<<1 == 0
}

// add splits each value without error: what a rounding leaves over is exact, and goes to the next.
func (t *floatTotals) add(xs []float64) {
	low, middle, high, above, below := t.low, t.middle, t.high, t.above, t.below
	for _, x := range xs {
		h := x + highRounder
		x -= h - highRounder
		m := x + middleRounder
		x -= m - middleRounder
		l := x + lowRounder
		x -= l - lowRounder
		low, middle, high = low+math.Float64bits(l), middle+math.Float64bits(m), high+math.Float64bits(h)
		above, below = above|(math.Float64bits(h)^math.Float64bits(highRounder)), below|math.Float64bits(x)
	}
	*t = floatTotals{low, middle, high, above, below}
}

// intTotals holds a wrapping sum, and the sum of the values' upper halves with their sign bits flipped.
type intTotals struct{ wrapped, upper uint64 }

// IntSum returns the exact sum of xs as high × 2^32 + low.
func IntSum(xs []int64) (high, low int64) {
	var t intTotals
	t.add(t.addWide(xs))
	high = int64(t.upper) - int64(len(xs))<<31
	return high, int64(t.wrapped) - high<<32
}

func (t *intTotals) add(xs []int64) {
	wrapped, upper := t.wrapped, t.upper
	for _, x := range xs {
		wrapped, upper = wrapped+uint64(x), upper+(uint64(x)^1<<63)>>32
	}
	*t = intTotals{wrapped, upper}
}

// FloatRange is the least and greatest of some floats, in which a zero may have either sign.
type FloatRange struct {
	Low, High float64
	// HasNaN means that Low and High say nothing.
	HasNaN bool
}

// RangeOfFloats takes at least one value.
func RangeOfFloats(xs []float64) FloatRange {
	r := FloatRange{Low: xs[0], High: xs[0]}
	r.add(r.addWide(xs))
	return r
}

func (r *FloatRange) add(xs []float64) {
	low, high := r.Low, r.High
	for _, x := range xs {
		switch {
		case x >= low && x <= high:
		case x < low:
			low = x
		case x > high:
			high = x
		default:
			r.HasNaN = true
		}
	}
	r.Low, r.High = low, high
}

// IntRange is the least and greatest of some integers.
type IntRange struct{ Low, High int64 }

// RangeOfInts takes at least one value.
func RangeOfInts(xs []int64) IntRange {
	r := IntRange{xs[0], xs[0]}
	r.add(r.addWide(xs))
	return r
}

func (r *IntRange) add(xs []int64) {
	low, high := r.Low, r.High
	for _, x := range xs {
		low, high = min(low, x), max(high, x)
	}
	r.Low, r.High = low, high
}
