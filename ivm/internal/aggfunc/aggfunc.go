// Package aggfunc holds the aggregate functions. To add one, write a State in a
// file of its own and list it in functions, or a formula and list it in statistics.
//
// A result must depend only on the weighted rows that a group holds, never on
// their order or on rows that came and went.
package aggfunc

import (
	"fmt"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// State is one call's state for every group, stored by column.
type State interface {
	// Append adds an empty group, numbered after the others.
	Append()
	// Add folds row i of args into groups[i], with weights[i].
	Add(groups []int32, args []row.Vector, weights []int64)
	// Result is called only between whole changes, when no row's weight is negative.
	Result(group int32) (row.Value, error)
	// Clear makes a group empty again.
	Clear(group int32)
	// Bytes estimates the memory in use, in constant time.
	Bytes() int64
	Save(to *saved.Writer, group int32)
	// Load reads into an empty group.
	Load(from *saved.Reader, group int32)
}

// Totaller is a State that knows a group's number of values and their sum, rounded once.
type Totaller interface {
	Total(group int32) (count int64, sum float64)
}

// A constructor returns nil if the function does not take such arguments.
type constructor func(call plan.Call, appendOnly bool) State

var functions = map[string]constructor{
	"count":        newCount,
	"sum":          newSum,
	"avg":          newAvg,
	"min":          newExtreme,
	"max":          newExtreme,
	"single":       newSingle,
	"first":        newPick,
	"any_value":    newPick,
	"arg_min":      newPick,
	"arg_max":      newPick,
	"arg_min_null": newPick,
	"arg_max_null": newPick,

	"quantile_cont": newQuantile,
	"quantile_disc": newQuantile,
	"mode":          newMode,
	"string_agg":    newConcat,
	"sum_interval":  newIntervalSum,
	"avg_interval":  newIntervalSum,
	"avg_timestamp": newTimestampAvg,

	"approx_count_distinct": newSketches,

	"pooled_mean":     newPooled,
	"pooled_rest":     newPooled,
	"pooled_products": newPooled,

	"sum_parts": newPartsSum,
	"sum_rest":  newPartsSum,
}

// New returns each call's state. With appendOnly, no weight is ever negative.
// Calls that fold the same rows may share state, so every state must be given each change.
// It is for the caller to leave out the rows that a call's Filter rejects.
func New(calls []plan.Call, appendOnly bool) ([]State, error) {
	states := make([]State, len(calls))
	for i, call := range calls {
		construct := functions[call.Func]
		if _, ok := statistics[call.Func]; ok && construct == nil {
			construct = newMoments
		}
		if construct == nil {
			return nil, fmt.Errorf("the aggregate function %s is not supported", call.Func)
		}
		if states[i] = construct(call, appendOnly); states[i] == nil {
			return nil, fmt.Errorf("the aggregate function %s does not take these arguments", call.Func)
		}
		if call.Distinct && len(call.Args) > 0 {
			states[i] = newDistinct(call, states[i])
		}
	}
	shareSums(calls, states)
	shareStates(calls, states)
	return states, nil
}
