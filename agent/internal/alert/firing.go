package alert

import (
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Reminding yields each firing key of the alerts that have a reminder, each alert's in a fixed order.
func (s *Set) Reminding(yield func(*Alert, []row.Value) bool) {
	for _, r := range s.relations {
		for _, w := range r.watches {
			if w.def.Remind == 0 {
				continue
			}
			for _, id := range slices.Sorted(maps.Keys(w.keys)) {
				if k := w.keys[id]; k.phase == firing && !yield(&w.Alert, k.values) {
					return
				}
			}
		}
	}
	for _, g := range s.groups {
		if slices.ContainsFunc(g.members, func(a *Alert) bool { return a.def.Remind > 0 }) && !g.reminding(yield) {
			return
		}
	}
}

func (g *group) reminding(yield func(*Alert, []row.Value) bool) bool {
	for _, id := range slices.Sorted(maps.Keys(g.keys)) {
		for _, l := range g.keys[id].lanes {
			for clearRank := range l.firing.all() {
				if a := g.byClear[clearRank]; a.def.Remind > 0 && !yield(a, l.key.values) {
					return false
				}
			}
		}
	}
	return true
}
