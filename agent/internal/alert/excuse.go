package alert

import (
	"encoding/binary"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// excuseMark follows an alert's name in the stored name of an excused row.
const excuseMark = "\x01"

// Excuse runs a change of the view that history makes, and not news. The rows that it brings
// count as not meeting WHEN, for as long as the columns that the alert reads stay as they are.
func (r *Relation) Excuse(change func() error) error {
	for _, w := range r.watches {
		w.brought = map[string]int64{}
	}
	err := change()
	for _, w := range r.watches {
		for _, k := range w.touched {
			w.excuse(k)
		}
		w.brought = nil
		w.pruneExcuses()
	}
	return err
}

func (w *watch) excuse(k *tally) {
	added := func(seen *witness) int64 { return max(0, min(w.brought[seen.id], seen.count-w.excusedOf(seen))) }
	var sum int64
	for _, seen := range k.rows {
		sum += added(seen)
	}
	// The change has replaced the very rows that raised the key, which must not resolve it.
	if k.phase != quiet && sum == k.meeting {
		return
	}
	for _, seen := range k.rows {
		if n := added(seen); n > 0 && len(w.excused) < hardMaxKeys {
			w.setExcuse(seen.id, w.excusedOf(seen)+n)
			k.meeting, k.clearing = k.meeting-n, k.clearing+n
		}
	}
}

// excusedOf counts the rows of a witness that are excused.
func (w *watch) excusedOf(seen *witness) int64 { return max(0, min(seen.count, w.excused[seen.id])) }

// pruneExcuses forgets the excuses of rows that have gone. The rows must be at rest.
func (w *watch) pruneExcuses() {
	if !w.excusesInDoubt {
		return
	}
	w.excusesInDoubt = false
	for id, n := range w.excused {
		if seen := w.rows[id]; seen == nil {
			w.setExcuse(id, 0)
		} else if seen.count < n {
			w.setExcuse(id, seen.count)
		}
	}
}

func (w *watch) setExcuse(id string, rows int64) {
	name := w.set.env.TallyPrefix + strings.ToLower(w.def.Name) + excuseMark + "\x00" + id
	if rows <= 0 {
		delete(w.excused, id)
		w.set.env.Store.Delete(name)
		return
	}
	w.excused[id] = rows
	w.set.env.Store.Set(name, binary.AppendVarint(row.AppendString([]byte{tallyVersion}, shapeOf(w.def)), rows))
}
