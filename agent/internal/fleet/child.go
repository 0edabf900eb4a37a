package fleet

import (
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/table"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// maxCount keeps the sum of many children's counts within a BIGINT.
const maxCount = 1 << 48

// Child is what a parent keeps about one store that reports to it.
type Child struct {
	Name string `json:"name"`
	// Reported is the Version of the latest Report.
	Reported int64 `json:"reported,omitempty"`
	// Heard is the parent's wall time at the last message.
	Heard int64 `json:"heard"`
	// Replaced says that another store has taken over the name, as after a reflash.
	Replaced bool                 `json:"replaced,omitempty"`
	Views    map[string]*Progress `json:"views"`
}

// Progress is how far a child's messages for one view have come.
type Progress struct {
	// Received is the highest Number so far.
	Received int64 `json:"received"`
	// Floor is the Since of the latest sending of everything. Older messages have nothing to add.
	Floor int64 `json:"floor"`
	// Resend is not 0 from when a message is missed until the child sends everything.
	Resend int64  `json:"resend,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Of returns the progress of a view.
func (c *Child) Of(view string) *Progress {
	if c.Views[view] == nil {
		c.Views[view] = &Progress{}
	}
	return c.Views[view]
}

// Note counts a message, and asks for a resend if one before it is missing.
func (p *Progress) Note(s *States) {
	if s.Since == s.Version && s.Since > p.Floor {
		// A child that was restored from a backup starts again from a lower number.
		p.Received, p.Resend, p.Error = s.Number, 0, ""
	}
	if p.Floor = max(p.Floor, s.Since); s.Version >= p.Floor {
		p.Expect(s.Number-1, s.Version)
		p.Received = max(p.Received, s.Number)
	}
}

// Expect asks for a resend unless a message with that Number has come. version is that of the message which says so.
func (p *Progress) Expect(number, version int64) {
	if number > p.Received && version >= p.Floor {
		p.Received, p.Resend = number, version
	}
}

// Replace returns the changes that put a message's states in place of older ones from the same store.
func Replace(t *table.Table, f *catalog.Fleet, s *States, floor int64) (*row.Batch, error) {
	columns := t.Definition().Columns
	rows, all := row.NewBatch(columns), slices.Repeat([]bool{true}, len(columns))
	for i, values := range slices.Concat(s.Gone, s.Rows) {
		live := i >= len(s.Gone)
		if err := check(values, live, f); err != nil {
			return nil, err
		}
		var group []byte
		for _, key := range values[:f.Keys] {
			group = row.AppendKey(group, key)
		}
		stored := make([]row.Value, len(columns))
		stored[catalog.OriginColumn], stored[catalog.GroupColumn] = row.TextValue(s.Store), row.TextValue(base64.RawStdEncoding.EncodeToString(group))
		stored[catalog.VersionColumn], stored[catalog.LiveColumn] = row.IntValue(s.Version), row.BoolValue(live)
		copy(stored[catalog.FirstStateColumn:], values)
		// A group that only grows keeps what an older message says of it, since the child may have lost it since.
		news := s.Version >= floor || !f.Shrinks
		for held := range t.RowWithKey(stored[:catalog.VersionColumn], all) {
			news = news && held.Cols[catalog.VersionColumn].Ints[0] < s.Version
		}
		if news {
			rows.AppendRow(stored, 1)
		}
	}
	return t.Insert(rows, catalog.Replace)
}

func check(values []row.Value, live bool, f *catalog.Fleet) error {
	width := f.Keys
	if live {
		width = f.Width
	}
	if len(values) != width {
		return fmt.Errorf("a group has %d values, not %d", len(values), width)
	}
	for i, v := range values {
		if want := f.Children.Columns[catalog.FirstStateColumn+i].Type; !v.IsNull() && v.Type != want {
			return fmt.Errorf("value %d of a group is %s, not %s", i+1, v.Type, want)
		}
		if slices.Contains(f.Counts, i) && (v.IsNull() || v.I < 0 || v.I > maxCount) {
			return fmt.Errorf("value %d of a group is %s, which is no count", i+1, v)
		}
	}
	return nil
}

// Remove returns the changes that delete some rows of a table of states.
func Remove(t *table.Table, doomed func(stored []row.Value) bool) *row.Batch {
	columns := t.Definition().Columns
	changes := row.NewBatch(columns)
	var stored []row.Value
	for rows := range t.Rows(slices.Repeat([]bool{true}, len(columns))) {
		for i := range rows.Len() {
			if stored = rows.Row(i, stored); doomed(stored) {
				changes.AppendRow(stored, -1)
			}
		}
	}
	return changes
}
