package exact

import (
	"math"
	"math/bits"

	"github.com/crocoedge/crocoedge/ivm/internal/lanes"
)

// Int128 is a two's complement sum of BIGINTs.
type Int128 struct{ Low, High uint64 }

// Add adds x × weight.
func (s *Int128) Add(x, weight int64) {
	high, low := bits.Mul64(uint64(x), uint64(weight))
	high -= uint64(x>>63&weight) + uint64(weight>>63&x) // from the unsigned product to the signed one
	var carry uint64
	s.Low, carry = bits.Add64(s.Low, low, 0)
	s.High += high + carry
}

// AddRun adds at most lanes.MaxValues.
func (s *Int128) AddRun(xs []int64) {
	high, low := lanes.IntSum(xs)
	s.Add(high, 1<<32)
	s.Add(low, 1)
}

// Int64 returns the sum, and whether it fits.
func (s Int128) Int64() (int64, bool) { return int64(s.Low), int64(s.High) == int64(s.Low)>>63 }

// Float returns the nearest float.
func (s Int128) Float() float64 { return fixed{s.Low, s.High, uint64(int64(s.High) >> 63)}.round(0) }

// fixed is a 192-bit two's complement number, least significant word first.
type fixed [3]uint64

// round returns the float nearest to f × 2^exponent, which must be in the normal range.
func (f fixed) round(exponent int) float64 {
	if f == (fixed{}) {
		return 0
	}
	sign := 1.0
	if int64(f[2]) < 0 {
		var borrow uint64
		for i := range f {
			f[i], borrow = bits.Sub64(0, f[i], borrow)
		}
		sign = -1
	}
	for f[2] == 0 {
		f, exponent = fixed{0, f[0], f[1]}, exponent-64
	}
	zeros := bits.LeadingZeros64(f[2])
	top := f[2]<<zeros | f[1]>>(64-zeros)
	if f[1]<<zeros != 0 || f[0] != 0 {
		top |= 1 // what is cut off only ever breaks a tie
	}
	return sign * math.Ldexp(float64(top), exponent+128-zeros)
}
