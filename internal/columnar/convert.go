package columnar

import (
	"math"
	"strconv"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Convert replaces the values of to with those of from, as values of to.Type.
// A value that the new type cannot hold without loss becomes NULL: 2.0 is the
// BIGINT 2 but 2.5 is NULL, and only a midnight is a DATE. Anything converts to
// TEXT; TEXT converts to a number, a BOOLEAN, or an ISO 8601 date or time.
func Convert(from, to *row.Vector) {
	to.Truncate(0)
	if from.Type == to.Type {
		to.AppendVector(from)
		return
	}
	for i := range from.Len() {
		to.Append(convert(from.Value(i), to.Type))
	}
}

func convert(v row.Value, t row.Type) row.Value {
	switch {
	case v.IsNull() || v.Type == t:
		return v
	case t == row.Text:
		return row.TextValue(v.String())
	case v.Type == row.Text:
		return convert(parse(v.S), t)
	case v.Type == row.Bool:
		return convert(row.IntValue(v.I), t)
	case v.Type == row.Float:
		if i, exact := wholeNumber(v.Float()); exact {
			return convert(row.IntValue(i), t)
		}
	case v.Type == row.Int && t == row.Bool && (v.I == 0 || v.I == 1):
		return row.BoolValue(v.I == 1)
	case v.Type == row.Int && t == row.Float:
		if i, exact := wholeNumber(float64(v.I)); exact && i == v.I {
			return row.FloatValue(float64(v.I))
		}
	case v.Type == row.Date && t == row.Timestamp && v.I*row.Day/row.Day == v.I:
		return row.TimestampValue(v.I * row.Day)
	case v.Type == row.Timestamp && t == row.Date && v.I%row.Day == 0:
		return row.DateValue(v.I / row.Day)
	}
	return row.Value{}
}

func wholeNumber(f float64) (int64, bool) {
	return int64(f), f == math.Trunc(f) && f >= -(1<<63) && f < 1<<63
}

var timeLayouts = []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", time.DateTime, time.DateOnly}

// parse returns the value that s spells, or NULL.
func parse(s string) row.Value {
	if s == "true" || s == "false" {
		return row.BoolValue(s == "true")
	}
	if i, err := strconv.ParseInt(s, 10, 64); err == nil {
		return row.IntValue(i)
	}
	if f, err := strconv.ParseFloat(s, 64); err == nil {
		return row.FloatValue(f)
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, s); err == nil && t.Nanosecond()%1000 == 0 {
			return row.TimestampValue(t.UnixMicro())
		}
	}
	return row.Value{}
}
