package row

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
)

// ErrEncoding means that stored bytes are cut short or are not what was expected.
var ErrEncoding = errors.New("malformed stored value")

// AppendValue appends the stored form of v: its type, then a varint, eight
// bytes for a DOUBLE, or a length and bytes for TEXT and INTERVAL.
func AppendValue(to []byte, v Value) []byte {
	to = append(to, byte(v.Type))
	switch v.Type {
	case Null:
		return to
	case Float:
		return binary.LittleEndian.AppendUint64(to, uint64(v.I))
	case Text, Interval:
		return AppendString(to, v.S)
	}
	return binary.AppendVarint(to, v.I)
}

// AppendValues appends a count and that many values.
func AppendValues(to []byte, values []Value) []byte {
	to = binary.AppendUvarint(to, uint64(len(values)))
	for _, v := range values {
		to = AppendValue(to, v)
	}
	return to
}

// AppendString appends a length and the bytes of s.
func AppendString(to []byte, s string) []byte {
	return append(binary.AppendUvarint(to, uint64(len(s))), s...)
}

// Reader reads what the Append functions and encoding/binary's varints wrote.
// After a fault every read gives zero and Err is set, so one check at the end is enough.
type Reader struct {
	Rest []byte
	Err  error
}

// Take returns the next n bytes without copying them.
func (r *Reader) Take(n uint64) []byte {
	if n > uint64(len(r.Rest)) {
		r.fail()
		return nil
	}
	taken := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return taken
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Take(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint64 reads eight little-endian bytes.
func (r *Reader) Uint64() uint64 {
	if b := r.Take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Uvarint reads an unsigned varint.
func (r *Reader) Uvarint() uint64 {
	x, n := binary.Uvarint(r.Rest)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.Rest = r.Rest[n:]
	return x
}

// Varint reads a signed varint.
func (r *Reader) Varint() int64 {
	x := r.Uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

// Count reads the length of a list whose items take a byte or more each.
func (r *Reader) Count() int {
	n := r.Uvarint()
	if n > uint64(len(r.Rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

// Text reads what AppendString wrote.
func (r *Reader) Text() string { return string(r.Take(r.Uvarint())) }

// Value reads what AppendValue wrote.
func (r *Reader) Value() Value {
	switch t := Type(r.Byte()); t {
	case Null:
		return Value{}
	case Float:
		return Value{Type: t, I: int64(r.Uint64())}
	case Text, Interval:
		return Value{Type: t, S: r.Text()}
	case Bool, Int, Timestamp, Date:
		return Value{Type: t, I: r.Varint()}
	}
	r.fail()
	return Value{}
}

// Values reads what AppendValues wrote.
func (r *Reader) Values() []Value {
	values := make([]Value, r.Count())
	for i := range values {
		values[i] = r.Value()
	}
	return values
}

func (r *Reader) fail() { r.Rest, r.Err = nil, ErrEncoding }

// AppendKey appends bytes that sort, and are equal, as Compare says of values of
// one type. No key is a prefix of another, so keys can be joined end to end.
func AppendKey(to []byte, v Value) []byte {
	const signBit = 1 << 63
	if v.IsNull() {
		return append(to, 0xff)
	}
	to = append(to, 1)
	switch v.Type {
	case Float:
		bits := math.Float64bits(CanonicalFloat(v.Float()))
		if bits&signBit != 0 {
			return binary.BigEndian.AppendUint64(to, ^bits)
		}
		return binary.BigEndian.AppendUint64(to, bits|signBit)
	case Text:
		return append(append(to, strings.ReplaceAll(v.S, "\x00", "\x00\xff")...), 0, 0)
	case Interval:
		days, micros := v.Span().normal()
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(to, uint64(days)^signBit), uint64(micros))
	}
	return binary.BigEndian.AppendUint64(to, uint64(v.I)^signBit)
}

// CanonicalFloat gives the floats that compare equal one spelling: 0 for -0, and one NaN.
func CanonicalFloat(f float64) float64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.NaN()
	}
	return f
}
