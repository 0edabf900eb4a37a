package alert

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Relation is the alerts on one view or table. Add keeps their counts in step
// with its rows, and Judge, when those are at rest, decides what follows.
type Relation struct {
	watches []*watch
	// opened is when the set was opened, on the monotonic clock.
	opened time.Duration
}

// Relation returns the alerts on a view or table, or nil if it has none.
func (s *Set) Relation(name string) *Relation { return s.relations[name] }

// Names lists the alerts.
func (r *Relation) Names() []string {
	return each(r.watches, func(w *watch) string { return w.def.Name })
}

// Add takes changes of the rows, with every column loaded.
func (r *Relation) Add(changes *row.Batch) {
	for _, w := range r.watches {
		w.add(changes)
	}
}

// Recount starts again from all the rows.
func (r *Relation) Recount(rows iter.Seq[*row.Batch]) {
	for _, w := range r.watches {
		clear(w.rows)
		w.excusesInDoubt = true
		for _, k := range w.keys {
			k.rows, k.total, k.meeting, k.clearing = nil, 0, 0, 0
			w.touch(k)
		}
	}
	for b := range rows {
		r.Add(b)
	}
}

// Judge moves each key whose rows have changed.
func (r *Relation) Judge(now Moment) {
	for _, w := range r.watches {
		order.Sort(w.touched, func(a, b *tally) int { return cmp.Compare(a.id, b.id) })
		for _, k := range w.touched {
			w.judge(k, now)
		}
		w.touched = nil
		w.pruneExcuses()
	}
}

// ExpireBefore completes the waits that ended before now. The rows must be judged, and be those of that time.
func (r *Relation) ExpireBefore(now Moment) {
	if now.Mono >= r.opened && now.Mono <= r.opened+restartGrace {
		return
	}
	for _, w := range r.watches {
		w.expireBefore(now)
	}
}

// Tick is ExpireBefore, but also completes a wait that ends exactly now.
func (r *Relation) Tick(now Moment) {
	now.Mono++
	r.ExpireBefore(now)
}

// Deadline returns the monotonic time of the next Tick that can change something.
func (r *Relation) Deadline() time.Duration {
	first := Never
	for _, w := range r.watches {
		first = min(first, w.holds.deadline())
	}
	return max(first, r.opened+restartGrace)
}

// InDoubt reports whether changes that have not been added could move a key. mayFlip must say whether
// they may change which rows meet a condition, or some columns of such a row.
func (r *Relation) InDoubt(mayFlip func(condition *expr.Expr, columns []int) bool) bool {
	return slices.ContainsFunc(r.watches, func(w *watch) bool {
		// While some row of each firing key meets WHEN, what the other rows say does not matter.
		return mayFlip(w.meets, w.deciding) || (len(w.excused) > 0 && mayFlip(w.meets, w.shown)) || (w.lingering > 0 && (mayFlip(w.sees, w.def.Per) || mayFlip(w.clears, w.def.Per)))
	})
}

// changeTable judges a table's changes, which are those of one statement or message.
func (r *Relation) changeTable(changes *row.Batch, now Moment) {
	r.ExpireBefore(now)
	r.Add(changes)
	r.Judge(now)
}
