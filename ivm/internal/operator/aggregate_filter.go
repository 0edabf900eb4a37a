package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/aggfunc"
)

// Arguments returns the projection that an aggregate folds: its keys, then each call's arguments.
// A call with a filter has a further column, which is true. In a row that the filter
// rejects, all the call's columns are NULL instead, and so cannot fail.
func Arguments(n *plan.Aggregate) *plan.Project {
	p := &plan.Project{Input: n.Input, Exprs: slices.Clone(n.Keys)}
	for _, call := range n.Calls {
		if call.Filter == nil {
			p.Exprs = append(p.Exprs, call.Args...)
			continue
		}
		for _, arg := range append(slices.Clip(call.Args), expr.Const(row.BoolValue(true))) {
			null := &expr.Expr{Kind: expr.KindConst, Type: arg.Type}
			p.Exprs = append(p.Exprs, &expr.Expr{Kind: expr.KindCase, Type: arg.Type, Args: []*expr.Expr{call.Filter, arg, null}})
		}
	}
	for _, e := range p.Exprs {
		p.Columns = append(p.Columns, row.Column{Type: e.Type})
	}
	return p
}

// CallWidth returns the number of columns that a call has in Arguments.
func CallWidth(call *plan.Call) int {
	if call.Filter != nil {
		return len(call.Args) + 1
	}
	return len(call.Args)
}

// passingRows is scratch memory for the rows that pass a call's filter.
type passingRows struct {
	picks, groups []int32
	weights       []int64
	args          []row.Vector
}

func (p *passingRows) add(state aggfunc.State, groups []int32, args []row.Vector, weights []int64, passes *row.Vector) {
	p.picks, p.groups, p.weights = p.picks[:0], p.groups[:0], p.weights[:0]
	for i, group := range groups {
		if passes.True(i) {
			p.picks, p.groups, p.weights = append(p.picks, int32(i)), append(p.groups, group), append(p.weights, weights[i])
		}
	}
	for len(p.args) < len(args) {
		p.args = append(p.args, row.Vector{})
	}
	for c := range args {
		p.args[c].Truncate(0)
		p.args[c].Type = args[c].Type
		p.args[c].AppendPicked(&args[c], p.picks)
	}
	state.Add(p.groups, p.args[:len(args)], p.weights)
}
