package ranges

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Many stands for any number of rows. Smaller counts are exact as floats.
const Many = 1 << 52

// Count is the least and greatest number of rows or values.
type Count struct{ Low, High int64 }

// Plus adds two counts.
func (c Count) Plus(o Count) Count { return Count{min(c.Low+o.Low, Many), min(c.High+o.High, Many)} }

// Box stands for some rows, each of whose columns is within its range.
type Box struct {
	Rows Count
	Cols []Range
}

// Unknown stands for any rows at all.
func Unknown(width int) Box { return Box{Count{0, Many}, slices.Repeat([]Range{Any()}, width)} }

// Summarised returns the box of a summary, in buf's memory. It points into s.
func Summarised(s *row.Summary, schema row.Schema, buf []Range) Box {
	if s.Rows < 0 || s.Rows >= Many || len(s.Cols) < len(schema) {
		return Unknown(len(schema))
	}
	buf = buf[:0]
	for c, column := range schema {
		buf = append(buf, summarised(&s.Cols[c], column.Type, s.Rows))
	}
	return Box{Count{s.Rows, s.Rows}, buf}
}

func summarised(s *row.ColumnSummary, t row.Type, rows int64) Range {
	switch {
	case !s.Known || s.Nulls < 0 || s.Nulls > rows:
		return Any()
	case s.Nulls == rows:
		return Point(row.Value{})
	case s.Min.Type != t || s.Max.Type != t || row.Compare(s.Min, s.Max) > 0 || t == row.Float && math.IsNaN(s.Max.Float()):
		return Range{Values: true, Null: s.Nulls > 0}
	}
	r := Between(s.Min, s.Max).orNull(s.Nulls > 0)
	r.Summary = s
	return r
}

// Values counts the rows of b in which an expression with range r is not NULL.
func (b Box) Values(r Range) Count {
	switch {
	case !r.Values:
		return Count{}
	case r.Summary != nil && b.Rows.Low == b.Rows.High:
		return Count{b.Rows.Low - r.Summary.Nulls, b.Rows.High - r.Summary.Nulls}
	case r.Summary != nil:
		return Count{0, b.Rows.High - r.Summary.Nulls}
	case r.Null:
		return Count{0, b.Rows.High}
	}
	return b.Rows
}

// Project returns the box of some expressions, in buf's memory.
func (b Box) Project(exprs []*expr.Expr, buf []Range) Box {
	buf = buf[:0]
	for _, e := range exprs {
		r, mayFault := Eval(e, b.Cols)
		if buf = append(buf, r); mayFault {
			b.Rows.Low = 0
		}
	}
	return Box{b.Rows, buf}
}

// Passing counts the rows of b that meet a condition: surely all, possibly some, or none.
func (b Box) Passing(condition *expr.Expr) Count {
	r, mayFault := Eval(condition, b.Cols)
	switch {
	case !r.Contains(yes):
		return Count{}
	case mayFault || !r.Is(yes):
		return Count{0, b.Rows.High}
	}
	return b.Rows
}

// Filter returns the box of the rows that meet a condition, in buf's memory.
func (b Box) Filter(condition *expr.Expr, buf []Range) Box {
	kept := Box{b.Passing(condition), append(buf[:0], b.Cols...)}
	if kept.Rows.Low < kept.Rows.High && !narrow(condition, kept.Cols) {
		kept.Rows = Count{}
	}
	return kept
}

// Split cuts b into at most limit boxes, in each of which key is Single. It
// returns nil unless that can be done by cutting one column.
func (b Box) Split(key *expr.Expr, limit int) []Box {
	c := b.onlyMovingColumn(key)
	if c < 0 {
		return nil
	}
	whole, trial := b.Cols[c], slices.Clone(b.Cols)
	single := func(part Range) bool {
		trial[c] = part
		r, _ := Eval(key, trial)
		return r.Single()
	}
	var pieces []Box
	take := func(part Range) bool {
		if len(pieces) == limit || !single(part) {
			return false
		}
		pieces = append(pieces, Box{Count{0, b.Rows.High}, slices.Clone(trial)})
		return true
	}
	if whole.Null && !take(Point(row.Value{})) {
		return nil
	}
	for rest := whole.WithoutNull(); !take(rest); {
		if len(pieces) == limit || !rest.Bounded() || !discrete(rest.Low.Type) {
			return nil
		}
		end := longestRun(rest, single)
		if !take(Between(rest.Low, end)) {
			return nil
		}
		rest = Between(row.Value{Type: end.Type, I: end.I + 1}, rest.High)
	}
	return pieces
}

func (b Box) onlyMovingColumn(e *expr.Expr) int {
	reads, found := make([]bool, len(b.Cols)), -1
	e.MarkColumns(reads)
	for c, read := range reads {
		if read && !b.Cols[c].Exact {
			if found >= 0 {
				return -1
			}
			found = c
		}
	}
	return found
}

// longestRun finds by halving how far from r.Low a test, which all of r fails, still holds.
func longestRun(r Range, holds func(Range) bool) row.Value {
	good, bad := r.Low, r.High
	for uint64(bad.I-good.I) > 1 {
		middle := row.Value{Type: good.Type, I: good.I + int64(uint64(bad.I-good.I)/2)}
		if holds(Between(r.Low, middle)) {
			good = middle
		} else {
			bad = middle
		}
	}
	return good
}
