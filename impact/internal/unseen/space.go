// Package unseen works out which rows a stream may still be owed, given what its user claims of them.
//
// It cuts the space of all rows into cells, by the claims' predicates and a plan's own filters. Every
// claim that covers a cell applies to it, and a cell that none covers holds any number of any rows.
// Where a predicate cannot be decided for a cell, it does not cover it: the answer is wider, never wrong.
package unseen

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Claim is one constraint. Where and Check may be nil.
type Claim struct {
	Where, Check *expr.Expr
	// MaxRows may come in each Period, unless that is 0.
	MaxRows, Period int64
	// Heard returns the event time up to which no row within some ranges is missing.
	Heard func(cols []ranges.Range) int64
}

// Stream is all that is known, at one moment, of the rows that a stream has not received.
type Stream struct {
	Columns    row.Schema
	TimeColumn int
	// NotNull marks columns that no device can leave out.
	NotNull []bool
	// Where is the stream's own, or nil.
	Where  *expr.Expr
	Claims []Claim
	Now    int64
}

// origin is the Monday from which time_bucket counts, too.
const origin = 10959 * row.Day

// Interval numbers the period in which a time lies.
func Interval(time, period int64) int64 {
	return row.FloorDiv(max(time, math.MinInt64/2)-origin, period)
}

// cell is a piece together with the claims that hold for all its rows.
type cell struct {
	cols   piece
	claims []int
}

func (s *Stream) everything() piece {
	p := make(piece, len(s.Columns))
	for c, column := range s.Columns {
		switch p[c] = ranges.Any(); column.Type {
		case row.Int: // A cast to DOUBLE can be followed only from both ends.
			p[c].Low, p[c].High = row.IntValue(math.MinInt64), row.IntValue(math.MaxInt64)
		case row.Bool:
			p[c].Low, p[c].High = row.BoolValue(false), row.BoolValue(true)
		}
		p[c].Null = !s.NotNull[c]
	}
	return p
}

// cells returns the cells of whole in which a missing row can pass all filters.
func (s *Stream) cells(whole piece, filters []*expr.Expr) (cells []cell) {
	var k knife
	pieces := []piece{whole}
	for _, filter := range filters {
		pieces = slices.DeleteFunc(k.cutAll(pieces, filter), func(p piece) bool { return passing(p, filter).High == 0 })
	}
	for _, claim := range s.Claims {
		if claim.Where != nil {
			pieces = k.cutAll(pieces, claim.Where)
		}
	}
	for _, p := range pieces {
		c := cell{cols: p}
		for i, claim := range s.Claims {
			if covers(claim.Where, p, filters) {
				c.claims = append(c.claims, i)
			}
		}
		if s.keepSilence(&c) && s.keepChecks(&c) && mayPass(c.cols, filters) {
			cells = append(cells, c)
		}
	}
	return cells
}

// covers reports whether a predicate is true for each row of p that passes the filters.
func covers(predicate *expr.Expr, p piece, filters []*expr.Expr) bool {
	return !slices.ContainsFunc(conjuncts(nil, predicate), func(part *expr.Expr) bool {
		return passing(p, part).Low == 0 && !slices.ContainsFunc(filters, func(f *expr.Expr) bool { return expr.Equal(f, part) })
	})
}

func mayPass(p piece, filters []*expr.Expr) bool {
	return !slices.ContainsFunc(filters, func(filter *expr.Expr) bool { return passing(p, filter).High == 0 })
}

// keepSilence shrinks a cell to the time since its devices were heard, and reports whether any is left.
// The earliest of the claims' times counts, as one claim may not tell apart devices that another does.
func (s *Stream) keepSilence(c *cell) bool {
	if len(c.claims) == 0 {
		return true
	}
	heard := s.Now
	for _, i := range c.claims {
		heard = min(heard, s.Claims[i].Heard(c.cols))
	}
	times := &c.cols[s.TimeColumn]
	*times = Meet(*times, ranges.Between(row.TimestampValue(heard+1), row.TimestampValue(s.Now)))
	return times.Values
}

// keepChecks shrinks a cell to the rows for which no CHECK is false, and reports whether any are left.
func (s *Stream) keepChecks(c *cell) bool {
	for _, i := range c.claims {
		for _, check := range conjuncts(nil, s.Claims[i].Check) {
			var kept piece
			for _, p := range new(knife).cut(nil, c.cols, check) {
				if r, _ := ranges.Eval(check, p); !r.Is(row.BoolValue(false)) {
					kept = hull(kept, p)
				}
			}
			if c.cols = kept; kept == nil {
				return false
			}
		}
	}
	return true
}
