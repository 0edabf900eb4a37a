package predicate

import (
	"cmp"
	"slices"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

// edge is a place just before (-1), at (0) or just after (1) a value.
type edge struct {
	value row.Value
	side  int
}

// span is the values between two edges. An edge with no value is at infinity.
type span struct {
	low, high edge
	member    int32
}

func compareEdges(a, b edge) int {
	return cmp.Or(row.Compare(a.value, b.value), cmp.Compare(a.side, b.side))
}

// compareLows takes NULL, which row.Compare puts last, for minus infinity.
func compareLows(a, b edge) int {
	if a.value.IsNull() || b.value.IsNull() {
		return -compareEdges(a, b)
	}
	return compareEdges(a, b)
}

func (s *span) narrow(t Test) {
	e := edge{t.Value, -1}
	if t.Op == ">" || t.Op == "<=" {
		e.side = 1
	}
	if t.Op[0] == '>' && compareLows(e, s.low) > 0 {
		s.low = e
	} else if t.Op[0] == '<' && compareEdges(e, s.high) < 0 {
		s.high = e
	}
}

func (s span) isEmpty() bool { return !s.low.value.IsNull() && compareEdges(s.low, s.high) >= 0 }

// ranges is a centred interval tree, which finds the spans around a value in O(log spans + found).
type ranges struct {
	// Every span of this node starts at or before centre, and ends after it.
	centre        edge
	byLow, byHigh []span
	before, after *ranges
}

func newRanges(spans []span) *ranges {
	if len(spans) == 0 {
		return nil
	}
	order.Sort(spans, func(a, b span) int { return compareLows(a.low, b.low) })
	r := &ranges{centre: spans[len(spans)/2].low}
	var before, after []span
	for _, s := range spans {
		switch {
		case compareLows(s.low, r.centre) > 0:
			after = append(after, s)
		case !r.centre.value.IsNull() && compareEdges(s.high, r.centre) <= 0:
			before = append(before, s)
		default:
			r.byLow = append(r.byLow, s)
		}
	}
	r.byHigh = slices.Clone(r.byLow)
	order.Sort(r.byHigh, func(a, b span) int { return compareEdges(b.high, a.high) })
	r.before, r.after = newRanges(before), newRanges(after)
	return r
}

func (r *ranges) stab(v row.Value, visit func(member int32)) {
	for at := (edge{value: v}); r != nil; {
		if compareLows(at, r.centre) < 0 {
			for i := 0; i < len(r.byLow) && compareLows(r.byLow[i].low, at) < 0; i++ {
				visit(r.byLow[i].member)
			}
			r = r.before
		} else {
			for i := 0; i < len(r.byHigh) && compareEdges(r.byHigh[i].high, at) > 0; i++ {
				visit(r.byHigh[i].member)
			}
			r = r.after
		}
	}
}
