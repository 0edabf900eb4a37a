package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
	"github.com/crocoedge/crocoedge/internal/suggest"
)

// scope holds the names that a SELECT, stream or alert can use.
type scope struct {
	// columns has an entry for each column of the input, in order.
	columns []scopeColumn
	// aliases are the select list's, as far as it has been bound.
	aliases []output
}

type scopeColumn struct {
	row.Column
	table string
}

// clause says what an expression may use in the place where it stands.
type clause struct {
	*scope
	name string
	// grouping is nil where aggregates are not allowed.
	grouping *grouping
	// aliasOverUngrouped lets an alias hide a column that is not a group key, as in HAVING.
	aliasOverUngrouped bool
}

func newScope(table string, schema row.Schema) *scope {
	s := &scope{}
	for _, column := range schema {
		s.columns = append(s.columns, scopeColumn{Column: column, table: table})
	}
	return s
}

func (s *scope) column(index int) *expr.Expr { return expr.Column(index, s.columns[index].Type) }

func (c scopeColumn) in(table syntax.Name) bool {
	return table.Text == "" || strings.EqualFold(c.table, table.Text)
}

// alias returns the latest select item that has the name, or nil.
func (s *scope) alias(ref *syntax.ColumnRef) *expr.Expr {
	for _, o := range slices.Backward(s.aliases) {
		if ref.Table.Text == "" && strings.EqualFold(o.name, ref.Column.Text) {
			return o.expr
		}
	}
	return nil
}

// findColumn returns the index of the input column that ref names, or -1.
func (b *binder) findColumn(s *scope, ref *syntax.ColumnRef) int {
	found := -1
	for i, c := range s.columns {
		if c.in(ref.Table) && strings.EqualFold(c.Name, ref.Column.Text) {
			if found >= 0 {
				b.failHint(ref, "give the columns different names with AS", "the column name %q is ambiguous", c.Name)
			}
			found = i
		}
	}
	return found
}

// columnRef resolves a name to a column, else an alias, else a word such as current_date.
func (b *binder) columnRef(c clause, ref *syntax.ColumnRef) *expr.Expr {
	alias := c.alias(ref)
	if index := b.findColumn(c.scope, ref); index >= 0 {
		column := c.column(index)
		if alias == nil || !c.aliasOverUngrouped || indexOf(c.grouping.keys, column) >= 0 {
			b.references[column] = ref
			return column
		}
	}
	if alias != nil {
		if c.grouping == nil && c.hasAggregate(alias) {
			b.failHint(ref, aggregateHint(c), "%q is an aggregate, which is not allowed in %s", ref.Column.Text, c.name)
		}
		return alias
	}
	if name := fold(ref.Column.Text); ref.Table.Text == "" && slices.Contains(clockWords, name) {
		return b.clock(ref, name)
	}
	b.unknownColumn(c.scope, ref)
	return nil
}

func (b *binder) unknownColumn(s *scope, ref *syntax.ColumnRef) {
	b.requireTable(s, ref.Table)
	var known []string
	for _, c := range s.columns {
		if c.in(ref.Table) && c.Name != "" {
			known = append(known, c.Name)
		}
	}
	for _, o := range s.aliases {
		if ref.Table.Text == "" && !slices.Contains(known, o.name) {
			known = append(known, o.name)
		}
	}
	hint := choices(ref.Column.Text, known)
	if ref.Column.Quoted && suggest.Nearest(ref.Column.Text, known) == "" {
		hint = fmt.Sprintf("text goes in single quotes: '%s'", ref.Column.Text)
	}
	b.failHint(ref.Column, hint, "unknown column %q", ref.Column.Text)
}

// requireTable stops if a qualifier names nothing in FROM.
func (b *binder) requireTable(s *scope, table syntax.Name) {
	var known []string
	for _, c := range s.columns {
		if c.in(table) {
			return
		}
		if c.table != "" && !slices.Contains(known, c.table) {
			known = append(known, c.table)
		}
	}
	if table.Text != "" {
		b.failHint(table, choices(table.Text, known), "there is no %q in FROM", table.Text)
	}
}

func indexOf(list []*expr.Expr, e *expr.Expr) int {
	return slices.IndexFunc(list, func(other *expr.Expr) bool { return expr.Equal(other, e) })
}

// readsFrom reports whether e reads a column whose index is first or more.
func readsFrom(e *expr.Expr, first int) bool {
	return e.Kind == expr.KindColumn && e.Column >= first ||
		slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return readsFrom(arg, first) })
}
