package alert

import (
	"container/heap"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

// longestHold caps FOR, in microseconds, so that sums of times cannot overflow.
const longestHold = 100 * 365 * row.Day

// reading is one row, with the alert's conditions evaluated on its batch.
type reading struct {
	batch       *row.Batch
	index       int
	time        int64
	arrival     Moment
	when        row.Value
	clear, hold *row.Vector
}

func (r *reading) value(column int) row.Value { return r.batch.Cols[column].Value(r.index) }

func (r *reading) whenIsFalse() bool { return r.when == row.BoolValue(false) }

func (r *reading) clears() bool {
	if r.clear == nil {
		return r.whenIsFalse()
	}
	return r.clear.True(r.index)
}

// judge moves a key between quiet, holding and firing.
func (a *Alert) judge(k *key, r reading) {
	late := r.time < k.newest
	k.newest = max(k.newest, r.time)
	switch {
	case k.phase == firing:
		if !late && r.clears() {
			a.change(k, Change{Row: pick(a.shown, r.value), At: r.time, Seen: r.arrival.Wall})
		}
	case r.when.True():
		a.extendHold(k, r)
	case k.phase == holding && r.whenIsFalse() && r.time >= k.lastTrue:
		a.stopHold(k)
	}
}

// extendHold takes a row that meets WHEN, and fires the key if FOR has passed.
func (a *Alert) extendHold(k *key, r reading) {
	var length int64
	if r.hold != nil {
		if r.hold.IsNull(r.index) {
			return
		}
		length = max(0, min(r.hold.Value(r.index).Span().Length(), longestHold))
	}
	if k.phase == quiet {
		// A late row says nothing of the time since, for which there were rows that did not meet WHEN.
		k.since, k.lastTrue = k.newest, r.time
	}
	advanced := r.time > max(k.lastTrue, k.since)
	k.lastTrue = max(k.lastTrue, r.time)
	k.due = k.since + length
	k.evidence = pick(a.shown, r.value)
	left := k.due - max(k.lastTrue, k.since)
	if left <= 0 {
		a.fire(k, r.time, r.arrival.Wall)
		return
	}
	deadline := after(r.arrival.Mono, time.Duration(left)*time.Microsecond)
	if k.phase == quiet {
		k.phase, k.deadline = holding, deadline
		heap.Push(&a.timers, k)
	} else if advanced || deadline < k.deadline {
		// Event time has the last word, but a device whose clock stands still cannot put the timer off.
		k.deadline = deadline
		heap.Fix(&a.timers, k.timerIndex)
	}
}

func (a *Alert) fire(k *key, at, seen int64) {
	evidence := k.evidence
	a.stopHold(k)
	a.change(k, Change{Firing: true, Row: evidence, At: at, Seen: seen})
}

func (a *Alert) stopHold(k *key) {
	if k.phase == holding {
		heap.Remove(&a.timers, k.timerIndex)
	}
	k.phase, k.evidence = quiet, nil
}

func (a *Alert) completeHolds(now Moment) {
	for len(a.timers) > 0 && a.timers[0].deadline < now.Mono {
		k := a.timers[0]
		a.fire(k, k.due, now.Wall-(now.Mono-k.deadline).Microseconds())
	}
}

// holdTimers is a heap of the holding keys, soonest deadline first.
type holdTimers []*key

func (h holdTimers) Len() int           { return len(h) }
func (h holdTimers) Less(i, j int) bool { return h[i].deadline < h[j].deadline }

func (h holdTimers) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].timerIndex, h[j].timerIndex = i, j
}

func (h *holdTimers) Push(x any) {
	k := x.(*key)
	k.timerIndex = len(*h)
	*h = append(*h, k)
}

func (h *holdTimers) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
