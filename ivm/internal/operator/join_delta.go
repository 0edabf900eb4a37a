package operator

import (
	"cmp"
	"slices"

	"github.com/crocoedge/crocoedge/ivm/internal/index"
)

// joinDelta is scratch memory for applying one side's changes.
type joinDelta struct {
	// noted marks the groups in reaches, or the rows in recounted.
	noted     []bool
	reaches   []joinReach
	recounted []joinRecount
}

// joinReach is a group's widest row before the change.
type joinReach struct{ group, widest int32 }

// joinRecount is a row whose matches changed, and whether it had any before.
type joinRecount struct {
	id      int32
	matched bool
}

// note reports whether id is noted for the first time.
func (d *joinDelta) note(id int32) bool {
	if missing := int(id) + 1 - len(d.noted); missing > 0 {
		d.noted = append(d.noted, make([]bool, missing)...)
	}
	first := !d.noted[id]
	d.noted[id] = true
	return first
}

// applyChanges sends what follows from one side's net changes, against the other side as committed, and commits them.
func (j *join) applyChanges(side int) {
	s, o := j.sides[side], j.sides[1-side]
	if len(s.rows.Pending()) == 0 {
		return
	}
	switch {
	case j.counts:
		j.applyCounted(side)
	case !j.pairs() || o.rows.Len() == 0:
	case len(j.bounds) == 1 && j.check == nil:
		j.sweepChanges(side)
	default:
		j.offerChanges(side)
	}
	if !j.counts && (s.tracked || o.tracked) {
		j.applyReaches(side)
	}
	s.commitAll(j.graph)
	j.settle(side)
}

func (j *join) offerChanges(side int) {
	s, o := j.sides[side], j.sides[1-side]
	for _, id := range s.rows.Pending() {
		if change := s.rows.Change(id); change != 0 {
			j.search(side, id, s.rows.Group(id), func(other int32) bool {
				j.offer(side, id, other, change*o.rows.Weight(other))
				return true
			})
		}
	}
	j.checkCandidates(side)
}

// sweepChanges pairs changes under a single bound. Among changes that look the same in the output,
// each matches a part of what the one before does, so a running sum gives every row of the other
// side its net weight. When a threshold moves, that sum is 0 but between its old and new values.
func (j *join) sweepChanges(side int) {
	s, o := j.sides[side], j.sides[1-side]
	alike := func(a, b int32) int {
		if order := cmp.Compare(s.rows.Group(a), s.rows.Group(b)); order != 0 {
			return order
		}
		return s.compareShown(a, b)
	}
	changes := j.changesThatMeet(side)
	slices.SortFunc(changes, func(a, b int32) int {
		j.graph.work(1)
		if order := alike(a, b); order != 0 {
			return order
		}
		return j.compareReach(side, b, a)
	})
	var sum int64
	for i, id := range changes {
		next := index.None
		if i+1 < len(changes) && alike(id, changes[i+1]) == 0 {
			next = changes[i+1]
		}
		if sum += s.rows.Change(id); sum != 0 {
			j.between(side, id, next, func(other int32) { j.emit(side, id, other, sum*o.rows.Weight(other)) })
		}
		if next == index.None {
			sum = 0
		}
	}
}

// changesThatMeet moves to the front, and returns, the changes in groups where the other side has rows.
func (j *join) changesThatMeet(side int) []int32 {
	own, other := j.sides[side].rows, j.sides[1-side].rows
	changes, kept := own.Pending(), 0
	for i, id := range changes {
		if other.Any(own.Group(id)) != index.None {
			changes[i], changes[kept] = changes[kept], id
			kept++
		}
	}
	return changes[:kept]
}

// compareReach orders rows, or None, by how much they can match under at most one bound.
func (j *join) compareReach(side int, a, b int32) int {
	switch {
	case a == index.None || b == index.None || len(j.bounds) == 0:
		return cmp.Compare(min(a, 0), min(b, 0))
	case j.bounds[0].lower == side:
		return j.sides[side].compareBounds(b, a)
	}
	return j.sides[side].compareBounds(a, b)
}

