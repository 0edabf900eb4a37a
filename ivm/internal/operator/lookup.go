package operator

import (
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// NewLookup is New in Maintained mode for a chain of look-up joins, whose result is not kept.
func NewLookup(root plan.Node, needs []bool, out Sink) (*Graph, error) {
	g := &Graph{mode: Maintained, now: NoFloor, retention: retention{cutoff: NoFloor}, shared: sharedNodes(root), step: &Step{}}
	_, err := g.build(root, needs, out)
	g.shared = nil
	return g, err
}
