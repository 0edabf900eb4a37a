// Package table holds the current rows of a CREATE TABLE, and turns statements,
// messages and files into changes: rows with a weight of +1 or -1.
//
// Working out a change leaves the table as it is, so that a statement which breaks
// a constraint has no effect. Rows keep the order in which they were inserted.
package table

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// Table is a table's rows.
type Table struct {
	def *catalog.Table
	// slots holds each row in its stored form, or "" where one was deleted.
	slots []string
	live  int
	// A table with no key has no index until a row is deleted. An identity lies in the first keyWidth columns.
	index
	indexed  bool
	keyWidth int

	message         *draft
	values, changed []row.Value
	scratch         []byte
}

// New returns an empty table.
func New(def *catalog.Table) *Table {
	t := &Table{def: def, index: index{seed: maphash.MakeSeed()}, keyWidth: len(def.Columns)}
	if len(def.Key) > 0 {
		t.indexed, t.keyWidth = true, slices.Max(def.Key)+1
	}
	return t
}

// Definition returns the table's statement.
func (t *Table) Definition() *catalog.Table { return t.def }

// Len returns the number of rows.
func (t *Table) Len() int { return t.live }

// Apply makes changes. A row that follows a deletion takes its place, as after an UPDATE.
func (t *Table) Apply(changes *row.Batch) {
	freed := noSlot
	for i, weight := range changes.Weights {
		t.changed = changes.Row(i, t.changed)
		if weight < 0 {
			freed = t.remove(t.changed)
			continue
		}
		t.put(freed, t.changed)
		freed = noSlot
	}
	if len(t.slots) > 2*t.live+row.BatchRows {
		t.slots = slices.DeleteFunc(t.slots, func(stored string) bool { return stored == "" })
		t.reindex()
	}
}

// Rows returns the rows as they are now, whatever changes later, with the needed columns loaded.
func (t *Table) Rows(needs []bool) iter.Seq[*row.Batch] {
	return t.batches(slices.Clone(t.slots), needs)
}

// RowWithKey is Rows for the one row, if any, that has a primary key.
func (t *Table) RowWithKey(key []row.Value, needs []bool) iter.Seq[*row.Batch] {
	return t.batches([]string{t.withValues(key)}, needs)
}

// withValues returns the stored row whose primary key has some values, or "".
func (t *Table) withValues(key []row.Value) string {
	t.sought = t.sought[:0]
	for _, v := range key {
		t.sought = row.AppendKey(t.sought, v)
	}
	return t.withKey(t.sought)
}

func (t *Table) batches(slots []string, needs []bool) iter.Seq[*row.Batch] {
	return func(yield func(*row.Batch) bool) {
		b := row.NewBatch(t.def.Columns)
		var stored []byte
		for _, slot := range slots {
			if slot == "" {
				continue
			}
			stored = append(stored[:0], slot...)
			r := row.Reader{Rest: stored}
			for c, needed := range needs {
				if v := readValue(&r, needed); needed {
					b.Cols[c].Append(v)
				}
			}
			if b.Weights = append(b.Weights, 1); b.Len() == row.BatchRows {
				if !yield(b) {
					return
				}
				b.Truncate(0)
			}
		}
		if b.Len() > 0 {
			yield(b)
		}
	}
}

func appendStored(to []byte, values []row.Value) []byte {
	for _, v := range values {
		to = row.AppendValue(to, v)
	}
	return to
}

// encode returns a row's stored form, which is valid until the next encoding or decoding.
func (t *Table) encode(values []row.Value) []byte {
	t.scratch = appendStored(t.scratch[:0], values)
	return t.scratch
}

// decode returns values that are valid until the next call.
func (t *Table) decode(stored string) []row.Value {
	t.values = t.decodeFirst(len(t.def.Columns), stored, t.values)
	return t.values
}

// decodeFirst returns some of a row's values in buf's memory. Text shares that of the row.
func (t *Table) decodeFirst(count int, stored string, buf []row.Value) []row.Value {
	t.scratch, buf = append(t.scratch[:0], stored...), buf[:0]
	r := row.Reader{Rest: t.scratch}
	for range count {
		if kind, text := takeText(&r); kind != row.Null {
			buf = append(buf, row.Value{Type: kind, S: stored[len(stored)-len(r.Rest)-len(text):][:len(text)]})
		} else {
			buf = append(buf, r.Value())
		}
	}
	return buf
}

// takeText reads a TEXT or an INTERVAL without copying it. Of anything else it reads nothing, and returns Null.
func takeText(r *row.Reader) (kind row.Type, text []byte) {
	if len(r.Rest) == 0 || row.Type(r.Rest[0]) != row.Text && row.Type(r.Rest[0]) != row.Interval {
		return row.Null, nil
	}
	kind = row.Type(r.Byte())
	return kind, r.Take(r.Uvarint())
}

// readValue gives only the type of text that is not needed.
func readValue(r *row.Reader, needed bool) row.Value {
	if !needed {
		if kind, _ := takeText(r); kind != row.Null {
			return row.Value{Type: kind}
		}
	}
	return r.Value()
}

func (t *Table) put(slot int32, values []row.Value) {
	if slot == noSlot {
		slot, t.slots = int32(len(t.slots)), append(t.slots, "")
	}
	t.slots[slot] = string(t.encode(values))
	t.live++
	if t.indexed {
		t.link(slot, values)
	}
}

// AppendRow appends the stored form of row i of changes: its weight, then its values.
func AppendRow(to []byte, changes *row.Batch, i int) []byte {
	to = binary.AppendVarint(to, changes.Weights[i])
	for c := range changes.Cols {
		to = row.AppendValue(to, changes.Cols[c].Value(i))
	}
	return to
}

// ReadRows appends to a batch the needed columns of the rows that AppendRow wrote.
func ReadRows(stored []byte, needs []bool, into *row.Batch) error {
	r := row.Reader{Rest: stored}
	for len(r.Rest) > 0 {
		into.Weights = append(into.Weights, r.Varint())
		for c, needed := range needs {
			v := readValue(&r, needed)
			if !v.IsNull() && v.Type != into.Cols[c].Type {
				return row.ErrEncoding
			}
			if needed {
				into.Cols[c].Append(v)
			}
		}
	}
	return r.Err
}
