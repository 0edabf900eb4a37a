package payload

import (
	"bytes"
	"math"
	"math/bits"
	"unicode/utf8"
)

// floatPowers holds the powers of ten that are exact as floats.
var floatPowers = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

var powers = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// decimal is ±digits × 10^exponent.
type decimal struct {
	digits   uint64
	exponent int
	negative bool
	// cut is set if digits other than 0 were dropped after the first nineteen.
	cut bool
}

func decimalOf(i int64) decimal {
	if i < 0 {
		return decimal{digits: -uint64(i), negative: true}
	}
	return decimal{digits: uint64(i)}
}

// parseDecimal reads a well-formed number.
func parseDecimal(s []byte) (n decimal) {
	fraction := 0
	for i, c := range s {
		switch {
		case c-'0' <= 9 && n.digits < 1e18:
			n.digits, n.exponent = n.digits*10+uint64(c-'0'), n.exponent-fraction
		case c-'0' <= 9:
			n.cut, n.exponent = n.cut || c != '0', n.exponent+1-fraction
		case c == '.':
			fraction = 1
		case c == '-':
			n.negative = true
		case c|0x20 == 'e':
			n.exponent += parseExponent(s[i+1:])
			return n
		}
	}
	return n
}

func parseExponent(s []byte) (exponent int) {
	for _, c := range s {
		if c-'0' <= 9 && exponent < 1e8 {
			exponent = exponent*10 + int(c-'0')
		}
	}
	if s[0] == '-' {
		return -exponent
	}
	return exponent
}

// float returns the nearest float if one exact operation gives it.
func (n decimal) float() (f float64, ok bool) {
	if n.digits > 1<<53 || max(n.exponent, -n.exponent) >= len(floatPowers) {
		return 0, false
	}
	if f = float64(n.digits); n.negative {
		f = -f
	}
	if n.exponent < 0 {
		return f / floatPowers[-n.exponent], true
	}
	return f * floatPowers[n.exponent], true
}

// floor rounds n × 10^shift down. The result is good with notWhole, but not with outOfRange.
func (n decimal) floor(shift int) (int64, fault) {
	size, rest, high := n.digits, uint64(0), uint64(0)
	switch exponent := n.exponent + shift; {
	case size == 0:
	case exponent >= len(powers):
		return 0, outOfRange
	case exponent >= 0:
		high, size = bits.Mul64(size, powers[exponent])
	case -exponent >= len(powers):
		size, rest = 0, size
	default:
		size, rest = size/powers[-exponent], size%powers[-exponent]
	}
	f, limit := noFault, uint64(math.MaxInt64)
	if rest != 0 || n.cut {
		f = notWhole
	}
	if n.negative && f == noFault {
		limit++
	}
	switch {
	case high != 0 || size > limit:
		return 0, outOfRange
	case n.negative && f == notWhole:
		return -int64(size) - 1, f
	case n.negative:
		return -int64(size), f
	}
	return int64(size), f
}

// below reports whether |n| < 10^power.
func (n decimal) below(power int) bool {
	power -= n.exponent
	return n.digits == 0 || power >= len(powers) || power > 0 && n.digits < powers[power]
}

// measureNumber returns the length of the number that starts s, which is 0 if none
// does, and the index of its decimal comma, or -1.
func measureNumber(s []byte) (size, comma int) {
	first, comma := 0, -1
	if c := peek(s, 0); c == '-' || c == '+' {
		first++
	}
	size, _ = scanDigits(s, first, 0)
	count := size - first
	if mark := peek(s, size); mark == '.' || mark == ',' && peek(s, size+1)-'0' <= 9 {
		if mark == ',' {
			comma = size
		}
		size, _ = scanDigits(s, size+1, 0)
		count = size - first - 1
	}
	if count == 0 {
		return 0, -1
	}
	if peek(s, size)|0x20 == 'e' {
		exponent := size + 1
		if c := peek(s, exponent); c == '-' || c == '+' {
			exponent++
		}
		if end, _ := scanDigits(s, exponent, 0); end > exponent {
			size = end
		}
	}
	return size, comma
}

const maxUnitBytes = 24

// isUnit tells "°C", "%" and "m3/h" from the rest of a date, a version, a
// duration or a hexadecimal number, whose leading digits are not its value.
func isUnit(number, unit []byte) bool {
	if string(bytes.TrimLeft(number, "+-")) == "0" && unit[0]|0x20 == 'x' {
		return false
	}
	if bytes.HasPrefix(unit, []byte(" 1/")) { // 1/min
		unit = unit[2:]
	}
	unit = bytes.TrimSuffix(bytes.TrimSpace(unit), []byte("/100km"))
	first := peek(bytes.TrimPrefix(unit, []byte("/")), 0)
	if len(unit) > maxUnitBytes || first|0x20-'a' >= 26 && first < utf8.RuneSelf && bytes.IndexByte([]byte(`%$"'`), first) < 0 {
		return false
	}
	for i, c := range unit {
		// A digit may only be an exponent, as in m2, m^4 or s-1.
		if c-'0' <= 9 {
			before := unit[i-1]
			exponent := before == '^' || before == '-' || before|0x20-'a' < 26 && (c == '2' || c == '3')
			if !exponent {
				return false
			}
		}
	}
	return true
}
