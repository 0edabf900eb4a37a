package core

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

// Plan says what another schema would keep, change, rebuild and drop.
func (c *Core) Plan(next *catalog.Catalog) []report.Step {
	now := c.tree.declared
	declared := func(tables []*catalog.Table) []*catalog.Table {
		return slices.DeleteFunc(slices.Clone(tables), func(t *catalog.Table) bool { return t.OfChildren != "" })
	}
	return slices.Concat(
		planKind("stream", now.Streams, next.Streams, func(d *catalog.Stream) (string, string) { return d.Name, d.SQL }, c.planStream),
		planKind("table", declared(now.Tables), declared(next.Tables), func(d *catalog.Table) (string, string) { return d.Name, d.SQL }, c.planTable),
		planKind("view", now.Views, next.Views, func(d *catalog.View) (string, string) { return d.Name, d.SQL }, c.planViewChange),
		planKind("alert", now.Alerts, next.Alerts, func(d *catalog.Alert) (string, string) { return d.Name, d.SQL }, c.planAlert),
		planKind("constraint", now.Constraints, next.Constraints, func(d *catalog.Constraint) (string, string) { return d.Name, d.SQL },
			func(*report.Step, *catalog.Constraint, *catalog.Constraint) {}),
	)
}

// planKind pairs declarations by name. refine gets nil for the side that lacks one.
func planKind[D any](kind string, before, after []*D, identify func(*D) (name, text string), refine func(step *report.Step, old, next *D)) (steps []report.Step) {
	left := map[string]*D{}
	for _, old := range before {
		name, _ := identify(old)
		left[strings.ToLower(name)] = old
	}
	for _, next := range after {
		name, text := identify(next)
		step, old := report.Step{Action: "add", Kind: kind, Name: name}, left[strings.ToLower(name)]
		if delete(left, strings.ToLower(name)); old != nil {
			step.Action = "change"
			if _, was := identify(old); was == text {
				step.Action = "keep"
			}
		}
		refine(&step, old, next)
		steps = append(steps, step)
	}
	for _, old := range before {
		if name, _ := identify(old); left[strings.ToLower(name)] != nil {
			step := report.Step{Action: "drop", Kind: kind, Name: name}
			refine(&step, old, nil)
			steps = append(steps, step)
		}
	}
	return steps
}

// heldInStore counts the rows of a stream that have not left.
func (c *Core) heldInStore(s *source) int64 {
	rows := s.counts.rows
	for _, g := range c.goneOf(s) {
		rows -= g.rows
	}
	return max(rows, 0)
}

func (c *Core) planStream(step *report.Step, _, _ *catalog.Stream) {
	if s := findSource(c.allSources(), step.Name); s != nil && !s.isTable() && step.Action != "keep" && c.heldInStore(s) > 0 {
		step.Note = fmt.Sprintf("the rows in the store stay (%d)", c.heldInStore(s))
	}
}

func (c *Core) planTable(step *report.Step, old, next *catalog.Table) {
	if old == nil || step.Action == "keep" {
		return
	}
	rows := findSource(c.sources, old.Name).table.Len()
	if rows == 0 || next != nil && next.File != nil {
		return
	}
	step.Note = fmt.Sprintf("the rows in the store stay (%d)", rows)
	for _, column := range old.Columns {
		if next != nil && next.Columns.Index(column.Name) < 0 {
			step.Note, step.Loses = "its rows lose the column "+column.Name, true
		}
	}
}

func (c *Core) planViewChange(step *report.Step, old, next *catalog.View) {
	if old == nil {
		return
	}
	if next != nil && ivm.Fingerprint(old.Plan) == ivm.Fingerprint(next.Plan) {
		if step.Action == "change" {
			step.Note = "it keeps its state"
		}
		return
	}
	if next != nil {
		step.Action = "rebuild"
	}
	if v := c.findView(old.Name); v.cut > 0 && c.completeBetween(v, 0, v.cut) != timeBegins {
		step.Note, step.Loses = "it holds what it learned from rows that have left the store", true
	}
}

func (c *Core) planAlert(step *report.Step, _, _ *catalog.Alert) {
	if step.Action != "drop" {
		return
	}
	if firing := c.alertStatus()[step.Name].Firing; firing > 0 {
		step.Note = fmt.Sprintf("keys that are firing will never be resolved (%d)", firing)
	}
}

// SaveDoomedViews precedes a start under another schema than the kept one. A start must not be refused, as no one may be
// there to help it, so the rows of each view that cannot be made again go into a file. It must come before any change of the store.
func SaveDoomedViews(env Env, kept []sql.Source, now clock.Time) error {
	next := env.Catalog
	var err error
	if env.Catalog, err = sql.Load(kept); err != nil || len(env.Catalog.Views) == 0 || !anyGone(env.Store) {
		return nil //nolint:nilerr // Under SQL that no longer binds, no view can be read.
	}
	env.Role = Peek
	if c, err := New(env, now); err == nil {
		for _, step := range c.Plan(next) {
			if step.Loses && step.Kind == "view" {
				path, err := c.saveRows(c.findView(step.Name))
				env.Log.Warn("the new SQL discards a view that held what it learned from rows that have left the store", "view", step.Name, "saved_to", path, "error", err)
			}
		}
	}
	return env.Store.Revert()
}

func anyGone(store *deltastore.Store) bool {
	for range store.Each(gonePrefix) {
		return true
	}
	return false
}

func (c *Core) saveRows(v *view) (path string, err error) {
	path = filepath.Join(c.env.Config.Data, "dropped", v.def.Name+time.UnixMicro(c.now.Wall).UTC().Format("-20060102T150405Z.csv"))
	shown := v.def.Columns[:v.def.Columns.Shown()]
	result := &report.Result{Columns: shown, Rows: row.NewBatch(shown)}
	var values []row.Value
	for b := range v.state.Rows() {
		for i, weight := range b.Weights {
			for values = b.Row(i, values); weight > 0; weight-- {
				result.Rows.AppendRow(values[:len(shown)], 1)
			}
		}
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return "", err
	}
	file, err := durable.Create(path, 0o600)
	if err != nil {
		return "", err
	}
	defer file.Discard()
	return path, errors.Join(result.Print(file, report.CSV, 0), file.Commit())
}
