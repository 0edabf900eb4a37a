package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// maxViewDepth limits views on views, so that plans stay shallow enough to recurse over.
const maxViewDepth = 64

// relationNode resolves a name in FROM: to a Scan, or to the plan of a view. Only an
// ad-hoc statement scans a materialized view; a declaration takes in its plan.
func (b *binder) relationNode(name syntax.Name) plan.Node {
	switch e := b.entry(name).(type) {
	case *catalog.Stream:
		timing := &plan.Timing{EventTime: e.TimeColumn, Arrival: len(e.Columns) - 1, Lateness: e.Lateness}
		return &plan.Scan{Relation: e.Name, Columns: e.Columns, AppendOnly: true, Timing: timing}
	case *catalog.Table:
		return &plan.Scan{Relation: e.Name, Columns: e.Columns}
	case *catalog.Macro:
		return e.Plan
	case *catalog.View:
		if b.declared == nil {
			return &plan.Scan{Relation: e.Name, Columns: e.Columns}
		}
		return e.Select
	case *catalog.Constraint:
		b.fail(name, "%q is a constraint, not a stream, table or view", name.Text)
	}
	b.fail(name, "%q is an alert, not a stream, table or view", name.Text)
	return nil
}

// entry returns what a name stands for. In a declaration it binds that first, and notes that it is read.
func (b *binder) entry(name syntax.Name) any {
	if b.declared == nil {
		if _, entry := lookup(b.catalog, name.Text); entry != nil {
			return entry
		}
	} else if d := b.findDeclaration(name.Text); d != nil {
		b.read(name, d)
		return d.entry
	}
	b.failHint(name, cmp.Or(choices(name.Text, b.relationNames()), "declare it with CREATE STREAM or CREATE TABLE in an --sql file"),
		"unknown stream, table or view %q", name.Text)
	return nil
}

// findDeclaration also finds what the catalog held before this statement.
func (b *binder) findDeclaration(name string) *declaration {
	if d := b.declared[fold(name)]; d != nil {
		return d
	}
	name, entry := lookup(b.catalog, name)
	if entry == nil {
		return nil
	}
	d := &declaration{name: name, entry: entry}
	for _, read := range b.catalog.Reads[name] {
		d.depth = max(d.depth, b.findDeclaration(read).depth+1)
	}
	b.declared[fold(name)] = d
	return d
}

func (b *binder) read(at syntax.Name, d *declaration) {
	var chain []string
	for reader := b.own; reader != nil; reader = reader.reader {
		if chain = append(chain, reader.name); reader == d {
			slices.Reverse(chain)
			b.fail(at, "%q is defined in terms of itself: %s reads %s", d.name, strings.Join(chain, " reads "), d.name)
		}
	}
	if len(chain) <= maxViewDepth {
		d.reader = b.own
		d.bind(b.catalog, b.declared)
		d.reader = nil
	}
	if d.err != nil {
		panic(errFollowsAnother)
	}
	if b.own.depth = max(b.own.depth, d.depth+1); d.entry == nil || b.own.depth > maxViewDepth {
		b.fail(at, "views are stacked more than %d deep", maxViewDepth)
	}
	if !slices.Contains(b.own.reads, d.name) {
		b.own.reads = append(b.own.reads, d.name)
	}
}

// entries calls visit with each of c's entries and its name, until that returns false.
func entries(c *catalog.Catalog) func(visit func(string, any) bool) {
	return func(visit func(string, any) bool) {
		_ = slices.ContainsFunc(c.Streams, func(e *catalog.Stream) bool { return !visit(e.Name, e) }) ||
			slices.ContainsFunc(c.Tables, func(e *catalog.Table) bool { return !visit(e.Name, e) }) ||
			slices.ContainsFunc(c.Views, func(e *catalog.View) bool { return !visit(e.Name, e) }) ||
			slices.ContainsFunc(c.Macros, func(e *catalog.Macro) bool { return !visit(e.Name, e) }) ||
			slices.ContainsFunc(c.Alerts, func(e *catalog.Alert) bool { return !visit(e.Name, e) }) ||
			slices.ContainsFunc(c.Constraints, func(e *catalog.Constraint) bool { return !visit(e.Name, e) })
	}
}

// lookup returns an entry and its name as declared, or nil.
func lookup(c *catalog.Catalog, name string) (string, any) {
	for declared, entry := range entries(c) {
		if strings.EqualFold(declared, name) {
			return declared, entry
		}
	}
	return lookupBuiltin(name)
}

// kindOf returns the word that DROP takes for an entry.
func kindOf(entry any) string {
	switch entry.(type) {
	case *catalog.Stream:
		return "STREAM"
	case *catalog.Table:
		return "TABLE"
	case *catalog.Alert:
		return "ALERT"
	case *catalog.Constraint:
		return "CONSTRAINT"
	}
	return "VIEW"
}

// relationNames lists names to suggest: not so many that a schema full of one typo is slow to refuse.
func (b *binder) relationNames() []string {
	const most = 200
	var known, later []string
	for name, entry := range entries(b.catalog) {
		if kind := kindOf(entry); kind == "ALERT" || kind == "CONSTRAINT" || len(known) == most {
			break
		}
		known = append(known, name)
	}
	if len(b.declared) <= most {
		for _, d := range b.declared {
			if _, isView := d.stmt.(*syntax.CreateView); isView && d.entry == nil && !d.binding {
				later = append(later, d.name)
			}
		}
	}
	slices.Sort(later)
	return append(known, later...)
}
