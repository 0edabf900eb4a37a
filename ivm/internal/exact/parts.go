package exact

import (
	"math"
	"math/bits"
)

// AddSmall is Add for a term that is mostly tiny and has few digits, such as a Rest. Add would widen the sum for it.
func (s *Floats) AddSmall(i int32, x float64, weight int64) {
	mantissa, exponent := split(x)
	zeros := bits.TrailingZeros64(uint64(mantissa))
	shift := exponent + zeros + fixedScale
	if x == 0 || exponent+fixedScale >= 0 || shift < 0 || weight >= smallWeight || weight <= -smallWeight {
		s.Add(i, x, weight)
		return
	}
	// Such a term is under 2^64 units, so the sum cannot overflow before the next Add looks at it.
	m := (mantissa >> zeros) * weight << shift
	s.fixed[i].add(uint64(m), uint64(m>>63), uint64(m>>63))
}

// Rest returns what rounding takes from sum i. It is not exact if that has too many digits for a float.
func (s *Floats) Rest(i int32) (rest float64, exact bool) {
	one := [1]fixed{s.fixed[i]}
	left := Floats{fixed: one[:]}
	if w := s.wide[i]; w != nil {
		if w.nans != 0 || w.plusInf != 0 || w.minusInf != 0 {
			return 0, true // No finite term can change what the sum is.
		}
		left.widen(0).units.Set(&w.units)
	}
	sum := left.Float(0)
	if math.IsInf(sum, 0) {
		return 0, false
	}
	left.AddSmall(0, -sum, 1)
	rest = left.Float(0)
	left.AddSmall(0, -rest, 1)
	return rest, left.Float(0) == 0
}
