package tally

import (
	"math"

	"github.com/crocoedge/crocoedge/internal/row"
)

// The functions here round up, and only when a result is inexact, so that whole
// numbers stay whole. None gives -Inf or NaN for numbers or +Inf.

// nextUp is math.Nextafter towards +Inf, but small enough to be inlined.
func nextUp(x float64) float64 {
	if !(x <= math.MaxFloat64) {
		return x
	}
	bits := int64(math.Float64bits(x + 0)) // Adding 0 drops the sign of -0.
	return math.Float64frombits(uint64(bits + (bits>>63 | 1)))
}

// AddUp returns the least float that is at least a + b.
func AddUp(a, b float64) float64 {
	sum := a + b
	fromB := sum - a
	// What was lost is exact (Knuth's two-sum), or NaN after an overflow.
	if lost := (a - (sum - fromB)) + (b - fromB); lost <= 0 {
		return sum
	}
	return nextUp(sum)
}

// timesUp returns the least float that is at least n × x.
func timesUp(n int64, x float64) float64 {
	if n == 1 {
		return x
	}
	product := float64(float64(n) * x)
	if math.FMA(float64(n), x, -product) <= 0 {
		return product
	}
	return nextUp(product)
}

// Enclose returns floats on either side of a number.
func Enclose(v row.Value) (low, high float64) {
	x := v.Float()
	if v.Type != row.Float && math.Abs(x) >= 1<<53 {
		return widen(x)
	}
	return x, x
}

func widen(x float64) (low, high float64) { return -nextUp(-x), nextUp(x) }

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
