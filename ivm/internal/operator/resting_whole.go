package operator

import (
	"github.com/crocoedge/crocoedge/ivm/internal/ordered"
	"github.com/crocoedge/crocoedge/ivm/internal/ranked"
	"github.com/crocoedge/crocoedge/ivm/internal/window"
)

// These operators leave memory whole.

func (t *topK) addStates() { t.graph.addWhole(t, t.forget) }
func (t *topK) forget()    { t.rows = ranked.Tree[ranked.Parts]{} }

func (o *over) addStates() { o.graph.addWhole(o, o.forget) }

func (o *over) forget() {
	o.window, _ = window.New(o.window.Config) // It was made from this before.
	if o.floor != nil {
		o.window.AllowForgetting()
	}
}

func (r *rankFilter) addStates() { r.graph.addWhole(r, r.forget) }

func (r *rankFilter) forget() {
	for _, set := range r.sets() {
		*set = ordered.Multiset[string]{}
	}
	r.size, r.cursor, r.passed, r.total = 0, "", 0, 0
}
