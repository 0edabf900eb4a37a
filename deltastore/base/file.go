package base

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	fileSuffix    = ".parquet"
	throughSuffix = ".through"
)

// File describes a base file, or a part of one. From and To identify a file.
type File struct {
	// The rows have From <= position < To.
	From, To uint64
	// Oldest and Newest enclose the rows' event times. Where those are not known, as
	// in a table, they are the ends of int64, so that the file never seems to have expired.
	Oldest, Newest int64
	// Rows is 0 if it is not known: the file has a short name and a damaged footer.
	Rows, Bytes int64
}

// Dated reports whether the event times are known.
func (f File) Dated() bool { return f.Oldest != math.MinInt64 || f.Newest != math.MaxInt64 }

func undated(from, to uint64) File {
	return File{From: from, To: to, Oldest: math.MinInt64, Newest: math.MaxInt64}
}

// noRows is a File to add parts to.
func noRows(from, to uint64) File {
	return File{From: from, To: to, Oldest: math.MaxInt64, Newest: math.MinInt64}
}

func (f *File) add(part File) {
	f.Oldest, f.Newest, f.Rows = min(f.Oldest, part.Oldest), max(f.Newest, part.Newest), f.Rows+part.Rows
}

func (f File) shortName() string { return fmt.Sprintf("%016x-%016x%s", f.From, f.To, fileSuffix) }

func (f File) longName() string {
	return fmt.Sprintf("%016x-%016x-%016x-%016x-%016x-%016x%s", f.From, f.To, uint64(f.Oldest), uint64(f.Newest), f.Rows, f.Bytes, fileSuffix)
}

// entry is a listed file.
type entry struct {
	File
	// short says that the name has only the positions, and described that the footer has given the rest.
	short, described bool
	// scans counts those that have yet to pass the file.
	scans int
	// movedTo is where they find it once it has left the list. If doomed, the last of them deletes it.
	movedTo string
	doomed  bool
}

func (e *entry) name() string {
	if e.short {
		return e.shortName()
	}
	return e.longName()
}

func parseName(name string) (*entry, bool) {
	n, ok := parseNumbers(name, fileSuffix)
	switch {
	case ok && len(n) == 2:
		return &entry{File: undated(n[0], n[1]), short: true}, n[0] < n[1]
	case ok && len(n) == 6:
		e := &entry{File: File{n[0], n[1], int64(n[2]), int64(n[3]), int64(n[4]), int64(n[5])}}
		return e, e.From < e.To && e.Oldest <= e.Newest && e.Rows > 0 && e.Bytes > 0
	}
	return nil, false
}

func parseNumbers(name, suffix string) (numbers []uint64, ok bool) {
	if name, ok = strings.CutSuffix(name, suffix); !ok || name != strings.ToLower(name) {
		return nil, false
	}
	for digits := range strings.SplitSeq(name, "-") {
		n, err := strconv.ParseUint(digits, 16, 64)
		if err != nil || len(digits) != 16 {
			return nil, false
		}
		numbers = append(numbers, n)
	}
	return numbers, true
}

// partOf describes a row group of a file by its statistics. timeColumn is -1 if there is none.
func partOf(f File, r *columnar.Reader, stored row.Schema, group, timeColumn int) File {
	part := undated(f.From, f.To)
	part.Rows = int64(r.Rows(group))
	if low, high, ok := r.Range(group, len(stored)-1); ok {
		part.From, part.To = uint64(low), uint64(high)+1
	}
	if timeColumn >= 0 {
		if times := r.Summary(group, timeColumn, row.Timestamp); times.Known && times.Nulls == 0 {
			part.Oldest, part.Newest = times.Min.I, times.Max.I
		}
	}
	return part
}
