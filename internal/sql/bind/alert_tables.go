package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// alertInput binds ON: a materialized view, a table, or a stream and the tables that its rows look up.
func (b *binder) alertInput(on syntax.TableExpr) (*catalog.Alert, input) {
	first := on
	for join, ok := first.(*syntax.Join); ok; join, ok = first.(*syntax.Join) {
		if join.Kind == "RIGHT" || join.Kind == "FULL" {
			b.failHint(join, "write JOIN or LEFT JOIN; SILENT FOR with EXPECT finds a table's rows that have no readings",
				"an alert sees rows as they arrive, so it cannot have a %s JOIN", join.Kind)
		}
		first = join.Left
	}
	ref, named := first.(*syntax.TableRef)
	if !named {
		b.failHint(first, "name a stream first, and then JOIN", "an alert on a subquery%s", notSupported)
	}
	entry := b.entry(ref.Name)
	stream, isStream := entry.(*catalog.Stream)
	if !isStream {
		return b.alertRelation(ref, entry, first != on), b.from(on)
	}
	a := &catalog.Alert{Stream: stream, Columns: stream.Columns}
	if first == on {
		return a, b.from(on)
	}
	scan := &plan.Scan{
		Relation: stream.Name, AppendOnly: true,
		Columns: append(slices.Clip(stream.Columns), row.Column{Type: row.Int, Hidden: true}),
	}
	b.ctes = append(b.ctes, cte{ref.Text, plainInput(scan)})
	joined := b.from(on)
	b.ctes = b.ctes[:len(b.ctes)-1]
	b.makeLookups(on, joined.node)
	return a, joined
}

func (b *binder) alertRelation(ref *syntax.TableRef, entry any, joined bool) *catalog.Alert {
	var relation *catalog.Relation
	switch e := entry.(type) {
	case *catalog.View:
		relation = &e.Relation
	case *catalog.Table:
		relation = &e.Relation
	default:
		b.relationNode(ref.Name) // Fails for what is no relation at all.
		b.failHint(ref, "make it a MATERIALIZED VIEW", "an alert on the plain view %q%s", ref.Text, notSupported)
	}
	if joined {
		b.failHint(ref, "put the join in a materialized view, or name a stream first",
			"an alert on a join that starts with the %s %q%s", fold(kindOf(entry)), ref.Text, notSupported)
	}
	return &catalog.Alert{Relation: relation.Name, Columns: relation.Columns}
}

// makeLookups turns the joins between the stream and the root into look-ups.
func (b *binder) makeLookups(at place, node plan.Node) {
	for ; len(node.Inputs()) > 0; node = node.Inputs()[0] {
		switch n := node.(type) {
		case *plan.Filter, *plan.Project:
		case *plan.Join:
			b.requireTables(at, n.Right, "what an alert joins")
			n.Lookup = true
		default:
			b.failHint(at, "compare columns of the stream and of the tables", "in an alert, this condition of a join%s", notSupported)
		}
	}
}

func (b *binder) requireTables(at place, root plan.Node, what string) {
	plan.Walk(root, func(node plan.Node) {
		switch n := node.(type) {
		case *plan.Scan:
			if n.AppendOnly {
				b.fail(at, "%s can read only tables, and this reads the stream %q", what, n.Relation)
			}
		case *plan.Clock, *plan.Rolling:
			b.fail(at, "%s cannot depend on now()", what)
		}
	})
}

// joinedColumns names a join's columns. Where a message would have a name twice, the later gets its table's in front.
func joinedColumns(s *scope, a *catalog.Alert) row.Schema {
	columns := row.Schema(each(s.columns, func(c scopeColumn) row.Column { return c.Column }))
	inRow, inKey := make([]bool, len(columns)), make([]bool, len(columns))
	a.When.MarkColumns(inRow)
	a.Clear.MarkColumns(inRow)
	a.For.MarkColumns(inRow)
	for _, column := range a.Per {
		inKey[column] = true
	}
	for _, shown := range [][]bool{inKey, inRow} {
		taken := map[string]bool{}
		for i, c := range s.columns {
			if shown[i] && taken[fold(columns[i].Name)] {
				columns[i].Name = c.table + "." + c.Name
			}
			taken[fold(columns[i].Name)] = taken[fold(columns[i].Name)] || shown[i]
		}
	}
	return columns
}

// expectedKeys binds EXPECT, to a plan with the columns of PER.
func (b *binder) expectedKeys(e *syntax.CreateAlert, a *catalog.Alert) plan.Node {
	q := b.query(e.Expect)
	if q.Width != len(a.Per) {
		b.failHint(e.Expect, "select one column for each in PER, in the same order", "EXPECT must give as many columns as PER has: %d, not %d", len(a.Per), q.Width)
	}
	node := limited(q)
	b.requireTables(e.Expect, node, "EXPECT")
	outputs := outputsOf(node)[:q.Width]
	for i, column := range a.Per {
		want := a.Columns[column]
		value, err := expr.Coerce(outputs[i].expr, want.Type)
		if err != nil {
			b.failHint(e.Expect, "CAST it", "column %d of EXPECT is %s, and %q in PER is %s", i+1, outputs[i].expr.Type, want.Name, want.Type)
		}
		outputs[i].expr = value
	}
	return project(node, outputs)
}
