// Package base keeps each stream's rows in log order in local Parquet files, each
// row with its log position, so that the log itself can be dropped. It is not
// offered as an API.
//
// A file appears whole or not at all, and never changes. Damage to it gives an
// error, never a wrong row. One goroutine at a time may call into the package,
// but writers and scans may interleave freely.
//
// # Format 1
//
//	<stream>/<from>-<to>.parquet
//
// <stream> is the name in lower case, escaped as in a URL's query, dots too. The
// file holds the rows with from <= position < to; both are 16 hexadecimal digits,
// and ranges do not overlap. It is a local file of package columnar with the
// stream's columns as they were then, followed by the BIGINT _position, which
// never falls. The footer has the version under the key crocoedge.base. A hidden
// name that ends in .tmp is an unfinished file. Other names are left alone.
package base

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/durable"
)

const (
	formatVersion  = 1
	versionKey     = "crocoedge.base"
	positionColumn = "_position"
)

// span is a range of log positions, and so names a file.
type span struct{ from, to uint64 }

func (s span) fileName() string { return fmt.Sprintf("%016x-%016x.parquet", s.from, s.to) }

func parseSpan(name string) (span, bool) {
	first, second, _ := strings.Cut(strings.TrimSuffix(name, ".parquet"), "-")
	from, _ := strconv.ParseUint(first, 16, 64)
	to, _ := strconv.ParseUint(second, 16, 64)
	s := span{from, to}
	return s, from < to && s.fileName() == name
}

func folderOf(stream string) string {
	return strings.ReplaceAll(url.QueryEscape(strings.ToLower(stream)), ".", "%2E")
}

// Tables is the base tables of all streams.
type Tables struct {
	dir string
	// files lists each folder's files in order. A list is only appended to, so a scan can keep it.
	files map[string][]span
	// bytes is valid once measured is set.
	bytes    int64
	measured bool
}

// Open lists the files in dir, without opening any, and removes unfinished ones.
func Open(dir string) (*Tables, error) {
	if err := durable.MkdirAll(dir); err != nil {
		return nil, fmt.Errorf("open base tables: %w", err)
	}
	folders, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("open base tables: %w", err)
	}
	t := &Tables{dir: dir, files: map[string][]span{}}
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		if t.files[folder.Name()], err = listFiles(filepath.Join(dir, folder.Name())); err != nil {
			return nil, fmt.Errorf("open base tables: %w", err)
		}
	}
	return t, nil
}

func listFiles(dir string) ([]span, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	var files []span
	for _, name := range names {
		if s, ok := parseSpan(name); ok {
			files = append(files, s)
		} else if strings.HasPrefix(name, ".") && strings.HasSuffix(name, durable.TempSuffix) {
			_ = os.Remove(filepath.Join(dir, name)) // one that stays only wastes space
		}
	}
	slices.SortFunc(files, func(a, b span) int { return cmp.Compare(a.to, b.to) })
	return files, nil
}

// Through returns a position before which every row of the stream is in a file,
// or 0 if it has none. Stream names match ignoring case.
func (t *Tables) Through(stream string) uint64 {
	files := t.files[folderOf(stream)]
	if len(files) == 0 {
		return 0
	}
	return files[len(files)-1].to
}

// Bytes returns the size of all committed files. Only the first call asks the disk.
func (t *Tables) Bytes() int64 {
	if !t.measured {
		t.bytes, t.measured = 0, true
		for folder, files := range t.files {
			for _, file := range files {
				if info, err := os.Stat(t.path(folder, file)); err == nil {
					t.bytes += info.Size()
				}
			}
		}
	}
	return t.bytes
}

func (t *Tables) path(folder string, file span) string {
	return filepath.Join(t.dir, folder, file.fileName())
}
