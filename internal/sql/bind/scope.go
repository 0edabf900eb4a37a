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
	windows map[string]*syntax.Window
	// inQuery allows what only a query can compute: subqueries, names of enclosing queries and a moving now().
	inQuery bool
}

type scopeColumn struct {
	row.Column
	table string
	// merged means that USING has put another column in its place, so that it needs its table's name.
	merged bool
	shadow shadow
}

// clause says what an expression may use in the place where it stands.
type clause struct {
	*scope
	name string
	// grouping is nil where aggregates are not allowed.
	grouping *grouping
	// aliasOverUngrouped lets an alias hide a column that is not a group key, as in HAVING.
	aliasOverUngrouped bool
	// windowed allows window functions.
	windowed bool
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
	if table.Text == "" {
		return !c.merged
	}
	return strings.EqualFold(c.table, table.Text)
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
				b.ambiguous(ref, s.columns[found], c)
			}
			found = i
		}
	}
	return found
}

func (b *binder) ambiguous(ref *syntax.ColumnRef, first, second scopeColumn) {
	hint := "give the columns or their relations different names with AS"
	if first.table != "" && second.table != "" && !strings.EqualFold(first.table, second.table) {
		name := syntax.QuoteName(second.Name)
		hint = fmt.Sprintf("write %s.%s or %s.%s", syntax.QuoteName(first.table), name, syntax.QuoteName(second.table), name)
	}
	b.failHint(ref, hint, "the column name %q is ambiguous", second.Name)
}

// columnRef resolves a name in its own query, else in the nearest one around it, else as a word such as current_date.
func (b *binder) columnRef(c clause, ref *syntax.ColumnRef) *expr.Expr {
	if e := b.lookUp(c, ref); e != nil {
		return e
	}
	if c.inQuery {
		for _, f := range slices.Backward(b.frames) {
			if e := b.lookUp(f.clause, ref); e != nil {
				return b.parameter(ref, f, e)
			}
		}
	}
	if name := fold(ref.Column.Text); ref.Table.Text == "" && slices.Contains(clockWords, name) {
		return b.clock(c, ref, name)
	}
	if !c.inQuery && len(c.columns) == 0 && !ref.Column.Quoted {
		b.failHint(ref, c.name+" must be a constant", "unknown column %q", ref.Column.Text)
	}
	visible := &scope{columns: slices.Clip(c.columns), aliases: c.aliases}
	for _, f := range slices.Backward(b.frames) {
		if c.inQuery {
			visible.columns = append(visible.columns, f.columns...)
		}
	}
	b.unknownColumn(visible, ref)
	return nil
}

// lookUp returns the column of that name, else the alias, else nil.
func (b *binder) lookUp(c clause, ref *syntax.ColumnRef) *expr.Expr {
	alias := c.alias(ref)
	if index := b.findColumn(c.scope, ref); index >= 0 {
		column := c.column(index)
		if alias == nil || !c.aliasOverUngrouped || indexOf(c.grouping.keys, column) >= 0 {
			if s := c.columns[index].shadow; s != (shadow{}) {
				column = b.shadowed(column, s)
			}
			b.references[column] = ref
			return column
		}
	}
	switch {
	case alias == nil:
	case !c.windowed && holds(alias, windowValue):
		b.failHint(ref, "QUALIFY filters on it", "%q is a window function, which is not allowed in %s", ref.Column.Text, c.name)
	case c.grouping == nil && c.hasAggregate(alias):
		b.failHint(ref, aggregateHint(c), "%q is an aggregate, which is not allowed in %s", ref.Column.Text, c.name)
	}
	return alias
}

func (b *binder) unknownColumn(s *scope, ref *syntax.ColumnRef) {
	b.requireTable(s, ref.Table)
	var known []string
	for _, c := range s.columns {
		if c.in(ref.Table) && c.Name != "" && !slices.Contains(known, c.Name) {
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
