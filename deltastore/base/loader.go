package base

import (
	"sort"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/row"
)

// loader decodes a scan's row groups. It touches nothing of the Tables, so another goroutine may have it for a while.
type loader struct {
	schema   row.Schema
	needs    []bool
	from, to uint64
	// coders has one for each column, or none.
	coders []columnar.Coder
	spare  row.Vector
}

// parcel is some row groups of a file, and the memory for their rows.
type parcel struct {
	groups []int
	loaded []loadedGroup
}

// loadedGroup is a row group, of which the rows from first up to end are wanted.
type loadedGroup struct {
	cols       []row.Vector
	first, end int
	err        error
}

func (l *loader) fill(p *parcel, file *openedFile) {
	for i, group := range p.groups {
		if i == len(p.loaded) {
			p.loaded = append(p.loaded, loadedGroup{cols: row.NewBatch(l.schema).Cols})
		}
		g := &p.loaded[i]
		if g.first, g.end, g.err = l.wantedRows(file, group); g.err == nil && g.first < g.end {
			g.err = l.load(g.cols, file, group)
		}
	}
}

// wantedRows reads a row group's positions only if an end of the scan falls among them.
func (l *loader) wantedRows(file *openedFile, group int) (first, end int, err error) {
	column := len(file.stored) - 1
	if low, high, ok := file.Range(group, column); ok {
		if uint64(high) < l.from || uint64(low) >= l.to {
			return 0, 0, nil
		}
		if uint64(low) >= l.from && uint64(high) < l.to {
			return 0, file.Rows(group), nil
		}
	}
	if err := file.Read(group, column, &l.spare); err != nil {
		return 0, 0, err
	}
	before := func(position uint64) int {
		return sort.Search(len(l.spare.Ints), func(i int) bool { return uint64(l.spare.Ints[i]) >= position })
	}
	return before(l.from), before(l.to), nil
}

func (l *loader) load(cols []row.Vector, file *openedFile, group int) (err error) {
	for i, c := range l.schema {
		if !l.needsColumn(i) {
			continue
		}
		switch to, at := &cols[i], file.stored.Index(c.Name); {
		case at < 0:
			to.Truncate(0)
			for range file.Rows(group) {
				to.Append(row.Value{})
			}
		case file.stored[at].Type != c.Type:
			if err = file.Read(group, at, &l.spare); err == nil {
				columnar.Convert(&l.spare, to)
			}
		case l.coders != nil:
			err = file.ReadCoded(group, at, to, &l.coders[i])
		default:
			err = file.Read(group, at, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bytes estimates the memory of a loaded row group.
func (l *loader) bytes(file *openedFile, group int) (bytes int64) {
	for i, c := range l.schema {
		if !l.needsColumn(i) {
			continue
		}
		if at := file.stored.Index(c.Name); at >= 0 {
			bytes += file.Bytes(group, at, c.Type)
		} else {
			bytes += 16 * int64(file.Rows(group))
		}
	}
	return bytes
}

func (l *loader) needsColumn(i int) bool { return i < len(l.needs) && l.needs[i] }
