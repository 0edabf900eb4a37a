package core

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// family is views that differ only in the constants of their filter. One index deals rows out to them.
type family struct {
	// router serves arrivals, and folding the refresh that is reading, which may pause in the middle of a batch.
	router, folding *ivm.Router
	reading         bool
	// views are all the core's, which the router's members index.
	views  []*view
	source *source
	roster
}

// openFamilies groups the views. The eager baseline refreshes each of them on every message, so it has no use for that.
func (c *Core) openFamilies() {
	var plans []plan.Node
	if !c.eager() && c.env.Role != Scratch {
		for _, v := range c.views {
			if plans = append(plans, v.def.Plan); v.keptForParent() {
				plans[len(plans)-1] = &plan.Values{} // It may be withdrawn, and a family's members are fixed.
			}
		}
	}
	folding := ivm.GroupViews(plans)
	for i, router := range ivm.GroupViews(plans) {
		s := c.views[router.Members[0]].inputs[0].source
		f := &family{router: router, folding: folding[i], views: c.views, source: s}
		s.families = append(s.families, f)
		for _, member := range router.Members {
			c.views[member].family = f
		}
	}
	c.loners = slices.DeleteFunc(slices.Clone(c.views), (*view).inFamily)
	for _, s := range c.sources {
		s.loners = slices.DeleteFunc(slices.Clone(s.views), (*view).inFamily)
	}
}

func (v *view) inFamily() bool { return v.family != nil }
