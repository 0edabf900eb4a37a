package expr

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

var errFormatMismatch = errors.New("the text does not match the format")

const (
	// numericCodes are the codes that stand for numbers, and codeWidths their numbers of digits.
	numericCodes = "dmyYGHIMSfgnjUWVuw"
	codeWidths   = "222442222639322211"
	wordCodes    = "aAbBhpzZ"
	unpaddable   = "dmyHIMSj"
	unparsable   = "GUWVuw"
)

var shorthands = map[byte]string{'c': "%Y-%m-%d %H:%M:%S", 'x': "%Y-%m-%d", 'X': "%H:%M:%S", 'T': "%H:%M:%S"}

// directive is a % code of a time format, or else literal text.
type directive struct {
	code     byte
	digits   int
	unpadded bool
	literal  string
}

var formats = memo[[]directive]{parse: parseFormat}

func init() {
	define("strftime",
		partial2(timestamp, text, text, strftime).checking(1, formats.check).safeOnceChecked(),
		partial2(text, timestamp, text, swapped(strftime)).checking(0, formats.check).safeOnceChecked())
	define("strptime", partial2(text, text, timestamp, strptime).checking(1, checkParsable))
	define("try_strptime", partial2(text, text, timestamp, func(s, format string) (int64, error) {
		if t, err := strptime(s, format); err == nil {
			return t, nil
		}
		return 0, errNull
	}).checking(1, checkParsable).safe())
}

func parseFormat(format string) (list []directive, err error) {
	if len(format) > maxPattern {
		return nil, errLongPattern
	}
	for {
		literal, rest, more := strings.Cut(format, "%")
		if literal != "" {
			list = append(list, directive{literal: literal})
		}
		if !more {
			return list, nil
		}
		rest, unpadded := strings.CutPrefix(rest, "-")
		if rest == "" {
			return nil, errors.New("the format ends in a lone %")
		}
		d := directive{code: rest[0], unpadded: unpadded}
		format = rest[1:]
		switch at := strings.IndexByte(numericCodes, d.code); {
		case unpadded && strings.IndexByte(unpaddable, d.code) < 0:
			return nil, fmt.Errorf("unknown format code %q", "%-"+rest[:1])
		case at >= 0:
			d.digits = int(codeWidths[at] - '0')
		case d.code == '%':
			d = directive{literal: "%"}
		case shorthands[d.code] != "":
			format = shorthands[d.code] + format
			continue
		case strings.IndexByte(wordCodes, d.code) < 0:
			return nil, fmt.Errorf("unknown format code %q", "%"+rest[:1])
		}
		list = append(list, d)
	}
}

func strftime(t int64, format string) (string, error) {
	list, err := formats.get(format)
	to := make([]byte, 0, 64)
	for _, d := range list {
		if d.digits == 0 {
			to = append(to, d.word(t)...)
			continue
		}
		x := d.number(t)
		digits := strconv.FormatInt(x, 10)
		for n := len(digits); n < d.digits && !d.unpadded && x >= 0; n++ {
			to = append(to, '0')
		}
		to = append(to, digits...)
	}
	return string(to), err
}

func (d directive) word(t int64) string {
	switch d.code {
	case 'a':
		return dayName(dayOf(t))[:3]
	case 'A':
		return dayName(dayOf(t))
	case 'b', 'h':
		return monthName(dayOf(t))[:3]
	case 'B':
		return monthName(dayOf(t))
	case 'p':
		return [...]string{"AM", "PM"}[floorMod(t, row.Day)/(12*row.Hour)]
	case 'z':
		return "+00"
	case 'Z':
		return "UTC"
	}
	return d.literal
}

var codeParts = map[byte]string{
	'd': "day", 'm': "month", 'Y': "year", 'G': "isoyear", 'H': "hour", 'M': "minute", 'S': "second",
	'j': "dayofyear", 'V': "week", 'u': "isodow", 'w': "dayofweek",
}

func (d directive) number(t int64) int64 {
	field := func(code byte) int64 { return parts[codeParts[code]].ofTime(t) }
	switch micros := floorMod(t, row.Second); d.code {
	case 'y':
		return max(field('Y'), -field('Y')) % 100
	case 'I':
		return (field('H')+11)%12 + 1
	case 'g':
		return micros / 1000
	case 'f':
		return micros
	case 'n':
		return micros * 1000
	case 'U':
		return (field('j') + 6 - field('w')) / 7
	case 'W':
		return (field('j') + 7 - field('u')) / 7
	}
	return field(d.code)
}
