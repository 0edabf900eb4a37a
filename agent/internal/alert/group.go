package alert

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/predicate"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// group is alerts that see the same rows under the same keys, and differ only in constants.
type group struct {
	timer
	set   *Set
	input *input
	// def is any one member's.
	def       *catalog.Alert
	id, shape string
	// members is by rank, and byClear by clearRank.
	members, byClear []*Alert

	// hold is nil if FOR is a constant, when in a silence alert, and clear without CLEAR WHEN.
	where, hold *expr.Program
	when, clear *predicate.Ladder
	expected    *expected
	shown       []int

	keys  map[string]*key
	waits queue[*wait]
	// crowding says why keys are turned away, and problem what else last went wrong.
	crowding, problem string
}

// key is the state of every member for one value of PER.
type key struct {
	group  *group
	id     string
	values []row.Value
	dirty  bool
	// Each member is in one lane. There are several only while members that came
	// together at a restart disagree on the newest event time.
	lanes []*lane
}

// lane is members that have seen the same rows of a key. Each is quiet, in a wait, or firing.
type lane struct {
	key *key
	progress
	quiet ranks
	waits []*wait
	// firing is by clearRank.
	firing ranks
}

func (g *group) silent() bool  { return g.def.When == nil }
func (g *group) everyone() run { return run{0, int32(len(g.members))} }

// observe takes rows in arrival order; arrivals has an entry for each.
func (g *group) observe(b *row.Batch, arrivals []Arrival) {
	r := g.evaluate(b)
	for i := range arrivals {
		arrival := &arrivals[i]
		g.expireBefore(arrival.Moment)
		if !r.moveTo(i) {
			continue
		}
		r.arrival = arrival.Moment
		switch k := g.admit(b, i, r.when.True && r.when.From < r.when.To); {
		case k == nil:
		case g.silent():
			g.hear(k, r.time, *arrival)
		default:
			for _, l := range k.lanes {
				g.judge(l, &r)
			}
			k.mergeLanes()
		}
	}
	g.reschedule()
}

// idOf returns the id of a row's key, in the set's scratch memory.
func (g *group) idOf(b *row.Batch, i int) []byte {
	g.set.scratch = appendID(g.set.scratch[:0], b, i, g.def.Per)
	return g.set.scratch
}

func appendID(id []byte, b *row.Batch, i int, columns []int) []byte {
	for _, column := range columns {
		id = row.AppendKey(id, b.Cols[column].Value(i))
	}
	return id
}

// admit returns a row's key, marked for saving, or nil if it is not to be watched.
func (g *group) admit(b *row.Batch, i int, urgent bool) *key {
	id := g.idOf(b, i)
	k := g.keys[string(id)]
	switch {
	case k != nil:
	case g.expected != nil:
		return nil
	case len(g.keys) >= MaxKeys && !urgent:
		g.set.turnAway(g.def, &g.crowding, crowded)
		return nil
	case len(g.keys) >= hardMaxKeys:
		g.set.turnAway(g.def, &g.crowding, full)
		return nil
	default:
		k = g.addKey(string(id), pick(b, i, g.def.Per))
	}
	k.touch()
	return k
}

func (g *group) addKey(id string, values []row.Value) *key {
	k := &key{group: g, id: id, values: values}
	k.lanes = []*lane{{key: k, progress: progress{newest: math.MinInt64, reached: math.MinInt64}, quiet: ranks{g.everyone()}}}
	g.keys[id] = k
	return k
}

func (k *key) touch() {
	if s := k.group.set; !k.dirty {
		k.dirty, s.dirty = true, append(s.dirty, k)
	}
}

// mergeLanes joins the lanes that have caught up with each other, and drops empty ones.
func (k *key) mergeLanes() {
	for i := len(k.lanes) - 1; i >= 0 && len(k.lanes) > 1; i-- {
		l := k.lanes[i]
		if at := slices.IndexFunc(k.lanes[:i], func(other *lane) bool { return other.progress == l.progress }); at >= 0 {
			into := k.lanes[at]
			into.quiet.add(l.quiet...)
			into.firing.add(l.firing...)
			for _, w := range l.waits {
				w.lane, into.waits = into, append(into.waits, w)
			}
		} else if len(l.quiet)+len(l.waits)+len(l.firing) > 0 {
			continue
		}
		k.lanes = slices.Delete(k.lanes, i, i+1)
	}
}

// fire takes a member that is neither quiet nor waiting any more.
func (l *lane) fire(a *Alert, c Change) {
	l.firing.add(only(a.clearRank))
	c.Firing, c.Key = true, l.key.values
	l.key.touch()
	a.group.set.env.Emit(a, c)
}

// resolve takes members that were taken out of firing, and makes them quiet.
func (l *lane) resolve(cleared ranks, c Change) {
	g := l.key.group
	c.Key = l.key.values
	for clearRank := range cleared.all() {
		l.quiet.add(only(g.byClear[clearRank].rank))
		g.set.env.Emit(g.byClear[clearRank], c)
	}
}

// counts returns how many keys are holding, by rank, and firing, by clearRank.
func (g *group) counts() (holding, firing []int64) {
	holding, firing = make([]int64, len(g.members)+1), make([]int64, len(g.members)+1)
	note := func(steps []int64, set ranks) {
		for _, r := range set {
			steps[r.from]++
			steps[r.to]--
		}
	}
	for _, k := range g.keys {
		for _, l := range k.lanes {
			note(firing, l.firing)
		}
	}
	for _, w := range g.waits {
		if !g.silent() {
			note(holding, w.members)
		}
	}
	for i := range g.members {
		holding[i+1] += holding[i]
		firing[i+1] += firing[i]
	}
	return holding, firing
}
