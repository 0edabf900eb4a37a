// Package bind resolves the names and types in syntax trees, and gives plans and
// catalog entries. Every field of a tree is either honoured or refused. Binding
// stops at a statement's first fault, by a panic that never leaves the package.
package bind

import (
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
	"github.com/crocoedge/crocoedge/internal/suggest"
)

// binder binds one statement.
type binder struct {
	source  syntax.Statement
	catalog *catalog.Catalog
	// declared holds the schema's CREATE statements by folded name. It is nil in an ad-hoc query.
	declared map[string]*declaration
	// own is the declaration being bound, and is set whenever declared is.
	own *declaration
	// now is nil in a declaration, whose results must not depend on when it runs.
	now *expr.Expr
	// references remembers where each column was named, for faults that are found later.
	references map[*expr.Expr]*syntax.ColumnRef
	sizes      map[*expr.Expr]size
	shadows    map[*expr.Expr]shadow
	terms      int
	nesting
}

func newBinder(c *catalog.Catalog, source syntax.Statement) *binder {
	return &binder{source: source, catalog: c, references: map[*expr.Expr]*syntax.ColumnRef{}, sizes: map[*expr.Expr]size{}}
}

// Query binds an ad-hoc SELECT. A nil catalog is an empty one.
func Query(c *catalog.Catalog, source syntax.Statement, nowMicros int64) (_ *plan.Query, err error) {
	stmt, err := syntax.Parse(source)
	if err != nil {
		return nil, err
	}
	defer syntax.Catch(&err)
	if c == nil {
		c = &catalog.Catalog{}
	}
	b := newBinder(c, source)
	b.now = timestampConst(nowMicros)
	switch stmt := stmt.(type) {
	case *syntax.Query:
		return b.query(stmt), nil
	case *syntax.CreateStream, *syntax.CreateView, *syntax.CreateAlert, *syntax.CreateConstraint, *syntax.Drop:
		b.failHint(stmt, "the --sql files are the whole schema: change them and reload", "%s cannot be run as a query", statementName(stmt))
	}
	return nil, source.ErrorAt(stmt.At(), statementName(stmt)+notSupported, "")
}

func statementName(stmt syntax.Stmt) string {
	switch stmt.(type) {
	case *syntax.Query:
		return "SELECT"
	case *syntax.CreateStream:
		return "CREATE STREAM"
	case *syntax.CreateView:
		return "CREATE VIEW"
	case *syntax.CreateAlert:
		return "CREATE ALERT"
	case *syntax.CreateTable:
		return "CREATE TABLE"
	case *syntax.CreateConstraint:
		return "CREATE CONSTRAINT"
	case *syntax.Insert:
		return "INSERT"
	case *syntax.Update:
		return "UPDATE"
	case *syntax.Delete:
		return "DELETE"
	case *syntax.Drop:
		return "DROP"
	case *syntax.Explain:
		return "EXPLAIN"
	}
	return "INTERMITTENT"
}

// place is a syntax node, or a bare position.
type place interface{ At() syntax.Pos }

const notSupported = " is not supported yet"

func (b *binder) failHint(at place, hint, format string, args ...any) {
	panic(b.source.ErrorAt(at.At(), fmt.Sprintf(format, args...), hint))
}

func (b *binder) fail(at place, format string, args ...any) { b.failHint(at, "", format, args...) }

func (b *binder) refuse(at place, what string) { b.fail(at, "%s%s", what, notSupported) }

// check stops at another package's error.
func (b *binder) check(at place, err error) {
	if err != nil {
		b.fail(at, "%v", err)
	}
}

func (b *binder) warn(at place, message string) {
	b.catalog.Warnings = append(b.catalog.Warnings, b.source.ErrorAt(at.At(), message, "").Summary())
}

// choices suggests the nearest known word, or else lists the first few.
func choices(word string, known []string) string {
	if hint := suggest.Hint(word, known); hint != "" || len(known) == 0 {
		return hint
	}
	const most = 12
	if len(known) > most {
		known = append(known[:most:most], "...")
	}
	return "the choices are " + strings.Join(known, ", ")
}

// fold gives names that differ only in case one spelling.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }
