package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

var viewOptions = append([]string{"priority", "latency", "partition_by", "partial_states", "fleet"}, relationOptions...)

func (b *binder) view(e *syntax.CreateView) *catalog.View {
	v, set := b.plainView(e)
	if b.addStates(e, v, set); v.Retention != 0 {
		v.Plan = &plan.Retain{Input: v.Plan, Column: v.TimeColumn}
	}
	return v
}

// plainView binds a view as far as it concerns one gateway, and leaves its retention out of its plan.
func (b *binder) plainView(e *syntax.CreateView) (*catalog.View, options) {
	v := &catalog.View{Plan: b.viewPlan(e)}
	if e.Refresh != nil {
		v.Refresh = b.refresh(v.Plan, e.Refresh)
	}
	if e.Publish != nil {
		v.Publish = b.publication(v.Plan, e.Publish)
	}
	set := b.options(e.Options, viewOptions)
	v.Retention = b.durationOption(set, "retention")
	retention := set["retention"].Name
	delete(set, "retention")
	v.Relation = b.relation(e.Name, set)
	v.Columns = v.Plan.Schema()
	v.HighPriority = b.choice(set, "priority", "normal", "high", "low") == "high"
	v.Latency = b.latency(set)
	v.TimeColumn = b.partitionColumn(v.Plan, b.text(set, "partition_by"))
	if v.Retention != 0 && v.TimeColumn < 0 {
		v.TimeColumn = b.onlyTimeColumn(retention, v.Columns)
	}
	return v, set
}

func (b *binder) viewPlan(e *syntax.CreateView) plan.Node {
	root, outputs := b.unordered(e.Query)
	for i, name := range e.Columns {
		if i >= len(outputs) {
			b.fail(name, "there are %d names for %d columns", len(e.Columns), i)
		}
		outputs[i].Pos, outputs[i].name = name.Pos, name.Text
	}
	var columns row.Schema
	for _, o := range outputs {
		b.checkReserved(o, o.name, "rename the column with AS")
		if columns.Index(o.name) >= 0 {
			b.failHint(o, "rename one with AS", "the view has two columns named %q", o.name)
		}
		columns = append(columns, row.Column{Name: o.name, Type: o.expr.Type})
	}
	if aggregate, ok := root.(*plan.Aggregate); ok {
		aggregate.Columns = columns
		return aggregate
	}
	top, ok := root.(*plan.Project)
	if !ok {
		top = project(root, outputsOf(root))
	}
	top.Columns = columns
	return top
}

func isTime(c row.Column) bool { return c.Type == row.Timestamp || c.Type == row.Date }

// partitionColumn returns the column that named picks, else the first time that is a group key, else -1.
// A view that has no such key may name any of its times.
func (b *binder) partitionColumn(view plan.Node, named *syntax.Literal) int {
	columns, roles := view.Schema(), roles(view)
	var keys, times []string
	for i, c := range columns {
		if isTime(c) {
			if times = append(times, c.Name); roles[i] == keyRole {
				keys = append(keys, c.Name)
			}
		}
	}
	switch {
	case named == nil && keys == nil:
		return -1
	case named == nil:
		return columns.Index(keys[0])
	}
	column := columns.Index(named.Text)
	switch {
	case keys != nil && (column < 0 || !slices.Contains(keys, columns[column].Name)):
		b.failHint(named, choices(named.Text, keys),
			"partition_by needs a TIMESTAMP or DATE column of the view that is a group key, and %q is not one", named.Text)
	case column < 0 || !isTime(columns[column]):
		b.failHint(named, choices(named.Text, times), "partition_by needs a TIMESTAMP or DATE column of the view, and %q is not one", named.Text)
	}
	return column
}

// onlyTimeColumn returns the column by which a view's retention goes if nothing else picks one.
func (b *binder) onlyTimeColumn(at place, columns row.Schema) int {
	column := slices.IndexFunc(columns, isTime)
	if column < 0 {
		b.failHint(at, "select one, such as a time_bucket", "retention needs a TIMESTAMP or DATE column in the view")
	}
	if slices.ContainsFunc(columns[column+1:], isTime) {
		b.failHint(at, "pick one with partition_by", "retention could go by more than one TIMESTAMP or DATE column of the view")
	}
	return column
}
