package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

func (j *join) bytes() int64 {
	total := j.groups.Bytes() + j.probe.waitingBytes + int64(cap(j.delta.noted))
	for _, s := range j.sides {
		if total += s.rows.Bytes() + 8*int64(cap(s.matches)); s.horizon != nil {
			for _, q := range s.horizon.queues {
				total += q.Bytes()
			}
		}
	}
	return total
}

// savesMatches is true where they cannot be worked out again, as some of the rows matched may be forgotten.
func (j *join) savesMatches(s *joinSide) bool { return j.counts && s.tracked && !j.probes }

// save writes each side's rows in order as: weight | key | stored columns | matches, if counted.
func (j *join) save(to *saved.Writer) {
	var encoded []byte
	for _, s := range j.sides {
		s.resting.save(to)
		for _, id := range j.sortedRows(s) {
			encoded = keys.AppendSpelled(encoded[:0], s.rows.Cols, int(id))
			to.Int(s.rows.Weight(id))
			to.Text(string(j.groups.Key(s.rows.Group(id))))
			if to.Text(string(encoded)); j.savesMatches(s) {
				to.Int(s.matches[id])
			}
		}
		to.Int(0)
	}
}

func (j *join) sortedRows(s *joinSide) []int32 {
	ids := make([]int32, 0, s.rows.Len())
	for id := range s.rows.IDs() {
		if s.rows.Weight(id) != 0 {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b int32) int {
		if x, y := s.rows.Group(a), s.rows.Group(b); x != y {
			return j.groups.Compare(x, y)
		}
		return s.rows.CompareRows(a, b)
	})
	return ids
}

func (j *join) load(from *saved.Reader) {
	for _, s := range j.sides {
		j.loadRows(s, from)
	}
	j.commitRestored()
}

// commitRestored indexes rows whose results were sent before.
func (j *join) commitRestored() {
	for side, s := range j.sides {
		s.commitAll(j.graph)
		j.settle(side)
	}
	if l := j.sides[leftSide]; j.asOf {
		l.growMatches()
		for id := range l.rows.IDs() {
			l.matches[id] = int64(j.nearest(id, l.rows.Group(id)))
		}
	}
}

func (j *join) loadRows(s *joinSide, from *saved.Reader) {
	var values []row.Value
	one := row.NewBatch(s.schema)
	for weight := from.Int(); weight != 0; weight = from.Int() {
		key, ok := from.Text(), false
		if values, ok = keys.DecodeSpelled(values, from.Text(), s.schema); !from.Require(ok, "bad row") {
			return
		}
		one.Truncate(0)
		one.AppendRow(values, weight)
		var matches int64
		if j.savesMatches(s) {
			matches = from.Int()
		}
		j.key = append(j.key[:0], key...)
		j.restore(s, j.key, one.Cols, 0, weight, matches)
	}
}

func (j *join) restore(s *joinSide, key []byte, cols []row.Vector, i int, weight, matches int64) {
	group, _ := j.groups.Add(key)
	if id := s.rows.Add(group, cols, i, weight); j.savesMatches(s) {
		s.growMatches()
		s.matches[id] = matches
	}
}

// shrink moves the rows to new indexes once most of the room is unused, as after a long
// refresh whose rows were then forgotten. The removals that led to it pay for the move.
func (j *join) shrink() {
	l, r := j.sides[leftSide].rows, j.sides[rightSide].rows
	if room := int(l.IDs()) + int(r.IDs()); room > 8*row.BatchRows && l.Len()+r.Len() <= room/4 {
		j.rebuild()
	}
}

func (j *join) rebuild() {
	groups, old := j.groups, [2]joinSide{*j.sides[leftSide], *j.sides[rightSide]}
	j.reset()
	for side, s := range j.sides {
		rows := old[side].rows
		for id := range rows.IDs() {
			if j.graph.work(1); rows.Weight(id) == 0 {
				continue
			}
			var matches int64
			if j.savesMatches(s) {
				matches = old[side].matches[id]
			}
			j.restore(s, groups.Key(rows.Group(id)), rows.Cols, int(id), rows.Weight(id), matches)
		}
	}
	j.commitRestored()
}
