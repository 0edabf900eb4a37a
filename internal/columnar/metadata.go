package columnar

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// footer is the part of format.FileMetaData that a Reader needs. The numbers of the members are parquet.thrift's.
type footer struct {
	columns  []schemaElement
	groups   []groupMetadata
	metadata []format.KeyValue
}

type groupMetadata struct {
	chunks []chunkMetadata
	rows   int64
}

type chunkMetadata struct {
	codec                               format.CompressionCodec
	bytes, dataOffset, dictionaryOffset int64
	rawBytes, nulls                     int64
	min, max                            []byte
}

// pageHeader is the part of format.PageHeader that a Reader needs.
type pageHeader struct {
	kind          format.PageType
	encoding      format.Encoding
	bytes, values int64
}

func (t *thriftReader) footer() (to footer) {
	for f := field(0); t.next(&f); {
		switch f {
		case 2<<4 | kindList:
			for n := t.structs(); n > 0 && t.Err == nil; n-- {
				to.columns = append(to.columns, t.schemaElement())
			}
		case 4<<4 | kindList:
			for n := t.structs(); n > 0 && t.Err == nil; n-- {
				to.groups = append(to.groups, t.group(len(to.columns)))
			}
		case 5<<4 | kindList:
			for n := t.structs(); n > 0 && t.Err == nil; n-- {
				to.metadata = append(to.metadata, t.keyValue())
			}
		default:
			t.skip(f)
		}
	}
	return to
}

func (t *thriftReader) schemaElement() schemaElement {
	e := schemaElement{physical: -1, converted: unconverted}
	for f := field(0); t.next(&f); {
		switch f {
		case 1<<4 | kindI32:
			e.physical = format.Type(t.Varint())
		case 2<<4 | kindI32:
			e.length = t.Varint()
		case 4<<4 | kindBinary:
			e.name = t.Text()
		case 6<<4 | kindI32:
			e.converted = deprecated.ConvertedType(t.Varint())
		default:
			t.skip(f)
		}
	}
	return e
}

func (t *thriftReader) keyValue() (pair format.KeyValue) {
	for f := field(0); t.next(&f); {
		switch f {
		case 1<<4 | kindBinary:
			pair.Key = t.Text()
		case 2<<4 | kindBinary:
			pair.Value = t.Text()
		default:
			t.skip(f)
		}
	}
	return pair
}

func (t *thriftReader) group(mostColumns int) (g groupMetadata) {
	for f := field(0); t.next(&f); {
		switch f {
		case 1<<4 | kindList:
			g.chunks = make([]chunkMetadata, min(t.structs(), mostColumns))
			for i := range g.chunks {
				t.chunk(&g.chunks[i])
			}
		case 3<<4 | kindI64:
			g.rows = t.Varint()
		default:
			t.skip(f)
		}
	}
	return g
}

func (t *thriftReader) chunk(c *chunkMetadata) {
	for f := field(0); t.next(&f); {
		if f == 3<<4|kindStruct {
			t.columnMetadata(c)
		} else {
			t.skip(f)
		}
	}
}

func (t *thriftReader) columnMetadata(c *chunkMetadata) {
	for f := field(0); t.next(&f); {
		switch f {
		case 4<<4 | kindI32:
			c.codec = format.CompressionCodec(t.Varint())
		case 6<<4 | kindI64:
			c.rawBytes = t.Varint()
		case 7<<4 | kindI64:
			c.bytes = t.Varint()
		case 9<<4 | kindI64:
			c.dataOffset = t.Varint()
		case 11<<4 | kindI64:
			c.dictionaryOffset = t.Varint()
		case 12<<4 | kindStruct:
			t.statistics(c)
		default:
			t.skip(f)
		}
	}
}

func (t *thriftReader) statistics(c *chunkMetadata) {
	for f := field(0); t.next(&f); {
		switch f {
		case 3<<4 | kindI64:
			c.nulls = t.Varint()
		case 5<<4 | kindBinary:
			c.max = t.binary()
		case 6<<4 | kindBinary:
			c.min = t.binary()
		default:
			t.skip(f)
		}
	}
}

func (t *thriftReader) pageHeader() (h pageHeader) {
	for f := field(0); t.next(&f); {
		switch f {
		case 1<<4 | kindI32:
			h.kind = format.PageType(t.Varint())
		case 3<<4 | kindI32:
			h.bytes = t.Varint()
		case 5<<4 | kindStruct, 7<<4 | kindStruct: // the headers of data and dictionary pages begin alike
			t.pageContents(&h)
		default:
			t.skip(f)
		}
	}
	return h
}

func (t *thriftReader) pageContents(h *pageHeader) {
	for f := field(0); t.next(&f); {
		switch f {
		case 1<<4 | kindI32:
			h.values = t.Varint()
		case 2<<4 | kindI32:
			h.encoding = format.Encoding(t.Varint())
		default:
			t.skip(f)
		}
	}
}
