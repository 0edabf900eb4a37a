package bind

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// declaration is one statement of a schema. It has no stmt if it could not be
// parsed, or if it stands for an entry that the catalog already had.
type declaration struct {
	name   string
	source syntax.Statement
	stmt   syntax.Stmt
	// scratch relaxes the rules that only an agent's own schema needs.
	scratch bool
	// binding is set while the statement is being bound, on behalf of reader if that is set.
	binding bool
	reader  *declaration
	// Binding leaves either err or entry: a *catalog.Stream, Table, View, Macro, Alert or Constraint.
	err   error
	entry any
	// reads names the relations that the statement names, and depth counts the views stacked up to here.
	reads []string
	depth int
}

func (d *declaration) isStored() bool {
	switch d.stmt.(type) {
	case *syntax.CreateStream, *syntax.CreateTable:
		return true
	}
	return false
}

// errFollowsAnother stops a statement that reads a faulty one, and is not reported.
var errFollowsAnother = &syntax.Error{}

// Schema binds the statements of all the SQL files, and joins their errors in the order written.
func Schema(statements []syntax.Statement) (*catalog.Catalog, error) {
	c, declared := &catalog.Catalog{Reads: map[string][]string{}}, map[string]*declaration{}
	declarations := make([]declaration, len(statements))
	for i, source := range statements {
		d := &declarations[i]
		d.name, d.source = syntax.DeclaredName(source), source
		d.stmt, d.err = syntax.Parse(source)
		if d.name != "" && declared[fold(d.name)] == nil {
			declared[fold(d.name)] = d
		}
	}
	// Streams and tables go first, so that they keep the order written. A view is bound when it is first read.
	for _, stored := range []bool{true, false} {
		for i := range declarations {
			if d := &declarations[i]; d.isStored() == stored {
				d.bind(c, declared)
			}
		}
	}
	var errs []error
	for _, d := range declarations {
		if !errors.Is(d.err, errFollowsAnother) {
			errs = append(errs, d.err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return c, nil
}

// bind adds d to c, unless it has been tried already.
func (d *declaration) bind(c *catalog.Catalog, declared map[string]*declaration) {
	if d.err != nil || d.entry != nil {
		return
	}
	d.binding = true
	defer func() { d.binding = false }()
	defer syntax.Catch(&d.err)
	b := newBinder(c, d.source)
	b.declared, b.own = declared, d
	d.entry = b.declare(d.stmt)
	if d.reads != nil {
		c.Reads[d.name] = d.reads
	}
}

func (b *binder) declare(stmt syntax.Stmt) any {
	c := b.catalog
	switch stmt := stmt.(type) {
	case *syntax.CreateStream:
		b.checkName(stmt.Name)
		return enter(b.stream(stmt), &c.Streams)
	case *syntax.CreateTable:
		b.checkName(stmt.Name)
		return enter(b.table(stmt), &c.Tables)
	case *syntax.CreateView:
		if b.checkName(stmt.Name); !stmt.Materialized {
			return enter(b.macro(stmt), &c.Macros)
		}
		return enter(b.view(stmt), &c.Views)
	case *syntax.CreateAlert:
		b.checkName(stmt.Name)
		return enter(b.alert(stmt), &c.Alerts)
	case *syntax.CreateConstraint:
		b.checkName(stmt.Name)
		return enter(b.constraint(stmt), &c.Constraints)
	case *syntax.Insert, *syntax.Update, *syntax.Delete:
		b.failHint(stmt, "run it with crocoedge query, or give the table its rows WITH (file = '...') or WITH (topic = '...')",
			"%s does not belong in an --sql file", statementName(stmt))
	}
	b.failHint(stmt, "these files hold only CREATE statements; run a SELECT with crocoedge query",
		"%s does not belong in an --sql file", statementName(stmt))
	return nil
}

func enter[T any](entry *T, list *[]*T) *T {
	*list = append(*list, entry)
	return entry
}

func (b *binder) macro(e *syntax.CreateView) *catalog.Macro {
	if e.Refresh != nil || e.Publish != nil || e.Options != nil {
		b.failHint(e, "write CREATE MATERIALIZED VIEW", "a plain view stores nothing, so it takes no REFRESH WHEN, PUBLISH TO or options")
	}
	return &catalog.Macro{Name: e.Name.Text, SQL: strings.Clone(b.source.Text), Plan: b.viewPlan(e)}
}

const maxNameBytes = 64

// checkName admits only names that are safe as a directory, in a URL and in a topic.
func (b *binder) checkName(name syntax.Name) {
	b.checkReserved(name, name.Text, "choose another name")
	unsafe := func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if strings.ContainsFunc(name.Text, unsafe) || name.Text[0] == '-' || len(name.Text) > maxNameBytes {
		b.failHint(name, fmt.Sprintf("use letters, digits, _ and -, start with a letter or digit, and keep to %d bytes", maxNameBytes),
			"the name %q is not safe as a directory name", name.Text)
	}
	if first := b.declared[fold(name.Text)]; first != b.own {
		b.failHint(name, fmt.Sprintf("the first is at %s:%d", first.source.File, first.source.Line), "%q is declared twice", name.Text)
	}
}

func (b *binder) checkReserved(at place, name, hint string) {
	// dt names the partitions upstream, which a scratch database does not have.
	if strings.EqualFold(name, "dt") && (b.own == nil || !b.own.scratch) || strings.HasPrefix(name, "_") {
		b.failHint(at, hint, "the name %q is reserved, as are dt and all names that start with _", name)
	}
}
