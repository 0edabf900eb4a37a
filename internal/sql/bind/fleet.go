package bind

import (
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/partial"
)

// addStates gives a view the hidden columns that let its rows be merged with those of other gateways.
// It does so whether or not the view is synced, so that turning sync on keeps what the view has learned.
func (b *binder) addStates(v *catalog.View, set options) {
	v.Select = v.Plan
	if b.choice(set, "partial_states", "true", "false") == "false" || b.own.scratch {
		return
	}
	split, err := partial.Of(v.Select)
	if v.Mergeable = err == nil && !split.HidesGroups(); !v.Mergeable {
		return
	}
	if wide := split.Widen(); wide != nil {
		v.Plan, v.Columns = wide, wide.Schema()
	}
}
