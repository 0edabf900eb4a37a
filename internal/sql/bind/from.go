package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// input is a bound FROM clause. Its scope has an entry for each column of its node.
type input struct {
	node  plan.Node
	scope *scope
	// order is a subquery's ORDER BY.
	order []plan.SortKey
}

// cte is an entry of WITH. Everything that reads it shares its node.
type cte struct {
	name string
	input
}

func (b *binder) from(e syntax.TableExpr) input {
	switch e := e.(type) {
	case *syntax.TableRef:
		return b.tableRef(e)
	case *syntax.DerivedTable:
		return b.aliased(b.derivedTable(e.Query), "", e.Alias)
	case *syntax.TableFunction:
		b.countRelation(e)
		return b.aliased(plainInput(b.tableFunction(e.Call)), fold(e.Func), e.Alias)
	case *syntax.Join:
		return b.joinTables(e)
	}
	return plainInput(oneRow())
}

func plainInput(node plan.Node) input { return input{node: node, scope: newScope("", node.Schema())} }

func (b *binder) tableRef(e *syntax.TableRef) input {
	b.countRelation(e)
	for _, c := range slices.Backward(b.ctes) {
		if strings.EqualFold(c.name, e.Text) {
			return b.aliased(c.input, e.Text, e.Alias)
		}
	}
	return b.aliased(plainInput(b.relationNode(e.Name)), e.Text, e.Alias)
}

// derivedTable keeps the columns that a query only sorts by, but gives them no name.
func (b *binder) derivedTable(e *syntax.Query) input {
	q, outputs := b.queryWithOutputs(e, true)
	in := plainInput(limited(q))
	in.order = q.Order
	for i := range in.scope.columns {
		c := &in.scope.columns[i]
		if c.Hidden = i >= q.Width; c.Hidden {
			c.Name = ""
		} else if _, isSelect := e.Body.(*syntax.Select); isSelect {
			c.shadow = outputs[i].shadow
		}
	}
	return in
}

// aliased returns in with a scope of its own, named by the alias if there is one.
func (b *binder) aliased(in input, name string, alias syntax.Alias) input {
	in.scope = &scope{columns: slices.Clone(in.scope.columns)}
	for i := range in.scope.columns {
		in.scope.columns[i].table = cmp.Or(alias.Name.Text, name)
	}
	b.renameColumns(in.scope, alias.Columns)
	return in
}

func (b *binder) renameColumns(s *scope, names []syntax.Name) {
	for i, name := range names {
		if i >= len(s.columns) || s.columns[i].Hidden {
			b.fail(name, "there are %d names for %d columns", len(names), i)
		}
		s.columns[i].Name = name.Text
	}
}

// with brings a query's CTEs into view, each for those after it too.
func (b *binder) with(q *syntax.Query) {
	if q.Recursive {
		b.fail(q, "WITH RECURSIVE is not supported")
	}
	first := len(b.ctes)
	for _, e := range q.With {
		if slices.ContainsFunc(b.ctes[first:], func(c cte) bool { return strings.EqualFold(c.name, e.Name.Text) }) {
			b.fail(e.Name, "WITH defines %q twice", e.Name.Text)
		}
		in := b.aliased(b.derivedTable(e.Query), "", e.Alias)
		b.ctes = append(b.ctes, cte{e.Name.Text, in})
	}
}
