package bind

import (
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

func (b *binder) alert(e *syntax.CreateAlert) *catalog.Alert {
	a, on := b.alertInput(e.On)
	b.refuseAlertClauses(e, a)
	c := clause{scope: on.scope, name: "an alert"}
	a.SQL = strings.Clone(b.source.Text)
	a.Name, a.Retained, a.ResolveMissing = e.Name.Text, e.Publish.Retained, e.ResolveMissing != 0
	a.Where, a.Per = b.condition(c, e.Where), b.alertKey(on.scope, e.Per)
	a.When, a.Clear = b.condition(c, e.When), b.condition(c, e.Clear)
	if e.Silent {
		a.SilentFor = b.constantDuration(e.For, "SILENT FOR")
	} else if e.For != nil {
		a.For = b.holdTime(c, e.For)
	}
	if _, joins := e.On.(*syntax.Join); joins {
		a.Join, a.Columns = on.node, joinedColumns(on.scope, a)
	}
	if e.Expect != nil {
		a.Expect = b.expectedKeys(e, a)
	}
	var key []string
	for _, column := range a.Per {
		key = append(key, a.Columns[column].Name)
	}
	a.Topic = b.topicTemplate(e.Publish.Topic, key)
	a.Via = b.via(e.Publish.Via)
	set := b.options(e.Options, []string{"sync", "remind"})
	a.Sync, a.Remind = b.choice(set, "sync", "false", "true") == "true", b.durationOption(set, "remind")
	if a.Remind != 0 && a.Remind < time.Second {
		b.fail(set["remind"].Value, "remind must be at least 1 second")
	}
	return a
}

func (b *binder) refuseAlertClauses(e *syntax.CreateAlert, a *catalog.Alert) {
	switch {
	case e.Silent && e.Clear != nil:
		b.failHint(e.Clear, "the next row resolves it", "a SILENT alert takes no CLEAR WHEN")
	case e.Expect != nil && !e.Silent:
		b.fail(e.Expect, "only a SILENT alert takes EXPECT")
	case e.Silent && a.Stream == nil:
		b.failHint(e.On, "put the alert on a stream", "SILENT FOR waits for a stream's rows, and %q is not a stream", a.Relation)
	case e.ResolveMissing != 0 && a.Stream != nil:
		b.failHint(e.ResolveMissing, "WHEN SILENT FOR finds a key that has no more rows", "ON MISSING RESOLVE is for a view or a table, as a stream's rows never go")
	}
}

func (b *binder) alertKey(s *scope, refs []*syntax.ColumnRef) []int {
	var key []int
	for _, ref := range refs {
		column := b.findColumn(s, ref)
		if column < 0 {
			b.unknownColumn(s, ref)
		}
		if slices.Contains(key, column) {
			b.fail(ref, "the column %q is in PER twice", ref.Column.Text)
		}
		key = append(key, column)
	}
	return key
}

// holdTime binds FOR, which may differ from row to row.
func (b *binder) holdTime(c clause, e syntax.Expr) *expr.Expr {
	hold, err := expr.Coerce(b.whole(c, e), row.Interval)
	if err != nil {
		b.failHint(e, "write it like INTERVAL '2 minutes'", "FOR must be an INTERVAL: %v", err)
	}
	if !readsFrom(hold, 0) && (hold.Value.IsNull() || hold.Value.Span() != row.Span{}) {
		b.constantDuration(e, "FOR")
	}
	return hold
}
