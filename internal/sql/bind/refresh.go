package bind

import (
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

func (b *binder) refresh(view plan.Node, e *syntax.Refresh) *catalog.Refresh {
	switch e.Kind {
	case "INTERVAL":
		return &catalog.Refresh{Kind: catalog.RefreshInterval, Interval: b.constantDuration(e.Value, "a refresh interval")}
	case "PENDING":
		rows := b.constant(e.Value, row.Int, "PENDING").I
		if rows < 0 {
			b.fail(e.Value, "PENDING cannot be negative")
		}
		return &catalog.Refresh{Kind: catalog.RefreshPending, Rows: rows}
	case "CHANGE":
		return b.refreshChange(view, e)
	case "AT":
		return b.refreshAt(e)
	}
	r := &catalog.Refresh{Kind: catalog.RefreshAll}
	if e.Kind == "OR" {
		r.Kind = catalog.RefreshAny
	}
	for _, part := range e.Parts {
		r.Parts = append(r.Parts, b.refresh(view, part))
	}
	return r
}

func (b *binder) refreshChange(view plan.Node, e *syntax.Refresh) *catalog.Refresh {
	columns, name := view.Schema(), e.Column.Text
	r := &catalog.Refresh{Kind: catalog.RefreshChange, Column: columns.Index(name), Percent: e.Percent}
	r.Amount = b.constant(e.Value, row.Float, "CHANGE").Float()
	switch {
	case r.Column < 0:
		b.failHint(e.Column, choices(name, columns.Names()), "the view has no column %q", name)
	case !columns[r.Column].Type.Numeric():
		b.fail(e.Column, "CHANGE needs a number, and %q is %s", name, columns[r.Column].Type)
	case isGroupKey(view, r.Column):
		b.failHint(e.Column, "name an aggregate's column", "%q is a group key, which never changes", name)
	case r.Amount < 0:
		b.fail(e.Value, "CHANGE is a distance, so it cannot be negative")
	}
	return r
}

func (b *binder) refreshAt(e *syntax.Refresh) *catalog.Refresh {
	r, text := &catalog.Refresh{Kind: catalog.RefreshAt, Zone: time.UTC}, b.constant(e.Value, row.Text, "AT").S
	clock, err := time.Parse("15:04", strings.TrimSpace(text))
	if err != nil {
		clock, err = time.Parse(time.TimeOnly, strings.TrimSpace(text))
	}
	if err != nil {
		b.failHint(e.Value, "write one from '00:00' to '23:59'", "%q is not a time of day", text)
	}
	r.TimeOfDay = clock.Sub(time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)).Truncate(time.Second)
	if e.Zone != nil {
		r.Zone, err = expr.Zone(b.constant(e.Zone, row.Text, "TIME ZONE").S)
		b.check(e.Zone, err)
	}
	return r
}
