package aggfunc

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// lender is a State from which other calls over the same rows can be answered.
type lender interface {
	// lend returns nil unless the call is one of those.
	lend(call plan.Call) borrowed
}

// borrowed reads a result from state that another call keeps.
type borrowed func(group int32) (row.Value, error)

func (b borrowed) Result(g int32) (row.Value, error) { return b(g) }
func (borrowed) Append()                             {}
func (borrowed) Add([]int32, []row.Vector, []int64)  {}
func (borrowed) Clear(int32)                         {}
func (borrowed) Bytes() int64                        { return 0 }
func (borrowed) Save(*saved.Writer, int32)           {}
func (borrowed) Load(*saved.Reader, int32)           {}

func sameRows(a, b plan.Call) bool {
	return !a.Distinct && !b.Distinct && expr.Equal(a.Filter, b.Filter) && slices.EqualFunc(a.Args, b.Args, expr.Equal)
}

func shareStates(calls []plan.Call, states []State) {
	for i, state := range states {
		owner, lends := state.(lender)
		for j := i + 1; lends && j < len(calls); j++ {
			if sameRows(calls[i], calls[j]) {
				if read := owner.lend(calls[j]); read != nil {
					states[j] = read
				}
			}
		}
	}
}
