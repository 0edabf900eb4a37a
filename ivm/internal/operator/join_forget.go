package operator

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/ivm/internal/index"
)

// joinHorizon says that a side's rows with a stored column below all of floors can neither match a change nor be retracted.
type joinHorizon struct {
	column int
	floors []*floor
	// queues order the rows by column, and then by each other column whose floor a reader relies on.
	queues []joinQueue
}

type joinQueue struct {
	column int
	*index.Queue
}

func newJoinHorizon(column int, floors ...*floor) *joinHorizon {
	for _, f := range floors {
		f.arm()
	}
	return &joinHorizon{column: column, floors: floors, queues: []joinQueue{{column: column}}}
}

// watch returns the place in queues of one for a stored column. The side must still be empty.
func (s *joinSide) watch(column int) int {
	h := s.horizon
	at := slices.IndexFunc(h.queues, func(q joinQueue) bool { return q.column == column })
	if at < 0 {
		at, h.queues = len(h.queues), append(h.queues, joinQueue{column, index.NewQueue(s.rows, column)})
	}
	return at
}

func (h *joinHorizon) cutoff() int64 {
	cutoff := int64(math.MaxInt64)
	for _, f := range h.floors {
		cutoff = min(cutoff, f.value())
	}
	return cutoff
}

func (s *joinSide) floorOf(t joinTerm) *floor {
	f := floorOf(t.expr, s.input.floors)
	if f == nil || t.shift.IsNull() {
		return f
	}
	return &floor{arm: f.arm, value: func() int64 {
		if value := f.value(); value != NoFloor {
			return shiftedInt(value, t.shift.I)
		}
		return NoFloor
	}}
}

func (j *join) planForgetting() {
	if j.probes {
		return
	}
	if j.asOf {
		j.planAsOfForgetting()
		return
	}
	for side := range j.sides {
		for _, b := range j.bounds {
			if b.lower != side && !j.witnesses(side) {
				j.setHorizon(side, b.terms)
			}
		}
		for _, key := range j.keys {
			if !key.nullsMatch {
				j.setHorizon(side, [2]joinTerm{{expr: key.exprs[0]}, {expr: key.exprs[1]}})
			}
		}
	}
}

// witnesses reports whether a side's rows are all that shows which of the other's have a match
// already. They must then stay for as long as their own side can add to their group.
func (j *join) witnesses(side int) bool { return j.sides[1-side].tracked && !j.counts }

// setHorizon lets a side forget, if it can, given that its term is never below the other's in a match.
func (j *join) setHorizon(side int, terms [2]joinTerm) {
	s := j.sides[side]
	own, other := s.floorOf(terms[side]), j.sides[1-side].floorOf(terms[1-side])
	switch {
	case s.horizon != nil || !s.input.endless || other == nil:
	case s.input.appendOnly && !j.witnesses(side):
		s.horizon = newJoinHorizon(s.column(terms[side]), other)
	case own != nil:
		s.horizon = newJoinHorizon(s.column(terms[side]), other, own)
	}
}

// forget drops the rows that have passed their side's horizon. It sends nothing.
func (j *join) forget() {
	for side, s := range j.sides {
		if s.horizon == nil {
			continue
		}
		queue, cutoff := s.horizon.queues[0], s.horizon.cutoff()
		for id, value := queue.Least(); id != index.None && value < cutoff; id, value = queue.Least() {
			j.visited()
			if queue.Pop(); j.asOf && side == rightSide {
				j.forgetAsOf(id)
			} else {
				s.rows.Remove(id)
			}
		}
	}
	j.settle(leftSide)
	j.settle(rightSide)
}

// outputFloor returns the floor of a stored input column in the output, or nil. A later
// change has that column from a change of its side, or from a row that the side still holds.
func (j *join) outputFloor(side, stored int) *floor {
	s, column := j.sides[side], j.sides[side].terms[stored].expr
	own := s.input.floor(column.Column)
	if j.lookup && side == leftSide {
		return own
	}
	padded := j.sides[1-side].tracked
	if own == nil || s.horizon == nil || padded || j.asOf && side == rightSide {
		return nil
	}
	at := 0
	arm := func() {
		if own.arm(); !expr.Equal(withoutOffsets(s.terms[s.horizon.column].expr), column) {
			at = s.watch(stored)
		}
	}
	return &floor{arm: arm, value: func() int64 {
		j.graph.wake(j)
		if oldest, _ := s.horizon.queues[at].Least(); oldest != index.None {
			return min(own.value(), s.rows.Cols[stored].Ints[oldest])
		}
		return own.value()
	}}
}

// withoutOffsets strips the constants that are added or taken away, which keep distinct values distinct and in order.
func withoutOffsets(e *expr.Expr) *expr.Expr {
	for arg, ok := e.Monotone(); ok && isCallOf(e, "+", "-"); arg, ok = e.Monotone() {
		e = e.Args[arg]
	}
	return e
}
