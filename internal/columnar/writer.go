package columnar

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/crocoedge/crocoedge/internal/row"
)

// trialEvery is the number of row groups for which a column keeps its encoding.
const trialEvery = 32

// Options says what kind of file to write. The zero value is a file for other engines.
type Options struct {
	// Local makes a lossless file that Reader can read and check.
	Local bool
	// Metadata goes into the footer.
	Metadata map[string]string
	// Constants follow the schema's columns.
	Constants []Constant
}

// Constant is a TEXT column with the same value in every row.
type Constant struct{ Name, Text string }

// Writer writes one file, the same bytes for the same calls. It holds no rows
// between calls. After an error the file is of no use.
type Writer struct {
	out     io.Writer
	schema  row.Schema // with the constants
	options Options
	ws      *workspace

	encodings  []encoding
	size, rows int64
	groups     int
	// groupMetadata is kept in wire form, which is a fifth of the size.
	groupMetadata []byte
}

// NewWriter starts a file. Each row group, and the footer, is one write to out.
func NewWriter(out io.Writer, schema row.Schema, options Options) *Writer {
	schema = slices.Clone(schema)
	for _, c := range options.Constants {
		schema = append(schema, row.Column{Name: c.Name, Type: row.Text})
	}
	return &Writer{out: out, schema: schema, options: options, ws: sharedWorkspace(), encodings: make([]encoding, len(schema))}
}

// Size returns the bytes written so far.
func (w *Writer) Size() int64 { return w.size }

// FooterBytes returns the memory that the writer holds for the row groups so far.
func (w *Writer) FooterBytes() int { return cap(w.groupMetadata) }

// Check returns an error unless b has every column of schema loaded, with its type.
func Check(b *row.Batch, schema row.Schema) error {
	if len(b.Cols) != len(schema) {
		return fmt.Errorf("the rows have %d columns instead of %d", len(b.Cols), len(schema))
	}
	for i, c := range schema {
		if v := &b.Cols[i]; v.Type != c.Type || v.Len() != b.Len() {
			return fmt.Errorf("column %q has %d %s values instead of %d %s values", c.Name, v.Len(), v.Type, b.Len(), c.Type)
		}
	}
	return nil
}

// WriteGroup writes the rows of b as a row group, each once whatever its weight.
// Unless order is nil, it lists the indexes of all the rows in the order wanted.
func (w *Writer) WriteGroup(b *row.Batch, order []int32) error {
	if b.Len() == 0 {
		return nil
	}
	if err := Check(b, w.schema[:len(w.schema)-len(w.options.Constants)]); err != nil {
		return err
	}
	ws := w.ws
	ws.Lock()
	defer ws.Unlock()
	ws.compressFor(w.options.Local)
	if w.groups%trialEvery == 0 {
		clear(w.encodings)
	}
	w.begin()
	chunks, offset := make([]chunkMetadata, len(w.schema)), w.offset()
	for i, c := range w.schema {
		if i >= len(b.Cols) {
			ws.gatherConstant(w.options.Constants[i-len(b.Cols)].Text, b.Len())
		} else {
			ws.gather(&b.Cols[i], order)
		}
		if err := ws.fit(c.Type, w.options.Local); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
		chunks[i] = w.appendChunk(i)
	}
	w.appendGroupMetadata(chunks, b.Len(), offset)
	w.groups++
	w.rows += int64(b.Len())
	return w.flush()
}

// appendChunk encodes the gathered values as a chunk of column i.
func (w *Writer) appendChunk(i int) chunkMetadata {
	ws, c := w.ws, w.schema[i]
	w.encodings[i] = ws.encodeSmallest(c.Type, w.encodings[i])
	p := &ws.best
	chunk := ws.statistics(c.Type)
	start, startIndex := w.offset(), len(ws.group)
	if p.entries > 0 {
		chunk.dictionaryOffset = start
		chunk.rawBytes += ws.appendPage(&p.dictionary, pageHeader{kind: format.DictionaryPage, encoding: format.Plain, values: int64(p.entries)})
	}
	chunk.dataOffset = w.offset()
	chunk.rawBytes += ws.appendPage(&p.data, pageHeader{kind: format.DataPage, encoding: w.encodings[i].format(), values: int64(len(ws.levels))})
	chunk.codec, chunk.bytes = ws.codec, w.offset()-start
	if w.options.Local {
		ws.group = binary.LittleEndian.AppendUint32(ws.group, seal(start, ws.group[startIndex:]))
	}
	return chunk
}

// Close writes the footer. It does not close the file.
func (w *Writer) Close() error {
	ws := w.ws
	ws.Lock()
	defer ws.Unlock()
	w.begin()
	footer := w.footer()
	if w.options.Local {
		ws.group = binary.LittleEndian.AppendUint32(ws.group, seal(w.offset()+sealBytes, footer))
	}
	ws.group = append(ws.group, footer...)
	ws.group = binary.LittleEndian.AppendUint32(ws.group, uint32(len(footer)))
	ws.group = append(ws.group, magic...)
	err := w.flush()
	w.ws, w.groupMetadata = nil, nil
	return err
}

func (w *Writer) begin() {
	w.ws.group = w.ws.group[:0]
	if w.size == 0 {
		w.ws.group = append(w.ws.group, magic...)
	}
}

func (w *Writer) offset() int64 { return w.size + int64(len(w.ws.group)) }

func (w *Writer) flush() error {
	n, err := w.out.Write(w.ws.group)
	w.size += int64(n)
	return err
}
