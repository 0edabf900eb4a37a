// Package keys turns rows into byte strings that sort as the rows do, and
// numbers those strings in a flat hash table.
package keys

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	signBit  = 1 << 63
	valueTag = 1
	nullTag  = 0xff
)

// Append appends what row.AppendKey gives for row i of each column. Values that
// compare equal, such as 0 and -0, get one key.
func Append(to []byte, cols []row.Vector, i int) []byte {
	for c := range cols {
		switch col := &cols[c]; {
		case col.IsNull(i):
			to = append(to, nullTag)
		case len(col.Ints) > 0:
			to = binary.BigEndian.AppendUint64(append(to, valueTag), uint64(col.Ints[i])^signBit)
		case col.Type == row.Text && strings.IndexByte(col.Texts[i], 0) < 0:
			to = append(append(append(to, valueTag), col.Texts[i]...), 0, 0)
		default:
			to = row.AppendKey(to, col.Value(i))
		}
	}
	return to
}

// Decode appends the values at the start of key to values, and returns the rest
// of the key. Text shares the key's memory. If the key is malformed, ok is false.
func Decode(values []row.Value, key string, schema row.Schema) (_ []row.Value, rest string, ok bool) {
	for _, column := range schema {
		var v row.Value
		if v, key, ok = DecodeValue(key, column.Type); !ok {
			return values, "", false
		}
		values = append(values, v)
	}
	return values, key, true
}

// DecodeValue is Decode for one value.
func DecodeValue(key string, t row.Type) (v row.Value, rest string, ok bool) {
	switch {
	case key == "":
		return v, "", false
	case key[0] == nullTag:
		return v, key[1:], true
	case t == row.Text:
		if end := strings.IndexByte(key, 0); end > 0 && strings.HasPrefix(key[end:], "\x00\x00") { // It has no NUL of its own.
			return row.TextValue(key[1:end]), key[end+2:], true
		}
		text, rest, ok := strings.Cut(key[1:], "\x00\x00")
		return row.TextValue(strings.ReplaceAll(text, "\x00\xff", "\x00")), rest, ok
	case len(key) < 9 || t == row.Interval && len(key) < 17:
		return v, "", false
	}
	word := binary.BigEndian.Uint64([]byte(key[1:9]))
	switch {
	case t == row.Interval:
		micros := binary.BigEndian.Uint64([]byte(key[9:17]))
		return row.IntervalValue(canonicalSpan(int64(word^signBit), int64(micros))), key[17:], true
	case t == row.Float && word&signBit == 0:
		return row.Value{Type: t, I: int64(^word)}, key[9:], true
	}
	return row.Value{Type: t, I: int64(word ^ signBit)}, key[9:], true
}

// canonicalSpan spells a length as days and a time of the same sign, with months
// only for what the days cannot hold.
func canonicalSpan(days, micros int64) row.Span {
	if days < 0 && micros > 0 {
		days, micros = days+1, micros-row.Day
	}
	clamp := func(n int64) int64 { return min(max(n, math.MinInt32), math.MaxInt32) }
	var months int64
	if days != clamp(days) {
		months = clamp(days / 30)
		days -= 30 * months
	}
	return row.Span{Months: int32(months), Days: int32(clamp(days)), Micros: micros + (days-clamp(days))*row.Day}
}

// AppendSpelled is Append followed by what it leaves out: the sign of each zero
// and the parts of each interval. DecodeSpelled gives the same row back.
func AppendSpelled(to []byte, cols []row.Vector, i int) []byte {
	to = Append(to, cols, i)
	for c := range cols {
		switch v := cols[c].Value(i); {
		case v.Type == row.Interval:
			to = append(to, v.S...)
		case v.Type == row.Float && v.Float() == 0:
			to = append(to, byte(uint64(v.I)>>63))
		}
	}
	return to
}

// DecodeSpelled reads what AppendSpelled wrote into buf's memory.
func DecodeSpelled(buf []row.Value, key string, schema row.Schema) ([]row.Value, bool) {
	values, rest, ok := Decode(buf[:0], key, schema)
	for i, v := range values {
		switch {
		case v.Type == row.Interval:
			if len(rest) < 16 {
				return values, false
			}
			values[i].S, rest = rest[:16], rest[16:]
		case v.Type == row.Float && v.Float() == 0:
			if rest == "" {
				return values, false
			}
			values[i].I, rest = int64(rest[0])<<63, rest[1:]
		}
	}
	return values, ok && rest == ""
}
