// Package clientpush writes and reads blocks: many readings in one MQTT message,
// stored by column, each column with a summary. A crocoedge gateway reasons on
// the summaries and decodes the readings only when it must.
//
// An Encoder's summaries are always true. Parse checks that a block is well
// formed, but takes its summaries on trust. Nothing here touches the network:
// publish a block on the stream's own topic, at QoS 1, with any MQTT client, or
// let package device do so.
package clientpush

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/clientpush/wire"
)

// MaxRows is the most readings that a block may hold.
const MaxRows = wire.MaxRows

// selfDescribed is the tag that marks data as CBOR.
const selfDescribed = 55799

// ErrFull is returned by Add when the block must be flushed first.
var ErrFull = errors.New("clientpush: the block is full")

// Encoder gathers readings into blocks. It is not safe for concurrent use.
type Encoder struct {
	// Seq numbers the next block. It starts at 0, and Flush raises it by one. A
	// device that stores it with its boot number can set it after a restart.
	Seq uint64
	// Plain asks for encoding 0, a CBOR array, in place of each column's smallest.
	Plain bool
	// MaxBytes, unless 0, makes Add refuse a reading that could take the block past
	// that size. It goes by the worst case, so most blocks are several times smaller.
	MaxBytes int

	// size bounds the bytes that the values added so far will take.
	size    int
	boot    uint64
	columns []pending
	reading []any
}

// pending is a column of the block being gathered.
type pending struct {
	name string
	// kind is the kindOf every value that is not nil.
	kind   string
	values []any
	// longest is the length of the longest string.
	longest int
}

// NewEncoder returns an encoder for readings with the named fields. A name is
// spelled as in a JSON payload, with nested fields joined by dots.
//
// The gateway drops a block whose topic, boot and seq it has seen, so boot must
// change whenever Seq starts again. A random number will do.
func NewEncoder(boot uint64, fields ...string) (*Encoder, error) {
	if len(fields) == 0 || len(fields) > wire.MaxColumns {
		return nil, fmt.Errorf("clientpush: a block needs 1 to %d fields, not %d", wire.MaxColumns, len(fields))
	}
	e := &Encoder{boot: boot}
	for i, name := range fields {
		if !utf8.ValidString(name) {
			return nil, fmt.Errorf("clientpush: field name %q is not UTF-8", name)
		}
		if slices.Contains(fields[:i], name) {
			return nil, fmt.Errorf("clientpush: field %q is named twice", name)
		}
		e.columns = append(e.columns, pending{name: name})
	}
	return e, nil
}

// Len returns the number of readings added since the last Flush.
func (e *Encoder) Len() int { return len(e.columns[0].values) }

// Add adds a reading, with one value for each field: a time.Time, an integer, a
// float, a string, a bool or nil. NaN, the infinities and the zero time are null,
// and times keep microseconds. Within a block a field holds one kind of value,
// though integers and floats may mix. After an error nothing has been added.
func (e *Encoder) Add(values ...any) error {
	if len(values) != len(e.columns) {
		return fmt.Errorf("clientpush: got %d values for %d fields", len(values), len(e.columns))
	}
	if e.Len() == MaxRows {
		return ErrFull
	}
	e.reading = e.reading[:0]
	for i, given := range values {
		c := &e.columns[i]
		v, err := normalize(given)
		if err == nil && v != nil && c.kind != "" && c.kind != kindOf(v) {
			err = fmt.Errorf("got a %s after a %s", kindOf(v), c.kind)
		}
		if err != nil {
			return fmt.Errorf("clientpush: field %q: %w", c.name, err)
		}
		e.reading = append(e.reading, v)
	}
	if size := e.sizeWithReading(); e.MaxBytes > 0 && size > e.MaxBytes {
		if e.Len() > 0 {
			return ErrFull
		}
		return fmt.Errorf("clientpush: a block of this one reading could take %d bytes, and the limit is %d", size, e.MaxBytes)
	}
	for i, v := range e.reading {
		c := &e.columns[i]
		if c.values = append(c.values, v); v != nil {
			c.kind = kindOf(v)
		}
		text, _ := v.(string)
		e.size += longestScalar + len(text)
		c.longest = max(c.longest, len(text))
	}
	return nil
}

// longestScalar is the size of a tagged float. A string takes less, besides its bytes.
const longestScalar = 10

// sizeWithReading bounds the size of the block, were e.reading added to it.
func (e *Encoder) sizeWithReading() int {
	const frameBytes, columnBytes = 64, 64
	size := frameBytes + e.size
	for i, v := range e.reading {
		text, _ := v.(string)
		bounds := 2 * max(e.columns[i].longest, len(text))
		size += columnBytes + len(e.columns[i].name) + bounds + longestScalar + len(text)
	}
	return size
}

// Flush returns the readings as a block and starts the next. With no readings it
// returns nil. To retry a publication, send the same bytes again.
func (e *Encoder) Flush() []byte {
	count := e.Len()
	if count == 0 {
		return nil
	}
	columns, textRoom := make([]any, len(e.columns)), wire.MaxTextBytes
	for i := range e.columns {
		c := &e.columns[i]
		columns[i] = c.encode(e.Plain, &textRoom)
		clear(c.values)
		c.kind, c.values, c.longest = "", c.values[:0], 0
	}
	block := wire.Encode(wire.Tagged{Tag: selfDescribed, Item: []any{"cb", wire.Version, e.boot, e.Seq, count, columns}})
	e.Seq, e.size = e.Seq+1, 0
	return block
}

// normalize returns v as nil, or as a bool, int64, float64, string or time.Time.
func normalize(v any) (any, error) {
	if t, ok := v.(time.Time); ok {
		if year := t.UTC().Year(); year < 1 || year > 9999 {
			return nil, fmt.Errorf("year %d is outside 1 to 9999", year)
		}
		if t.IsZero() {
			return nil, nil
		}
		return t, nil
	}
	switch r := reflect.ValueOf(v); {
	case v == nil:
		return nil, nil
	case r.CanInt():
		return r.Int(), nil
	case r.CanUint() && r.Uint() <= math.MaxInt64:
		return int64(r.Uint()), nil
	case r.CanUint():
		return nil, fmt.Errorf("%d does not fit in an int64", r.Uint())
	case r.CanFloat() && (math.IsNaN(r.Float()) || math.IsInf(r.Float(), 0)):
		return nil, nil
	case r.CanFloat():
		return r.Float(), nil
	case r.Kind() == reflect.Bool:
		return r.Bool(), nil
	case r.Kind() == reflect.String && utf8.ValidString(r.String()):
		return r.String(), nil
	case r.Kind() == reflect.String:
		return nil, fmt.Errorf("%.32q is not UTF-8", r.String())
	}
	return nil, fmt.Errorf("a block cannot hold a %T", v)
}

func kindOf(v any) string {
	switch v.(type) {
	case bool:
		return "bool"
	case string:
		return "string"
	case time.Time:
		return "time"
	}
	return "number"
}
