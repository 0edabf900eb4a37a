package bind

import (
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// ownView names the view of a standing query. No declaration can have it.
const ownView = "_intermittent"

const shortestInterval = 10 * time.Millisecond

func (b *binder) intermittent(e *syntax.Intermittent) *catalog.Intermittent {
	s := &catalog.Intermittent{Snapshot: e.Snapshot, Query: b.query(e.Query), Memory: -1}
	if views, streams := b.scansIn(s.Query.Root); streams || !views {
		s.Own, s.Query = b.ownView(e.Query)
	}
	if !e.Snapshot && s.Query.Schema().Index("_op") >= 0 {
		b.failHint(e.Query, "rename the column with AS", "CHANGES adds a column named _op")
	}
	if e.Memory != nil {
		var err error
		if s.Memory, err = config.ParseSize(strings.TrimSpace(e.Memory.Text)); err != nil {
			b.failHint(e.Memory, "write it like '8MiB'", "MEMORY is not a size: %v", err)
		}
	}
	if e.Every != nil {
		if s.Every = b.constantDuration(e.Every, "the interval"); s.Every < shortestInterval {
			b.fail(e.Every, "the interval must be at least %v", shortestInterval)
		}
	}
	if e.After != nil {
		s.After = b.constantDuration(e.After, "AFTER")
	}
	if e.Refreshes != nil {
		if s.Refreshes = b.constant(e.Refreshes, row.Int, "REFRESHES").I; s.Refreshes < 1 {
			b.fail(e.Refreshes, "REFRESHES must be at least 1")
		}
	}
	s.Until = b.condition(clause{scope: newScope("", s.Query.Schema()), name: "TERMINATE ON"}, e.Until)
	return s
}

// scansIn reports whether a plan reads any materialized view, and any stream.
func (b *binder) scansIn(root plan.Node) (views, streams bool) {
	seen := map[plan.Node]bool{}
	for left := []plan.Node{root}; len(left) > 0; {
		node := left[len(left)-1]
		if left = left[:len(left)-1]; seen[node] {
			continue
		}
		seen[node], left = true, append(left, node.Inputs()...)
		if scan, ok := node.(*plan.Scan); ok {
			views = views || slices.ContainsFunc(b.catalog.Views, func(v *catalog.View) bool { return v.Name == scan.Relation })
			streams = streams || scan.Timing != nil
		}
	}
	return views, streams
}

// ownView binds a query as a view that also holds what it is sorted by, and returns the query that reads it in order.
func (b *binder) ownView(e *syntax.Query) (*catalog.View, *plan.Query) {
	kept := newBinder(b.catalog, b.source)
	kept.declared, kept.own = map[string]*declaration{}, &declaration{scratch: true}
	q := kept.query(e)
	root := limited(q)
	switch root.(type) {
	case *plan.Aggregate, *plan.Project:
	default:
		root = projectAll(root)
	}
	v := &catalog.View{Relation: catalog.Relation{Name: ownView, Columns: root.Schema(), TimeColumn: -1}, Plan: root, Select: root}
	return v, &plan.Query{Root: projectAll(&plan.Scan{Relation: v.Name, Columns: v.Columns}), Width: q.Width, Order: q.Order, Limit: plan.NoLimit}
}

func projectAll(node plan.Node) plan.Node {
	all := project(node, outputsOf(node))
	all.Columns = node.Schema()
	return all
}
