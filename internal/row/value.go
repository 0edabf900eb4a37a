// Package row holds the data that every other package passes around: typed
// values, column vectors, batches of weighted rows, and summaries of them.
package row

import (
	"cmp"
	"math"
	"strings"
)

// Type is an SQL type. The numbers are stored on disk and never change.
type Type uint8

// Null is the type of an untyped NULL, and of every NULL Value.
const (
	Null      Type = 0
	Bool      Type = 1
	Int       Type = 2
	Float     Type = 3
	Text      Type = 4
	Timestamp Type = 5
	Date      Type = 6
	Interval  Type = 7
)

var typeNames = [...]string{"NULL", "BOOLEAN", "BIGINT", "DOUBLE", "TEXT", "TIMESTAMP", "DATE", "INTERVAL"}

func (t Type) String() string { return typeNames[t] }

// Numeric reports whether t is BIGINT or DOUBLE.
func (t Type) Numeric() bool { return t == Int || t == Float }

// Value is one SQL value. The zero Value is NULL.
type Value struct {
	Type Type
	// I is 0 or 1, the integer, a float's bits, microseconds since 1970 UTC, or days since then.
	I int64
	// S is the text, or a packed Span.
	S string
}

// BoolValue returns a BOOLEAN.
func BoolValue(b bool) Value {
	if b {
		return Value{Type: Bool, I: 1}
	}
	return Value{Type: Bool}
}

// IntValue returns a BIGINT.
func IntValue(i int64) Value { return Value{Type: Int, I: i} }

// FloatValue returns a DOUBLE.
func FloatValue(f float64) Value { return Value{Type: Float, I: int64(math.Float64bits(f))} }

// TextValue returns a TEXT.
func TextValue(s string) Value { return Value{Type: Text, S: s} }

// TimestampValue returns a TIMESTAMP from microseconds since 1970 UTC.
func TimestampValue(micros int64) Value { return Value{Type: Timestamp, I: micros} }

// DateValue returns a DATE from days since 1970.
func DateValue(days int64) Value { return Value{Type: Date, I: days} }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.Type == Null }

// True reports whether v is the BOOLEAN true.
func (v Value) True() bool { return v.Type == Bool && v.I != 0 }

// Float returns a DOUBLE, or the nearest float to a BIGINT.
func (v Value) Float() float64 {
	if v.Type == Float {
		return math.Float64frombits(uint64(v.I))
	}
	return float64(v.I)
}

// Compare orders two values of one type as DuckDB sorts them: NaN above every
// number, -0 equal to 0, and NULL last.
func Compare(a, b Value) int {
	switch {
	case a.IsNull() || b.IsNull():
		return cmp.Compare(b.Type, a.Type)
	case a.Type == Float || b.Type == Float:
		return CompareFloats(a.Float(), b.Float())
	case a.Type == Text:
		return strings.Compare(a.S, b.S)
	case a.Type == Interval:
		return a.Span().Compare(b.Span())
	}
	return cmp.Compare(a.I, b.I)
}

// CompareFloats is Compare for two DOUBLEs.
func CompareFloats(a, b float64) int {
	// cmp.Compare puts NaN first; negating both sides and the result puts it last.
	return -cmp.Compare(-a, -b)
}
