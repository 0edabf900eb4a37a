package alert

import (
	"cmp"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

// wait is the members of a lane that began to wait at the same row, for FOR or for SILENT FOR.
// They share one timer, which is set for the shortest length among them.
type wait struct {
	timer
	lane    *lane
	members ranks
	// byLength has the members, shortest first, among others that have left. It is nil if that is their rank's order.
	byLength []int32
	// began is when the wait started on its timer's clock, as event time last had it.
	began time.Duration
	// notBefore holds the timer back.
	notBefore time.Duration

	// WHEN has been true from event time since, last at lastTrue.
	since, lastTrue int64
	// byArrival means that the last such row was dated by its arrival.
	byArrival bool
	// length is what the last such row gave for a FOR that is no constant.
	length time.Duration
	// evidence is that row's shown columns. If it was joined, source is the row as it came.
	evidence, source []row.Value
}

// addWait puts w in a lane. Its timer starts with retime.
func (l *lane) addWait(w *wait) *wait {
	w.timer, w.lane, l.waits = timer{}, l, append(l.waits, w)
	return w
}

// split moves the members in r to a wait of their own.
func (w *wait) split(r run) *wait {
	part := *w
	part.members = w.members.take(r)
	return w.lane.addWait(&part)
}

func (g *group) sortByLength(w *wait) {
	shorter := func(a, b int32) int { return cmp.Compare(g.members[a].length, g.members[b].length) }
	if w.byLength = slices.Collect(w.members.all()); slices.IsSortedFunc(w.byLength, shorter) {
		w.byLength = nil
	} else {
		order.Stable(w.byLength, shorter)
	}
}

// soonest returns the member that is due first and how long it waits in all, or nil if none is left.
func (g *group) soonest(w *wait) (*Alert, time.Duration) {
	if len(w.members) == 0 {
		return nil, 0
	}
	rank := w.members[0].from
	if w.byLength != nil {
		for !w.members.has(w.byLength[0]) {
			w.byLength = w.byLength[1:]
		}
		rank = w.byLength[0]
	}
	return g.members[rank], g.members[rank].length + w.length
}

// retime sets a wait's timer, or ends the wait if it has no members.
func (g *group) retime(w *wait) {
	if a, length := g.soonest(w); a != nil {
		g.waits.set(w, max(after(w.began, length), w.notBefore))
		return
	}
	g.waits.set(w, Never)
	w.lane.waits = slices.DeleteFunc(w.lane.waits, func(other *wait) bool { return other == w })
}

// reschedule tells the set of a change in the group's first deadline.
func (g *group) reschedule() {
	if g.silent() {
		g.set.silences.set(g, g.waits.deadline())
	} else {
		g.set.holds.set(g, g.waits.deadline())
	}
}

func (g *group) clock(now Moment) time.Duration {
	if g.silent() {
		return now.Listened
	}
	return now.Mono
}

// expireBefore leaves a timer that ends exactly now, so that a row due at that instant is in time.
func (g *group) expireBefore(now Moment) {
	for len(g.waits) > 0 && g.waits[0].deadline < g.clock(now) {
		g.expireFirst(now)
	}
}

func (g *group) expireFirst(now Moment) {
	w := g.waits[0]
	a, length := g.soonest(w)
	seen := now.Wall - (g.clock(now) - w.deadline).Microseconds()
	change := Change{Row: w.evidence, At: w.since + length.Microseconds(), Seen: seen}
	if g.silent() {
		change.At = seen
	}
	w.members.remove(only(a.rank))
	w.lane.fire(a, change)
	g.retime(w)
	g.reschedule()
}
