package payload

import (
	"bytes"
	"cmp"
	"math"
	"strconv"

	"github.com/crocoedge/crocoedge/internal/row"
)

// read converts a value that a walk found in data.
func (d *Decoder) read(c *column, v *value, data []byte) (row.Value, fault) {
	switch v.kind {
	case missing, null:
		return d.settle(c, v, nil)
	case cborItem:
		x, f, _ := d.readCBOR(c, data, v.start)
		return x, f
	case escaped:
		d.scratch = unescape(d.scratch[:0], data[v.start:v.end])
		return d.settle(c, &value{kind: text}, d.scratch)
	}
	return d.settle(c, v, data[v.start:v.end])
}

// settle returns what the column holds for v, and notes any fault.
func (d *Decoder) settle(c *column, v *value, spelling []byte) (row.Value, fault) {
	x, f := d.convert(c.Type, v, spelling)
	if c.EventTime && f == noFault {
		f = d.judgeEventTime(x)
	}
	if f != noFault {
		d.note(c, f, v, spelling)
		if x = (row.Value{}); c.EventTime && d.rejectBadTime {
			d.timeFault = cmp.Or(d.timeFault, f)
		} else if c.EventTime {
			x = row.TimestampValue(d.arrival)
		}
	}
	return x, f
}

// convert returns v as a value of type t. With a fault, the value means nothing.
func (d *Decoder) convert(t row.Type, v *value, spelling []byte) (row.Value, fault) {
	switch {
	case v.kind == missing || v.kind == null:
		return row.Value{}, noFault
	case t == row.Text:
		if v.kind == boolean || v.kind == integer || v.kind == float {
			d.numeral = v.appendSpelling(d.numeral[:0], nil)
			spelling = d.numeral
		}
		return row.TextValue(d.strings.intern(spelling)), noFault
	case t > row.Timestamp:
		return d.convertCalendar(t, v, spelling)
	}
	switch v.kind {
	case text:
		spelling = bytes.TrimSpace(spelling)
		x, f := d.fromText(t, spelling)
		if f != noFault && meansNull(spelling) {
			return row.Value{}, noFault
		}
		return x, f
	case integer:
		return fromInteger(t, v.i, v.seconds)
	case float:
		return fromFloat(t, v.float(), v.seconds)
	case fixedPoint, numeral:
		return fromNumeral(t, spelling, v.seconds)
	case boolean:
		if t == row.Bool {
			return row.BoolValue(v.i != 0), noFault
		}
	}
	return row.Value{}, wrongType
}

var nullWords = []string{"", "nan", "inf", "infinity", "none", "null", "unavailable", "unknown"}

func meansNull(s []byte) bool {
	if len(s) > 1 && (s[0] == '-' || s[0] == '+') {
		s = s[1:]
	}
	return isOneOf(s, nullWords...)
}

func isOneOf(s []byte, words ...string) bool {
	for _, word := range words {
		if equalFold(s, word) {
			return true
		}
	}
	return false
}

func (d *Decoder) fromText(t row.Type, s []byte) (row.Value, fault) {
	switch {
	case t == row.Bool && isOneOf(s, "1", "on", "true"):
		return row.BoolValue(true), noFault
	case t == row.Bool && isOneOf(s, "0", "off", "false"):
		return row.BoolValue(false), noFault
	case t == row.Timestamp && peek(s, 4) == '-':
		return d.parseTime(s)
	}
	size, comma := measureNumber(s)
	number, unit := s[:size], s[size:]
	if size == 0 || len(unit) > 0 && (!t.Numeric() || !isUnit(number, unit)) {
		return row.Value{}, wrongType
	}
	if comma >= 0 {
		if end, _ := scanDigits(number, comma+1, 0); end == comma+4 && !d.decimalComma {
			return row.Value{}, ambiguousComma
		}
		d.numeral = append(d.numeral[:0], number...)
		d.numeral[comma], number = '.', d.numeral
	}
	return fromNumeral(t, number, false)
}

func fromInteger(t row.Type, i int64, seconds bool) (row.Value, fault) {
	switch {
	case t == row.Int:
		return row.IntValue(i), noFault
	case t == row.Float:
		return row.FloatValue(float64(i)), noFault
	case t == row.Timestamp:
		return fromEpoch(decimalOf(i), seconds)
	case i == 0 || i == 1:
		return row.BoolValue(i == 1), noFault
	}
	return row.Value{}, wrongType
}

func fromFloat(t row.Type, f float64, seconds bool) (row.Value, fault) {
	switch {
	case t == row.Float:
		return row.FloatValue(f), noFault
	case t == row.Timestamp:
		// The shortest spelling is what the device meant: .123 rather than .12299990.
		var room [32]byte
		return fromEpoch(parseDecimal(strconv.AppendFloat(room[:0], f, 'e', -1, 64)), seconds)
	case f != math.Trunc(f):
		return row.Value{}, notWhole
	case f < -0x1p63 || f >= 0x1p63:
		return row.Value{}, outOfRange
	}
	return fromInteger(t, int64(f), seconds)
}

// fromNumeral converts a well-formed number from its digits, so nothing is rounded twice.
func fromNumeral(t row.Type, s []byte, seconds bool) (row.Value, fault) {
	n := parseDecimal(s)
	switch t {
	case row.Timestamp:
		return fromEpoch(n, seconds)
	case row.Float:
		f, exact := n.float()
		if !exact {
			var err error
			if f, err = strconv.ParseFloat(string(s), 64); err != nil {
				return row.Value{}, outOfRange
			}
		}
		return row.FloatValue(f), noFault
	}
	i, f := n.floor(0)
	if f != noFault {
		return row.Value{}, f
	}
	return fromInteger(t, i, seconds)
}
