// Package base keeps each stream's rows in log order in local Parquet files, each
// row with its log position, so that the log itself can be dropped. It is not
// offered as an API.
//
// A file appears whole or not at all, and never changes. Damage to it gives an
// error, never a wrong row. One goroutine at a time may call into the package,
// but writers, scans and removals may interleave freely.
//
// docs/storage.md gives the format.
package base

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"sort"
	"strings"

	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	formatVersion = 1
	versionKey    = "crocoedge.base"
	// PositionColumn is a BIGINT that a scan's schema may name, to get each row's log position.
	PositionColumn = "_position"
)

func folderOf(stream string) string {
	return strings.ReplaceAll(url.QueryEscape(strings.ToLower(stream)), ".", "%2E")
}

// Tables is the base tables of all streams. Stream names match ignoring case.
type Tables struct {
	// TimeColumn, if set, names the column that held a stream's event time at a log position, or gives "".
	TimeColumn func(stream string, position uint64) string

	dir     string
	folders map[string]*folder
	// writers counts the files begun.
	writers int
}

// folder is one stream's files.
type folder struct {
	dir string
	// files are in log order.
	files   []*entry
	through uint64
	// marked is the position in the name of the marker that stands for a removed last file, or 0.
	marked uint64
	// bytes is the size of files, or 0 if that has to be added up again.
	bytes int64
}

// Open lists the files in dir, without opening any, and removes unfinished and replaced ones.
func Open(dir string) (*Tables, error) {
	if err := durable.MkdirAll(dir); err != nil {
		return nil, fmt.Errorf("open base tables: %w", err)
	}
	folders, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("open base tables: %w", err)
	}
	t := &Tables{dir: dir, folders: map[string]*folder{}}
	for _, found := range folders {
		if !found.IsDir() {
			continue
		}
		d := &folder{dir: filepath.Join(dir, found.Name())}
		if err := d.list(); err != nil {
			return nil, fmt.Errorf("open base tables: %w", err)
		}
		t.folders[found.Name()] = d
	}
	return t, nil
}

func (d *folder) list() error {
	dir, err := os.Open(d.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	for err == nil {
		var names []string
		names, err = dir.Readdirnames(256)
		for _, name := range names {
			d.notice(name)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	d.dropReplaced()
	return nil
}

// notice takes in one name. A leftover that cannot be deleted only wastes space.
func (d *folder) notice(name string) {
	if e, ok := parseName(name); ok {
		d.files, d.through = append(d.files, e), max(d.through, e.To)
	} else if n, ok := parseNumbers(name, throughSuffix); ok && len(n) == 1 {
		if d.marked != 0 {
			_ = durable.Remove(d.marker(min(d.marked, n[0])))
		}
		d.marked, d.through = max(d.marked, n[0]), max(d.through, n[0])
	} else if strings.HasPrefix(name, ".") && strings.HasSuffix(name, durable.TempSuffix) {
		_ = durable.Remove(filepath.Join(d.dir, name))
	}
}

// dropReplaced orders the files, and finishes a merge or a rewrite that a crash cut
// short: a file gives way to one with a wider range, or the same range and fewer rows.
func (d *folder) dropReplaced() {
	order.Sort(d.files, func(a, b *entry) int {
		// A short name has 0 rows, which wraps round to sort last.
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(b.To, a.To), cmp.Compare(uint64(a.Rows-1), uint64(b.Rows-1)))
	})
	kept := d.files[:0]
	for _, e := range d.files {
		if len(kept) > 0 && e.To <= kept[len(kept)-1].To {
			_ = durable.Remove(d.path(e))
		} else {
			kept = append(kept, e)
		}
	}
	d.files = kept
}

func (t *Tables) folder(stream string) *folder {
	name := folderOf(stream)
	if t.folders[name] == nil {
		t.folders[name] = &folder{dir: filepath.Join(t.dir, name)}
	}
	return t.folders[name]
}

// Through returns a position before which every row of the stream has been in a
// file, or 0 if none has. Removing files does not lower it.
func (t *Tables) Through(stream string) uint64 { return t.folder(stream).through }

// Files returns a stream's files in log order. It opens only those with short names, once.
func (t *Tables) Files(stream string) []File {
	d := t.folder(stream)
	files := make([]File, len(d.files))
	for i, e := range d.files {
		if e.short && !e.described {
			t.describe(stream, e)
		}
		files[i] = e.File
	}
	return files
}

// describe learns from a file's footer what its short name leaves out.
func (t *Tables) describe(stream string, e *entry) {
	d := t.folder(stream)
	d.measure(e)
	e.described = true
	file, err := openFile(d.path(e))
	if err != nil {
		return // a scan will report it
	}
	defer file.close()
	whole, timeColumn := noRows(e.From, e.To), t.timeColumn(stream, e.From, file.stored)
	for group := range file.Groups() {
		whole.add(partOf(e.File, file.Reader, file.stored, group, timeColumn))
	}
	if whole.Rows > 0 {
		e.Oldest, e.Newest, e.Rows = whole.Oldest, whole.Newest, whole.Rows
	}
}

// timeColumn finds the event time among the columns of the file that starts at a position, or gives -1.
func (t *Tables) timeColumn(stream string, position uint64, stored row.Schema) int {
	if t.TimeColumn == nil {
		return -1
	}
	if at := stored.Index(t.TimeColumn(stream, position)); at >= 0 && stored[at].Type == row.Timestamp {
		return at
	}
	return -1
}

// Bytes returns the size of all listed files. It is cheap unless they have changed.
func (t *Tables) Bytes() (bytes int64) {
	for _, d := range t.folders {
		if d.bytes == 0 {
			for _, e := range d.files {
				d.measure(e)
				d.bytes += e.Bytes
			}
		}
		bytes += d.bytes
	}
	return bytes
}

func (d *folder) measure(e *entry) {
	if e.Bytes == 0 {
		if info, err := os.Stat(d.path(e)); err == nil {
			e.Bytes = info.Size()
		}
	}
}

// within returns the files that may have rows with from <= position < to.
func (d *folder) within(from, to uint64) []*entry {
	first := sort.Search(len(d.files), func(i int) bool { return d.files[i].To > from })
	end := sort.Search(len(d.files), func(i int) bool { return d.files[i].From >= to })
	if from >= to || first >= end {
		return nil
	}
	return d.files[first:end]
}

func (d *folder) path(e *entry) string {
	if e.movedTo != "" {
		return e.movedTo
	}
	return filepath.Join(d.dir, e.name())
}

func (d *folder) marker(position uint64) string {
	return filepath.Join(d.dir, fmt.Sprintf("%016x%s", position, throughSuffix))
}
