package tablefile

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	errNumber   = errors.New("is not a number, or not as the option decimal says")
	errFraction = errors.New("is not a whole number; declare the column DOUBLE or, if the mark groups thousands, set decimal")
	errRange    = errors.New("is out of range")

	// numberParts has a sign, a currency, a sign, digits, an exponent, a sign and a unit.
	numberParts = pattern(`^([-+]?) ?([A-Z]{0,2}\p{Sc}|EUR|USD|GBP|CHF|JPY|SEK|NOK|DKK|PLN|CAD|AUD|INR|CNY)? ?([-+]?)` +
		`([.,]?\d(?:[\d.,' ]*\d)?\.?)([eE][-+]?\d+)?(-?) ?([\pL\p{Sc}°%‰℃℉][\pL\p{Sc}°%²³/·. ]*)?$`)
	// multipliers look like units, but dropping one would change the number.
	multipliers = strings.Fields("k M B e E mn bn Mio Mio. Mrd Mrd. Tsd Tsd. thousand million billion")
)

// number is a numeric cell taken apart. Its digits still have their marks.
type number struct {
	negative               bool
	digits, exponent, unit string
}

func plainMarks(r rune) rune {
	switch {
	case r == '−' || r == '–':
		return '-'
	case r >= '！' && r <= '～':
		return r - '！' + '!'
	case r == '’':
		return '\''
	case r == 'º':
		return '°'
	case unicode.IsSpace(r):
		return ' '
	}
	return r
}

func splitNumber(text string) (number, bool) {
	if digits := strings.TrimPrefix(text, "-"); digits != "" && strings.Trim(digits, "0123456789.,") == "" {
		return number{negative: digits != text, digits: digits}, true
	}
	text, signs := strings.Map(plainMarks, text), ""
	if len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')' {
		text, signs = text[1:len(text)-1], "-"
	}
	m := numberParts().FindStringSubmatch(text)
	if m == nil {
		return number{}, false
	}
	word, _, _ := strings.Cut(m[7], " ")
	if signs += m[1] + m[3] + m[6]; len(signs) > 1 || slices.Contains(multipliers, strings.TrimRightFunc(word, func(r rune) bool { return unicode.Is(unicode.Sc, r) })) {
		return number{}, false
	}
	return number{negative: signs == "-", digits: m[4], exponent: m[5], unit: m[2] + strings.ReplaceAll(m[7], " ", "")}, true
}

// canonical spells n as strconv does.
func (n number) canonical(way convention) (string, bool) {
	mark := "."
	if way == decimalComma {
		mark = ","
	}
	whole, fraction, _ := strings.Cut(n.digits, mark)
	whole, ok := ungroup(whole)
	if !ok || !allDigits(fraction) || whole+fraction == "" {
		return "", false
	}
	if whole = "0" + whole; n.negative {
		whole = "-" + whole
	}
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		whole += "." + fraction
	}
	return whole + n.exponent, true
}

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// ungroup removes the marks from 1,234,567, or from India's 12,34,567.
func ungroup(whole string) (string, bool) {
	at := strings.IndexAny(whole, ".,' ")
	if at < 0 {
		return whole, true
	}
	groups := strings.Split(whole, whole[at:at+1])
	for i, group := range groups[1:] {
		if len(group) != 3 && (len(group) != 2 || whole[at] != ',' || i == len(groups)-2) {
			return "", false
		}
	}
	digits := strings.Join(groups, "")
	return digits, at >= 1 && at <= 3 && whole[0] != '0' && allDigits(digits)
}

func numeric(text string, t row.Type, way convention) (row.Value, error) {
	n, ok := splitNumber(text)
	if !ok {
		if f, err := strconv.ParseFloat(text, 64); err == nil && math.IsInf(f, 0) && t == row.Float {
			return row.FloatValue(f), nil
		}
		return row.Value{}, errors.New("is not a number")
	}
	if text, ok = n.canonical(way); !ok {
		return row.Value{}, errNumber
	}
	if i, err := strconv.ParseInt(text, 10, 64); err == nil && t == row.Int {
		return row.IntValue(i), nil
	}
	switch f, err := strconv.ParseFloat(text, 64); {
	case err != nil:
		return row.Value{}, errRange
	case t == row.Float:
		return row.FloatValue(f), nil
	case f != math.Trunc(f):
		return row.Value{}, errFraction
	case math.Abs(f) >= 1<<53:
		return row.Value{}, errRange
	case n.exponent != "" && math.Abs(f) >= 1e11 && len(n.digits) <= len("1.23457") && strings.ContainsAny(n.digits, ".,"):
		return row.Value{}, errors.New("has lost digits, as long numbers do in a spreadsheet; format the column as text there")
	default:
		return row.IntValue(int64(f)), nil
	}
}

var (
	isoDuration  = pattern(`^p(?:([\d.,]+)y)?(?:([\d.,]+)m)?(?:([\d.,]+)w)?(?:([\d.,]+)d)?(?:t(?:([\d.,]+)h)?(?:([\d.,]+)m)?(?:([\d.,]+)s)?)?$`)
	durationPart = pattern(`([\d.,]*\d) ?(\pL+)\.?,?(?: and)?`)
	unitAliases  = map[string]string{
		"std": "hours", "stunde": "hours", "stunden": "hours", "minuten": "minutes", "mn": "minutes",
		"sek": "seconds", "sekunden": "seconds", "tag": "days", "tage": "days", "wk": "weeks", "wks": "weeks",
	}
)

// interval reads a duration. A bare number has the unit that its header names.
func interval(text, headerUnit string, way convention) (row.Value, error) {
	text = strings.ToLower(strings.Map(plainMarks, text))
	if n, ok := splitNumber(text); ok && n.unit == "" {
		if headerUnit == "" {
			return row.Value{}, errors.New(`has no unit; write it like "10 min", or put the unit in the header, like "hold (min)"`)
		}
		text += " " + strings.ToLower(headerUnit)
	} else if m := isoDuration().FindStringSubmatch(text); m != nil {
		text = ""
		for i, unit := range strings.Fields("years months weeks days hours minutes seconds") {
			if m[i+1] != "" {
				text += m[i+1] + " " + unit + " "
			}
		}
	}
	valid := true
	text = durationPart().ReplaceAllStringFunc(text, func(part string) string {
		m := durationPart().FindStringSubmatch(part)
		amount, ok := number{digits: m[1]}.canonical(way)
		if valid = valid && ok; unitAliases[m[2]] != "" {
			m[2] = unitAliases[m[2]]
		}
		return amount + " " + m[2] + " "
	})
	span, err := expr.ParseInterval(strings.TrimSpace(text))
	if err != nil || !valid {
		return row.Value{}, errors.New(`is not an INTERVAL; write it like "10 min", "1.5 hours" or "00:10:00"`)
	}
	return row.IntervalValue(span), nil
}
