package alert

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// watch is one alert on a view or a table.
type watch struct {
	Alert
	set *Set
	// sees is WHERE; meets and clears add what fires a key and what resolves it.
	sees, meets, clears *expr.Expr
	// deciding lists the columns of PER and FOR.
	deciding                 []int
	where, when, clear, hold *expr.Program

	keys map[string]*tally
	// rows has the relation's rows by key and shown columns.
	rows    map[string]*witness
	touched []*tally
	holds   queue[*tally]
	// lingering counts the firing keys of which no row meets WHEN.
	firing, lingering int64
	crowding, problem string

	// excused counts, by witness, the imported rows that are not held to meet WHEN. brought is set during an import.
	excused        map[string]int64
	brought        map[string]int64
	excusesInDoubt bool
}

type phase uint8

const (
	quiet phase = iota
	holding
	firing
)

// tally is one key's rows and state.
type tally struct {
	timer
	id     string
	values []row.Value
	rows   []*witness
	// Of total rows, meeting meet WHEN, and clearing speak for resolving.
	total, meeting, clearing int64

	phase            phase
	touched, lingers bool
	// A wait began at since on the wall clock, and at began on the monotonic one.
	since int64
	began time.Duration
}

// witness is rows of a key that agree in every column that the conditions read.
type witness struct {
	id     string
	values []row.Value
	count  int64
	// place is its index in the key's rows.
	place         int
	meets, clears bool
	length        time.Duration
}

func (s *Set) newWatch(def *catalog.Alert) (*watch, error) {
	w := &watch{Alert: Alert{def: def, shown: shownColumns(def)}, set: s, keys: map[string]*tally{}, rows: map[string]*witness{}, excused: map[string]int64{}}
	var failure error
	call := func(name string, args ...*expr.Expr) *expr.Expr {
		e, err := expr.Call(name, args...)
		failure = errors.Join(failure, err)
		return cmp.Or(e, args[0])
	}
	w.sees, w.meets, w.clears = expr.Const(row.BoolValue(true)), def.When, def.Clear
	if def.Clear == nil {
		w.clears = call("not", def.When)
	}
	w.where, w.when, w.clear, w.hold = compile(def.Where), compile(w.meets), compile(w.clears), compile(def.For)
	if def.Where != nil {
		w.sees, w.meets, w.clears = def.Where, call("and", def.Where, w.meets), call("and", def.Where, w.clears)
	}
	read := make([]bool, len(def.Columns))
	def.For.MarkColumns(read)
	w.deciding = append(marked(read), def.Per...)
	return w, failure
}

func (w *watch) eval(p *expr.Program, b *row.Batch) *row.Vector {
	if p == nil {
		return nil
	}
	values, faults := p.Eval(b)
	if len(faults) > 0 {
		w.problem = unjudged + faults[0].Cause
	}
	return values
}

func (w *watch) add(b *row.Batch) {
	where, when, clear, hold := w.eval(w.where, b), w.eval(w.when, b), w.eval(w.clear, b), w.eval(w.hold, b)
	for i, weight := range b.Weights {
		if where != nil && !where.True(i) {
			continue
		}
		id := appendID(w.set.scratch[:0], b, i, w.def.Per)
		k := w.keys[string(id)]
		if k == nil {
			k = &tally{id: string(id), values: pick(b, i, w.def.Per)}
			w.keys[k.id] = k
		}
		for _, column := range w.shown {
			id = row.AppendValues(id, []row.Value{b.Cols[column].Value(i)})
		}
		seen := w.rows[string(id)]
		if w.set.scratch = id; seen == nil {
			seen = &witness{id: string(id), values: pick(b, i, w.shown), place: len(k.rows), clears: clear.True(i)}
			if seen.meets = when.True(i) && (hold == nil || !hold.IsNull(i)); seen.meets && hold != nil {
				seen.length = holdLength(hold.Value(i))
			}
			w.rows[seen.id], k.rows = seen, append(k.rows, seen)
		}
		w.count(k, seen, weight)
	}
}

