package columnar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/crocoedge/crocoedge/internal/row"
)

// ErrDamaged is wrapped by each error that means a file's bytes are not those written.
var ErrDamaged = errors.New("the file is damaged")

const maxFooterBytes = 64 << 20

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// footer is the part of format.FileMetaData that a Reader needs, in a fifth of the memory.
type footer struct {
	Schema []format.SchemaElement `thrift:"2"`
	Groups []struct {
		Chunks []struct {
			Metadata chunkMetadata `thrift:"3"`
		} `thrift:"1"`
		Rows int64 `thrift:"3"`
	} `thrift:"4"`
	Metadata []format.KeyValue `thrift:"5"`
}

type chunkMetadata struct {
	Codec            format.CompressionCodec `thrift:"4"`
	Bytes            int64                   `thrift:"7"`
	DataOffset       int64                   `thrift:"9"`
	DictionaryOffset int64                   `thrift:"11"`
	Statistics       struct {
		Nulls int64  `thrift:"3"`
		Max   []byte `thrift:"5"`
		Min   []byte `thrift:"6"`
	} `thrift:"12"`
}

// Reader reads a local file a column chunk at a time. It needs no closing.
type Reader struct {
	file   io.ReaderAt
	size   int64
	footer footer
	ws     *workspace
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
	r := &Reader{file: file, size: size, ws: sharedWorkspace()}
	if err := thrift.NewDecoder(compact.NewReaderFromBytes(sealed[sealBytes:])).Decode(&r.footer); err != nil {
		return nil, damaged("footer: %v", err)
	}
	return r, r.footer.check()
}

func (f *footer) check() error {
	if len(f.Schema) == 0 {
		return damaged("it has no schema")
	}
	f.Schema = f.Schema[1:] // the root
	for i, g := range f.Groups {
		if len(g.Chunks) != len(f.Schema) || g.Rows <= 0 || g.Rows > maxPageBytes/8 {
			return damaged("row group %d has %d columns and %d rows", i, len(g.Chunks), g.Rows)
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
	for _, pair := range r.footer.Metadata {
		if pair.Key == key {
			return pair.Value
		}
	}
	return ""
}

// Schema returns the file's columns.
func (r *Reader) Schema() (row.Schema, error) {
	schema := make(row.Schema, len(r.footer.Schema))
	for i, e := range r.footer.Schema {
		var err error
		if schema[i], err = columnOf(e); err != nil {
			return nil, err
		}
	}
	return schema, nil
}

// Groups returns the number of row groups.
func (r *Reader) Groups() int { return len(r.footer.Groups) }

// Rows returns the number of rows in a row group.
func (r *Reader) Rows(group int) int { return int(r.footer.Groups[group].Rows) }

// Range returns the least and greatest value in a chunk of a BIGINT or TIMESTAMP
// column, without reading it. It reports false if all are NULL.
func (r *Reader) Range(group, column int) (low, high int64, ok bool) {
	s := &r.footer.Groups[group].Chunks[column].Metadata.Statistics
	if len(s.Min) != 8 || len(s.Max) != 8 {
		return 0, 0, false
	}
	return int64(binary.LittleEndian.Uint64(s.Min)), int64(binary.LittleEndian.Uint64(s.Max)), true
}

// Summary returns what the statistics say of a chunk, given its column's type. It is
// not Known if they leave out the range, as for a NaN, a long text or an INTERVAL.
func (r *Reader) Summary(group, column int, t row.Type) row.ColumnSummary {
	s := &r.footer.Groups[group].Chunks[column].Metadata.Statistics
	if s.Nulls == r.footer.Groups[group].Rows {
		return row.ColumnSummary{Known: true, Nulls: s.Nulls}
	}
	low, high := statistic(s.Min, t), statistic(s.Max, t)
	if t == row.Text && !high.IsNull() && low.IsNull() {
		low = row.TextValue("")
	}
	if low.IsNull() || high.IsNull() {
		return row.ColumnSummary{}
	}
	return row.ColumnSummary{Known: true, Nulls: s.Nulls, Min: low, Max: high}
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
	c, err := columnOf(r.footer.Schema[column])
	if err != nil {
		return err
	}
	to.Truncate(0)
	to.Type = c.Type
	if err := r.read(&r.footer.Groups[group].Chunks[column].Metadata, r.Rows(group), to); err != nil {
		return fmt.Errorf("column %q of row group %d: %w", c.Name, group, err)
	}
	return nil
}

func (r *Reader) read(chunk *chunkMetadata, rows int, to *row.Vector) error {
	start := chunk.DataOffset
	if chunk.DictionaryOffset != 0 {
		start = chunk.DictionaryOffset
	}
	if start < 0 || chunk.Bytes < 0 || chunk.Bytes > min(r.size-start, maxPageBytes) {
		return damaged("it lies outside the file")
	}
	ws := r.ws
	ws.Lock()
	defer ws.Unlock()
	ws.group = resize(ws.group, int(chunk.Bytes)+sealBytes)
	if err := readAt(r.file, ws.group, start); err != nil {
		return err
	}
	body := ws.group[:chunk.Bytes]
	if binary.LittleEndian.Uint32(ws.group[chunk.Bytes:]) != seal(start, body) {
		return damaged("it fails its checksum")
	}
	if err := ws.decodeChunk(body, chunk.Codec, rows, to); err != nil {
		return damaged("%v", err)
	}
	return nil
}
