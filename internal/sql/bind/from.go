package bind

import (
	"cmp"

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
	scan := b.relationNode(e.Name)
	s := newScope(cmp.Or(e.Alias.Name.Text, e.Name.Text), scan.Schema())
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
