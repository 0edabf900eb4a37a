package aggfunc

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// avg is the exact sum, rounded, over the count: two IEEE steps that every machine does alike.
type avg struct {
	State
	Totaller
}

func newAvg(call plan.Call, appendOnly bool) State {
	sum := newSum(call, appendOnly)
	if sum == nil {
		return nil
	}
	return &avg{sum, sum.(Totaller)}
}

func (a *avg) Result(g int32) (row.Value, error) {
	count, sum := a.Total(g)
	if count == 0 {
		return row.Value{}, nil
	}
	return row.FloatValue(row.CanonicalFloat(sum / float64(count))), nil
}

// shareSums lets an avg read the state of a sum that differs from it only in name.
func shareSums(calls []plan.Call, states []State) {
	for i, state := range states {
		a, isAvg := state.(*avg)
		for j := 0; isAvg && j < len(calls); j++ {
			if calls[j].Func == "sum" && sameRows(calls[j], calls[i]) {
				a.State, a.Totaller = borrowed(nil), states[j].(Totaller)
			}
		}
	}
}
