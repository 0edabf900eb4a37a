package aggfunc

import (
	"errors"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// These functions let sums of DOUBLEs be merged with no rounding between, and SQL cannot name them:
//
//	sum_parts(x), sum_parts(x, rest)   the sum of all the arguments
//	sum_rest(x), sum_rest(x, rest)     what rounding took from it, or an error if no DOUBLE says that exactly

var errInexactRest = errors.New("a sum has too many digits to be kept in two parts")

type partsSum struct {
	floatSum
	rest bool
}

func newPartsSum(call plan.Call, _ bool) State {
	if len(call.Args) == 0 || len(call.Args) > 2 || call.Args[0].Type != row.Float || call.Args[len(call.Args)-1].Type != row.Float {
		return nil
	}
	return &partsSum{rest: call.Func == "sum_rest"}
}

func (s *partsSum) Add(groups []int32, args []row.Vector, weights []int64) {
	if s.floatSum.Add(groups, args[:1], weights); len(args) == 1 {
		return
	}
	for i, g := range groups {
		if !args[1].IsNull(i) {
			s.sums.AddSmall(g, args[1].Floats[i], weights[i])
		}
	}
}

func (s *partsSum) addRuns(runs []Run, args []row.Vector) {
	if s.floatSum.addRuns(runs, args[:1]); len(args) == 1 {
		return
	}
	for _, run := range runs {
		for _, rest := range args[1].Floats[run.First:run.End] {
			s.sums.AddSmall(run.Group, rest, 1)
		}
	}
}

func (s *partsSum) Result(g int32) (row.Value, error) {
	if s.rest {
		return s.restOf(g)
	}
	return s.floatSum.Result(g)
}

func (s *partsSum) lend(call plan.Call) borrowed {
	if call.Func == "sum_rest" {
		return s.restOf
	}
	return nil
}

func (s *floatSum) restOf(g int32) (row.Value, error) {
	if s.counts[g] == 0 {
		return row.Value{}, nil
	}
	if rest, exact := s.sums.Rest(g); exact {
		return row.FloatValue(rest), nil
	}
	return row.Value{}, errInexactRest
}

// SumRest returns sum_rest of a group, if a state is that of a sum or avg of DOUBLEs and there is an exact one.
func SumRest(state State, g int32) (rest float64, exact bool) {
	sum, ok := state.(*floatSum)
	if a, isAvg := state.(*avg); isAvg {
		sum, ok = a.Totaller.(*floatSum)
	}
	if !ok {
		return 0, false
	}
	return sum.sums.Rest(g)
}
