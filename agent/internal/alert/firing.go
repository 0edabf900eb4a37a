package alert

import (
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Reminding yields each firing key of the alerts that have a reminder, each alert's in a fixed order.
func (s *Set) Reminding(yield func(*Alert, []row.Value) bool) {
	s.firing(func(a *Alert) bool { return a.def.Remind > 0 }, yield)
}

// Firing is Reminding for every alert.
func (s *Set) Firing(yield func(*Alert, []row.Value) bool) {
	s.firing(func(*Alert) bool { return true }, yield)
}

func (s *Set) firing(wanted func(*Alert) bool, yield func(*Alert, []row.Value) bool) {
	for _, name := range slices.Sorted(maps.Keys(s.relations)) {
		for _, w := range s.relations[name].watches {
			if !wanted(&w.Alert) {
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
		if slices.ContainsFunc(g.members, wanted) && !g.firingKeys(wanted, yield) {
			return
		}
	}
}

func (g *group) firingKeys(wanted func(*Alert) bool, yield func(*Alert, []row.Value) bool) bool {
	for _, id := range slices.Sorted(maps.Keys(g.keys)) {
		for _, l := range g.keys[id].lanes {
			for clearRank := range l.firing.all() {
				if a := g.byClear[clearRank]; wanted(a) && !yield(a, l.key.values) {
					return false
				}
			}
		}
	}
	return true
}
