package table

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// messageDraft returns an empty draft that reuses the memory of the last message's, unless that was large.
func (t *Table) messageDraft() *draft {
	const rowsKept = 64
	if t.message == nil || t.message.changes.Len() > rowsKept {
		t.message = &draft{Table: t, changes: row.NewBatch(t.def.Columns)}
	}
	t.message.changes.Truncate(0)
	return t.message
}

// Upsert returns the changes by which a message's rows replace those with their keys. A NULL stands for
// the column's default, since a message cannot say DEFAULT. The result is valid until the next message.
func (t *Table) Upsert(rows *row.Batch) (*row.Batch, error) {
	d := t.messageDraft()
	if rows.Len() > 1 {
		d.keyed = map[string]string{}
		defer func() { d.keyed = nil }()
	}
	for i := range rows.Len() {
		t.changed = rows.Row(i, t.changed)
		for c, v := range t.changed {
			if v.IsNull() {
				t.changed[c] = t.def.Defaults[c]
			}
		}
		if err := d.insert(t.changed, catalog.Replace); err != nil {
			return nil, err
		}
	}
	return d.changes, nil
}

// DeleteKey returns the change that removes the row with a primary key, if there is one. It is valid until the next message.
func (t *Table) DeleteKey(key []row.Value) *row.Batch {
	d := t.messageDraft()
	if stored := t.withValues(key); stored != "" {
		d.changes.AppendRow(t.decode(stored), -1)
	}
	return d.changes
}
