package bind

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/partial"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// What a child takes from its parent. The parent is held to the same, so that check finds a view that would be refused.
const (
	maxFleetViews   = 16
	maxRequestBytes = 8 << 10
	maxStateColumns = 128
	maxFleetScans   = 8
)

// defaultFleetInterval is how long a child's rows wait if the view has no REFRESH WHEN.
const defaultFleetInterval = 5 * time.Minute

// addStates gives a view the hidden columns that let its rows be merged with those of other gateways.
// It does so whether or not the view is synced, so that turning sync on keeps what the view has learned.
func (b *binder) addStates(e *syntax.CreateView, v *catalog.View, set options) {
	v.Select = v.Plan
	wanted := b.choice(set, "partial_states", "true", "false") == "true" && !b.own.scratch
	if b.choice(set, "fleet", "false", "true") == "true" {
		b.mergeChildren(e, v, wanted)
		return
	}
	if !wanted {
		return
	}
	split, err := partial.Of(v.Select)
	if v.Mergeable = err == nil && !split.HidesGroups(); !v.Mergeable {
		return
	}
	if wide := split.Widen(); wide != nil {
		v.Plan, v.Columns = wide, wide.Schema()
	}
}

// mergeChildren makes a view the merge of its own partial states and those of the gateway's children.
func (b *binder) mergeChildren(e *syntax.CreateView, v *catalog.View, hidden bool) {
	if b.own.scratch {
		b.fail(e.Name, "a scratch database has no fleet")
	}
	if len(slices.DeleteFunc(slices.Clone(b.catalog.Views), func(other *catalog.View) bool { return other.Fleet == nil })) == maxFleetViews {
		b.fail(e.Name, "at most %d views may have fleet = true", maxFleetViews)
	}
	split := b.fleet(e, v)
	merged := b.withChildren(split, v.Fleet)
	v.Mergeable = hidden && !split.HidesGroups()
	v.Select, v.Plan = split.Finish(merged, false), split.Finish(merged, v.Mergeable)
	v.Columns = v.Plan.Schema()
}

// fleet checks that a view can be spread over gateways, and sets its Fleet.
func (b *binder) fleet(e *syntax.CreateView, v *catalog.View) *partial.Split {
	for _, name := range b.own.reads {
		if _, entry := lookup(b.catalog, name); kindOf(entry) == "VIEW" {
			b.failHint(e.Query, "write its SELECT out here", "a fleet view reads only streams and tables, and %q is a view", name)
		}
	}
	split, err := partial.Of(v.Select)
	if err != nil {
		b.failHint(e.Query, "keep the fleet view to counts, sums, means and the like, and do the rest in a view on it",
			"the view cannot be merged over a fleet: %v", err)
	}
	local := split.Local()
	f := &catalog.Fleet{Own: v.Select, Request: request(e, v), Keys: split.Keys(), Width: len(local.Columns), Counts: split.Counts(), TimeKey: -1}
	scans := plan.Scans(local)
	if len(f.Request) > maxRequestBytes || f.Width > maxStateColumns || len(scans) > maxFleetScans {
		b.fail(e.Query, "a fleet view may have at most %d bytes, %d keys and partial states, and %d relations in FROM", maxRequestBytes, maxStateColumns, maxFleetScans)
	}
	if v.Retention != 0 {
		if f.TimeKey = split.KeyOf(v.TimeColumn); f.TimeKey < 0 {
			b.fail(e.Query, "a fleet view's retention needs %q to be a group key", v.Columns[v.TimeColumn].Name)
		}
	}
	f.Present = !slices.ContainsFunc(scans, func(scan *plan.Scan) bool { return scan.AppendOnly })
	plan.Walk(local, func(n plan.Node) {
		switch n.(type) {
		case *plan.Rolling, *plan.Clock:
			f.Present = true
		}
	})
	f.Shrinks = f.Present || slices.ContainsFunc(scans, func(scan *plan.Scan) bool { return !scan.AppendOnly })
	identity := syntax.Canonical(e.Query.Text) + fmt.Sprint(f.Keys, f.Present, each(local.Columns, func(c row.Column) string { return c.Type.String() }),
		each(local.Calls, func(c plan.Call) string { return c.Func }))
	sum := sha256.Sum256([]byte(identity))
	f.ID, v.Fleet = fmt.Sprintf("%x", sum[:8]), f
	return split
}

// request spells a view without what concerns only the parent.
func request(e *syntax.CreateView, v *catalog.View) string {
	text := "CREATE MATERIALIZED VIEW " + syntax.QuoteName(v.Name)
	if e.Columns != nil {
		text += " (" + strings.Join(each(e.Columns, func(n syntax.Name) string { return syntax.QuoteName(n.Text) }), ", ") + ")"
	}
	if text += " AS " + e.Query.Text; e.Refresh != nil {
		text += "\nREFRESH WHEN " + e.Refresh.Text
	}
	options := []string{"fleet = true"}
	if v.HighPriority {
		options = append(options, "priority = 'high'")
	}
	if v.Retention != 0 {
		options = append(options, fmt.Sprintf("retention = '%d microseconds', partition_by = '%s'",
			v.Retention.Microseconds(), strings.ReplaceAll(v.Columns[v.TimeColumn].Name, "'", "''")))
	}
	return text + "\nWITH (" + strings.Join(options, ", ") + ")"
}

