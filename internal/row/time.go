package row

import (
	"cmp"
	"encoding/binary"
)

// Lengths of time in microseconds, the unit of TIMESTAMP.
const (
	Second int64 = 1_000_000
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
)

// Span is an INTERVAL. Months and days stay apart because their length varies.
type Span struct {
	Months, Days int32
	Micros       int64
}

// IntervalValue returns an INTERVAL.
func IntervalValue(s Span) Value {
	var packed [16]byte
	binary.LittleEndian.PutUint32(packed[0:], uint32(s.Months))
	binary.LittleEndian.PutUint32(packed[4:], uint32(s.Days))
	binary.LittleEndian.PutUint64(packed[8:], uint64(s.Micros))
	return Value{Type: Interval, S: string(packed[:])}
}

// Span unpacks an INTERVAL. Anything else, NULL included, is the empty Span.
func (v Value) Span() Span {
	var packed [16]byte
	copy(packed[:], v.S)
	return Span{
		Months: int32(binary.LittleEndian.Uint32(packed[0:])),
		Days:   int32(binary.LittleEndian.Uint32(packed[4:])),
		Micros: int64(binary.LittleEndian.Uint64(packed[8:])),
	}
}

// Length returns the span in microseconds, taking a month as 30 days.
func (s Span) Length() int64 {
	days, micros := s.normal()
	return days*Day + micros
}

// Compare orders spans by Length, without overflow.
func (s Span) Compare(o Span) int {
	days, micros := s.normal()
	otherDays, otherMicros := o.normal()
	return cmp.Or(cmp.Compare(days, otherDays), cmp.Compare(micros, otherMicros))
}

func (s Span) normal() (days, micros int64) {
	carried := FloorDiv(s.Micros, Day)
	return int64(s.Months)*30 + int64(s.Days) + carried, s.Micros - carried*Day
}

// FloorDiv divides by a positive number and rounds towards minus infinity.
func FloorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
