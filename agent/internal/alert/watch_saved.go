package alert

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// tallyVersion is the first byte of a stored key of an alert on a view or a table.
const tallyVersion = 1

// openRelations restores the keys that were waiting or firing. Counts are not stored, since the rows give them.
func (s *Set) openRelations(defs []*catalog.Alert, now Moment) error {
	byName := map[string]*watch{}
	for _, def := range defs {
		w, err := s.newWatch(def)
		if err != nil {
			return fmt.Errorf("alert %s: %w", def.Name, err)
		}
		if s.relations[def.Relation] == nil {
			s.relations[def.Relation] = &Relation{opened: now.Mono}
		}
		r := s.relations[def.Relation]
		r.watches, byName[strings.ToLower(def.Name)] = append(r.watches, w), w
	}
	for name, stored := range s.env.Store.Each(s.env.TallyPrefix) {
		owner, id, _ := strings.Cut(name[len(s.env.TallyPrefix):], "\x00")
		owner, isExcuse := strings.CutSuffix(owner, excuseMark)
		r := row.Reader{Rest: stored}
		if err := newer.Check("alert", r.Byte(), tallyVersion); err != nil {
			return fmt.Errorf("the store's state of alert %s: %w", owner, err)
		}
		if w := byName[owner]; w == nil || r.Text() != shapeOf(w.def) {
			s.env.Store.Delete(name)
		} else if isExcuse {
			w.excused[id] = r.Varint()
		} else if w.restore(id, &r, now); r.Err != nil {
			return fmt.Errorf("alert %s: %w", owner, r.Err)
		}
	}
	return nil
}

// WatchTable judges a table's rows as they are, and makes ChangeTable and Tick serve its alerts.
func (s *Set) WatchTable(name string, now Moment) {
	r := s.relations[name]
	if r == nil || s.env.Passive {
		return
	}
	s.tables = append(s.tables, r)
	r.Recount(s.env.Table(name, slices.Repeat([]bool{true}, len(r.watches[0].def.Columns))))
	r.Judge(now)
}

func (w *watch) restore(id string, r *row.Reader, now Moment) {
	k := &tally{id: id, phase: phase(r.Byte()), since: r.Varint(), values: r.Values()}
	k.began = now.Mono - time.Duration(max(0, min(now.Wall-k.since, longestHold)))*time.Microsecond
	if w.keys[id] = k; k.phase == firing {
		w.firing++
	} else {
		w.holds.set(k, now.Mono) // Its first judgement sets the true time.
	}
}

func (w *watch) save(k *tally) {
	name := w.set.env.TallyPrefix + strings.ToLower(w.def.Name) + "\x00" + k.id
	if k.phase == quiet {
		w.set.env.Store.Delete(name)
		return
	}
	stored := append(row.AppendString([]byte{tallyVersion}, shapeOf(w.def)), byte(k.phase))
	w.set.env.Store.Set(name, row.AppendValues(binary.AppendVarint(stored, k.since), k.values))
}
