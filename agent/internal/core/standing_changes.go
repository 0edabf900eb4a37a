package core

import (
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
)

// changeTracker turns whole results into changes. It compares with what the client
// was last given, so it stays right whatever happens to the views in between.
type changeTracker struct {
	columns row.Schema
	// shown has each row by its stored form.
	shown map[string]shownRow
}

type shownRow struct {
	count int
	// bounds is the stored form of the bounds that it had, or empty.
	bounds string
}

func (t *changeTracker) none(now int64) *report.Result {
	return &report.Result{Columns: t.columns, Rows: row.NewBatch(t.columns), Exact: true, AsOf: now}
}

// since returns the rows that have gone, and then, in the result's order, those that have come or have new bounds.
func (t *changeTracker) since(whole *report.Result) *report.Result {
	width := len(whole.Columns)
	t.columns = append(slices.Clone(whole.Columns), row.Column{Name: report.OpColumn, Type: row.Text})
	changes := t.none(whole.AsOf)
	changes.Exact, changes.Bounded, changes.RowsMayChange, changes.Warnings = whole.Exact, whole.Bounded, whole.RowsMayChange, whole.Warnings
	add := func(values []row.Value, op string, bounds []report.Bound) {
		changes.Rows.AppendRow(append(values[:width], row.TextValue(op)), 1)
		if !whole.Exact {
			changes.Bounds = append(changes.Bounds, bounds)
		}
	}

	type news struct {
		index int
		op    string
	}
	var come []news
	var values []row.Value
	var form []byte
	before := t.shown
	t.shown = make(map[string]shownRow, whole.Rows.Len())
	for i := range whole.Rows.Len() {
		values = whole.Rows.Row(i, values)
		form = row.AppendValues(form[:0], values[:width])
		was, is := before[string(form)], t.shown[string(form)]
		is = shownRow{is.count + 1, movingBounds(whole, i, values)}
		if t.shown[string(form)] = is; is.count > was.count {
			come = append(come, news{i, report.OpInsert})
		} else if is.bounds != "" && is.bounds != was.bounds {
			come = append(come, news{i, report.OpBounds})
		}
	}
	maps.DeleteFunc(before, func(form string, was shownRow) bool { return was.count <= t.shown[form].count })
	for _, form := range slices.Sorted(maps.Keys(before)) {
		gone := (&row.Reader{Rest: []byte(form)}).Values()
		var bounds []report.Bound
		for _, column := range whole.Bounded {
			bounds = append(bounds, report.Bound{Low: gone[column], High: gone[column]})
		}
		for range before[form].count - t.shown[form].count {
			add(gone, report.OpDelete, bounds)
		}
	}
	for _, next := range come {
		values = whole.Rows.Row(next.index, values)
		add(values, next.op, boundsOf(whole, next.index))
	}
	return changes
}

func boundsOf(r *report.Result, i int) []report.Bound {
	if i < len(r.Bounds) {
		return r.Bounds[i]
	}
	return nil
}

// movingBounds returns the stored form of a row's bounds, or nothing if a refresh cannot move its values.
func movingBounds(r *report.Result, i int, values []row.Value) string {
	var form []byte
	moving := false
	for k, b := range boundsOf(r, i) {
		value := values[r.Bounded[k]]
		form, moving = row.AppendValue(row.AppendValue(form, b.Low), b.High), moving || b.Low != value || b.High != value
	}
	if !moving {
		return ""
	}
	return string(form)
}