// withChildren returns the merged states of this gateway and its children, whose table it declares unless the catalog has it.
func (b *binder) withChildren(split *partial.Split, f *catalog.Fleet) *plan.Project {
	name, states := childrenTable(f), split.Schema()
	text := fmt.Sprintf(`CREATE TABLE %q (origin TEXT, "group" TEXT, version BIGINT, live BOOLEAN`, name)
	for i, c := range states {
		text += fmt.Sprintf(", state%d %s", i+1, c.Type)
	}
	text += `, PRIMARY KEY (origin, "group")) WITH (sync = false)`
	switch _, entry := lookup(b.catalog, name); {
	case entry == nil:
		declared, err := Schema(syntax.Split(b.source.File, text))
		b.check(syntax.Pos(0), err)
		f.Children = enter(declared.Tables[0], &b.catalog.Tables)
		f.Children.OfChildren = f.ID
	case kindOf(entry) == "TABLE" && entry.(*catalog.Table).OfChildren == f.ID:
		f.Children = entry.(*catalog.Table)
	default:
		b.fail(syntax.Pos(0), "the name %q is needed for the states of this view", name)
	}
	live := filter(&plan.Scan{Relation: name, Columns: f.Children.Columns}, expr.Column(catalog.LiveColumn, row.Bool))
	theirs := project(live, outputsOf(live)[catalog.FirstStateColumn:])
	return split.Merge(&plan.Union{Parts: []plan.Node{split.Local(), theirs}, Columns: states})
}

func childrenTable(f *catalog.Fleet) string { return "fleet-" + f.ID }

// Request binds a view that a parent asks for. Its rows are this gateway's partial states, under its name with _fleet_ in front.
// With relay, or if c has the same view, they include those of the gateway's own children. c is not changed.
func Request(c *catalog.Catalog, source syntax.Statement, relay bool) (_ *catalog.View, err error) {
	if len(source.Text) > maxRequestBytes {
		return nil, source.ErrorAt(0, fmt.Sprintf("a fleet view may have at most %d bytes", maxRequestBytes), "")
	}
	stmt, err := syntax.Parse(source)
	if err != nil {
		return nil, err
	}
	defer syntax.Catch(&err)
	scratch := *c
	scratch.Tables, scratch.Warnings = slices.Clip(c.Tables), nil
	b := newBinder(&scratch, source)
	b.declared, b.own = map[string]*declaration{}, &declaration{}
	e, ok := stmt.(*syntax.CreateView)
	if !ok || !e.Materialized || e.Publish != nil {
		b.fail(stmt, "a parent may ask only for a materialized view, without PUBLISH TO")
	}
	b.declared[fold(e.Name.Text)] = b.own
	b.checkName(e.Name)
	delete(b.declared, fold(e.Name.Text))
	asked, _ := b.plainView(e)
	asked.Select = asked.Plan
	split := b.fleet(e, asked)

	var states plan.Node = split.Local()
	if _, entry := lookup(c, childrenTable(asked.Fleet)); relay || entry != nil {
		states = b.withChildren(split, asked.Fleet)
	}
	return statesView(asked, split, states), nil
}

// statesView turns a view into the one that a child keeps for it: the states, then any columns that REFRESH WHEN watches.
func statesView(asked *catalog.View, split *partial.Split, states plan.Node) *catalog.View {
	v, outputs := *asked, outputsOf(states)
	var watch func(r *catalog.Refresh)
	watch = func(r *catalog.Refresh) {
		if r.Kind == catalog.RefreshChange {
			outputs = append(outputs, output{name: asked.Columns[r.Column].Name, expr: split.Finish(states, false).Exprs[r.Column]})
			r.Column = len(outputs) - 1
		}
		for _, part := range r.Parts {
			watch(part)
		}
	}
	if v.Refresh == nil {
		v.Refresh = &catalog.Refresh{Kind: catalog.RefreshInterval, Interval: defaultFleetInterval}
	}
	watch(v.Refresh)
	v.Fleet.Asked = true
	v.Name, v.Sync, v.TimeColumn = "_fleet_"+asked.Name, false, asked.Fleet.TimeKey
	v.Select = project(states, outputs)
	v.Plan, v.Columns = v.Select, v.Select.Schema()
	if v.Retention != 0 {
		v.Plan = &plan.Retain{Input: v.Plan, Column: v.TimeColumn}
	}
	v.Publish = &catalog.Publication{Key: sequence(0, split.Keys())}
	return &v
}
