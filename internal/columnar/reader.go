package columnar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// ErrDamaged is wrapped by each error that means a file's bytes are not those written.
var ErrDamaged = errors.New("the file is damaged")

const maxFooterBytes = 64 << 20

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// Reader reads a local file a column chunk at a time. It needs no closing.
type Reader struct {
	file   io.ReaderAt
	size   int64
	footer footer
	// schema is nil, and schemaErr set, if a column's type is unknown.
	schema    row.Schema
	schemaErr error
	ws        *workspace
}

// NewReader reads and checks the footer of a local file of the given size.
func NewReader(file io.ReaderAt, size int64) (*Reader, error) {
	var tail [4 + len(magic)]byte
	end := size - int64(len(tail))
	if end < int64(len(magic)+sealBytes) {
		return nil, damaged("it has only %d bytes", size)
	}
	if err := readAt(file, tail[:], end); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[4:]) != magic || length > min(end-sealBytes, maxFooterBytes) {
		return nil, damaged("it does not end in a footer")
	}
	sealed := make([]byte, sealBytes+length)
	if err := readAt(file, sealed, end-length-sealBytes); err != nil {
		return nil, err
	}
	if binary.LittleEndian.Uint32(sealed) != seal(end-length, sealed[sealBytes:]) {
		return nil, damaged("the footer fails its checksum")
	}
	t := thriftReader{row.Reader{Rest: sealed[sealBytes:]}}
	r := &Reader{file: file, size: size, footer: t.footer(), ws: sharedWorkspace()}
	if t.Err != nil {
		return nil, damaged("the footer is malformed")
	}
	if err := r.footer.check(); err != nil {
		return nil, err
	}
	r.schema, r.schemaErr = schemaOf(r.footer.columns)
	return r, nil
}

func (f *footer) check() error {
	if len(f.columns) == 0 {
		return damaged("it has no schema")
	}
	f.columns = f.columns[1:] // the root
	for i, g := range f.groups {
		if len(g.chunks) != len(f.columns) || g.rows <= 0 || g.rows > maxPageBytes/8 {
			return damaged("row group %d has %d columns and %d rows", i, len(g.chunks), g.rows)
		}
	}
	return nil
}

func readAt(file io.ReaderAt, to []byte, offset int64) error {
	n, err := file.ReadAt(to, offset)
	if n == len(to) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return damaged("it is cut short")
	}
	return err
}

// Metadata returns the value that Options.Metadata had for key, or "".
func (r *Reader) Metadata(key string) string {
	for _, pair := range r.footer.metadata {
		if pair.Key == key {
			return pair.Value
		}
	}
	return ""
}

// Schema returns the file's columns.
func (r *Reader) Schema() (row.Schema, error) { return slices.Clone(r.schema), r.schemaErr }

// Groups returns the number of row groups.
func (r *Reader) Groups() int { return len(r.footer.groups) }

// Rows returns the number of rows in a row group.
func (r *Reader) Rows(group int) int { return int(r.footer.groups[group].rows) }

// Bytes estimates the memory that a chunk takes once it is read, given its column's type.
func (r *Reader) Bytes(group, column int, t row.Type) int64 {
	g := &r.footer.groups[group]
	if t == row.Text || t == row.Interval {
		return 20*g.rows + g.chunks[column].rawBytes
	}
	return 8 * g.rows
}

// Range returns the least and greatest value in a chunk of a BIGINT or TIMESTAMP
// column, without reading it. It reports false if all are NULL.
func (r *Reader) Range(group, column int) (low, high int64, ok bool) {
	s := &r.footer.groups[group].chunks[column]
	if len(s.min) != 8 || len(s.max) != 8 {
		return 0, 0, false
	}
	return int64(binary.LittleEndian.Uint64(s.min)), int64(binary.LittleEndian.Uint64(s.max)), true
}

// Summary returns what the statistics say of a chunk, given its column's type. It is
// not Known if they leave out the range, as for a NaN, a long text or an INTERVAL.
func (r *Reader) Summary(group, column int, t row.Type) row.ColumnSummary {
	s := &r.footer.groups[group].chunks[column]
	if s.nulls == r.footer.groups[group].rows {
		return row.ColumnSummary{Known: true, Nulls: s.nulls}
	}
	low, high := statistic(s.min, t), statistic(s.max, t)
	if t == row.Text && !high.IsNull() && low.IsNull() {
		low = row.TextValue("")
	}
	if low.IsNull() || high.IsNull() {
		return row.ColumnSummary{}
	}
	return row.ColumnSummary{Known: true, Nulls: s.nulls, Min: low, Max: high}
}

// statistic reads a minimum or maximum. An empty one is NULL, since it may have been left out.
func statistic(b []byte, t row.Type) row.Value {
	switch {
	case t == row.Text && len(b) > 0:
		return row.TextValue(string(b))
	case t == row.Bool && len(b) == 1:
		return row.BoolValue(b[0] != 0)
	case t == row.Date && len(b) == 4:
		return row.DateValue(int64(int32(binary.LittleEndian.Uint32(b))))
	case (t == row.Int || t == row.Float || t == row.Timestamp) && len(b) == 8:
		return row.Value{Type: t, I: int64(binary.LittleEndian.Uint64(b))}
	}
	return row.Value{}
}

// Read replaces the type and the values of to with those of one chunk.
func (r *Reader) Read(group, column int, to *row.Vector) error {
	return r.ReadCoded(group, column, to, nil)
}

// ReadCoded is Read, but gives a TEXT column codes from coder, unless that is nil or the texts are too varied.
func (r *Reader) ReadCoded(group, column int, to *row.Vector, coder *Coder) error {
	if r.schemaErr != nil {
		return r.schemaErr
	}
	c := r.schema[column]
	to.Truncate(0)
	to.Type = c.Type
	if err := r.read(&r.footer.groups[group].chunks[column], r.Rows(group), to, coder); err != nil {
		return fmt.Errorf("column %q of row group %d: %w", c.Name, group, err)
	}
	return nil
}

func (r *Reader) read(chunk *chunkMetadata, rows int, to *row.Vector, coder *Coder) error {
	start := chunk.dataOffset
	if chunk.dictionaryOffset != 0 {
		start = chunk.dictionaryOffset
	}
	if start < 0 || chunk.bytes < 0 || chunk.bytes > min(r.size-start, maxPageBytes) {
		return damaged("it lies outside the file")
	}
	ws := r.ws
	ws.Lock()
	defer ws.Unlock()
	ws.group = resize(ws.group, int(chunk.bytes)+sealBytes)
	if err := readAt(r.file, ws.group, start); err != nil {
		return err
	}
	body := ws.group[:chunk.bytes]
	if binary.LittleEndian.Uint32(ws.group[chunk.bytes:]) != seal(start, body) {
		return damaged("it fails its checksum")
	}
	if err := ws.decodeChunk(body, chunk.codec, rows, to, coder); err != nil {
		return damaged("%v", err)
	}
	return nil
}
