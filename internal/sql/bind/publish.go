package bind

import (
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// publication binds a view's PUBLISH TO.
func (b *binder) publication(view plan.Node, e *syntax.Publish) *catalog.Publication {
	p := &catalog.Publication{Topic: b.topicTemplate(e.Topic, view.Schema().Names()), Retained: e.Retained, Via: b.via(e.Via)}
	if hasOneRow(view) {
		return p
	}
	var all []int
	for column, role := range roles(view) {
		if all = append(all, column); role == keyRole {
			p.Key = append(p.Key, column)
		}
	}
	if p.Key == nil {
		p.Key = all
	}
	return p
}

// hasOneRow reports whether a node is known never to give more than one row.
func hasOneRow(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.TopK:
		return n.Limit == 1 && len(n.Partition) == 0
	case *plan.Project, *plan.Filter:
		return hasOneRow(n.Inputs()[0])
	case *plan.Join:
		return n.Kind != plan.FullJoin && hasOneRow(n.Left) && hasOneRow(n.Right)
	}
	return isOneRow(node)
}
