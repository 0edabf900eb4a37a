package unseen

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// cutsMax limits the pieces that one space is cut into. A piece that stays whole only widens the bounds.
const cutsMax = 2048

// piece has a range for each column of the stream.
type piece = []ranges.Range

// knife cuts pieces at the constants that a condition compares columns with.
type knife struct{ cuts int }

// cut appends parts of p that make up all of it. In each, the condition has one value, if cutting can bring that about.
func (k *knife) cut(to []piece, p piece, condition *expr.Expr) []piece {
	if k.cuts >= cutsMax {
		return append(to, p)
	}
	column, parts := findCut(condition, p)
	if parts == nil {
		return append(to, p)
	}
	k.cuts += len(parts) - 1
	for _, part := range parts {
		smaller := slices.Clone(p)
		smaller[column] = part
		to = k.cut(to, smaller, condition)
	}
	return to
}

func (k *knife) cutAll(pieces []piece, condition *expr.Expr) (parts []piece) {
	for _, p := range pieces {
		parts = k.cut(parts, p, condition)
	}
	return parts
}

// findCut looks, in the parts of e that p leaves open, for a comparison that divides a column's range.
func findCut(e *expr.Expr, p piece) (column int, parts []ranges.Range) {
	if r, _ := ranges.Eval(e, p); r.Exact {
		return 0, nil
	}
	if e.Kind == expr.KindColumn && e.Type == row.Bool {
		return e.Column, divide(p[e.Column], row.BoolValue(true))
	}
	for _, arg := range e.Args {
		if c := underCast(arg); c.Kind == expr.KindColumn && e.Type == row.Bool {
			if parts = divideAtAny(p[c.Column], c.Type, e.Args); parts != nil {
				return c.Column, parts
			}
		}
		if column, parts = findCut(arg, p); parts != nil {
			return column, parts
		}
	}
	return 0, nil
}

func underCast(e *expr.Expr) *expr.Expr {
	if e.Kind == expr.KindCast {
		return e.Args[0]
	}
	return e
}

func divideAtAny(r ranges.Range, t row.Type, constants []*expr.Expr) []ranges.Range {
	if r.Null && r.Values {
		return []ranges.Range{ranges.Point(row.Value{}), r.WithoutNull()}
	}
	for _, c := range constants {
		at := c.Value
		if t == row.Int && at.Type == row.Float && math.Abs(at.Float()) < 1<<62 {
			at = row.IntValue(int64(math.Floor(at.Float())))
		}
		if c.Kind == expr.KindConst && at.Type == t {
			if parts := divide(r, at); parts != nil {
				return parts
			}
		}
	}
	return nil
}

// divide returns what r has of NULL, and below, at and above a value; or nil if that is just one of them.
func divide(r ranges.Range, at row.Value) (parts []ranges.Range) {
	before, after, ok := neighbours(at)
	if !ok {
		return nil
	}
	sides := []ranges.Range{ranges.Point(row.Value{}), ranges.Between(at, at)}
	if !before.IsNull() {
		sides = append(sides, ranges.Between(row.Value{}, before))
	}
	if !after.IsNull() {
		sides = append(sides, ranges.Between(after, row.Value{}))
	}
	for _, side := range sides {
		if part := Meet(r, side); part.Values || part.Null {
			parts = append(parts, part)
		}
	}
	if len(parts) < 2 {
		return nil
	}
	return parts
}

// neighbours returns the values on either side of v, with NULL where there is none.
func neighbours(v row.Value) (before, after row.Value, ok bool) {
	switch v.Type {
	case row.Float:
		x := v.Float()
		return row.FloatValue(math.Nextafter(x, math.Inf(-1))), row.FloatValue(math.Nextafter(x, math.Inf(1))), math.Abs(x) <= math.MaxFloat64
	case row.Text:
		return textBefore(v.S), row.TextValue(v.S + "\x00"), true
	case row.Bool:
		if v.True() {
			return row.BoolValue(false), row.Value{}, true
		}
		return row.Value{}, row.BoolValue(true), true
	case row.Int, row.Timestamp, row.Date:
		return row.Value{Type: v.Type, I: v.I - 1}, row.Value{Type: v.Type, I: v.I + 1}, v.I != math.MinInt64 && v.I != math.MaxInt64
	}
	return before, after, false
}

// textBefore sorts after all text that sorts before s, since UTF-8 has no byte 0xff.
func textBefore(s string) row.Value {
	if s == "" {
		return row.Value{}
	}
	start, last := s[:len(s)-1], s[len(s)-1]
	if last == 0 {
		return row.TextValue(start)
	}
	return row.TextValue(start + string([]byte{last - 1, 0xff}))
}

// Meet returns the values that two ranges have in common.
func Meet(a, b ranges.Range) (both ranges.Range) {
	low, high := a.Low, a.High
	if low.IsNull() || !b.Low.IsNull() && row.Compare(b.Low, low) > 0 {
		low = b.Low
	}
	if row.Compare(b.High, high) < 0 { // NULL sorts last.
		high = b.High
	}
	if a.Values && b.Values && (low.IsNull() || row.Compare(low, high) <= 0) {
		both = ranges.Between(low, high)
	}
	if a.Null && b.Null {
		both = both.Union(ranges.Point(row.Value{}))
	}
	return both
}

// conjuncts appends the parts of an AND. A nil condition has none.
func conjuncts(to []*expr.Expr, e *expr.Expr) []*expr.Expr {
	if e == nil {
		return to
	}
	if e.Func != "and" {
		return append(to, e)
	}
	for _, arg := range e.Args {
		to = conjuncts(to, arg)
	}
	return to
}

// passing is {1, 1} if each row of p meets a condition, and {0, 0} if none does.
func passing(p piece, condition *expr.Expr) ranges.Count {
	return ranges.Box{Rows: ranges.Count{Low: 1, High: 1}, Cols: p}.Passing(condition)
}

func hull(to, p piece) piece {
	if to == nil {
		return slices.Clone(p)
	}
	for c := range to {
		to[c] = to[c].Union(p[c])
	}
	return to
}
