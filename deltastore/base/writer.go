package base

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/row"
)

// groupBytes is the memory of the rows at which they become a row group. A scan holds as much.
const groupBytes = 384 << 10

var errFinished = errors.New("the writer was already committed or discarded")

// Writer writes one file. After an error it can only be discarded.
type Writer struct {
	tables *Tables
	stream string
	schema row.Schema // ends with the position
	span   span
	next   uint64 // the least position that the next row may have
	err    error

	rows      *row.Batch
	rowsBytes int
	file      *durable.File // nil until the first row group
	parquet   *columnar.Writer
}

// Create starts a file for the stream's rows with from <= position < to. Those
// before Through are in a file already, and writing one again is an error.
func (t *Tables) Create(stream string, schema row.Schema, from, to uint64) *Writer {
	schema = append(slices.Clone(schema), row.Column{Name: positionColumn, Type: row.Int})
	from = max(from, t.Through(stream))
	return &Writer{tables: t, stream: stream, schema: schema, span: span{from, to}, next: from, rows: row.NewBatch(schema)}
}

// Write adds rows of weight 1 with every column loaded. Positions may repeat but not fall.
func (w *Writer) Write(b *row.Batch, positions []uint64) error {
	if w.err == nil && (b.Len() > 0 || len(positions) > 0) {
		w.fail(w.write(b, positions))
	}
	return w.err
}

func (w *Writer) write(b *row.Batch, positions []uint64) error {
	last := len(w.schema) - 1
	if err := columnar.Check(b, w.schema[:last]); err != nil {
		return err
	}
	if len(positions) != b.Len() {
		return fmt.Errorf("%d rows came with %d positions", b.Len(), len(positions))
	}
	stored := &w.rows.Cols[last]
	for i, position := range positions {
		if position < w.next || position >= min(w.span.to, math.MaxInt64) {
			return fmt.Errorf("position %d is not from %d up to %d", position, w.next, w.span.to)
		}
		if b.Weights[i] != 1 {
			return fmt.Errorf("the row at position %d has weight %d instead of 1", position, b.Weights[i])
		}
		w.next, stored.Ints = position, append(stored.Ints, int64(position))
	}
	for i := range b.Cols {
		w.rows.Cols[i].AppendVector(&b.Cols[i])
	}
	w.rows.Weights = append(w.rows.Weights, b.Weights...)
	if w.rowsBytes += b.Bytes() + 8*b.Len(); w.rowsBytes >= groupBytes {
		return w.flush()
	}
	return nil
}

func (w *Writer) flush() (err error) {
	if w.rows.Len() == 0 {
		return nil
	}
	if w.file == nil {
		if w.file, err = durable.Create(w.path(), 0o644); err != nil {
			return err
		}
		metadata := map[string]string{versionKey: strconv.Itoa(formatVersion)}
		w.parquet = columnar.NewWriter(w.file, w.schema, columnar.Options{Local: true, Metadata: metadata})
	}
	err = w.parquet.WriteGroup(w.rows, nil)
	w.rows.Truncate(0)
	w.rowsBytes = 0
	return err
}

// Commit makes the rows durable and visible, all at once. With no rows it makes
// no file, and Through stays where it was.
func (w *Writer) Commit() error {
	defer w.Discard()
	if w.err == nil {
		w.fail(w.commit())
	}
	return w.err
}

func (w *Writer) commit() error {
	if err := w.flush(); err != nil || w.file == nil {
		return err
	}
	t, folder := w.tables, folderOf(w.stream)
	if through := t.Through(w.stream); through > w.span.from {
		return fmt.Errorf("another file was committed meanwhile, up to position %d", through)
	}
	if err := w.parquet.Close(); err != nil {
		return err
	}
	if err := w.file.Commit(); err != nil {
		_ = os.Remove(w.path()) // only the sync after the rename may have failed
		return err
	}
	t.files[folder] = append(t.files[folder], w.span)
	t.bytes += w.parquet.Size()
	return nil
}

// Discard drops what was not committed. It is meant to be deferred.
func (w *Writer) Discard() {
	if w.file != nil {
		w.file.Discard()
	}
	w.rows, w.file, w.parquet = nil, nil, nil
	if w.err == nil {
		w.fail(errFinished)
	}
}

func (w *Writer) path() string { return w.tables.path(folderOf(w.stream), w.span) }

func (w *Writer) fail(err error) {
	if err != nil {
		w.err = fmt.Errorf("write base table of stream %q: %w", w.stream, err)
	}
}
