package alert

import (
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// hear takes a row for a key of a silence alert. Such a key has one lane, whose quiet members are those not watching it yet.
func (g *group) hear(k *key, eventTime int64, arrival Arrival) {
	l := k.lanes[0]
	if arrival.Replayed {
		g.watch(k, arrival.Moment)
		return
	}
	l.resolve(l.firing.take(g.everyone()), Change{At: eventTime, Seen: arrival.Wall})
	for len(l.waits) > 1 {
		l.waits[1].members = nil
		g.retime(l.waits[1])
	}
	if len(l.waits) == 0 {
		l.addWait(&wait{})
	}
	w := l.waits[0]
	w.members, w.began, l.quiet = append(w.members[:0], g.everyone()), arrival.Listened, nil
	g.retime(w)
}

// watch starts a key's timer for the members that have none.
func (g *group) watch(k *key, now Moment) {
	if l := k.lanes[0]; len(l.quiet) > 0 {
		g.retime(l.addWait(&wait{members: l.quiet.take(g.everyone()), began: now.Listened}))
		k.touch()
	}
}

// expect watches a key, whether it has had a row or not.
func (g *group) expect(id string, values []row.Value, now Moment) {
	if g.keys[id] == nil {
		g.addKey(id, values)
	}
	g.watch(g.keys[id], now)
}

// expectStream makes a silence alert with no PER fire also for a stream that has never had a row.
func (g *group) expectStream(now Moment) {
	if g.silent() && len(g.def.Per) == 0 {
		g.expect("", nil, now)
	}
}

// forget resolves a key and stops watching it.
func (g *group) forget(id string, now Moment) {
	k := g.keys[id]
	if k == nil {
		return
	}
	l := k.lanes[0]
	l.resolve(l.firing, Change{At: now.Wall, Seen: now.Wall})
	for _, w := range l.waits {
		g.waits.set(w, Never)
	}
	delete(g.keys, id)
	k.lanes = nil
	k.touch()
}

// expected maintains the result of an EXPECT, and keeps its groups' keys equal to it.
type expected struct {
	set    *Set
	view   *ivm.View
	groups []*group
	keys   map[string]*expectedKey
}

type expectedKey struct {
	values []row.Value
	rows   int64
}

func (s *Set) newExpected(root plan.Node) (*expected, error) {
	view, err := ivm.NewView(root)
	if err != nil {
		return nil, err
	}
	e := &expected{set: s, view: view, keys: map[string]*expectedKey{}}
	for _, in := range view.Inputs() {
		s.subscribe(e, in, view.Push)
	}
	view.Commit(0, nil)
	for b := range view.Rows() {
		e.count(b)
	}
	return e, nil
}

// count adds up changes, and returns the ids of their keys.
func (e *expected) count(b *row.Batch) (ids []string) {
	for i, weight := range b.Weights {
		id := string(ivm.AppendKey(nil, b.Cols, i))
		if e.keys[id] == nil {
			e.keys[id] = &expectedKey{values: b.Row(i, nil)}
		}
		e.keys[id].rows += weight
		ids = append(ids, id)
	}
	return ids
}

func (e *expected) changeTable(name string, changes *row.Batch, now Moment) {
	var ids []string
	e.view.Push(name, changes)
	e.view.Commit(0, func(b *row.Batch) { ids = append(ids, e.count(b)...) })
	for _, id := range ids {
		if k := e.keys[id]; k != nil && k.rows == 0 {
			delete(e.keys, id)
		}
	}
	for _, g := range e.groups {
		e.apply(g, ids, now)
	}
}

// reconcile catches up with whatever happened to the tables while no agent was watching.
func (e *expected) reconcile(now Moment) {
	ids := slices.Sorted(maps.Keys(e.keys))
	for _, g := range e.groups {
		e.apply(g, append(slices.Sorted(maps.Keys(g.keys)), ids...), now)
	}
}

func (e *expected) apply(g *group, ids []string, now Moment) {
	if e.set.env.Passive {
		return
	}
	for _, id := range ids {
		if k := e.keys[id]; k != nil {
			g.expect(id, k.values, now)
		} else {
			g.forget(id, now)
		}
	}
	g.reschedule()
}

func (e *expected) problem() string {
	if e != nil {
		if rows, cause := e.view.Failures(); rows > 0 {
			return "a row is left out of EXPECT: " + cause
		}
	}
	return ""
}
