// Package alert decides when an alert's keys fire and resolve. It sees rows in
// arrival order, is told the time, and does no I/O.
package alert

import (
	"container/list"
	"fmt"
	"math"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// MaxKeys bounds an alert's memory. Past it, a new key is remembered only if it meets WHEN.
const MaxKeys = 50_000

// Never is the deadline of an alert that has no timer running.
const Never = time.Duration(math.MaxInt64)

// Moment is a time on each of the clocks that alerts use.
type Moment struct {
	// Wall is in microseconds since 1970.
	Wall int64
	Mono time.Duration
	// Listened is for how long, over the store's life, the agent has been subscribed.
	Listened time.Duration
}

// Arrival says when and how a row came.
type Arrival struct {
	Moment
	// Replayed marks a retained message, which is no sign of life.
	Replayed bool
}

// Change is a key starting or ceasing to fire.
type Change struct {
	Firing bool
	Key    []row.Value
	// Row holds the columns that the conditions read. It is nil for silence.
	Row []row.Value
	// At is the event time of the change, and Seen the wall time at which it was found.
	At, Seen int64
}

type phase uint8

const (
	quiet phase = iota
	holding
	firing
)

type key struct {
	id     string
	values []row.Value
	phase  phase
	dirty  bool
	// newest is the greatest event time seen.
	newest int64

	// While holding, WHEN has been true from since, last at lastTrue, and a
	// timer fires the key with evidence at deadline, as of event time due.
	since, lastTrue, due int64
	deadline             time.Duration
	evidence             []row.Value
	timerIndex           int

	heard   time.Duration
	inOrder *list.Element
}

// Alert is the state of one CREATE ALERT.
type Alert struct {
	def                      *catalog.Alert
	emit                     func(Change)
	where, when, clear, hold *expr.Program
	shown                    []int

	keys   map[string]*key
	dirty  []*key
	timers holdTimers
	// byLastHeard lists the keys of a silence alert that are not firing, longest silent first.
	byLastHeard list.List
	firing      int64
	problem     string
	id          []byte
}

// New returns an alert with no keys, which reports each change of state to emit.
func New(def *catalog.Alert, emit func(Change)) *Alert {
	a := &Alert{
		def: def, emit: emit, keys: map[string]*key{},
		where: compile(def.Where), when: compile(def.When), clear: compile(def.Clear), hold: compile(def.For),
	}
	read := make([]bool, len(def.Stream.Columns))
	for _, e := range []*expr.Expr{def.When, def.Clear, def.For} {
		e.MarkColumns(read)
	}
	for column, isRead := range read {
		if isRead {
			a.shown = append(a.shown, column)
		}
	}
	return a
}

func compile(e *expr.Expr) *expr.Program {
	if e == nil {
		return nil
	}
	return expr.Compile(e)
}

// Definition returns the statement that the alert runs.
func (a *Alert) Definition() *catalog.Alert { return a.def }

// MarkColumns sets needs[i] for each column of the stream that the alert reads.
func (a *Alert) MarkColumns(needs []bool) {
	a.def.Where.MarkColumns(needs)
	needs[a.def.Stream.TimeColumn] = true
	for _, column := range a.def.Per {
		needs[column] = true
	}
	for _, column := range a.shown {
		needs[column] = true
	}
}

// Counts returns how many keys are known, waiting out FOR, and firing.
func (a *Alert) Counts() (keys, holding, firing int64) {
	return int64(len(a.keys)), int64(len(a.timers)), a.firing
}

// Problem describes the last thing that went wrong, or is empty.
func (a *Alert) Problem() string { return a.problem }

// Observe takes rows in arrival order; arrivals has an entry for each.
func (a *Alert) Observe(b *row.Batch, arrivals []Arrival) {
	where, when, clear, hold := a.eval(a.where, b), a.eval(a.when, b), a.eval(a.clear, b), a.eval(a.hold, b)
	times := b.Cols[a.def.Stream.TimeColumn].Ints
	for i, arrival := range arrivals {
		a.expireBefore(arrival.Moment)
		if where != nil && !where.True(i) {
			continue
		}
		value := func(column int) row.Value { return b.Cols[column].Value(i) }
		k := a.key(value, when != nil && when.True(i))
		switch {
		case k == nil:
		case when == nil:
			a.hear(k, times[i], arrival)
		default:
			a.judge(k, reading{
				batch: b, index: i, time: times[i], arrival: arrival.Moment,
				when: when.Value(i), clear: clear, hold: hold,
			})
		}
	}
}

// Tick completes the timers that have run out by now.
func (a *Alert) Tick(now Moment) {
	now.Mono++
	now.Listened++
	a.expireBefore(now)
}

// Deadline returns the monotonic time of the next Tick that can change something.
func (a *Alert) Deadline(now Moment, listening bool) time.Duration {
	if len(a.timers) > 0 {
		return a.timers[0].deadline
	}
	if longest := a.byLastHeard.Front(); longest != nil && listening {
		return after(now.Mono, a.def.SilentFor-(now.Listened-longest.Value.(*key).heard))
	}
	return Never
}

// expireBefore leaves a timer that ends exactly now, so that a row due at that instant is in time.
func (a *Alert) expireBefore(now Moment) {
	a.completeHolds(now)
	a.findSilences(now)
}

func (a *Alert) eval(p *expr.Program, b *row.Batch) *row.Vector {
	if p == nil {
		return nil
	}
	values, faults := p.Eval(b)
	if len(faults) > 0 {
		a.problem = "a row could not be judged: " + faults[0].Cause
	}
	return values
}

// lookup finds the key of the row whose columns value returns, and leaves its id in a.id.
func (a *Alert) lookup(value func(column int) row.Value) *key {
	a.id = a.id[:0]
	for _, column := range a.def.Per {
		a.id = row.AppendKey(a.id, value(column))
	}
	return a.keys[string(a.id)]
}

// key is lookup, but adds a new key if there is room or it is urgent, and marks the key for saving.
func (a *Alert) key(value func(column int) row.Value, urgent bool) *key {
	k := a.lookup(value)
	if k == nil {
		if len(a.keys) >= MaxKeys && !urgent {
			if a.problem == "" {
				a.problem = fmt.Sprintf("more than %d keys: a new one is watched only once it meets WHEN", MaxKeys)
			}
			return nil
		}
		k = &key{id: string(a.id), values: pick(a.def.Per, value), newest: math.MinInt64}
		a.keys[k.id] = k
	}
	a.touch(k)
	return k
}

func (a *Alert) touch(k *key) {
	if !k.dirty {
		k.dirty = true
		a.dirty = append(a.dirty, k)
	}
}

func (a *Alert) change(k *key, c Change) {
	if c.Firing {
		k.phase = firing
		a.firing++
	} else {
		k.phase = quiet
		a.firing--
	}
	a.touch(k)
	c.Key = k.values
	a.emit(c)
}

func pick(columns []int, value func(column int) row.Value) []row.Value {
	values := make([]row.Value, len(columns))
	for i, column := range columns {
		values[i] = value(column)
	}
	return values
}

// after adds without overflowing, since a wait may come from a device's data.
func after(t, wait time.Duration) time.Duration { return t + min(wait, Never-1-max(t, 0)) }
