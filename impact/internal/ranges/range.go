// Package ranges evaluates expressions over sets of values. The result holds
// whatever the real evaluator can give for values from those sets; it may hold more.
//
// Floats need no outward rounding here: ends are computed by the real evaluator,
// and its rounding never reverses the order of two results.
package ranges

import (
	"math"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Range is a set of values of one type, in row.Compare's order. The zero Range is empty.
type Range struct {
	// Low and High enclose the values. NULL is no bound.
	Low, High row.Value
	// Values and Null say whether something other than NULL, and NULL, may occur.
	Values, Null bool
	// Exact means that only Low occurs, bit for bit. It may be NULL.
	Exact bool
	// Summary, if set, describes the block from which the values are taken unchanged.
	Summary *row.ColumnSummary
}

// Any holds every value.
func Any() Range { return Range{Values: true, Null: true} }

// Point holds v alone.
func Point(v row.Value) Range {
	return Range{Low: v, High: v, Values: !v.IsNull(), Null: v.IsNull(), Exact: true}
}

// Between holds low, high and all in between, and no NULL.
func Between(low, high row.Value) Range {
	r := Range{Low: low, High: high, Values: true}
	// Zeros and intervals that compare equal can still be told apart.
	r.Exact = r.Single() && low.Type != row.Interval && (low.Type != row.Float || low.Float() != 0)
	return r
}

// Single reports whether all of r falls in one group, that of Low.
func (r Range) Single() bool {
	return r.Exact || !r.Null && r.Bounded() && row.Compare(r.Low, r.High) == 0
}

// Bounded reports whether r has both ends.
func (r Range) Bounded() bool { return !r.Low.IsNull() && !r.High.IsNull() }

// Finite reports whether a numeric range has both ends, and holds no infinity or NaN.
func (r Range) Finite() bool {
	return r.Bounded() && math.Abs(r.Low.Float()) <= math.MaxFloat64 && math.Abs(r.High.Float()) <= math.MaxFloat64
}

// Is reports whether r holds v alone.
func (r Range) Is(v row.Value) bool { return r.Exact && r.Low == v }

// Contains reports whether v is in r.
func (r Range) Contains(v row.Value) bool {
	if v.IsNull() {
		return r.Null
	}
	return r.Values && atMost(r.Low, v) && atMost(v, r.High)
}

// Covers reports whether all of o is in r.
func (r Range) Covers(o Range) bool {
	if o.Null && !r.Null || o.Values && !r.Values {
		return false
	}
	return !o.Values || outer(r.Low, o.Low, -1) == r.Low && outer(r.High, o.High, 1) == r.High
}

// Union returns a range that holds both.
func (r Range) Union(o Range) Range {
	switch {
	case !r.Values && !r.Null:
		o.Summary = nil
		return o
	case !o.Values && !o.Null || o.Exact && r.Is(o.Low):
		r.Summary = nil
		return r
	}
	u := Range{Low: r.Low, High: r.High, Values: r.Values || o.Values, Null: r.Null || o.Null}
	if !r.Values {
		u.Low, u.High = o.Low, o.High
	} else if o.Values {
		u.Low, u.High = outer(r.Low, o.Low, -1), outer(r.High, o.High, 1)
	}
	return u
}

// WithoutNull returns r less NULL.
func (r Range) WithoutNull() Range {
	if !r.Values {
		return Range{}
	}
	if r.Exact {
		return r
	}
	values := Between(r.Low, r.High)
	values.Summary = r.Summary
	return values
}

func (r Range) orNull(null bool) Range {
	if null {
		return r.Union(Point(row.Value{}))
	}
	return r
}

// atMost reports whether a low end may be at most a high end; below, whether it may be less.
func atMost(low, high row.Value) bool {
	return low.IsNull() || high.IsNull() || row.Compare(low, high) <= 0
}
func below(low, high row.Value) bool {
	return low.IsNull() || high.IsNull() || row.Compare(low, high) < 0
}

// outer returns the looser of two low ends (side -1) or high ends (side 1); inner, the tighter.
func outer(a, b row.Value, side int) row.Value {
	if !a.IsNull() && (b.IsNull() || row.Compare(b, a) == side) {
		return b
	}
	return a
}

func inner(a, b row.Value, side int) row.Value {
	if a.IsNull() || !b.IsNull() && row.Compare(a, b) == side {
		return b
	}
	return a
}

// discrete reports whether a type's values are whole numbers.
func discrete(t row.Type) bool {
	return t == row.Int || t == row.Timestamp || t == row.Date || t == row.Bool
}
