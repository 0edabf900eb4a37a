package expr

import (
	"errors"
	"math"

	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	errNegative    = errors.New("the argument must not be negative")
	errNotPositive = errors.New("a logarithm takes only numbers above zero")
	errBase        = errors.New("the base must not be 1")
	errInfinite    = errors.New("the argument must not be infinite")
	errBeyondOne   = errors.New("the argument must be between -1 and 1")
)

func init() {
	for name, f := range map[string]func(float64) float64{
		"cbrt": math.Cbrt, "exp": math.Exp, "atan": math.Atan, "sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
	} {
		define(name, total1(double, double, f))
	}
	for name, f := range map[string]func(float64) float64{
		"floor": math.Floor, "ceil": math.Ceil, "round": math.Round, "trunc": math.Trunc,
		"degrees": func(x float64) float64 { return x * (180 / math.Pi) },
		"radians": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		define(name, total1(double, double, f).risesWith(0))
	}
	for name, f := range map[string]func(float64) bool{"isnan": math.IsNaN, "isinf": isInfinite, "isfinite": isFinite} {
		define(name, total1(double, boolean, func(x float64) int64 { return bit(f(x)) }))
	}
	defineGuarded(errNotPositive, notPositive, map[string]func(float64) float64{"ln": ln, "log": log10, "log2": log2})
	defineGuarded(errInfinite, isInfinite, map[string]func(float64) float64{"sin": math.Sin, "cos": math.Cos, "tan": math.Tan})
	defineGuarded(errBeyondOne, func(x float64) bool { return math.Abs(x) > 1 }, map[string]func(float64) float64{"asin": math.Asin, "acos": math.Acos})
	define("sqrt", guarded(errNegative, func(x float64) bool { return x < 0 }, math.Sqrt).risesWith(0))
	define("log", partial2(double, double, double, logToBase))
	define("pow", total2(double, double, double, pow))
	define("atan2", total2(double, double, double, math.Atan2))
	define("pi", boxed(row.Float, func([]row.Value) (row.Value, error) { return row.FloatValue(math.Pi), nil }).safe())
	define("abs", partial1(bigint, bigint, func(x int64) (int64, error) { return multiplyInts(x, 1|x>>63) }), total1(double, double, math.Abs))
	define("sign", total1(bigint, bigint, func(x int64) int64 { return bit(x > 0) - bit(x < 0) }).risesWith(0),
		total1(double, bigint, func(x float64) int64 { return bit(x > 0) - bit(x < 0) }))
	defineRounding("round", math.Round, 1)
	defineRounding("trunc", math.Trunc, 0)
}

func isInfinite(x float64) bool { return math.IsInf(x, 0) }

func notPositive(x float64) bool { return x <= 0 }

func guarded(cause error, refused func(float64) bool, f func(float64) float64) *form {
	return partial1(double, double, func(x float64) (float64, error) {
		if refused(x) {
			return 0, cause
		}
		return f(x), nil
	})
}

func defineGuarded(cause error, refused func(float64) bool, named map[string]func(float64) float64) {
	for name, f := range named {
		define(name, guarded(cause, refused, f))
	}
}

// ln scales tiny numbers up first, since math.Log is wrong for subnormal ones on amd64.
func ln(x float64) float64 {
	if x < 0x1p-1000 {
		return math.Log(x*0x1p100) - 100*math.Ln2
	}
	return math.Log(x)
}

// pow has the same trouble, since math.Pow takes a logarithm for a fractional power.
func pow(x, y float64) float64 {
	if 0 < x && x < 0x1p-1000 && math.Abs(y) < 2 {
		return math.Pow(x*0x1p100, y) * math.Pow(0x1p-100, y)
	}
	return math.Pow(x, y)
}

// log10 is exact for powers of ten, which math.Log10 is not, so that floor(log(1000)) is 3.
func log10(x float64) float64 {
	y := ln(x) / math.Ln10
	if whole := math.Round(y); isFinite(y) && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

// log2 avoids math.Log2 near 1, where that loses digits.
func log2(x float64) float64 {
	if 1 < x && x < 2 {
		return ln(x) / math.Ln2
	}
	return math.Log2(x)
}

func logToBase(base, x float64) (float64, error) {
	switch {
	case base <= 0 || x <= 0:
		return 0, errNotPositive
	case base == 1:
		return 0, errBase
	}
	return log10(x) / log10(base), nil
}

// defineRounding adds the BIGINT forms and those with a number of decimal places.
// For BIGINT, away is 1 if halves and more go away from zero.
func defineRounding(name string, whole func(float64) float64, away int64) {
	// With more places, the step at which scaling overflows could turn back.
	usual := func(v row.Value) bool { return 0 <= v.I && v.I <= 15 }
	floats := total2(double, bigint, double, func(x float64, places int64) float64 { return roundFloat(x, places, whole) })
	ints := partial2(bigint, bigint, bigint, func(x, places int64) (int64, error) { return roundInt(x, places, away) })
	ints.faultless = func(args []*Expr) bool { return args[1].Kind == KindConst && args[1].Value.I >= 0 }
	define(name, total1(bigint, bigint, func(x int64) int64 { return x }).risesWith(0), floats.risesIf(usual, 0), ints.risesWith(0))
}

func roundFloat(x float64, places int64, whole func(float64) float64) float64 {
	places = max(-400, min(400, places))
	if places < 0 {
		scale := math.Pow10(int(-places))
		if rounded := whole(x/scale) * scale; isFinite(rounded) {
			return rounded
		}
		return 0
	}
	scale := math.Pow10(int(places))
	if rounded := whole(float64(x*scale)) / scale; isFinite(rounded) {
		return rounded
	}
	return x
}

func roundInt(x, places, away int64) (int64, error) {
	switch {
	case places >= 0:
		return x, nil
	case places < -18:
		return 0, nil
	}
	scale := int64(math.Pow10(int(-places)))
	return multiplyInts(x/scale+away*(x%scale/(scale/2)), scale)
}
