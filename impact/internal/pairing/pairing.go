// Package pairing finds which rows and boxes a join may pair.
package pairing

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// Join is a join's condition, taken apart. Side 0 is the left and side 1 the right.
type Join struct {
	*plan.Join
	Keys [2][]*expr.Expr
	// Rest is what the condition asks besides equal keys, or nil.
	Rest []*expr.Expr

	widths     [2]int
	nullsMatch []bool
	unknown    [2][]ranges.Range
	nulls      [2][]ranges.Range
	paired     []ranges.Range
	narrowed   []ranges.Range
}

// HasRule reports whether a join can be bounded. Where a failing condition leaves an unmatched row is not modelled.
func HasRule(n *plan.Join) bool {
	return n.AsOf == nil && !n.Lookup && (n.Kind == plan.InnerJoin || !n.Condition.CanFault())
}

// New takes a join apart.
func New(n *plan.Join) *Join {
	j := &Join{Join: n, widths: [2]int{len(n.Left.Schema()), len(n.Right.Schema())}}
	for side, width := range j.widths {
		j.unknown[side], j.nulls[side] = ranges.Unknown(width).Cols, ranges.OfRow(make([]row.Value, width), 1, nil).Cols
	}
	j.narrowed = make([]ranges.Range, 0, j.widths[0]+j.widths[1])
	for _, part := range ivm.Conjuncts(n.Condition) {
		if !j.addKey(part) {
			j.Rest = append(j.Rest, part)
		}
	}
	return j
}

func (j *Join) addKey(e *expr.Expr) bool {
	if e.Func != "=" && e.Func != "is_not_distinct" || e.CanFault() {
		return false
	}
	left, right := e.Args[0], e.Args[1]
	if j.readsOnly(right, 0) {
		left, right = right, left
	}
	if !j.readsOnly(left, 0) || !j.readsOnly(right, 1) || left.Type != right.Type {
		return false
	}
	right = right.Substitute(func(c *expr.Expr) *expr.Expr { return expr.Column(c.Column-j.widths[0], c.Type) })
	j.Keys[0], j.Keys[1], j.nullsMatch = append(j.Keys[0], left), append(j.Keys[1], right), append(j.nullsMatch, e.Func != "=")
	return true
}

func (j *Join) readsOnly(e *expr.Expr, side int) bool {
	reads := make([]bool, j.widths[0]+j.widths[1])
	e.MarkColumns(reads)
	sides := [2][]bool{reads[:j.widths[0]], reads[j.widths[0]:]}
	return slices.Contains(sides[side], true) && !slices.Contains(sides[1-side], true)
}

// Key returns in buf's memory the key of a side's box. It is not ok if the rows may have several.
func (j *Join) Key(side int, cols []ranges.Range, buf []byte) (key []byte, ok bool) {
	buf = buf[:0]
	for _, e := range j.Keys[side] {
		r, _ := ranges.Eval(e, cols)
		if !r.Single() {
			return buf, false
		}
		buf = row.AppendKey(buf, r.Low)
	}
	return buf, true
}

// NeverMatches reports whether row i of some keys has a NULL that equals nothing.
func (j *Join) NeverMatches(keys []row.Vector, i int) bool {
	for k := range keys {
		if keys[k].IsNull(i) && !j.nullsMatch[k] {
			return true
		}
	}
	return false
}

// Pairs reports whether the join gives pairs, and not just left rows.
func (j *Join) Pairs() bool { return j.Kind != plan.SemiJoin && j.Kind != plan.AntiJoin }

// Keeps reports whether a side's rows can be given alone: by a semi join if matched, and by others if not.
func (j *Join) Keeps(side int) bool {
	return j.Kind == plan.FullJoin || side == 0 && j.Kind != plan.InnerJoin
}

// Unknown stands for the rows of a side that cannot be listed.
func (j *Join) Unknown(side int) ranges.Box {
	return ranges.Box{Rows: ranges.Count{High: ranges.Many}, Cols: j.unknown[side]}
}

// Beside returns all pairs of a side's box with one of the other side. It is valid until the next Beside or Alone.
func (j *Join) Beside(side int, own, other ranges.Box) ranges.Box {
	if side == 1 {
		own, other = other, own
	}
	pairs := ranges.Pair(own, other, j.paired)
	j.paired = pairs.Cols
	return pairs
}

// Matching returns those of some pairs that meet the condition. It is valid until the next call.
func (j *Join) Matching(pairs ranges.Box) ranges.Box {
	if j.Condition == nil {
		return pairs
	}
	return pairs.Filter(j.Condition, j.narrowed)
}

// Side returns one side's columns of some pairs.
func (j *Join) Side(side int, pairs ranges.Box) []ranges.Range {
	if side == 0 {
		return pairs.Cols[:j.widths[0]]
	}
	return pairs.Cols[j.widths[0]:]
}

// Alone returns a side's rows as the join gives them without a partner.
func (j *Join) Alone(side int, own ranges.Box) ranges.Box {
	if !j.Pairs() {
		return own
	}
	return j.Beside(side, own, ranges.Box{Rows: ranges.Exactly(1), Cols: j.nulls[1-side]})
}

// Matches says whether all of some rows surely have a match, and whether any possibly has.
type Matches struct{ Surely, Possibly bool }

// Note adds some matching pairs.
func (m *Matches) Note(pairs ranges.Count) {
	m.Surely, m.Possibly = m.Surely || pairs.Low > 0, m.Possibly || pairs.High > 0
}

// CountAlone returns how many of some rows the join gives alone.
func (j *Join) CountAlone(rows ranges.Count, m Matches) ranges.Count {
	switch {
	case m.Possibly && !m.Surely:
		return rows.Possibly()
	case m.Surely == (j.Kind == plan.SemiJoin):
		return rows
	}
	return ranges.Count{}
}
