package bind

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// declaration is one statement of a schema. It has no stmt if it could not be parsed.
type declaration struct {
	source syntax.Statement
	stmt   syntax.Stmt
	err    error
}

func (d *declaration) isStream() bool {
	_, ok := d.stmt.(*syntax.CreateStream)
	return ok
}

// errFollowsAnother stops a statement that reads a faulty one, and is not reported.
var errFollowsAnother = &syntax.Error{}

// Schema binds the statements of all the SQL files, and joins their errors in the order written.
func Schema(statements []syntax.Statement) (*catalog.Catalog, error) {
	c, declared := &catalog.Catalog{}, map[string]*declaration{}
	declarations := make([]declaration, len(statements))
	for i, source := range statements {
		d := &declarations[i]
		d.source = source
		d.stmt, d.err = syntax.Parse(source)
		if name := syntax.DeclaredName(source); name != "" && declared[fold(name)] == nil {
			declared[fold(name)] = d
		}
	}
	// Streams go first, since everything else reads them.
	for _, streams := range []bool{true, false} {
		for i := range declarations {
			if d := &declarations[i]; d.err == nil && d.isStream() == streams {
				b := newBinder(c, d.source)
				b.declared = declared
				d.err = b.declare(d)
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

func (b *binder) declare(d *declaration) (err error) {
	defer syntax.Catch(&err)
	switch stmt := d.stmt.(type) {
	case *syntax.CreateStream:
		b.checkName(d, stmt.Name)
		b.catalog.Streams = append(b.catalog.Streams, b.stream(stmt))
	case *syntax.CreateView:
		b.checkName(d, stmt.Name)
		b.catalog.Views = append(b.catalog.Views, b.view(stmt))
	case *syntax.CreateAlert:
		b.checkName(d, stmt.Name)
		b.catalog.Alerts = append(b.catalog.Alerts, b.alert(stmt))
	case *syntax.CreateTable, *syntax.CreateConstraint:
		b.refuse(stmt, statementName(stmt))
	default:
		b.failHint(stmt, "these files hold only CREATE statements; run a SELECT with crocoedge query",
			"%s does not belong in an --sql file", statementName(stmt))
	}
	return nil
}

const maxNameBytes = 64

// checkName admits only names that are safe as a directory, in a URL and in a topic.
func (b *binder) checkName(d *declaration, name syntax.Name) {
	b.checkReserved(name, name.Text, "choose another name")
	unsafe := func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if strings.ContainsFunc(name.Text, unsafe) || name.Text[0] == '-' || len(name.Text) > maxNameBytes {
		b.failHint(name, fmt.Sprintf("use letters, digits, _ and -, start with a letter or digit, and keep to %d bytes", maxNameBytes),
			"the name %q is not safe as a directory name", name.Text)
	}
	if first := b.declared[fold(name.Text)]; first != d {
		b.failHint(name, fmt.Sprintf("the first is at %s:%d", first.source.File, first.source.Line), "%q is declared twice", name.Text)
	}
}

func (b *binder) checkReserved(at place, name, hint string) {
	if strings.EqualFold(name, "dt") || strings.HasPrefix(name, "_") {
		b.failHint(at, hint, "the name %q is reserved, as are dt and all names that start with _", name)
	}
}
