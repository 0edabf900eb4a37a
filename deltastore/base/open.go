package base

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/row"
)

// ScanError says which rows could not be read.
type ScanError struct {
	Stream, Path string
	// Part is a row group of File, or all of it.
	File, Part File
	Err        error
}

func (e *ScanError) Error() string { return fmt.Sprintf("base table %s: %v", e.Path, e.Err) }

func (e *ScanError) Unwrap() error { return e.Err }

// Damaged reports whether the rows are lost, and not just out of reach or in a newer format.
func (e *ScanError) Damaged() bool {
	return errors.Is(e.Err, columnar.ErrDamaged) || errors.Is(e.Err, fs.ErrNotExist) || errors.Is(e.Err, syscall.EIO)
}

func (t *Tables) scanError(stream string, e *entry, part File, cause error) *ScanError {
	return &ScanError{Stream: stream, Path: t.folder(stream).path(e), File: e.File, Part: part, Err: cause}
}

// openedFile is a base file whose footer has been read.
type openedFile struct {
	*columnar.Reader
	file *os.File
	// stored ends with the position.
	stored row.Schema
}

func openFile(path string) (*openedFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &openedFile{file: file}
	if err := f.readFooter(); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *openedFile) readFooter() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if f.Reader, err = columnar.NewReader(f.file, info.Size()); err != nil {
		return err
	}
	version, _ := strconv.Atoi(f.Metadata(versionKey))
	if err := newer.Check("base table", version, formatVersion); err != nil {
		return err
	}
	if f.stored, err = f.Schema(); err != nil {
		return err
	}
	if version < 1 || len(f.stored) == 0 || f.stored[len(f.stored)-1] != (row.Column{Name: PositionColumn, Type: row.Int}) {
		return fmt.Errorf("%w: it is not a base table", columnar.ErrDamaged)
	}
	return nil
}

func (f *openedFile) close() { _ = f.file.Close() }
