package expr

import (
	"errors"
	"math"
	"math/bits"

	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	errOverflow = errors.New("overflow: the result is out of range for BIGINT")
	errShift    = errors.New("a left shift takes no negative numbers")
)

func init() {
	define("+", intOperator(addInts, addSmallInts).risesWith(0, 1),
		floatOperator(func(x, y float64) float64 { return x + y }, addFloats).risesIf(finite, 0, 1))
	define("-", intOperator(subtractInts, subtractSmallInts).risesWith(0),
		floatOperator(func(x, y float64) float64 { return x - y }, subtractFloats).risesIf(finite, 0))
	define("*", intOperator(multiplyInts, multiplySmallInts).risesIf(positive, 0, 1),
		floatOperator(func(x, y float64) float64 { return x * y }, multiplyFloats).risesIf(positive, 0, 1))
	define("/", floatOperator(func(x, y float64) float64 { return x / y }, divideFloats).risesIf(positive, 0))
	define("//", division(divideInts).risesIf(positive, 0), partial2(double, double, double, divideOrNull).safe().risesIf(positive, 0))
	define("%", division(remainder), total2(double, double, double, math.Mod))
	define("neg", partial1(bigint, bigint, func(x int64) (int64, error) { return subtractInts(0, x) }),
		total1(double, double, func(x float64) float64 { return -x }))

	define("&", total2(bigint, bigint, bigint, func(x, y int64) int64 { return x & y }))
	define("|", total2(bigint, bigint, bigint, func(x, y int64) int64 { return x | y }))
	define("xor", total2(bigint, bigint, bigint, func(x, y int64) int64 { return x ^ y }))
	define("~", total1(bigint, bigint, func(x int64) int64 { return ^x }))
	define("<<", partial2(bigint, bigint, bigint, shiftLeft))
	define(">>", total2(bigint, bigint, bigint, shiftRight).risesWith(0))
}

func finite(v row.Value) bool { return isFinite(v.Float()) }

func positive(v row.Value) bool { return finite(v) && v.Float() > 0 }

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// intOperator takes a loop whose result is negative if a row may have overflowed.
func intOperator(f func(x, y int64) (int64, error), loop func(out, xs, ys []int64) int64) *form {
	return hopeful(partial2(bigint, bigint, bigint, f), func(n *node) bool { return loop(n.out.Ints, n.in[0].Ints, n.in[1].Ints) >= 0 })
}

func addSmallInts(out, xs, ys []int64) (doubt int64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i, x := range xs {
		sum := x + ys[i]
		out[i], doubt = sum, doubt|(x^sum)&(ys[i]^sum)
	}
	return doubt
}

func subtractSmallInts(out, xs, ys []int64) (doubt int64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i, x := range xs {
		difference := x - ys[i]
		out[i], doubt = difference, doubt|(x^ys[i])&(x^difference)
	}
	return doubt
}

func multiplySmallInts(out, xs, ys []int64) (doubt int64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	var xSize, ySize int64
	for i, x := range xs {
		y := ys[i]
		out[i], xSize, ySize = x*y, xSize|(x^x>>63), ySize|(y^y>>63)
	}
	return int64(62 - bits.Len64(uint64(xSize)) - bits.Len64(uint64(ySize)))
}

func floatOperator(f func(x, y float64) float64, loop func(out, xs, ys []float64)) *form {
	return looping(total2(double, double, double, f), double, double, loop)
}

func addFloats(out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] + ys[i]
	}
}

func subtractFloats(out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] - ys[i]
	}
}

func multiplyFloats(out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] * ys[i]
	}
}

func divideFloats(out, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		out[i] = xs[i] / ys[i]
	}
}

func divideOrNull(x, y float64) (float64, error) {
	if y == 0 {
		return 0, errNull
	}
	return x / y, nil
}

func addInts(x, y int64) (int64, error) {
	sum := x + y
	if (x^sum)&(y^sum) < 0 {
		return 0, errOverflow
	}
	return sum, nil
}

func subtractInts(x, y int64) (int64, error) {
	difference := x - y
	if (x^y)&(x^difference) < 0 {
		return 0, errOverflow
	}
	return difference, nil
}

func multiplyInts(x, y int64) (int64, error) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	if signedHigh := int64(high) - x>>63&y - y>>63&x; signedHigh != int64(low)>>63 {
		return 0, errOverflow
	}
	return int64(low), nil
}

// division can overflow only with a divisor of -1.
func division(f func(x, y int64) (int64, error)) *form {
	d := partial2(bigint, bigint, bigint, f)
	d.faultless = func(args []*Expr) bool { return args[1].Kind == KindConst && args[1].Value.I != -1 }
	return d
}

func divideInts(x, y int64) (int64, error) {
	switch y {
	case 0:
		return 0, errNull
	case -1:
		return subtractInts(0, x)
	}
	return x / y, nil
}

func remainder(x, y int64) (int64, error) {
	quotient, err := divideInts(x, y)
	return x - quotient*y, err
}

func shiftLeft(x, by int64) (int64, error) {
	switch {
	case x < 0 || by < 0:
		return 0, errShift
	case x<<by>>by != x:
		return 0, errOverflow
	}
	return x << by, nil
}

func shiftRight(x, by int64) int64 {
	if by < 0 || by > 63 {
		return 0
	}
	return x >> by
}
