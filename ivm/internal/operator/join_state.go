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
			total += s.horizon.queue.Bytes()
		}
	}
	return total
}

// savesMatches is true where they cannot be worked out again, as some of the rows matched may be forgotten.
func (j *join) savesMatches(s *joinSide) bool { return j.counts && s.tracked }

// save writes each side's rows in order as: weight | key | stored columns | matches, if counted.
func (j *join) save(to *saved.Writer) {
	var encoded []byte
	for _, s := range j.sides {
		for _, id := range j.sortedRows(s) {
			encoded = keys.AppendSpelled(encoded[:0], s.rows.Cols, int(id))
			to.Int(s.rows.Weight(id))
			to.Text(j.groups.Key(s.rows.Group(id)))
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
	for side, s := range j.sides {
		j.loadRows(s, from)
		s.commitAll()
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
		j.key = append(j.key[:0], key...)
		group, _ := j.groups.Add(j.key)
		if id := s.rows.Add(group, one.Cols, 0, weight); j.savesMatches(s) {
			s.growMatches()
			s.matches[id] = from.Int()
		}
	}
}
