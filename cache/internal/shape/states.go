package shape

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Package partial has states for more functions, but their merge is right only to the last few digits.

// A sum of DOUBLEs is kept as two, which add up to it exactly.
const (
	SumParts = "sum_parts"
	SumRest  = "sum_rest"
)

func renamed(c plan.Call, name string, result row.Type, args ...*expr.Expr) plan.Call {
	return plan.Call{Func: name, Type: result, Args: args, Filter: c.Filter}
}

// States returns the calls from whose results over some parts a call can be worked out exactly, or nil.
func States(c plan.Call) []plan.Call {
	switch {
	case c.Distinct:
	case c.Func == "count", c.Func == "min", c.Func == "max", c.Func == "sum" && c.Type == row.Int:
		return []plan.Call{c}
	case c.Func == "sum" && c.Type == row.Float:
		return []plan.Call{renamed(c, SumParts, row.Float, c.Args...), renamed(c, SumRest, row.Float, c.Args...)}
	case c.Func == "avg" && c.Args[0].Type.Numeric():
		return append(States(renamed(c, "sum", c.Args[0].Type, c.Args...)), renamed(c, "count", row.Int, c.Args...))
	case (c.Func == "first" || c.Func == "arg_min" || c.Func == "arg_max") && len(c.Args) == 2:
		return []plan.Call{c, sortKeyOf(c), renamed(c, "count", row.Int)}
	}
	return nil
}

// sortKeyOf returns the call that gives the sort key of the row whose value c picks.
func sortKeyOf(c plan.Call) plan.Call {
	key := c
	key.Type, key.Args = c.Args[1].Type, []*expr.Expr{c.Args[1], c.Args[1]}
	if c.Func != "first" && !expr.Equal(c.Args[0], c.Args[1]) {
		if key.Filter = call("not", row.Bool, call("is_null", row.Bool, c.Args[0])); c.Filter != nil {
			key.Filter = and(c.Filter, key.Filter)
		}
	}
	return key
}

// allStates lists the states of some calls, each once. It is not ok if one has none.
func allStates(calls []plan.Call) (states []plan.Call, ok bool) {
	for _, c := range calls {
		own := States(c)
		if own == nil {
			return nil, false
		}
		states = withCalls(states, own...)
	}
	return states, true
}

// IndexOfCall returns the place of a call in a list, or -1.
func IndexOfCall(list []plan.Call, c plan.Call) int {
	for i := range list {
		if other := &list[i]; other.Func == c.Func && other.Distinct == c.Distinct && expr.Equal(other.Filter, c.Filter) &&
			slices.EqualFunc(other.Args, c.Args, expr.Equal) && slices.Equal(other.Params, c.Params) {
			return i
		}
	}
	return -1
}

func withCalls(list []plan.Call, more ...plan.Call) []plan.Call {
	for _, c := range more {
		if IndexOfCall(list, c) < 0 {
			list = append(slices.Clip(list), c)
		}
	}
	return list
}

// merger gathers the calls of an aggregate over rows that have a shape's columns.
type merger struct {
	*plan.Aggregate
	held *Shape
}

func newMerger(input plan.Node, keys []*expr.Expr, held *Shape) merger {
	return merger{&plan.Aggregate{Input: input, Keys: keys, Columns: (&Shape{Kind: Rollup, Keys: keys}).Schema()}, held}
}

func (m merger) add(c plan.Call) *expr.Expr {
	i := IndexOfCall(m.Calls, c)
	if i < 0 {
		i, m.Calls = len(m.Calls), append(m.Calls, c)
		m.Columns = append(m.Columns, row.Column{Name: c.Func, Type: c.Type})
	}
	return expr.Column(len(m.Keys)+i, c.Type)
}

func (m merger) column(state plan.Call) *expr.Expr {
	return expr.Column(len(m.held.Keys)+IndexOfCall(m.held.Calls, state), state.Type)
}

// merge returns a state over all the parts of a group.
func (m merger) merge(state plan.Call) *expr.Expr {
	merged := plan.Call{Func: state.Func, Type: state.Type, Args: []*expr.Expr{m.column(state)}, Params: state.Params}
	switch state.Func {
	case "count":
		if merged.Func = "sum"; len(m.Keys) == 0 { // There is then a group even of no parts.
			return orZero(m.add(merged))
		}
	case SumParts, SumRest:
		merged.Args = []*expr.Expr{m.column(renamed(state, SumParts, row.Float, state.Args...)), m.column(renamed(state, SumRest, row.Float, state.Args...))}
	case "first":
		// A part without rows must not win by its NULL.
		merged.Filter = call(">", row.Bool, m.column(renamed(state, "count", row.Int)), expr.Const(row.IntValue(0)))
		fallthrough
	case "arg_min", "arg_max":
		merged.Args = append(merged.Args, m.column(sortKeyOf(state)))
	}
	return m.add(merged)
}

func orZero(count *expr.Expr) *expr.Expr {
	return call("coalesce", row.Int, count, expr.Const(row.IntValue(0)))
}

// result returns a call over all the parts of a group.
func (m merger) result(c plan.Call) *expr.Expr {
	states := States(c)
	first := m.merge(states[0])
	if c.Func != "avg" {
		return first
	}
	// As the engine does it: the rounded sum over the count. Adding 0 takes the sign off a zero.
	mean := call("/", row.Float, asFloat(first), asFloat(m.merge(states[len(states)-1])))
	return call("+", row.Float, mean, expr.Const(row.FloatValue(0)))
}

func asFloat(e *expr.Expr) *expr.Expr {
	if e.Type == row.Float {
		return e
	}
	return &expr.Expr{Kind: expr.KindCast, Type: row.Float, Args: []*expr.Expr{e}}
}

// only returns a call's result in a group that has one part at most.
func (m merger) only(c plan.Call) *expr.Expr {
	value := m.add(plan.Call{Func: "any_value", Type: c.Type, Args: []*expr.Expr{m.column(c)}})
	if c.Func == "count" || c.Func == "regr_count" || c.Func == "approx_count_distinct" {
		return orZero(value)
	}
	return value
}

// Merged returns one row for each group among some rows of a Rollup.
func (s *Shape) Merged(rows plan.Node) plan.Node {
	keys := columnsOf(s.Schema()[:len(s.Keys)], 0)
	m := newMerger(rows, keys, s)
	merged := &plan.Project{Input: m.Aggregate, Exprs: slices.Clone(keys), Columns: s.Schema()}
	for _, state := range s.Calls {
		merged.Exprs = append(merged.Exprs, m.merge(state))
	}
	return merged
}