// widest returns a row that matches whatever any row of its group does, under at most one bound; or None.
func (j *join) widest(side int, group int32) int32 {
	j.visited()
	if len(j.bounds) == 0 {
		return j.sides[side].rows.Any(group)
	}
	return j.sides[side].rows.End(group, j.bounds[0].lower != side)
}

// between visits the other side's rows that match wide but not narrow, which may be None.
func (j *join) between(side int, wide, narrow int32, visit func(other int32)) {
	inWide := func(other int32) bool { return len(j.bounds) == 0 || j.holds(0, side, wide, other) }
	inNarrow := func(other int32) bool { return narrow != index.None && j.holds(0, side, narrow, other) }
	rising := len(j.bounds) > 0 && j.bounds[0].lower == side
	j.visited()
	j.sides[1-side].rows.Scan(j.sides[side].rows.Group(wide), func(other int32) bool {
		return rising && !inWide(other) || !rising && inNarrow(other)
	}, func(other int32) bool {
		if !inWide(other) || inNarrow(other) {
			return false
		}
		j.visited()
		visit(other)
		return true
	})
}

// applyReaches sends the rows that stand alone, where a row has a match just if the other side's widest is one.
func (j *join) applyReaches(side int) {
	s, o, d := j.sides[side], j.sides[1-side], &j.delta
	for _, id := range s.rows.Pending() {
		group, change := s.rows.Group(id), s.rows.Change(id)
		if change != 0 && s.tracked {
			widest := j.widest(1-side, group)
			if j.alone(widest != index.None && (len(j.bounds) == 0 || j.holds(0, side, id, widest))) {
				j.emit(side, id, index.None, change)
			}
		}
		if change != 0 && o.tracked && d.note(group) {
			d.reaches = append(d.reaches, joinReach{group, j.widest(side, group)})
		}
	}
	s.commitAll(j.graph)
	for _, before := range d.reaches {
		d.noted[before.group] = false
		widest := j.widest(side, before.group)
		if order := j.compareReach(side, widest, before.widest); order > 0 {
			j.between(side, widest, before.widest, func(other int32) { j.flip(1-side, other, true) })
		} else if order < 0 {
			j.between(side, before.widest, widest, func(other int32) { j.flip(1-side, other, false) })
		}
	}
	d.reaches = reuse(d.reaches)
}

// flip sends the change for a row that has gained its first match, or lost its last.
func (j *join) flip(side int, id int32, matched bool) {
	weight := j.sides[side].rows.Weight(id)
	if !j.alone(matched) {
		weight = -weight
	}
	j.emit(side, id, index.None, weight)
}

// applyCounted pairs the changes, and sends the rows that stand alone by counting their matches.
func (j *join) applyCounted(side int) {
	s, o, d := j.sides[side], j.sides[1-side], &j.delta
	if s.tracked {
		s.growMatches()
		for _, id := range s.rows.Pending() {
			if s.rows.Change(id) != 0 {
				s.matches[id] = 0
			}
		}
	}
	j.offerChanges(side)
	for _, id := range s.rows.Pending() {
		if change := s.rows.Change(id); s.tracked && change != 0 && j.alone(s.matches[id] != 0) {
			j.emit(side, id, index.None, change)
		}
	}
	for _, before := range d.recounted {
		d.noted[before.id] = false
		if matched := o.matches[before.id] != 0; matched != before.matched {
			j.flip(1-side, before.id, matched)
		}
	}
	d.recounted = reuse(d.recounted)
}

func (j *join) countMatch(side int, own, other int32) {
	s, o, d := j.sides[side], j.sides[1-side], &j.delta
	if s.tracked {
		s.matches[own] += o.rows.Weight(other)
	}
	if o.tracked {
		if d.note(other) {
			d.recounted = append(d.recounted, joinRecount{other, o.matches[other] != 0})
		}
		o.matches[other] += s.rows.Change(own)
	}
}
