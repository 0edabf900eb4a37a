// Package table holds the current rows of a CREATE TABLE, and turns statements,
// messages and files into changes: rows with a weight of +1 or -1.
//
// Working out a change leaves the table as it is, so that a statement which breaks
// a constraint has no effect. Rows keep the order in which they were inserted.
package table

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

const noSlot = -1

// Table is a table's rows.
type Table struct {
	def *catalog.Table
	// slots holds each row in its stored form, or "" where one was deleted.
	slots []string
	live  int
	// first and next chain the slots that share an identity: the primary key, or
	// else the whole row. A table with no key has no index until a row is deleted.
	first map[string]int32
	next  []int32

	values  []row.Value
	scratch []byte
}

// New returns an empty table.
func New(def *catalog.Table) *Table {
	t := &Table{def: def}
	if len(def.Key) > 0 {
		t.first = map[string]int32{}
	}
	return t
}

// Definition returns the table's statement.
func (t *Table) Definition() *catalog.Table { return t.def }

// Len returns the number of rows.
func (t *Table) Len() int { return t.live }

// Apply makes changes. A row that follows a deletion takes its place, as after an UPDATE.
func (t *Table) Apply(changes *row.Batch) {
	freed := int32(noSlot)
	var values []row.Value
	for i, weight := range changes.Weights {
		values = changes.Row(i, values)
		if weight < 0 {
			freed = t.remove(values)
			continue
		}
		t.put(freed, t.encode(values))
		freed = noSlot
	}
	if len(t.slots) > 2*t.live+row.BatchRows {
		t.slots = slices.DeleteFunc(t.slots, func(stored string) bool { return stored == "" })
		t.index()
	}
}

// Rows returns the rows as they are now, whatever changes later, with the needed columns loaded.
func (t *Table) Rows(needs []bool) iter.Seq[*row.Batch] {
	return t.batches(slices.Clone(t.slots), needs)
}

// RowWithKey is Rows for the one row, if any, that has a primary key.
func (t *Table) RowWithKey(key []row.Value, needs []bool) iter.Seq[*row.Batch] {
	var identity []byte
	for _, v := range key {
		identity = row.AppendKey(identity, v)
	}
	if slot, found := t.first[string(identity)]; found {
		return t.batches([]string{t.slots[slot]}, needs)
	}
	return t.batches(nil, needs)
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
				if v := r.Value(); needed {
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

func (t *Table) encode(values []row.Value) string {
	t.scratch = t.scratch[:0]
	for _, v := range values {
		t.scratch = row.AppendValue(t.scratch, v)
	}
	return string(t.scratch)
}

// decode returns values that are valid until the next call.
func (t *Table) decode(stored string) []row.Value {
	t.scratch, t.values = append(t.scratch[:0], stored...), t.values[:0]
	for r := (row.Reader{Rest: t.scratch}); len(r.Rest) > 0; {
		t.values = append(t.values, r.Value())
	}
	return t.values
}

func (t *Table) keyOf(values []row.Value) string {
	t.scratch = t.scratch[:0]
	for _, c := range t.def.Key {
		t.scratch = row.AppendKey(t.scratch, values[c])
	}
	return string(t.scratch)
}

func (t *Table) identity(stored string) string {
	if len(t.def.Key) == 0 {
		return stored
	}
	return t.keyOf(t.decode(stored))
}

func (t *Table) put(slot int32, stored string) {
	if slot == noSlot {
		slot, t.slots = int32(len(t.slots)), append(t.slots, "")
	}
	t.slots[slot] = stored
	t.live++
	if t.first != nil {
		t.link(slot)
	}
}

func (t *Table) link(slot int32) {
	if int(slot) >= len(t.next) {
		t.next = append(t.next, make([]int32, int(slot)+1-len(t.next))...)
	}
	identity := t.identity(t.slots[slot])
	head, found := t.first[identity]
	if !found {
		head = noSlot
	}
	t.next[slot], t.first[identity] = head, slot
}

func (t *Table) index() {
	t.first, t.next = make(map[string]int32, t.live), nil
	for slot, stored := range t.slots {
		if stored != "" {
			t.link(int32(slot))
		}
	}
}

// copies yields the slots that hold exactly a row, each with the slot before it in the chain.
func (t *Table) copies(stored string) iter.Seq2[int32, int32] {
	if t.first == nil {
		t.index()
	}
	return func(yield func(slot, previous int32) bool) {
		slot, found := t.first[t.identity(stored)]
		for previous := int32(noSlot); found && slot != noSlot; previous, slot = slot, t.next[slot] {
			if t.slots[slot] == stored && !yield(slot, previous) {
				return
			}
		}
	}
}

func (t *Table) remove(values []row.Value) int32 {
	stored := t.encode(values)
	for slot, previous := range t.copies(stored) {
		switch identity := t.identity(stored); {
		case previous != noSlot:
			t.next[previous] = t.next[slot]
		case t.next[slot] != noSlot:
			t.first[identity] = t.next[slot]
		default:
			delete(t.first, identity)
		}
		t.slots[slot] = ""
		t.live--
		return slot
	}
	return noSlot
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
			v := r.Value()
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
