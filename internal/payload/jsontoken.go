package payload

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// scanScalar checks the number, string or word at pos.
func scanScalar(data []byte, pos int, v *value) (end int, err error) {
	switch c := peek(data, pos); {
	case c-'0' <= 9 || c == '-':
		return scanNumber(data, pos, v)
	case c == '"' || c == '\'':
		end, v.kind, err = scanString(data, pos)
		v.start, v.end = pos+1, end-1
		return end, err
	}
	return scanWord(data, pos, v)
}

// scanNumber checks the number at pos. It works out short ones along the way,
// which costs less than a second look.
func scanNumber(data []byte, pos int, v *value) (int, error) {
	first := pos
	if data[pos] == '-' {
		first++
	}
	end, digits := scanDigits(data, first, 0)
	count := end - first
	if count == 0 {
		return scanWord(data, pos, v)
	}
	if count > 1 && data[first] == '0' {
		return 0, expected(data, pos, "a number with no leading zero")
	}
	v.kind = integer
	if peek(data, end) == '.' {
		fraction := end + 1
		if end, digits = scanDigits(data, fraction, digits); end == fraction {
			return 0, expected(data, end, "a digit")
		}
		count += end - fraction
		v.kind, v.scale = fixedPoint, uint8(end-fraction)
		if digits > 1<<53 {
			v.kind = numeral
		}
	}
	if peek(data, end)|0x20 == 'e' {
		exponent := end + 1
		if c := peek(data, exponent); c == '+' || c == '-' {
			exponent++
		}
		if end, _ = scanDigits(data, exponent, 0); end == exponent {
			return 0, expected(data, end, "a digit")
		}
		v.kind = numeral
	}
	if count > 18 || first > pos && digits == 0 {
		v.kind = numeral
	}
	if first > pos {
		digits = -digits
	}
	v.i, v.start, v.end = digits, pos, end
	return end, nil
}

// scanDigits appends the digits at pos to n, which wraps round if they are many.
func scanDigits(data []byte, pos int, n int64) (int, int64) {
	for ; uint(pos) < uint(len(data)) && data[pos]-'0' <= 9; pos++ {
		n = n*10 + int64(data[pos]-'0')
	}
	return pos, n
}

func scanWord(data []byte, pos int, v *value) (int, error) {
	end := pos
	if peek(data, end) == '-' {
		end++
	}
	for peek(data, end)|0x20-'a' < 26 {
		end++
	}
	switch string(data[pos:end]) {
	case "true", "True":
		v.kind, v.i = boolean, 1
	case "false", "False":
		v.kind, v.i = boolean, 0
	case "null", "None", "NaN", "nan", "NAN", "-nan", "-NaN", "Infinity", "-Infinity", "inf", "-inf", "INF", "-INF":
		v.kind = null
	default:
		return 0, expected(data, pos, "a value")
	}
	v.start, v.end = pos, end
	return end, nil
}

// scanString checks the string whose quote is at pos, and tells text from escaped.
func scanString(data []byte, pos int) (end int, k kind, err error) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	quote := data[pos]
	k = text
	for pos++; pos < len(data); {
		if pos+8 <= len(data) {
			// The lowest byte marked in stops is the first quote, backslash or control character.
			w := binary.LittleEndian.Uint64(data[pos:])
			stops := ((w ^ ones*uint64(quote) - ones) | (w ^ ones*'\\' - ones) | (w - ones*' ')) &^ w & highs
			if stops == 0 {
				pos += 8
				continue
			}
			pos += bits.TrailingZeros64(stops) / 8
		}
		switch c := data[pos]; {
		case c == quote:
			return pos + 1, k, nil
		case c == '\\':
			_, size := readEscape(data[pos:], quote == '\'')
			if size == 0 {
				return 0, k, expected(data, pos, `an escape such as \n or \u00b0`)
			}
			pos, k = pos+size, escaped
		case c < ' ':
			return 0, k, expected(data, pos, "a closing quote or an escaped control character")
		default:
			pos++
		}
	}
	return 0, k, expected(data, pos, "a closing quote")
}

// readEscape reads the escape that starts s, and returns size 0 if it is invalid.
// Single-quoted strings come from Python, which has three more kinds.
func readEscape(s []byte, python bool) (r rune, size int) {
	switch c := peek(s, 1); {
	case c == 'u':
		size = 6
	case python && c == 'x':
		size = 4
	case python && c == 'U':
		size = 10
	case python && c == '\'':
		return '\'', 2
	default:
		if i := bytes.IndexByte([]byte(`"\/bfnrt`), c); i >= 0 {
			return rune("\"\\/\b\f\n\r\t"[i]), 2
		}
		return 0, 0
	}
	code, err := strconv.ParseUint(string(s[2:min(size, len(s))]), 16, 31)
	if err != nil || size > len(s) {
		return 0, 0
	}
	return rune(code), size
}

// unescape appends the meaning of a string's inside, which scanString has passed.
func unescape(to, s []byte) []byte {
	for {
		i := bytes.IndexByte(s, '\\')
		if i < 0 {
			return append(to, s...)
		}
		r, size := readEscape(s[i:], true)
		to, s = append(to, s[:i]...), s[i+size:]
		if utf16.IsSurrogate(r) && peek(s, 0) == '\\' {
			low, size := readEscape(s, true)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				s = s[size:]
			}
		}
		to = utf8.AppendRune(to, r)
	}
}
