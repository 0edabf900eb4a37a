package payload

import (
	"bytes"
	"hash/maphash"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/row"
)

type kind uint8

const (
	missing    kind = iota
	null            // also NaN and the infinities
	boolean         // i is 0 or 1
	integer         // i
	fixedPoint      // i / 10^scale, where both are exact as floats
	float           // i holds the bits of a finite float
	numeral         // any other number, known by its spelling
	text
	escaped  // a JSON string that has escapes
	nested   // an object, array or byte string, which only TEXT can hold
	cborItem // CBOR at start, not yet read
)

// value is a field before conversion. It holds positions rather than bytes, so
// that a Decoder never points into a payload.
type value struct {
	kind  kind
	scale uint8
	// seconds is set if the format says that a number is seconds since 1970.
	seconds    bool
	i          int64
	start, end int
}

func (v *value) float() float64 { return math.Float64frombits(uint64(v.i)) }

// appendSpelling appends v as text. spelling is its bytes in the message, if it has any.
func (v *value) appendSpelling(to, spelling []byte) []byte {
	switch v.kind {
	case missing, null:
		return append(to, "null"...)
	case boolean:
		return strconv.AppendBool(to, v.i != 0)
	case integer:
		return strconv.AppendInt(to, v.i, 10)
	case float:
		return row.AppendJSON(to, row.FloatValue(v.float()))
	}
	return append(to, spelling...)
}

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

const (
	internedSets  = 256
	internedBytes = 128
)

// stringTable spares an allocation for short strings that come again. Each set
// keeps the last four that hashed to it.
type stringTable struct {
	seed maphash.Seed
	sets *[internedSets][4]string
}

// intern returns a copy of b, with U+FFFD for bytes that are not UTF-8.
func (t *stringTable) intern(b []byte) string {
	if len(b) > internedBytes {
		return validString(b)
	}
	if t.sets == nil {
		t.seed, t.sets = maphash.MakeSeed(), new([internedSets][4]string)
	}
	set := &t.sets[maphash.Bytes(t.seed, b)%internedSets]
	for i := range set {
		if set[i] == string(b) {
			return set[i]
		}
	}
	copy(set[1:], set[:])
	set[0] = validString(b)
	return set[0]
}

func validString(b []byte) string {
	if !utf8.Valid(b) {
		b = bytes.ToValidUTF8(b, []byte("\uFFFD"))
	}
	return string(b)
}
