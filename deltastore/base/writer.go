package base

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/row"
)

// groupBytes is the memory of the rows at which they become a row group. A scan holds as much.
const groupBytes = 384 << 10

// chunksPerFile bounds a footer, which a writer and a scan hold in memory, however long a backlog is.
const chunksPerFile = 2048

var errFinished = errors.New("the writer was already committed or discarded")

// Writer writes one file, or commits several in turn if the rows are many. After an error it can only be discarded.
type Writer struct {
	tables *Tables
	stream string
	schema row.Schema // ends with the position
	// about describes the rows so far.
	about      File
	timeColumn int
	next       uint64 // the least position that the next row may have
	err        error
	// replaces lists the files that this one stands in for. They are deleted, unless asideDir is set.
	replaces []*entry
	asideDir string

	rows      *row.Batch
	rowsBytes int
	chunks    int
	file      *durable.File // nil until the first row group
	parquet   *columnar.Writer
}

// Create starts a file for the stream's rows with from <= position < to. Those
// before Through are in a file already, and writing one again is an error.
func (t *Tables) Create(stream string, schema row.Schema, from, to uint64) *Writer {
	return t.newWriter(stream, schema, max(from, t.Through(stream)), to)
}

func (t *Tables) newWriter(stream string, schema row.Schema, from, to uint64) *Writer {
	w := &Writer{tables: t, stream: stream, about: noRows(from, to), timeColumn: t.timeColumn(stream, from, schema), next: from}
	w.schema = append(slices.Clone(schema), row.Column{Name: PositionColumn, Type: row.Int})
	w.rows = row.NewBatch(w.schema)
	return w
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
	if w.chunks >= chunksPerFile && w.replaces == nil && positions[0] > w.next && positions[0] < w.about.To {
		if err := w.startNextFile(positions[0]); err != nil {
			return err
		}
	}
	stored := &w.rows.Cols[last]
	for i, position := range positions {
		if position < w.next || position >= min(w.about.To, math.MaxInt64) {
			return fmt.Errorf("position %d is not from %d up to %d", position, w.next, w.about.To)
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

func (w *Writer) startNextFile(from uint64) error {
	rest := noRows(from, w.about.To)
	w.about.To = from
	if err := w.commit(); err != nil {
		return err
	}
	w.about, w.file, w.parquet, w.chunks = rest, nil, nil, 0
	return nil
}

func (w *Writer) flush() (err error) {
	if w.rows.Len() == 0 {
		return nil
	}
	part := undated(0, 0)
	if part.Rows = int64(w.rows.Len()); w.timeColumn >= 0 {
		if times := &w.rows.Cols[w.timeColumn]; !slices.Contains(times.Nulls, true) {
			part.Oldest, part.Newest = slices.Min(times.Ints), slices.Max(times.Ints)
		}
	}
	w.about.add(part)
	if w.file == nil {
		// The final name is known only at the end. This one differs from that of any other writer at work.
		w.tables.writers++
		name := strconv.Itoa(w.tables.writers) + "-" + w.about.shortName()
		if w.file, err = durable.Create(filepath.Join(w.tables.folder(w.stream).dir, name), 0o644); err != nil {
			return err
		}
		metadata := map[string]string{versionKey: strconv.Itoa(formatVersion)}
		w.parquet = columnar.NewWriter(w.file, w.schema, columnar.Options{Local: true, Metadata: metadata})
	}
	err = w.parquet.WriteGroup(w.rows, nil)
	w.rows.Truncate(0)
	w.rowsBytes, w.chunks = 0, w.chunks+len(w.schema)
	return err
}

// Commit makes the remaining rows durable and visible, all at once. With no rows it makes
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
	d := w.tables.folder(w.stream)
	if w.replaces == nil && d.through > w.about.From {
		return fmt.Errorf("another file was committed meanwhile, up to position %d", d.through)
	}
	for _, old := range w.replaces {
		if !slices.Contains(d.files, old) {
			return ErrNotListed
		}
	}
	if err := w.parquet.Close(); err != nil {
		return err
	}
	w.about.Bytes = w.parquet.Size()
	e := &entry{File: w.about}
	if err := w.file.CommitAs(d.path(e)); err != nil {
		_ = durable.Remove(d.path(e)) // only the sync after the rename may have failed
		return err
	}
	if d.bytes = 0; w.replaces == nil {
		d.files, d.through = append(d.files, e), e.To
		return nil
	}
	at := slices.Index(d.files, w.replaces[0])
	d.files = slices.Replace(d.files, at, at+len(w.replaces), e)
	for _, old := range w.replaces {
		_ = d.takeAway(old, w.asideDir) // else the next start deletes it
	}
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

func (w *Writer) fail(err error) {
	if err != nil {
		w.err = fmt.Errorf("write base table of stream %q: %w", w.stream, err)
	}
}
