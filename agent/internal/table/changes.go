package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// ErrChanged means that a row to update or delete has changed since it was read.
var ErrChanged = errors.New("a row changed while the statement ran")

// draft is changes in the making.
type draft struct {
	*Table
	changes *row.Batch
	// keyed has the row that the changes so far leave under each key that they touch, or "". It may be nil for one row.
	keyed map[string]string
}

func (t *Table) newDraft() *draft {
	return &draft{Table: t, changes: row.NewBatch(t.def.Columns), keyed: map[string]string{}}
}

func (d *draft) holder(key []byte) string {
	if stored, touched := d.keyed[string(key)]; touched {
		return stored
	}
	return d.withKey(key)
}

// claim checks a new row against the constraints and gives it its key. It returns false if the row is to be ignored.
func (d *draft) claim(values []row.Value, onConflict catalog.Conflict) (bool, error) {
	for c, v := range values {
		if v.IsNull() && d.def.NotNull[c] {
			return false, fmt.Errorf("table %s: %s must not be NULL", d.def.Name, d.def.Columns[c].Name)
		}
	}
	if len(d.def.Key) == 0 {
		return true, nil
	}
	key := d.identify(values)
	switch holder := d.holder(key); {
	case holder == "":
	case onConflict == catalog.Fail:
		return false, fmt.Errorf("table %s: duplicate primary key %s", d.def.Name, d.describeKey(values))
	case onConflict == catalog.Ignore || holder == string(d.encode(values)):
		return false, nil
	default:
		d.changes.AppendRow(d.decode(holder), -1)
	}
	if d.keyed != nil {
		d.keyed[string(key)] = string(d.encode(values))
	}
	return true, nil
}

func (d *draft) insert(values []row.Value, onConflict catalog.Conflict) error {
	wanted, err := d.claim(values, onConflict)
	if wanted {
		d.changes.AppendRow(values, 1)
	}
	return err
}

func (t *Table) describeKey(values []row.Value) string {
	parts := make([]string, len(t.def.Key))
	for i, c := range t.def.Key {
		parts[i] = fmt.Sprintf("%s = %.100s", t.def.Columns[c].Name, row.AppendJSON(nil, values[c]))
	}
	return strings.Join(parts, ", ")
}

// Insert returns the changes that add rows.
func (t *Table) Insert(rows *row.Batch, onConflict catalog.Conflict) (*row.Batch, error) {
	d := t.newDraft()
	var values []row.Value
	for i := range rows.Len() {
		values = rows.Row(i, values)
		if err := d.insert(values, onConflict); err != nil {
			return nil, err
		}
	}
	return d.changes, nil
}

// Update returns the changes for pairs, each an old row's columns followed by the new row's.
// Keys are checked as of the end, so that rows may swap them.
func (t *Table) Update(pairs *row.Batch) (*row.Batch, error) {
	width := len(t.def.Columns)
	older, newer := &row.Batch{Cols: pairs.Cols[:width], Weights: pairs.Weights}, &row.Batch{Cols: pairs.Cols[width:], Weights: pairs.Weights}
	if err := t.requireRows(older); err != nil {
		return nil, err
	}
	d := t.newDraft()
	var before, after []row.Value
	for i := 0; i < pairs.Len() && len(t.def.Key) > 0; i++ {
		before = older.Row(i, before)
		d.keyed[string(t.identify(before))] = ""
	}
	for i := range pairs.Len() {
		before, after = older.Row(i, before), newer.Row(i, after)
		if _, err := d.claim(after, catalog.Fail); err != nil {
			return nil, err
		}
		if !slices.Equal(before, after) {
			d.changes.AppendRow(before, -1)
			d.changes.AppendRow(after, 1)
		}
	}
	return d.changes, nil
}

// Delete returns the changes that remove rows.
func (t *Table) Delete(rows *row.Batch) (*row.Batch, error) {
	return &row.Batch{Cols: rows.Cols, Weights: slices.Repeat([]int64{-1}, rows.Len())}, t.requireRows(rows)
}

func (t *Table) requireRows(rows *row.Batch) error {
	for stored, wanted := range t.count(rows) {
		head, _ := t.chain(t.identify(t.decode(stored)))
		for range t.copies(head, []byte(stored)) {
			if wanted--; wanted == 0 {
				break
			}
		}
		if wanted > 0 {
			return ErrChanged
		}
	}
	return nil
}

func (t *Table) count(rows *row.Batch) map[string]int {
	counts := map[string]int{}
	var values []row.Value
	for i := range rows.Len() {
		values = rows.Row(i, values)
		counts[string(t.encode(values))]++
	}
	return counts
}

// Replace returns the fewest changes that make rows, which meet the constraints, the whole table.
func (t *Table) Replace(rows *row.Batch) *row.Batch {
	changes, missing := row.NewBatch(t.def.Columns), t.count(rows)
	for _, stored := range t.slots {
		if missing[stored] > 0 {
			missing[stored]--
		} else if stored != "" {
			changes.AppendRow(t.decode(stored), -1)
		}
	}
	var values []row.Value
	for i := range rows.Len() {
		values = rows.Row(i, values)
		if stored := string(t.encode(values)); missing[stored] > 0 {
			missing[stored]--
			changes.AppendRow(values, 1)
		}
	}
	return changes
}

// CheckKeys says why rows that were stored under an earlier definition do not suit the primary key, if they do not.
func (t *Table) CheckKeys() error {
	if len(t.def.Key) == 0 || t.first.Len() == t.live {
		return nil
	}
	for slot, stored := range t.slots {
		if stored != "" && t.next[slot] != noSlot {
			return fmt.Errorf("table %s: several stored rows have the primary key %s", t.def.Name, t.describeKey(t.decode(stored)))
		}
	}
	return nil
}
