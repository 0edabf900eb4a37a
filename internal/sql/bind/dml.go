package bind

import (
	"cmp"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// UPDATE and DELETE are bound as the SELECT of the rows that they change.

func (b *binder) changedTable(ref *syntax.TableRef, verb string) *catalog.Table {
	switch target := b.entry(ref.Name).(type) {
	case *catalog.Table:
		return target
	case *catalog.Stream:
		b.failHint(ref, "rows that change belong in a table", "the stream %q is append-only, so it takes no %s", target.Name, verb)
	}
	b.fail(ref, "%q is not a table, so it takes no %s", ref.Text, verb)
	return nil
}

func starOf(ref *syntax.TableRef) syntax.Expr {
	return &syntax.Star{Pos: ref.Pos, Table: syntax.Name{Pos: ref.Pos, Text: cmp.Or(ref.Alias.Name.Text, ref.Text)}}
}

// matching turns FROM or USING into EXISTS, so that a row with several matches is still changed once.
func (b *binder) matching(target *syntax.TableRef, others syntax.TableExpr, where syntax.Expr, values ...syntax.Expr) syntax.Expr {
	if others == nil {
		return where
	}
	// In a subquery an ambiguous name would silently mean the inner column, so names are checked on the join.
	at := others.At()
	b.query(selectSyntax(at, &syntax.Join{Pos: at, Kind: "CROSS", Left: target, Right: others}, where, append(values, starOf(target))...))
	one := &syntax.Literal{Pos: at, Kind: syntax.NumberLiteral, Text: "1"}
	return &syntax.Subquery{Pos: at, Exists: true, Query: selectSyntax(at, others, where, one)}
}

func (b *binder) deletion(e *syntax.Delete) *catalog.Delete {
	t := b.changedTable(e.Table, "DELETE")
	rows := b.query(selectSyntax(e.Pos, e.Table, b.matching(e.Table, e.Using, e.Where), starOf(e.Table)))
	return &catalog.Delete{Table: t.Name, Rows: rows}
}

func (b *binder) assignedColumns(r *catalog.Relation, set []syntax.Assignment) []int {
	var names []syntax.Name
	for _, a := range set {
		names = append(names, a.Column)
	}
	return b.columnList(r.Name, r.Columns, names)
}

func (b *binder) update(e *syntax.Update) *catalog.Update {
	t := b.changedTable(e.Table, "UPDATE")
	width := len(t.Columns)
	node := &plan.Project{Columns: slices.Concat(t.Columns, t.Columns)}
	for i, c := range node.Columns {
		node.Exprs = append(node.Exprs, expr.Column(i%width, c.Type))
	}
	var computed []syntax.Expr
	for i, column := range b.assignedColumns(&t.Relation, e.Set) {
		c := t.Columns[column]
		switch value := e.Set[i].Value.(type) {
		case *syntax.Default, *syntax.Literal:
			node.Exprs[width+column] = typedConst(b.valueOrDefault(value, c, t.Defaults[column]), c.Type)
		default:
			node.Exprs[width+column] = expr.Column(width+len(computed), c.Type)
			computed = append(computed, castSyntax(value, c.Type))
		}
	}
	where := b.matching(e.Table, e.From, e.Where, computed...)
	items := []syntax.Expr{starOf(e.Table)}
	for _, value := range computed {
		if e.From != nil {
			// As a scalar subquery, it fails if a row's matches disagree.
			q := selectSyntax(value.At(), e.From, e.Where, value)
			q.Body.(*syntax.Select).Distinct = true
			value = &syntax.Subquery{Pos: value.At(), Query: q}
		}
		items = append(items, value)
	}
	node.Input = b.query(selectSyntax(e.Pos, e.Table, where, items...)).Root
	return &catalog.Update{Table: t.Name, Rows: allRows(node)}
}
