// Package latest reads a view as a set of gauges: for each key, the numbers of its newest row.
package latest

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/bind"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// MaxKeys bounds the rows of a Table.
const MaxKeys = 2000

// Table holds one row for each key, in the order in which the keys were first seen.
type Table struct {
	View    string
	Columns row.Schema
	// Keys name a row, Times tell its buckets apart, and Numbers are its gauges.
	Keys, Times, Numbers []int
	Rows                 []Row
	// Full says that there were more keys than MaxKeys.
	Full bool
	// AsOf is when the rows were exact.
	AsOf int64

	places map[string]int
	key    []byte
}

// Row is a key's newest. Bounds is nil if none are known, and otherwise has one for each of Numbers.
type Row struct {
	Values []row.Value
	Bounds []report.Bound
}

// New returns an empty table. A view that groups by nothing is keyed by its text columns.
func New(def *catalog.View) *Table {
	t := &Table{View: def.Name, Columns: def.Columns[:def.Columns.Shown()], places: map[string]int{}}
	groupKeys := bind.GroupKeys(def.Select)
	for i, column := range t.Columns {
		switch isKey := slices.Contains(groupKeys, i); {
		case (column.Type == row.Timestamp || column.Type == row.Date) && (isKey || groupKeys == nil):
			t.Times = append(t.Times, i)
		case isKey || groupKeys == nil && column.Type == row.Text:
			t.Keys = append(t.Keys, i)
		case column.Type.Numeric():
			t.Numbers = append(t.Numbers, i)
		}
	}
	return t
}

// Add takes rows of the view.
func (t *Table) Add(b *row.Batch) {
	var values []row.Value
	for i := range b.Len() {
		values = b.Row(i, values)[:len(t.Columns)]
		switch place, known := t.find(values); {
		case known && t.compareTimes(values, t.Rows[place].Values) >= 0:
			copy(t.Rows[place].Values, values)
		case known:
		case len(t.Rows) == MaxKeys:
			t.Full = true
		default:
			t.places[string(t.key)] = len(t.Rows)
			t.Rows = append(t.Rows, Row{Values: slices.Clone(values)})
		}
	}
}

func (t *Table) find(values []row.Value) (place int, known bool) {
	t.key = t.key[:0]
	for _, column := range t.Keys {
		t.key = row.AppendValues(t.key, values[column:column+1])
	}
	place, known = t.places[string(t.key)]
	return place, known
}

// compareTimes puts NULL before every time.
func (t *Table) compareTimes(a, b []row.Value) int {
	for _, column := range t.Times {
		if x, y := a[column], b[column]; x.IsNull() != y.IsNull() {
			return int(x.Type) - int(y.Type)
		} else if x.I != y.I {
			return row.Compare(x, y)
		}
	}
	return 0
}

// Oldest returns the earliest bucket of any row, or NULL if one has none.
func (t *Table) Oldest() (oldest row.Value) {
	for i, r := range t.Rows {
		if len(t.Times) == 0 || r.Values[t.Times[0]].IsNull() {
			return row.Value{}
		}
		if bucket := r.Values[t.Times[0]]; i == 0 || bucket.I < oldest.I {
			oldest = bucket
		}
	}
	return oldest
}

// WithBounds returns a copy with the bounds of a stale answer that has the view's columns. With nil, the rows are exact.
func (t *Table) WithBounds(answer *report.Result) *Table {
	bounded := *t
	bounded.Rows = slices.Clone(t.Rows)
	if answer == nil || answer.Exact {
		for i, r := range t.Rows {
			for _, column := range t.Numbers {
				bounded.Rows[i].Bounds = append(bounded.Rows[i].Bounds, report.Bound{Low: r.Values[column], High: r.Values[column]})
			}
		}
		return &bounded
	}
	var values []row.Value
	for i := range answer.Rows.Len() {
		values = answer.Rows.Row(i, values)
		if place, known := t.find(values); known && slices.Equal(values, t.Rows[place].Values) {
			bounds := make([]report.Bound, len(t.Numbers))
			for n, column := range t.Numbers {
				if k := slices.Index(answer.Bounded, column); k >= 0 {
					bounds[n] = answer.Bounds[i][k]
				}
			}
			bounded.Rows[place].Bounds = bounds
		}
	}
	return &bounded
}
