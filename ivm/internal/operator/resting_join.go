package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/index"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
	"github.com/crocoedge/crocoedge/ivm/internal/spill"
)

// restingSide is a side of a join that can be away. Its index then holds rows only during a refresh.
// In its log, a row's marks are those of its key, then its bounds' terms.
type restingSide struct {
	*State
	join  *join
	index int
	types []row.Type

	marks   []int64
	ranges  []spill.Range
	encoded []byte
	values  []row.Value
	one     *row.Batch
}

func (j *join) addStates() {
	forgets := j.sides[leftSide].horizon != nil || j.sides[rightSide].horizon != nil
	if j.probes {
		return
	} else if j.asOf || j.counts || forgets { // There is more to a row than its weight.
		j.graph.addWhole(j, j.reset).MayDrop = !forgets // Readers of its floors wake it.
		return
	}
	for side, s := range j.sides {
		r := &restingSide{join: j, index: side}
		for _, key := range j.keys {
			r.types = append(r.types, key.exprs[side].Type)
		}
		r.State = j.graph.addState(&State{
			Name: [...]string{"left rows", "right rows"}[side], WrittenBy: []int{side}, ReadBy: []int{1 - side}, MayDrop: true, side: r,
		})
		if s.resting = r; j.sides[1-side].tracked {
			r.ReadBy = append(r.ReadBy, side)
		}
	}
}

func (s *joinSide) away() bool { return s.resting != nil && s.resting.away() }

func (r *restingSide) own() *joinSide { return r.join.sides[r.index] }

// bytes shares out the table of keys by the sides' rows.
func (r *restingSide) bytes() int64 {
	own, other := r.own().rows, r.join.sides[1-r.index].rows
	return own.Bytes() + r.join.groups.Bytes()*int64(own.Len())/int64(max(own.Len()+other.Len(), 1))
}

func (r *restingSide) repeats() bool { return !r.join.gainsRows(r.index) }

func (r *restingSide) leave() *spill.Log {
	rows, log := r.own().rows, spill.NewLog(len(r.types)+len(r.join.bounds))
	for id := range rows.IDs() {
		r.record(log, id, rows.Weight(id))
		r.join.graph.work(1)
	}
	return log
}

func (r *restingSide) record(log *spill.Log, id int32, weight int64) {
	if weight == 0 {
		return
	}
	j, s := r.join, r.own()
	r.markKey(s.rows.Group(id))
	for _, c := range s.bounds {
		var mark int64
		if ints := s.rows.Cols[c].Ints; len(ints) > 0 {
			mark = ints[id]
		}
		r.marks = append(r.marks, mark)
	}
	r.encoded = keys.AppendSpelled(r.encoded[:0], s.rows.Cols, int(id))
	log.Add(weight, j.key, r.encoded, r.marks)
}

func (r *restingSide) markKey(group int32) {
	j := r.join
	j.key = append(j.key[:0], j.groups.Key(group)...)
	r.marks = appendMarks(r.marks[:0], j.key, r.types)
}

func (r *restingSide) forget() {
	r.renew()
	r.join.rebuild()
}

func (r *restingSide) renew() {
	s := r.own()
	s.rows = index.New(s.schema, r.join.order(r.index))
	r.join.source[r.index] = s.rows.Cols
}

func (r *restingSide) fetchAll() {
	rows := r.own().rows
	r.log.Scan(nil, func(weight int64, key, rest []byte) {
		group, _ := r.join.groups.Add(key)
		if id := r.restore(group, rest, weight); rows.Weight(id) == 0 {
			rows.Add(group, r.one.Cols, 0, 0) // It is freed with the next changes.
		}
	})
	if len(rows.Pending()) > 0 && r.join.graph.Settled {
		r.join.settle(r.index)
	}
}

func (r *restingSide) restore(group int32, encoded []byte, weight int64) int32 {
	s := r.own()
	if r.one == nil {
		r.one = row.NewBatch(s.schema)
	}
	r.values, _ = keys.DecodeSpelled(r.values, string(encoded), s.schema)
	r.one.Truncate(0)
	r.one.AppendRow(r.values, weight)
	r.join.visited()
	return s.rows.Restore(group, r.one.Cols, 0, weight)
}

// fetch gives each side that is away the old rows that the changes can meet, and logs its own changes.
func (j *join) fetch() {
	for _, s := range j.sides {
		if s.away() {
			s.resting.fetch()
		}
	}
	for _, s := range j.sides {
		if s.away() && s.resting.log != nil {
			for _, id := range s.rows.Pending() {
				s.resting.record(s.resting.log, id, s.rows.Change(id))
			}
		}
	}
}

func (r *restingSide) fetch() {
	j, d := r.join, &r.join.delta
	r.ranges = append(r.ranges[:0], slices.Repeat([]spill.Range{spill.Nothing}, len(r.types)+len(j.bounds))...)
	var wanted []int32
	for _, side := range r.ReadBy {
		rows := j.sides[side].rows
		for _, id := range rows.Pending() {
			if rows.Change(id) == 0 {
				continue
			}
			if group := rows.Group(id); d.note(group) {
				wanted = append(wanted, group)
				r.markKey(group)
				for i, mark := range r.marks {
					r.ranges[i].Add(mark)
				}
			}
			r.reach(side, id)
		}
	}
	if len(wanted) > 0 && r.inPart() {
		r.log.Scan(r.ranges, func(weight int64, key, rest []byte) {
			if group, ok := j.groups.Find(key); ok && int(group) < len(d.noted) && d.noted[group] {
				r.restore(group, rest, weight)
			}
		})
	}
	for _, group := range wanted {
		d.noted[group] = false
	}
}

// reach widens the bounds' ranges to what a changed row can match. A row outside them may be
// fetched without all its changes, which does no harm to an inner join, as it matches nothing.
func (r *restingSide) reach(side int, id int32) {
	j, changed := r.join, r.join.sides[side]
	for k, b := range j.bounds {
		wanted, terms := &r.ranges[len(r.types)+k], changed.rows.Cols[changed.bounds[k]].Ints
		switch {
		case len(terms) == 0 || j.sides[leftSide].tracked:
			*wanted = spill.Everything
		case b.lower == side:
			wanted.Add(spill.Everything.High)
			wanted.Add(terms[id])
		default:
			wanted.Add(spill.Everything.Low)
			wanted.Add(terms[id])
		}
	}
}

// putBack empties the indexes of the sides that are away.
func (j *join) putBack() {
	for side, s := range j.sides {
		if !s.away() || s.rows.Len() == 0 {
			continue
		}
		for id := range s.rows.IDs() {
			if s.rows.Group(id) != index.None {
				s.rows.Remove(id)
			}
		}
		if j.settle(side); s.rows.IDs() > 64 {
			s.resting.renew()
		}
	}
	if j.groups.Len() == 0 && j.groups.Bytes() > 4<<10 {
		j.groups, j.delta = index.NewKeys(), joinDelta{}
	}
}

// save writes the log as it is. Loading nets it.
func (r *restingSide) save(to *saved.Writer) {
	if r == nil || r.log == nil {
		return
	}
	r.log.Scan(nil, func(weight int64, key, rest []byte) {
		to.Int(weight)
		to.Text(string(key))
		to.Text(string(rest))
	})
	r.scanned = r.log.Scanned
}
