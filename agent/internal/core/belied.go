package core

import (
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

// alertOnBelied shows the alerts, once and late, the rows of a logged block whose false summary misled them.
func (c *Core) alertOnBelied(s *source, m payload.Message, position int64) {
	var through int64
	key := keyOf(distrustPrefix, s.def.Name)
	if c.loadNumbers(key, &through); position < through || !c.watchful() || !slices.Contains(c.sources, s) {
		return
	}
	through = position + 1
	c.saveNumbers(key, &through)
	needs := make([]bool, len(s.def.Columns))
	c.markAlertColumns(s, needs)
	d, err := newDecoder(s.def, needs) // The gate's own may be in use.
	if err != nil {
		return
	}
	rows := row.NewBatch(s.def.Columns)
	if _, err := d.decode(m, rows); err != nil {
		return
	}
	// After a lie that changed no verdict, such as a wrong sum, old rows could only fire an alert a second time.
	if block, err := d.Summarize(m); err == nil && escapes(rows, &block.Summary, needs) {
		c.alertOnRows(s, rows, slices.Repeat([]alert.Arrival{{Moment: c.moment(), Replayed: true}}, rows.Len()))
		c.commitSoon()
	}
}

// escapes reports whether a needed column has a value outside its summary's range.
func escapes(rows *row.Batch, summary *row.Summary, needs []bool) bool {
	for column, claimed := range summary.Cols {
		for i := 0; needs[column] && claimed.Known && i < rows.Len(); i++ {
			x := rows.Cols[column].Value(i)
			if !x.IsNull() && (claimed.Min.IsNull() || row.Compare(x, claimed.Min) < 0 || row.Compare(x, claimed.Max) > 0) {
				return true
			}
		}
	}
	return false
}
