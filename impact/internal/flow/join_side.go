package flow

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/pairing"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
)

// joinSide holds an input's changes, and a copy of its stored rows if the other's changes need one.
type joinSide struct {
	join *Join
	side int
	node Node
	rows Rows

	changes []*Item
	// byKey has the changes that keep one key, and loose the others.
	byKey map[string][]*Item
	loose []*Item
	// taken counts the copies of each stored row that are among the changes.
	taken pairing.Index
	// affected has the untouched rows that may gain or lose a match. Their Mark is round.
	affected []*pairing.Entry
	round    int64

	stored   pairing.Index
	listed   bool
	copiedAt int64
	item     Item
}

func (s *joinSide) gather(f Focus) {
	s.round++
	s.changes, s.loose, s.affected, s.byKey, s.taken = nil, nil, nil, map[string][]*Item{}, pairing.Index{}
	s.node.Changes(f, func(change *Item) {
		s.join.context.Work()
		it := change.clone()
		if s.changes = append(s.changes, it); it.Stored {
			s.taken.Add(nil, it.Old, 1)
		}
		if key, ok := s.keyOf(it); ok {
			s.byKey[key] = append(s.byKey[key], it)
		} else {
			s.loose = append(s.loose, it)
		}
	})
}

// keyOf is not ok unless an item has one key, both now and after a refresh.
func (s *joinSide) keyOf(it *Item) (string, bool) {
	j, ok := s.join, true
	if it.Box.Rows.High > 0 {
		j.key, ok = j.Key(s.side, it.Box.Cols, j.key)
	}
	key := string(j.key)
	if !ok || !it.Stored {
		return key, ok
	}
	j.key, ok = j.Key(s.side, ranges.OfRow(it.Old, 1, nil).Cols, j.key)
	return string(j.key), ok && (it.Box.Rows.High == 0 || key == string(j.key))
}

// copyStored makes the copy once for each refresh. A query copies only the keys that its changes have.
func (s *joinSide) copyStored() {
	j := s.join
	if s.copiedAt == *j.context.Epoch {
		return
	}
	s.copiedAt, s.stored = *j.context.Epoch, pairing.Index{}
	everyKey := !j.context.Query || len(j.sides[0].loose)+len(j.sides[1].loose) > 0
	var box ranges.Box
	key, fits := []byte{}, true
	s.listed = s.rows(func(values []row.Value, weight int64) {
		if !fits {
			return
		}
		box = ranges.OfRow(values, weight, box.Cols)
		if key, fits = j.Key(s.side, box.Cols, key); everyKey || j.sides[0].byKey[string(key)] != nil || j.sides[1].byKey[string(key)] != nil {
			s.stored.Add(key, values, weight)
		}
		fits = fits && len(s.stored.All) <= j.scaled(copiedMax)
	})
	if s.listed = s.listed && fits; !s.listed {
		s.stored = pairing.Index{}
	}
}

func (s *joinSide) untouched(e *pairing.Entry) int64 {
	if taken := s.taken.Find(e.Values); taken != nil {
		return e.Weight - taken.Weight
	}
	return e.Weight
}

func (s *joinSide) affect(e *pairing.Entry) {
	if e.Mark != s.round {
		e.Mark, s.affected = s.round, append(s.affected, e)
	}
}

// partners visits the items that may match one of the other side, with the entries of
// those that are untouched. It returns false if there are more, which cannot be listed.
func (s *joinSide) partners(of *Item, visit func(*Item, *pairing.Entry)) bool {
	s.copyStored()
	changes, entries := s.changes, s.stored.All
	if key, ok := s.join.sides[1-s.side].keyOf(of); ok {
		changes, entries = slices.Concat(s.byKey[key], s.loose), s.stored.With([]byte(key))
	}
	for _, it := range changes {
		visit(it, nil)
	}
	for _, e := range entries {
		s.item = Item{Stored: true, Old: e.Values, Box: ranges.OfRow(e.Values, 1, s.item.Box.Cols)}
		for range s.untouched(e) {
			visit(&s.item, e)
		}
	}
	return s.listed
}
