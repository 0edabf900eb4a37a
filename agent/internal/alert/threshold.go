package alert

import (
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/predicate"
	"github.com/crocoedge/crocoedge/internal/row"
)

// longestHold caps FOR, in microseconds, so that sums of times cannot overflow.
const longestHold = 100 * 365 * row.Day

func holdLength(interval row.Value) time.Duration {
	return time.Duration(max(0, min(interval.Span().Length(), longestHold))) * time.Microsecond
}

// reading is one row of a batch on which a group's conditions have been evaluated.
type reading struct {
	group       *group
	batch       *row.Batch
	where, hold *row.Vector

	index   int
	time    int64
	arrival Moment
	when    predicate.Verdict
	// meets has the members for which the row starts or extends a wait.
	meets  run
	length time.Duration
}

func (g *group) evaluate(b *row.Batch) reading {
	for _, l := range [...]*predicate.Ladder{g.when, g.clear} {
		if l != nil {
			g.noteFault(l.Eval(b))
		}
	}
	return reading{group: g, batch: b, where: g.eval(g.where, b), hold: g.eval(g.hold, b)}
}

func (g *group) eval(p *expr.Program, b *row.Batch) *row.Vector {
	if p == nil {
		return nil
	}
	values, faults := p.Eval(b)
	if len(faults) > 0 {
		g.noteFault(faults[0].Cause)
	}
	return values
}

func (g *group) noteFault(cause string) {
	if cause != "" {
		g.problem = unjudged + cause
	}
}

// moveTo goes to row i, and reports whether it passes WHERE.
func (r *reading) moveTo(i int) bool {
	if r.where != nil && !r.where.True(i) {
		return false
	}
	r.index, r.time, r.meets = i, r.batch.Cols[r.group.def.Stream.TimeColumn].Ints[i], run{}
	if r.group.silent() {
		return true
	}
	if r.when = r.group.when.Judge(i); r.when.True && (r.hold == nil || !r.hold.IsNull(i)) {
		if r.meets = (run{r.when.From, r.when.To}); r.hold != nil {
			r.length = holdLength(r.hold.Value(i))
		}
	}
	return true
}

func (r *reading) evidence() []row.Value { return pick(r.batch, r.index, r.group.shown) }

// takeFalse removes the members for which WHEN is false from a set, and returns them.
func (r *reading) takeFalse(set *ranks) ranks {
	if !r.when.Mixed && set.within(run{r.when.From, r.when.To}) {
		return nil
	}
	taken := append(set.take(run{0, r.when.From}), set.take(run{r.when.To, r.group.everyone().to})...)
	if r.when.Mixed {
		for rank := range slices.Clone(*set).all() {
			if r.group.when.IsFalse(rank, r.index) {
				set.remove(only(rank))
				taken.add(only(rank))
			}
		}
	}
	return taken
}

func (r *reading) takeCleared(firing *ranks) ranks {
	if r.group.clear == nil {
		return r.takeFalse(firing)
	}
	if v := r.group.clear.Judge(r.index); v.True {
		return firing.take(run{v.From, v.To})
	}
	return nil
}

// judge moves a lane's members between quiet, holding and firing, each by one step at most.
func (g *group) judge(l *lane, r *reading) {
	late := l.advance(r.time, r.arrival)
	starting := l.quiet.take(r.meets)
	if !late && len(l.firing) > 0 {
		if cleared := r.takeCleared(&l.firing); len(cleared) > 0 {
			l.resolve(cleared, Change{Row: r.evidence(), At: r.time, Seen: r.arrival.Wall})
		}
	}
	// Backwards, since waits end and are added on the way.
	for i := len(l.waits) - 1; i >= 0; i-- {
		g.judgeWait(l.waits[i], r)
	}
	if late {
		// A late row says nothing of the time since, so it fires only the members that need no wait.
		for rank := range slices.Clone(starting).all() {
			if g.members[rank].length+r.length > 0 {
				l.quiet.add(starting.take(only(rank))...)
			}
		}
	}
	if len(starting) > 0 {
		w := l.addWait(&wait{members: starting, since: l.newest, lastTrue: r.time, began: Never})
		g.sortByLength(w)
		g.extend(w, r)
	}
}

func (g *group) judgeWait(w *wait, r *reading) {
	if r.time >= w.lastTrue {
		w.lane.quiet.add(r.takeFalse(&w.members)...)
	}
	switch {
	case !w.members.meets(r.meets):
	case w.members.within(r.meets):
		g.extend(w, r)
		return
	default:
		g.extend(w.split(r.meets), r)
	}
	g.retime(w)
}

// extend takes a row that meets WHEN for all of a wait's members, and fires those whose FOR has passed.
func (g *group) extend(w *wait, r *reading) {
	w.ignoreStep(r)
	advanced := r.time > max(w.lastTrue, w.since)
	w.lastTrue = max(w.lastTrue, r.time)
	w.takeEvidence(r)
	held := time.Duration(min(uint64(max(w.lastTrue, w.since)-w.since), uint64(longestHold))) * time.Microsecond
	for a, length := g.soonest(w); a != nil && length <= held; a, length = g.soonest(w) {
		w.members.remove(only(a.rank))
		w.lane.fire(a, Change{Row: w.evidence, At: r.time, Seen: r.arrival.Wall})
	}
	// Event time has the last word, but a device whose clock stands still cannot put the timer off.
	if began := r.arrival.Mono - held; advanced {
		w.began, w.notBefore = began, 0
	} else {
		w.began = min(w.began, began)
	}
	// A row may shorten FOR, but the timer cannot have ended before the row came.
	w.notBefore = max(w.notBefore, r.arrival.Mono)
	g.retime(w)
}

func (w *wait) takeEvidence(r *reading) {
	w.length, w.evidence = r.length, r.evidence()
	if in := r.group.input; in.join != nil {
		w.source = r.batch.Row(r.index, make([]row.Value, 0, len(r.batch.Cols)))[:len(in.stream.Columns)]
	}
}
