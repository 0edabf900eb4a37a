package alert

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

// FiringKeys returns, by alert, at most so many firing keys as JSON objects. The same keys always give the same choice.
func (s *Set) FiringKeys(most int) map[string][]json.RawMessage {
	type chosen struct {
		id     string
		values []row.Value
	}
	first := map[*Alert][]chosen{}
	offer := func(a *Alert, id string, values []row.Value) {
		keys := first[a]
		if i, _ := slices.BinarySearchFunc(keys, id, func(k chosen, id string) int { return strings.Compare(k.id, id) }); i < most {
			first[a] = order.Insert(keys[:min(len(keys), most-1)], i, chosen{id, values})
		}
	}
	for _, r := range s.relations {
		for _, w := range r.watches {
			for id, k := range w.keys {
				if k.phase == firing {
					offer(&w.Alert, id, k.values)
				}
			}
		}
	}
	for _, g := range s.groups {
		for id, k := range g.keys {
			for _, l := range k.lanes {
				for clearRank := range l.firing.all() {
					offer(g.byClear[clearRank], id, k.values)
				}
			}
		}
	}
	objects := map[string][]json.RawMessage{}
	for a, keys := range first {
		for _, k := range keys {
			objects[a.def.Name] = append(objects[a.def.Name], a.appendObject(nil, a.def.Per, k.values))
		}
	}
	return objects
}
