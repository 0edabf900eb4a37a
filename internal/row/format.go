package row

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// String returns v as results show it: times in RFC 3339 and UTC, text unquoted.
func (v Value) String() string {
	switch v.Type {
	case Null:
		return "NULL"
	case Bool:
		return strconv.FormatBool(v.I != 0)
	case Int:
		return strconv.FormatInt(v.I, 10)
	case Float:
		return string(appendFloat(nil, v.Float()))
	case Timestamp:
		return time.UnixMicro(v.I).UTC().Format(time.RFC3339Nano)
	case Date:
		return time.Unix(v.I*(Day/Second), 0).UTC().Format(time.DateOnly)
	case Interval:
		return v.Span().String()
	}
	return v.S
}

// String spells the span as DuckDB does, such as "1 day 02:30:00".
func (s Span) String() string {
	var parts []string
	unit := func(n int32, name string) {
		switch n {
		case 0:
		case 1, -1:
			parts = append(parts, fmt.Sprintf("%d %s", n, name))
		default:
			parts = append(parts, fmt.Sprintf("%d %ss", n, name))
		}
	}
	unit(s.Months/12, "year")
	unit(s.Months%12, "month")
	unit(s.Days, "day")
	if s.Micros != 0 || len(parts) == 0 {
		sign, micros := "", uint64(s.Micros)
		if s.Micros < 0 {
			sign, micros = "-", -micros
		}
		seconds := micros / uint64(Second)
		fraction := strings.TrimRight(fmt.Sprintf(".%06d", micros%uint64(Second)), ".0")
		parts = append(parts, fmt.Sprintf("%s%02d:%02d:%02d%s", sign, seconds/3600, seconds/60%60, seconds%60, fraction))
	}
	return strings.Join(parts, " ")
}

// AppendJSON appends v as JSON. Times, infinities and NaN are strings.
func AppendJSON(to []byte, v Value) []byte {
	switch v.Type {
	case Null:
		return append(to, "null"...)
	case Bool, Int:
		return append(to, v.String()...)
	case Float:
		if f := v.Float(); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return appendFloat(to, f)
		}
	}
	return AppendJSONString(to, v.String())
}

// AppendJSONString appends s as a JSON string, with U+FFFD for bytes that are not UTF-8.
func AppendJSONString(to []byte, s string) []byte {
	to = append(to, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			to = append(to, '\\', byte(r))
		case r < ' ' || r == 0x7f:
			to = fmt.Appendf(to, `\u%04x`, r)
		default:
			to = utf8.AppendRune(to, r)
		}
	}
	return append(to, '"')
}

func appendFloat(to []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(to, "Infinity"...)
	case math.IsInf(f, -1):
		return append(to, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(to, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(to, f, 'f', -1, 64)
}
