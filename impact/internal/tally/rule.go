// Package tally bounds the groups of an aggregate, given their stored state and
// the rows and boxes that wait to be folded in. To bound another aggregate
// function, write a rule in a file of its own and list it in newRule.
package tally

import (
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// rule keeps, in fixed space for each slot, what waits for one call.
type rule interface {
	// resize drops slots, or adds empty ones.
	resize(slots int)
	// addRows adds row i of args to slots[i], unless that is negative.
	addRows(slots []int32, args []row.Vector, weights []int64)
	// addBox adds a box of rows that come or go, whose columns are the call's arguments.
	addBox(slot int32, args ranges.Box, goes bool)
	// bound encloses the result once some slots are added to stored.
	bound(stored ivm.Partial, slots []int32) (r ranges.Range, mayFail bool)
}

// sureRule has a short cut for addBox.
type sureRule interface {
	// addSure adds n > 0 values that surely come, from a block's column whose bounds are finite and in order.
	addSure(slot int32, n int64, s *row.ColumnSummary)
}

// neverFails reports whether nothing that waits can make a call fail.
func neverFails(r rule) bool {
	switch r := r.(type) {
	case *count, *avg, *extreme:
		return true
	case *sum:
		return !r.whole
	}
	return false
}

// newRule need not mind a filter: the first column of a row that it rejects is NULL, which every rule passes over.
func newRule(call plan.Call, retracts bool, unrounded int) rule {
	// The engine's exact product is within a rounding of ours only if there is one operator.
	inexact := unrounded > 0 && call.Args[0].Type != row.Int
	if inexact && unrounded > 1 && call.Func != "count" {
		return unbounded{mayFail: false}
	}
	if call.Distinct {
		return unbounded{mayFail: call.Func != "count"}
	}
	switch call.Func {
	case "count":
		return new(count)
	case "sum":
		return &sum{totals{inexact: inexact}, call.Type == row.Int}
	case "avg":
		return &avg{totals{inexact: inexact}}
	case "min":
		return newExtreme(direction{-1}, retracts)
	case "max":
		return newExtreme(direction{1}, retracts)
	case "var_pop", "var_samp", "stddev_pop", "stddev_samp", "covar_pop", "covar_samp", "corr",
		"regr_count", "regr_avgx", "regr_avgy", "regr_sxx", "regr_sxy", "regr_syy", "regr_slope",
		"avg_rest", "regr_avgx_rest", "regr_avgy_rest":
		return new(statistic)
	case "arg_min", "arg_max", "arg_min_null", "arg_max_null", "first", "any_value",
		"quantile_cont", "quantile_disc", "mode", "approx_count_distinct":
		return unbounded{mayFail: false}
	}
	return unbounded{mayFail: true}
}

func newExtreme(d direction, retracts bool) rule {
	if retracts {
		return &retractable{direction: d}
	}
	return &extreme{direction: d}
}

// column holds a rule's state by slot.
type column[T any] struct{ slots []T }

func (c *column[T]) resize(slots int) { c.slots = resized(c.slots, slots) }

// keptSlots is the most memory that an emptied ledger holds on to.
const keptSlots = 4096

func resized[T any](s []T, n int) []T {
	if n == 0 && cap(s) > keptSlots {
		return nil
	}
	var empty T
	for len(s) < n {
		s = append(s, empty)
	}
	return s[:n]
}

// unbounded lets the result of a group that gets any row be anything.
type unbounded struct{ mayFail bool }

func (unbounded) resize(int)                             {}
func (unbounded) addRows([]int32, []row.Vector, []int64) {}
func (unbounded) addBox(int32, ranges.Box, bool)         {}

func (u unbounded) bound(ivm.Partial, []int32) (ranges.Range, bool) { return ranges.Any(), u.mayFail }
