package bind

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// relationNode resolves a name in FROM: to a Scan, or to the inlined plan of a view.
func (b *binder) relationNode(name syntax.Name) plan.Node {
	if d := b.declared[fold(name.Text)]; d != nil {
		b.requireStream(name, d)
	}
	var known []string
	for _, s := range b.catalog.Streams {
		if known = append(known, s.Name); strings.EqualFold(s.Name, name.Text) {
			return &plan.Scan{Relation: s.Name, Columns: s.Columns, AppendOnly: true}
		}
	}
	for _, v := range b.catalog.Views {
		if known = append(known, v.Name); strings.EqualFold(v.Name, name.Text) {
			return &plan.Scan{Relation: v.Name, Columns: v.Columns}
		}
	}
	if b.declared != nil {
		known = slices.DeleteFunc(slices.Sorted(maps.Keys(b.declared)), func(n string) bool { return !b.declared[n].isStream() })
	}
	b.failHint(name, cmp.Or(choices(name.Text, known), "declare it with CREATE STREAM in an --sql file"),
		"unknown stream or view %q", name.Text)
	return nil
}

// requireStream stops unless a name that a declaration reads is a stream's, and that stream is sound.
func (b *binder) requireStream(name syntax.Name, d *declaration) {
	switch d.stmt.(type) {
	case *syntax.CreateView:
		b.failHint(name, "read the view's stream instead", "a view or alert on the view %q%s", name.Text, notSupported)
	case *syntax.CreateAlert:
		b.fail(name, "%q is an alert, not a stream", name.Text)
	}
	if d.err != nil {
		panic(errFollowsAnother)
	}
}
