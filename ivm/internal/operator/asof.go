package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/ivm/internal/index"
)

// An ASOF join has one bound. Both sides are ordered so that the right rows that a left row
// may take come first, the nearest last; a right row is then the match of one run of left rows.

// tieBreakers returns the right's columns that can decide which of two equally near rows
// is the greater, as far as that shows: all up to the last that is shown.
func tieBreakers(shown []bool) []bool {
	wanted := make([]bool, len(shown))
	for c := range wanted {
		wanted[c] = slices.Contains(shown[c:], true)
	}
	return wanted
}

// looksBack reports whether a left row takes a right row from before it.
func (j *join) looksBack() bool { return j.bounds[0].lower == rightSide }

func (j *join) asOfOrder(side int) func(a, b int32) int {
	s, sign := j.sides[side], -1
	if j.looksBack() {
		sign = 1
	}
	return func(a, b int32) int {
		if order := s.compareBounds(a, b); order != 0 || side == leftSide {
			return sign * order
		}
		return s.rows.CompareRows(a, b)
	}
}

// nearest returns the match of a left row, or None.
func (j *join) nearest(left, group int32) int32 {
	j.visited()
	return j.sides[rightSide].rows.Last(group, func(right int32) bool { return j.holds(0, leftSide, left, right) })
}

// takers visits in order the left rows that may take a right row, until visit returns false.
func (j *join) takers(right int32, visit func(left int32) bool) {
	j.visited()
	j.sides[leftSide].rows.Scan(j.sides[rightSide].rows.Group(right),
		func(left int32) bool { return !j.holds(0, leftSide, left, right) }, visit)
}

func (j *join) flushAsOf() {
	l, r := j.sides[leftSide], j.sides[rightSide]
	r.commitAll(j.graph)
	// Retracted rows go first, while the runs that they leave behind are still whole.
	for _, right := range r.rows.Pending() {
		if r.rows.Weight(right) == 0 {
			j.takers(right, func(left int32) bool {
				taken := l.matches[left] == int64(right)
				if taken {
					j.rematch(left, j.nearest(left, l.rows.Group(left)))
				}
				return taken
			})
		}
	}
	for _, right := range r.rows.Pending() {
		if r.rows.Weight(right) != 0 {
			j.takers(right, func(left int32) bool {
				taken := j.nearest(left, l.rows.Group(left)) == right
				if taken {
					j.rematch(left, right)
				}
				return taken
			})
		}
	}
	j.settle(rightSide)
	l.growMatches()
	for _, left := range l.rows.Pending() {
		if change := l.rows.Change(left); change != 0 {
			l.matches[left] = int64(j.nearest(left, l.rows.Group(left)))
			j.emitAsOf(left, int32(l.matches[left]), change)
		}
	}
	l.commitAll(j.graph)
	j.settle(leftSide)
}

func (j *join) rematch(left, right int32) {
	l := j.sides[leftSide]
	old := int32(l.matches[left])
	l.matches[left] = int64(right)
	if old != right && (old == index.None || right == index.None || j.sides[rightSide].compareShown(old, right) != 0) {
		j.emitAsOf(left, old, -l.rows.Weight(left))
		j.emitAsOf(left, right, l.rows.Weight(left))
	}
}

func (j *join) emitAsOf(left, right int32, weight int64) {
	if right != index.None || j.sides[leftSide].tracked {
		j.emit(leftSide, left, right, weight)
	}
}

// planAsOfForgetting gives the right a horizon if both sides have floors: a right row that
// is below both is final, and so is the match of every left row that lies before it.
func (j *join) planAsOfForgetting() {
	l, r, terms := j.sides[leftSide], j.sides[rightSide], j.bounds[0].terms
	if j.looksBack() {
		j.setHorizon(leftSide, terms)
	}
	leftFloor, rightFloor := l.floorOf(terms[leftSide]), r.floorOf(terms[rightSide])
	if leftFloor != nil && rightFloor != nil {
		r.horizon = newJoinHorizon(r.bounds[0], leftFloor, rightFloor)
	}
}

// forgetAsOf forgets what a right row that has passed the horizon makes needless. Looking back, that is the
// rows before it. Looking ahead, it is the row itself and the left rows that can find nothing nearer.
func (j *join) forgetAsOf(right int32) {
	l, r := j.sides[leftSide].rows, j.sides[rightSide].rows
	group := r.Group(right)
	if j.looksBack() {
		for first := r.End(group, false); first != right; first = r.End(group, false) {
			j.visited()
			r.Remove(first)
		}
		return
	}
	for last := l.End(group, true); last != index.None && j.holds(0, leftSide, last, right); last = l.End(group, true) {
		j.visited()
		l.Remove(last)
	}
	r.Remove(right)
}
