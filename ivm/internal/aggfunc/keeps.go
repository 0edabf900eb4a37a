package aggfunc

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Footprint says what a call keeps for a group, for EXPLAIN.
type Footprint struct {
	// What is empty if that is only a few numbers or one row.
	What string
	// EveryValue means that the state grows with the group's values, and that a change searches them.
	EveryValue bool
	// ReadsAll means that a result visits them all.
	ReadsAll bool
}

// Keeps describes the state that New gives a call.
func Keeps(call plan.Call, appendOnly bool) Footprint {
	// There are only so many BOOLEANs.
	varied := slices.ContainsFunc(call.Args, func(arg *expr.Expr) bool { return arg.Type != row.Bool })
	every := func(what string) Footprint { return Footprint{What: what, EveryValue: varied} }
	switch call.Func {
	case "string_agg":
		return Footprint{What: "every value in order", EveryValue: true, ReadsAll: true}
	case "quantile_cont", "quantile_disc", "mode":
		return every("every value in order")
	case "single":
		return Footprint{What: "the subquery's rows"}
	case "min", "max", "first", "any_value", "arg_min", "arg_max", "arg_min_null", "arg_max_null":
		if !appendOnly && varied {
			return every("every value in order, in case the best is retracted")
		}
	}
	switch {
	case call.Distinct:
		return every("every distinct value")
	case call.Func == "approx_count_distinct" && appendOnly:
		return Footprint{What: "a sketch of about 16 KB at most"}
	case call.Func == "approx_count_distinct":
		return every("a hash of every distinct value")
	}
	return Footprint{}
}
