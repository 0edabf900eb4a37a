package pairing

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Index is a set of weighted rows, found by a key. The zero Index is empty.
type Index struct {
	// All has the entries, in an order that depends only on the calls of Add.
	All []*Entry

	byRow   map[string]*Entry
	byKey   map[string][]*Entry
	spelled []byte
}

// Entry is a row whose Weight is not 0.
type Entry struct {
	Values []row.Value
	Weight int64
	// Mark is for the index's owner.
	Mark int64

	inAll, inKey int
}

// Find returns a row's entry, or nil.
func (x *Index) Find(values []row.Value) *Entry {
	x.spelled = row.AppendValues(x.spelled[:0], values)
	return x.byRow[string(x.spelled)]
}

// With returns the entries that have a key.
func (x *Index) With(key []byte) []*Entry { return x.byKey[string(key)] }

// Add adds to a row's weight. A row must always come with the same key, which is nil if With is not used.
func (x *Index) Add(key []byte, values []row.Value, weight int64) {
	e := x.Find(values)
	if e == nil {
		e = x.insert(key, values)
	}
	if e.Weight += weight; e.Weight != 0 {
		return
	}
	delete(x.byRow, string(x.spelled))
	last := x.All[len(x.All)-1]
	x.All[e.inAll], last.inAll = last, e.inAll
	if x.All = x.All[:len(x.All)-1]; key == nil {
		return
	}
	if peers := x.With(key); len(peers) == 1 {
		delete(x.byKey, string(key))
	} else {
		last = peers[len(peers)-1]
		peers[e.inKey], last.inKey = last, e.inKey
		x.byKey[string(key)] = peers[:len(peers)-1]
	}
}

func (x *Index) insert(key []byte, values []row.Value) *Entry {
	if x.byRow == nil {
		x.byRow, x.byKey = map[string]*Entry{}, map[string][]*Entry{}
	}
	e := &Entry{Values: slices.Clone(values), inAll: len(x.All), inKey: len(x.With(key))}
	if x.All, x.byRow[string(x.spelled)] = append(x.All, e), e; key != nil {
		x.byKey[string(key)] = append(x.With(key), e)
	}
	return e
}

// Masked returns row i of b in buf's memory, with NULL for each column that is not needed.
func Masked(b *row.Batch, i int, needs []bool, buf []row.Value) []row.Value {
	buf = buf[:0]
	for c, needed := range needs {
		if buf = append(buf, row.Value{}); needed {
			buf[c] = b.Cols[c].Value(i)
		}
	}
	return buf
}
