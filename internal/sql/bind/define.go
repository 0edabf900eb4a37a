package bind

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

func (b *binder) create(stmt syntax.Stmt, head syntax.Create, kind string) *catalog.Define {
	b.refuseBuiltin(head.Name)
	name, old := lookup(b.catalog, head.Name.Text)
	switch {
	case head.OrReplace && head.IfNotExists:
		b.fail(head, "OR REPLACE and IF NOT EXISTS contradict each other")
	case old == nil:
	case head.IfNotExists:
		return &catalog.Define{Catalog: b.catalog}
	case !head.OrReplace:
		b.failHint(head.Name, "drop it first, or write CREATE OR REPLACE", "the %s %q already exists", fold(kindOf(old)), name)
	default:
		b.requireKind(head.Name, old, kind)
		b.requireUnread(head.Name, name, "replace", fmt.Sprintf("first run DROP %s %s CASCADE", kind, syntax.QuoteName(name)))
	}
	define := &catalog.Define{Catalog: without(b.catalog, map[string]bool{name: true})}
	if table, ok := stmt.(*syntax.CreateTable); ok && table.Query != nil {
		define.Fill = &catalog.Insert{Relation: head.Name.Text, Rows: b.query(table.Query)}
		stmt = b.tableFor(table, define.Fill.Rows)
	}
	d := &declaration{name: head.Name.Text, source: b.source, stmt: stmt, scratch: true}
	if d.bind(define.Catalog, map[string]*declaration{fold(d.name): d}); d.err != nil {
		panic(d.err)
	}
	if define.Fill != nil {
		table := d.entry.(*catalog.Table)
		table.SQL = tableSQL(table)
	}
	return define
}

// tableFor spells out the columns of a CREATE TABLE AS.
func (b *binder) tableFor(e *syntax.CreateTable, rows *plan.Query) *syntax.CreateTable {
	if e.Options != nil {
		b.fail(e.Options[0].Name, "CREATE TABLE AS takes no options")
	}
	if slices.ContainsFunc(plan.Scans(rows.Root), func(s *plan.Scan) bool { return strings.EqualFold(s.Relation, e.Name.Text) }) {
		b.failHint(e.Query, "give the new table another name", "replacing %q with a query that reads it is not supported", e.Name.Text)
	}
	table, at := &syntax.CreateTable{Create: e.Create}, e.Query.Pos
	for _, c := range rows.Schema() {
		def := syntax.ColumnDef{Name: syntax.Name{Pos: at, Text: c.Name}, Type: syntax.TypeName{Pos: at, Name: c.Type.String()}}
		table.Columns = append(table.Columns, def)
	}
	return table
}

func tableSQL(t *catalog.Table) string {
	var columns []string
	for _, c := range t.Columns {
		columns = append(columns, syntax.QuoteName(c.Name)+" "+c.Type.String())
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)", syntax.QuoteName(t.Name), strings.Join(columns, ", "))
}

func (b *binder) drop(e *syntax.Drop) *catalog.Define {
	b.refuseBuiltin(e.Name)
	name, old := lookup(b.catalog, e.Name.Text)
	if old == nil {
		if !e.IfExists {
			b.failHint(e.Name, choices(e.Name.Text, b.relationNames()), "unknown %s %q", fold(e.Kind), e.Name.Text)
		}
		return &catalog.Define{Catalog: b.catalog}
	}
	b.requireKind(e.Name, old, e.Kind)
	if !e.Cascade {
		b.requireUnread(e.Name, name, "drop", "add CASCADE to drop its readers too")
	}
	readers, gone := readersByName(b.catalog), map[string]bool{}
	for next := []string{name}; len(next) > 0; next = next[1:] {
		if !gone[next[0]] {
			gone[next[0]] = true
			next = append(next, readers[next[0]]...)
		}
	}
	return &catalog.Define{Catalog: without(b.catalog, gone)}
}

func (b *binder) requireKind(name syntax.Name, entry any, kind string) {
	if is := kindOf(entry); is != kind {
		b.failHint(name, "it takes DROP "+is, "%q is not a %s", name.Text, fold(kind))
	}
}

func (b *binder) requireUnread(at place, name, verb, hint string) {
	if readers := readersByName(b.catalog)[name]; readers != nil {
		slices.Sort(readers)
		b.failHint(at, hint, "cannot %s %q, which is read by %s", verb, name, strings.Join(readers, ", "))
	}
}

func readersByName(c *catalog.Catalog) map[string][]string {
	readers := map[string][]string{}
	for reader, names := range c.Reads {
		for _, name := range names {
			readers[name] = append(readers[name], reader)
		}
	}
	return readers
}

// without returns a catalog that shares c's other entries, and none of its lists.
func without(c *catalog.Catalog, gone map[string]bool) *catalog.Catalog {
	rest := *c
	rest.Streams = slices.DeleteFunc(slices.Clone(c.Streams), func(e *catalog.Stream) bool { return gone[e.Name] })
	rest.Tables = slices.DeleteFunc(slices.Clone(c.Tables), func(e *catalog.Table) bool { return gone[e.Name] })
	rest.Views = slices.DeleteFunc(slices.Clone(c.Views), func(e *catalog.View) bool { return gone[e.Name] })
	rest.Macros = slices.DeleteFunc(slices.Clone(c.Macros), func(e *catalog.Macro) bool { return gone[e.Name] })
	rest.Alerts = slices.DeleteFunc(slices.Clone(c.Alerts), func(e *catalog.Alert) bool { return gone[e.Name] })
	rest.Constraints = slices.DeleteFunc(slices.Clone(c.Constraints), func(e *catalog.Constraint) bool { return gone[e.Name] })
	if rest.Reads = maps.Clone(c.Reads); rest.Reads == nil {
		rest.Reads = map[string][]string{}
	}
	for name := range gone {
		delete(rest.Reads, name)
	}
	return &rest
}
