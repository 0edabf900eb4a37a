// Package alert decides when an alert's keys fire and resolve. It sees rows in
// arrival order, is told the time, and does no I/O.
//
// Alerts that differ only in constants form a group, which evaluates each row once and
// keeps one state for each key. A lone alert is a group of one. Each alert's changes come in order,
// and are the same in any group; the order among different alerts' changes is not defined.
// Alerts on a view or a table are not grouped: each counts, by key, the rows that are there.
package alert

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// MaxKeys bounds a group's memory. Past it, a new key is remembered only if it meets WHEN or is expected.
const MaxKeys = 50_000

// hardMaxKeys is where even a key that meets WHEN is turned away.
const hardMaxKeys = 2 * MaxKeys

// Never is the deadline when no timer is running.
const Never = time.Duration(math.MaxInt64)

// Moment is a time on each of the clocks that alerts use.
type Moment struct {
	// Wall is in microseconds since 1970.
	Wall int64
	// Trusted means that the wall clock has been set.
	Trusted bool
	Mono    time.Duration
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

// Alert is one CREATE ALERT.
type Alert struct {
	def   *catalog.Alert
	group *group
	// rank and clearRank are its places in the group, by WHEN and by CLEAR WHEN.
	rank, clearRank int32
	// length is that of SILENT FOR or of a constant FOR.
	length time.Duration
	// shown lists the columns that a message shows.
	shown []int
}

// Definition returns the statement that the alert runs.
func (a *Alert) Definition() *catalog.Alert { return a.def }

// Env is what a Set is given.
type Env struct {
	Store Store
	// GroupPrefix, KeyPrefix and TallyPrefix start the names of what is kept in the Store.
	GroupPrefix, KeyPrefix, TallyPrefix string
	// Table lists a table's current rows, with the needed columns.
	Table func(name string, needs []bool) iter.Seq[*row.Batch]
	// Emit gets each change of state.
	Emit func(*Alert, Change)
	// Warn, if set, is told when an alert begins to turn keys away.
	Warn func(alert, problem string)
	// Passive leaves changes of an EXPECT set for the next Set that is not.
	Passive bool
	// Stepped is how far the wall clock has moved since the state was saved, beyond the time that is known to have passed.
	Stepped int64
}

// Set is all of an agent's alerts.
type Set struct {
	env     Env
	groups  []*group
	streams map[string]*Stream
	// relations has the alerts on views and tables by name, and tables those of the latter.
	relations map[string]*Relation
	tables    []*Relation
	// readers has, by table, what must hear of its changes.
	readers map[string][]tableReader
	// holds and silences have the groups with a timer running: on the monotonic clock, and on Listened.
	holds, silences queue[*group]
	dirty           []*key
	scratch         []byte
}

type tableReader interface {
	changeTable(name string, changes *row.Batch, now Moment)
}

// Open restores the state of some alerts, brings it up to date with the tables,
// and forgets that of alerts which are gone or keyed otherwise.
func Open(env Env, defs []*catalog.Alert, now Moment) (*Set, error) {
	s := &Set{env: env, streams: map[string]*Stream{}, readers: map[string][]tableReader{}, relations: map[string]*Relation{}}
	onStream := func(d *catalog.Alert) bool { return d.Stream != nil }
	inputs, expected, err := s.arrange(slices.DeleteFunc(slices.Clone(defs), func(d *catalog.Alert) bool { return !onStream(d) }))
	unstepped := now
	unstepped.Wall -= env.Stepped
	if err == nil {
		err = s.openRelations(slices.DeleteFunc(slices.Clone(defs), onStream), unstepped)
	}
	if err == nil {
		err = s.restore(unstepped)
	}
	if err != nil {
		return nil, err
	}
	for _, in := range inputs {
		in.judgeAgain(now)
	}
	for _, e := range expected {
		e.reconcile(now)
	}
	for _, g := range s.groups {
		g.expectStream(now)
		g.reschedule()
	}
	if env.Stepped != 0 {
		s.Stepped(env.Stepped)
	}
	return s, nil
}

// Stream returns the alerts on a stream, or nil if it has none.
func (s *Set) Stream(name string) *Stream { return s.streams[name] }

// ChangeTable takes a table's changes.
func (s *Set) ChangeTable(name string, changes *row.Batch, now Moment) {
	if len(s.readers[name]) > 0 && !s.env.Passive {
		s.expireBefore(now)
	}
	for _, reader := range s.readers[name] {
		reader.changeTable(name, changes, now)
	}
	if r := s.relations[name]; r != nil && !s.env.Passive {
		r.changeTable(changes, now)
	}
}

// Tick completes the timers that have run out by now.
func (s *Set) Tick(now Moment) {
	for _, r := range s.tables {
		r.Tick(now)
	}
	now.Mono++
	now.Listened++
	s.expireBefore(now)
}

func (s *Set) expireBefore(now Moment) {
	for s.holds.deadline() < now.Mono {
		s.holds[0].expireFirst(now)
	}
	for s.silences.deadline() < now.Listened {
		s.silences[0].expireFirst(now)
	}
}

// Deadline returns the monotonic time of the next Tick that can change something.
func (s *Set) Deadline(now Moment, listening bool) time.Duration {
	first := s.holds.deadline()
	for _, r := range s.tables {
		first = min(first, r.Deadline())
	}
	if len(s.silences) == 0 || !listening {
		return first
	}
	return min(first, after(now.Mono, s.silences.deadline()-now.Listened))
}

// Status says how many of an alert's keys are known, waiting out FOR, and firing.
type Status struct {
	Keys, Holding, Firing int64
	// Problem describes the last thing that went wrong, or is empty.
	Problem string
}

// Status yields each alert's name and status.
func (s *Set) Status(yield func(string, Status) bool) {
	for _, r := range s.relations {
		for _, w := range r.watches {
			if !yield(w.def.Name, Status{int64(len(w.keys)), int64(len(w.holds)), w.firing, cmp.Or(w.crowding, w.problem)}) {
				return
			}
		}
	}
	for _, g := range s.groups {
		holding, firing := g.counts()
		problem := cmp.Or(g.crowding, g.problem, g.input.problem(), g.expected.problem())
		for _, a := range g.members {
			if !yield(a.def.Name, Status{int64(len(g.keys)), holding[a.rank], firing[a.clearRank], problem}) {
				return
			}
		}
	}
}

const unjudged = "a row could not be judged: "

var (
	crowded = fmt.Sprintf("more than %d keys: a new one is watched only once it meets WHEN", MaxKeys)
	full    = fmt.Sprintf("the limit of %d keys is reached: a new one is not watched, even if it meets WHEN", hardMaxKeys)
)

// turnAway records and reports why a key is not watched, unless that or worse is known.
func (s *Set) turnAway(def *catalog.Alert, known *string, problem string) {
	if *known == problem || *known == full {
		return
	}
	if *known = problem; s.env.Warn != nil {
		s.env.Warn(def.Name, problem)
	}
}

// after adds without overflowing, since a wait may come from a device's data.
func after(t, wait time.Duration) time.Duration { return t + min(wait, Never-1-max(t, 0)) }
