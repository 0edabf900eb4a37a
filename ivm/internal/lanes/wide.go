//go:build amd64 || arm64

package lanes

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// step is the number of values that the assembly takes at once.
const step = 8

var hasVectors = runtime.GOARCH == "arm64" || cpu.X86.HasAVX2

var rounders = [3]float64{lowRounder, middleRounder, highRounder}

// The assembly takes a positive multiple of step values, and leaves two lanes of each result.

//go:noescape
func sumFloats(xs []float64, rounders *[3]float64, totals *[5][2]uint64)

//go:noescape
func sumInts(xs []int64, totals *[2][2]uint64)

// rangeFloats leaves a NaN among the ends if there is one in xs.
//
//go:noescape
func rangeFloats(xs []float64, ends *[4]float64)

//go:noescape
func rangeInts(xs []int64, ends *[4]int64)

// wide returns how many of n values the assembly should take.
func wide(n int) int {
	if !hasVectors || n < 2*step {
		return 0
	}
	return n &^ (step - 1)
}

// Each addWide returns the values that it leaves to add.

func (t *floatTotals) addWide(xs []float64) []float64 {
	n := wide(len(xs))
	if n > 0 {
		var l [5][2]uint64
		sumFloats(xs[:n], &rounders, &l)
		*t = floatTotals{l[0][0] + l[0][1], l[1][0] + l[1][1], l[2][0] + l[2][1], l[3][0] | l[3][1], l[4][0] | l[4][1]}
	}
	return xs[n:]
}

func (t *intTotals) addWide(xs []int64) []int64 {
	n := wide(len(xs))
	if n > 0 {
		var l [2][2]uint64
		sumInts(xs[:n], &l)
		*t = intTotals{l[0][0] + l[0][1], l[1][0] + l[1][1]}
	}
	return xs[n:]
}

func (r *FloatRange) addWide(xs []float64) []float64 {
	n := wide(len(xs))
	if n > 0 {
		var ends [4]float64
		rangeFloats(xs[:n], &ends)
		r.add(ends[:])
	}
	return xs[n:]
}

func (r *IntRange) addWide(xs []int64) []int64 {
	n := wide(len(xs))
	if n > 0 {
		var ends [4]int64
		rangeInts(xs[:n], &ends)
		r.add(ends[:])
	}
	return xs[n:]
}
