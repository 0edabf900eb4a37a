package columnar

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/crocoedge/crocoedge/internal/row"
)

// The numbers of the members are parquet.thrift's.

func (t *thriftWriter) pageHeader(h pageHeader, p *page, nulls int64) {
	t.item(func() {
		t.number(1, kindI32, int64(h.kind))
		t.number(2, kindI32, int64(p.rawBytes))
		t.number(3, kindI32, int64(len(p.stored)))
		t.number(4, kindI32, int64(int32(crc32.ChecksumIEEE(p.stored))))
		contents := 5
		if h.kind == format.DictionaryPage {
			contents = 7
		}
		t.member(contents, func() {
			t.number(1, kindI32, h.values)
			if t.number(2, kindI32, int64(h.encoding)); h.kind == format.DataPage {
				t.number(3, kindI32, int64(format.RLE))
				t.number(4, kindI32, int64(format.RLE))
				t.member(5, func() { t.number(3, kindI64, nulls) })
			}
		})
	})
}

func (t *thriftWriter) columnMetadata(c row.Column, used format.Encoding, values int, m *chunkMetadata) {
	encodings := []format.Encoding{format.RLE, used, format.Plain}
	if m.dictionaryOffset == 0 {
		encodings = encodings[:2]
	}
	t.number(1, kindI32, int64(physicalTypes[c.Type]))
	t.list(2, kindI32, len(encodings))
	for _, e := range encodings {
		t.out = binary.AppendVarint(t.out, int64(e))
	}
	t.list(3, kindBinary, 1)
	t.out = row.AppendString(t.out, c.Name)
	t.number(4, kindI32, int64(m.codec))
	t.number(5, kindI64, int64(values))
	t.number(6, kindI64, m.rawBytes)
	t.number(7, kindI64, m.bytes)
	if t.number(9, kindI64, m.dataOffset); m.dictionaryOffset > 0 {
		t.number(11, kindI64, m.dictionaryOffset)
	}
	t.member(12, func() {
		if t.number(3, kindI64, m.nulls); m.min != nil {
			t.text(5, string(m.max))
			t.text(6, string(m.min))
		}
	})
}

// appendGroupMetadata describes the row group that has just been encoded.
func (w *Writer) appendGroupMetadata(chunks []chunkMetadata, rows int, offset int64) {
	t := thriftWriter{out: w.groupMetadata}
	t.item(func() {
		var rawBytes, bytes int64
		t.list(1, kindStruct, len(chunks))
		for i := range chunks {
			t.item(func() {
				t.number(2, kindI64, 0)
				t.member(3, func() { t.columnMetadata(w.schema[i], w.encodings[i].format(), rows, &chunks[i]) })
			})
			rawBytes, bytes = rawBytes+chunks[i].rawBytes, bytes+chunks[i].bytes
		}
		t.number(2, kindI64, rawBytes)
		t.number(3, kindI64, int64(rows))
		t.number(5, kindI64, offset)
		t.number(6, kindI64, bytes)
		t.number(7, kindI16, int64(int16(w.groups)))
	})
	w.groupMetadata = t.out
}

func (t *thriftWriter) schemaElement(e schemaElement) {
	if t.number(1, kindI32, int64(e.physical)); e.length > 0 {
		t.number(2, kindI32, e.length)
	}
	t.number(3, kindI32, int64(format.Optional))
	if t.text(4, e.name); e.converted != unconverted {
		t.number(6, kindI32, int64(e.converted))
	}
	switch e.converted {
	case deprecated.UTF8:
		t.member(10, func() { t.member(1, nil) })
	case deprecated.Date:
		t.member(10, func() { t.member(6, nil) })
	case deprecated.TimestampMicros:
		t.member(10, func() {
			t.member(8, func() {
				t.head(1, kindTrue) // adjusted to UTC
				t.member(2, func() { t.member(2, nil) })
			})
		})
	}
}

func (w *Writer) footer() []byte {
	var t thriftWriter
	t.item(func() {
		t.number(1, kindI32, 1)
		t.list(2, kindStruct, 1+len(w.schema))
		t.item(func() {
			t.text(4, "schema")
			t.number(5, kindI32, int64(len(w.schema)))
		})
		for _, c := range w.schema {
			t.item(func() { t.schemaElement(elementOf(c, w.options.Local)) })
		}
		t.number(3, kindI64, w.rows)
		t.list(4, kindStruct, w.groups)
		if t.out = append(t.out, w.groupMetadata...); len(w.options.Metadata) > 0 {
			t.list(5, kindStruct, len(w.options.Metadata))
		}
		for _, key := range slices.Sorted(maps.Keys(w.options.Metadata)) {
			t.item(func() {
				t.text(1, key)
				t.text(2, w.options.Metadata[key])
			})
		}
		t.text(6, "crocoedge version 1 (build 0)") // parquet-java distrusts statistics unless it can parse this
		t.list(7, kindStruct, len(w.schema))
		for range w.schema {
			t.item(func() { t.member(1, nil) }) // the order of its type
		}
	})
	return t.out
}