func (w *watch) count(k *tally, seen *witness, weight int64) {
	if k.total += weight; seen.meets {
		k.meeting += weight
	} else if seen.clears {
		k.clearing += weight
	}
	before := w.excusedOf(seen)
	seen.count += weight
	more := w.excusedOf(seen) - before
	k.meeting, k.clearing, w.excusesInDoubt = k.meeting-more, k.clearing+more, w.excusesInDoubt || more < 0
	if w.brought != nil && seen.meets {
		w.brought[seen.id] += weight - more
	}
	if seen.count == 0 {
		last := len(k.rows) - 1
		k.rows[seen.place], k.rows[last].place = k.rows[last], seen.place
		k.rows = slices.Delete(k.rows, last, last+1)
		delete(w.rows, seen.id)
	}
	w.touch(k)
}

func (w *watch) touch(k *tally) {
	if !k.touched {
		k.touched, w.touched = true, append(w.touched, k)
	}
}

// evidence returns the row that a message shows, whatever the order in which the rows came:
// one that meets WHEN if there is any, and of those one with the shortest FOR.
func (w *watch) evidence(k *tally) (best witness) {
	for _, r := range k.rows {
		if (r.meets && r.count > w.excusedOf(r)) == (k.meeting > 0) && (best.count == 0 || cmp.Or(cmp.Compare(r.length, best.length), cmp.Compare(r.id, best.id)) < 0) {
			best = *r
		}
	}
	return best
}

func (w *watch) judge(k *tally, now Moment) {
	switch met := k.meeting > 0; {
	case met && k.phase == quiet && w.firing+int64(len(w.holds)) >= hardMaxKeys:
		w.set.turnAway(w.def, &w.crowding, full)
	case met && k.phase != firing:
		w.wait(k, now)
	case !met && k.phase == holding:
		w.enter(k, quiet)
	case !met && k.phase == firing && k.clearing == k.total && (k.total > 0 || w.def.ResolveMissing):
		w.enter(k, quiet)
		w.set.env.Emit(&w.Alert, Change{Key: k.values, Row: w.evidence(k).values, At: now.Wall, Seen: now.Wall})
	}
	if lingers := k.phase == firing && k.meeting == 0; lingers && !k.lingers {
		w.lingering++
	} else if !lingers && k.lingers {
		w.lingering--
	}
	k.lingers, k.touched = k.phase == firing && k.meeting == 0, false
	if k.phase == quiet && len(k.rows) == 0 {
		delete(w.keys, k.id)
	}
}

// wait starts or goes on with the wait of a key that meets WHEN.
func (w *watch) wait(k *tally, now Moment) {
	if k.phase == quiet {
		k.since, k.began = now.Wall, now.Mono
		w.enter(k, holding)
	}
	if length := w.evidence(k).length; length == 0 {
		w.fire(k, now.Wall)
	} else {
		// A row may shorten FOR, but the wait cannot have ended before the row came.
		w.holds.set(k, max(after(k.began, length), min(now.Mono, k.deadline)))
	}
}

func (w *watch) expireBefore(now Moment) {
	for w.holds.deadline() < now.Mono {
		var together []*tally
		deadline := w.holds.deadline()
		for w.holds.deadline() == deadline {
			together = append(together, w.holds[0])
			w.holds.set(w.holds[0], Never)
		}
		order.Sort(together, func(a, b *tally) int { return cmp.Compare(a.id, b.id) })
		for _, k := range together {
			w.fire(k, now.Wall-(now.Mono-deadline).Microseconds())
		}
	}
}

func (w *watch) fire(k *tally, wall int64) {
	w.enter(k, firing)
	w.set.env.Emit(&w.Alert, Change{Firing: true, Key: k.values, Row: w.evidence(k).values, At: wall, Seen: wall})
}

// enter changes a key's phase, in the store too, and stops its timer.
func (w *watch) enter(k *tally, next phase) {
	if next == firing {
		w.firing++
	} else if k.phase == firing {
		w.firing--
	}
	k.phase = next
	w.holds.set(k, Never)
	w.save(k)
}
