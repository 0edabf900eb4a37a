package bind

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// input is a bound FROM clause.
type input struct {
	node  plan.Node
	scope *scope
	// order is a subquery's ORDER BY.
	order []plan.SortKey
}

func (b *binder) from(e syntax.TableExpr) input {
	switch e := e.(type) {
	case *syntax.TableRef:
		return b.tableRef(e)
	case *syntax.DerivedTable:
		return b.derivedTable(e)
	case *syntax.TableFunction:
		b.refuse(e, "the table function "+e.Func)
	case *syntax.Join:
		b.refuse(e, "JOIN (more than one relation in FROM)")
	}
	return input{node: &plan.Values{Rows: [][]row.Value{{}}}, scope: &scope{}}
}

func (b *binder) tableRef(e *syntax.TableRef) input {
	scan := b.scan(e.Name)
	s := newScope(cmp.Or(e.Alias.Name.Text, scan.Relation), scan.Columns)
	b.renameColumns(s, e.Alias.Columns)
	return input{node: scan, scope: s}
}

func (b *binder) derivedTable(e *syntax.DerivedTable) input {
	switch {
	case b.declared != nil:
		b.refuse(e, "a subquery in a view or alert")
	case e.Lateral:
		b.refuse(e, "LATERAL")
	}
	b.refuseLimit(b.unbracket(e.Query), "a subquery")
	q := b.query(e.Query)
	s := newScope(e.Alias.Name.Text, q.Root.Schema())
	for i := q.Width; i < len(s.columns); i++ {
		s.columns[i].Hidden = true
	}
	b.renameColumns(s, e.Alias.Columns)
	return input{node: q.Root, scope: s, order: q.Order}
}

func (b *binder) renameColumns(s *scope, names []syntax.Name) {
	for i, name := range names {
		if i >= len(s.columns) || s.columns[i].Hidden {
			b.fail(name, "there are %d names for %d columns", len(names), i)
		}
		s.columns[i].Name = name.Text
	}
}

func (b *binder) scan(name syntax.Name) *plan.Scan {
	if d := b.declared[fold(name.Text)]; d != nil {
		b.requireStream(name, d)
	}
	var known []string
	for _, s := range b.catalog.Streams {
		if known = append(known, s.Name); strings.EqualFold(s.Name, name.Text) {
			return &plan.Scan{Relation: s.Name, Columns: s.Columns, AppendOnly: true}
		}
	}
	for _, v := range b.catalog.Views {
		if known = append(known, v.Name); strings.EqualFold(v.Name, name.Text) {
			return &plan.Scan{Relation: v.Name, Columns: v.Columns}
		}
	}
	if b.declared != nil {
		known = slices.DeleteFunc(slices.Sorted(maps.Keys(b.declared)), func(n string) bool { return !b.declared[n].isStream() })
	}
	b.failHint(name, cmp.Or(choices(name.Text, known), "declare it with CREATE STREAM in an --sql file"),
		"unknown stream or view %q", name.Text)
	return nil
}

// requireStream stops unless a name that a declaration reads is a stream's, and that stream is sound.
func (b *binder) requireStream(name syntax.Name, d *declaration) {
	switch d.stmt.(type) {
	case *syntax.CreateView:
		b.failHint(name, "read the view's stream instead", "a view or alert on the view %q%s", name.Text, notSupported)
	case *syntax.CreateAlert:
		b.fail(name, "%q is an alert, not a stream", name.Text)
	}
	if d.err != nil {
		panic(errFollowsAnother)
	}
}
