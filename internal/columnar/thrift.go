package columnar

import "github.com/crocoedge/crocoedge/internal/row"

// The kinds of value in Thrift's compact protocol.
const (
	kindTrue = 1 + iota
	kindFalse
	kindByte
	kindI16
	kindI32
	kindI64
	kindDouble
	kindBinary
	kindList
	kindSet
	_ // Parquet has no maps
	kindStruct
)

const maxNesting = 16

// thriftReader reads Parquet's metadata in place. A scan meets a page header or two for every
// few thousand values, and decoding those by reflection would cost more than the values.
type thriftReader struct{ row.Reader }

// field is a struct member's number times 16, plus its kind. So a member of an unexpected kind matches no case.
type field int64

func (f field) kind() byte { return byte(f & 15) }

// next moves f to a struct's next member, and reports false at its end or after a fault.
func (t *thriftReader) next(f *field) bool {
	head := t.Byte()
	if head >= 16 {
		*f = *f&^15 + field(head)
	} else if head != 0 {
		*f = field(t.Varint())<<4 | field(head)
	}
	return head != 0
}

// list reads the start of a list.
func (t *thriftReader) list() (items int, kind byte) {
	head := t.Byte()
	if items = int(head >> 4); items == 15 {
		items = t.Count()
	}
	return items, head & 15
}

func (t *thriftReader) structs() int {
	items, kind := t.list()
	if items > 0 && kind != kindStruct {
		t.fail()
		return 0
	}
	return items
}

func (t *thriftReader) binary() []byte { return t.Take(t.Uvarint()) }

func (t *thriftReader) skip(f field) { t.skipValue(f.kind(), maxNesting) }

func (t *thriftReader) skipValue(kind byte, depth int) {
	switch {
	case kind == kindI16 || kind == kindI32 || kind == kindI64:
		t.Uvarint()
	case kind == kindBinary:
		t.binary()
	case kind == kindTrue || kind == kindFalse:
	case kind == kindByte:
		t.Byte()
	case kind == kindDouble:
		t.Uint64()
	case (kind == kindList || kind == kindSet) && depth > 0:
		items, kind := t.list()
		if kind == kindTrue || kind == kindFalse {
			kind = kindByte
		}
		for ; items > 0 && t.Err == nil; items-- {
			t.skipValue(kind, depth-1)
		}
	case kind == kindStruct && depth > 0:
		for f := field(0); t.next(&f); {
			t.skipValue(f.kind(), depth-1)
		}
	default:
		t.fail()
	}
}

func (t *thriftReader) fail() { t.Rest, t.Err = nil, row.ErrEncoding }
