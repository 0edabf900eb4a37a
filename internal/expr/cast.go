package expr

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	errNotNumber  = errors.New("it is not a number")
	errNotBoolean = errors.New("expected true, false, t, f, yes, no, y, n, 1 or 0")
	errRange      = errors.New("it is out of range")
)

const spaces = " \t\n\v\f\r"

// casts is indexed by the type from, then the type to.
var casts [row.Interval + 1][row.Interval + 1]*form

func init() {
	toFloat := func(x int64) float64 { return float64(x) }
	for _, f := range []*form{
		total1(boolean, bigint, func(x int64) int64 { return x }).risesWith(0),
		total1(boolean, double, toFloat).risesWith(0),
		total1(boolean, text, func(x int64) string { return strconv.FormatBool(x != 0) }),
		total1(bigint, boolean, func(x int64) int64 { return bit(x != 0) }),
		hopeful(total1(bigint, double, toFloat), intsToFloats).risesWith(0),
		total1(bigint, text, func(x int64) string { return strconv.FormatInt(x, 10) }),
		total1(double, boolean, func(x float64) int64 { return bit(x != 0) }),
		partial1(double, bigint, func(x float64) (int64, error) { return wholeToInt(math.RoundToEven(x)) }).risesWith(0),
		total1(double, text, formatDouble),
		partial1(text, boolean, parseBool),
		partial1(text, bigint, parseInt),
		partial1(text, double, parseDouble),
		partial1(text, timestamp, parseTimestamp),
		partial1(text, date, parseDate),
		partial1(text, interval, func(s string) (string, error) { return packed(parseSpan(s)) }),
		total1(timestamp, date, dayOf).risesWith(0),
		total1(timestamp, text, formatTimestamp),
		hopeful(partial1(date, timestamp, midnight), midnights).risesWith(0),
		total1(date, text, formatDate),
		total1(interval, text, func(s string) string { return unpack(s).String() }),
	} {
		casts[f.params[0]][f.result] = f
	}
	for _, t := range valueTypes {
		casts[row.Null][t] = boxed(t, func([]row.Value) (row.Value, error) { return row.Value{}, nil }, row.Null).safe()
	}
}

func intsToFloats(n *node) bool {
	out := n.out.Floats
	for i, x := range n.in[0].Ints[:len(out)] {
		out[i] = float64(x)
	}
	return true
}

// midnights is sure of the days within 2^26 of 1970.
func midnights(n *node) (sure bool) {
	out, size := n.out.Ints, int64(0)
	for i, day := range n.in[0].Ints[:len(out)] {
		out[i], size = day*row.Day, size|(day^day>>63)
	}
	return size < 1<<26
}

// wholeToInt converts a float with no fraction. Go leaves the result undefined when it does not fit.
func wholeToInt(x float64) (int64, error) {
	if x >= -(1<<63) && x < 1<<63 {
		return int64(x), nil
	}
	return 0, errRange
}

func formatDouble(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "nan"
	case math.IsInf(x, 1):
		return "inf"
	case math.IsInf(x, -1):
		return "-inf"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func parseBool(s string) (int64, error) {
	for i, word := range [...]string{"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"} {
		if len(s) == len(word) && strings.EqualFold(s, word) {
			return int64(i % 2), nil
		}
	}
	return 0, errNotBoolean
}

func parseDouble(s string) (float64, error) {
	s = withoutSeparators(strings.Trim(s, spaces))
	if strings.ContainsAny(s, "xX_") {
		return 0, errNotNumber
	}
	if strings.EqualFold(s, "-nan") || strings.EqualFold(s, "+nan") {
		return math.NaN(), nil
	}
	x, err := strconv.ParseFloat(s, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, errNotNumber
	}
	return x, nil
}

// withoutSeparators drops the underscores of 1_000, if each stands between two digits.
func withoutSeparators(s string) string {
	for i := range len(s) {
		if s[i] == '_' && (i == 0 || i == len(s)-1 || !isDigit(s[i-1]) || !isDigit(s[i+1])) {
			return s
		}
	}
	return strings.ReplaceAll(s, "_", "")
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func parseInt(s string) (int64, error) {
	s = strings.Trim(s, spaces)
	base := 10
	if len(s) > 2 && s[0] == '0' && strings.IndexByte("xXbB", s[1]) >= 0 {
		base = 0
	} else if s = withoutSeparators(s); strings.ContainsAny(s, ".eE") {
		return roundDecimal(s)
	}
	x, err := strconv.ParseInt(s, base, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errRange
	case err != nil:
		return 0, errNotNumber
	}
	return x, nil
}

// roundDecimal rounds text such as -12.5e1 half away from zero, by its digits, so that none is lost.
func roundDecimal(s string) (int64, error) {
	in := scanner{s}
	sign := in.sign()
	whole, fraction, exponent := in.digits(), "", int64(0)
	if in.skip(".") {
		fraction = in.digits()
	}
	if in.skip("e") {
		var err error
		if exponent, err = strconv.ParseInt(in.rest, 10, 16); err != nil {
			return 0, errNotNumber
		}
		in.rest = ""
	}
	digits := whole + fraction
	if digits == "" || in.rest != "" {
		return 0, errNotNumber
	}
	point, x := len(whole)+int(exponent), int64(0)
	for i := 0; i <= point; i++ {
		digit, scale := int64(0), int64(10)
		if i < len(digits) {
			digit = int64(digits[i] - '0')
		}
		if i == point {
			digit, scale = bit(digit >= 5), 1
		}
		var ok bool
		if x, ok = scaleAndAdd(x, scale, sign*digit); !ok {
			return 0, errRange
		}
	}
	return x, nil
}

// scaleAndAdd returns x*scale + y, and whether that fits.
func scaleAndAdd(x, scale, y int64) (int64, bool) {
	product, err := multiplyInts(x, scale)
	if err == nil {
		product, err = addInts(product, y)
	}
	return product, err == nil
}
