package operator

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/aggfunc"
)

func (g *Graph) explainAggregate(n *plan.Aggregate, below output) *Step {
	step, input := g.step, n.Input.Schema()
	step.Title, step.State, step.Inputs = "aggregate", "an entry a group", step.Inputs[0].Inputs
	for _, call := range n.Calls {
		name, keeps := spellAggregate(input, call), aggfunc.Keeps(call, below.appendOnly || g.mode == Once)
		if step.Title += " " + name; keeps.What != "" && !strings.Contains(step.State, keeps.What) {
			step.State += "; " + keeps.What + " (" + call.Func + ")"
		}
		if keeps.ReadsAll {
			step.Cost = Linear
		} else if keeps.EveryValue {
			step.Cost = max(step.Cost, Logarithmic)
		}
		if keeps.EveryValue && below.endless {
			step.Grows = name + " keeps every value; group by a time bucket and give the view a retention, or add a rolling WHERE"
		}
	}
	if len(n.Keys) > 0 {
		step.Title += " by " + g.spell(input, n.Keys...)
	}
	if below.endless && groupsByTime(n) {
		step.Grows = "it gains groups as time passes; give the view a retention"
	}
	return step
}

// groupsByTime takes other keys to name devices and the like, of which there are only so many.
func groupsByTime(n *plan.Aggregate) bool {
	return slices.ContainsFunc(n.Keys, func(key *expr.Expr) bool { return key.Type == row.Timestamp || key.Type == row.Date })
}

func spellAggregate(input row.Schema, call plan.Call) string {
	args := spell(input, call.Args...)
	if call.Distinct {
		args = "DISTINCT " + args
	}
	switch call.Func {
	case "quantile_cont", "quantile_disc":
		args += ", " + call.Params[0].String()
	case "regr_coef":
		args = call.Params[0].String() + ", " + args
	}
	if call.Filter != nil {
		args += ") FILTER (" + spell(input, call.Filter)
	}
	return call.Func + "(" + args + ")"
}
