package partial

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Widen returns the view followed by hidden columns for the keys and states that its own do not give.
// It returns nil if none is needed. The view must not hide groups.
func (s *Split) Widen() plan.Node {
	_, missing := s.fromView()
	if len(missing) == 0 {
		return nil
	}
	schema, groups := s.Schema(), *s.groups
	groups.Calls, groups.Columns = slices.Clone(groups.Calls), slices.Clone(groups.Columns)
	calls := &merger{&groups}
	wide := &plan.Project{Input: &groups, Exprs: slices.Clone(s.outputs), Columns: slices.Clone(s.columns)}
	for _, i := range missing {
		value := expr.Column(i, schema[i].Type)
		if i >= s.Keys() {
			value = calls.add(s.states[i-s.Keys()].call)
		}
		wide.Exprs, wide.Columns = append(wide.Exprs, value), append(wide.Columns, hide(schema[i]))
	}
	return wide
}

// StatesIn returns the rows of states that rows with the columns of Widen hold. It leaves out rows
// that lack a hidden count, as those do that were written under another definition.
func (s *Split) StatesIn(wide plan.Node) *plan.Project {
	states, missing := s.fromView()
	var whole *expr.Expr
	for _, i := range missing {
		if i >= s.Keys() && isCount(s.states[i-s.Keys()].call) {
			whole = and(whole, notNull(states[i]))
		}
	}
	if whole != nil {
		wide = &plan.Filter{Input: wide, Condition: whole}
	}
	return &plan.Project{Input: wide, Exprs: states, Columns: s.Schema()}
}

func isCount(call plan.Call) bool { return call.Func == "count" || call.Func == "regr_count" }

// fromView gives each column of a row of states from a row of Widen, and lists those that it hides.
func (s *Split) fromView() (states []*expr.Expr, missing []int) {
	for i, column := range s.Schema() {
		value := s.shown(i)
		if i >= s.Keys() {
			value = s.derive(s.states[i-s.Keys()].call, states)
		}
		if value == nil {
			value, missing = expr.Column(len(s.columns)+len(missing), column.Type), append(missing, i)
		}
		states = append(states, value)
	}
	return states, missing
}

// shown returns the view's column that is exactly a column of its aggregate, or nil.
func (s *Split) shown(column int) *expr.Expr {
	i := slices.IndexFunc(s.outputs, func(e *expr.Expr) bool { return e.Kind == expr.KindColumn && e.Column == column })
	if i < 0 {
		return nil
	}
	return expr.Column(i, s.outputs[i].Type)
}

// derive works a state out from the view's own columns and the states before it, or returns nil.
func (s *Split) derive(state plan.Call, before []*expr.Expr) *expr.Expr {
	shown := func(name string) *expr.Expr {
		for i, call := range s.groups.Calls {
			if isCount(call) && call.Func != "regr_count" {
				call = countOf(call)
			}
			if column := s.shown(s.Keys() + i); column != nil && sameCall(call, renamed(state, name, call.Type)) {
				return column
			}
		}
		return nil
	}
	if column := shown(state.Func); column != nil {
		return column
	}
	count := func(call plan.Call) *expr.Expr { return asFloat(before[s.Keys()+s.findState(call)]) }
	// A sample's form is NULL for one row, which deviates by 0.
	unbiased := func(value, n *expr.Expr) *expr.Expr {
		return call("coalesce", times(value, minus(n, number(1))), number(0))
	}
	switch state.Func {
	case "var_pop":
		n := count(countOf(state))
		if deviation := shown("stddev_pop"); deviation != nil {
			return times(deviation, deviation)
		}
		if variance := shown("var_samp"); variance != nil {
			return ratio(unbiased(variance, n), n)
		}
		if deviation := shown("stddev_samp"); deviation != nil {
			return ratio(unbiased(times(deviation, deviation), n), n)
		}
	case "regr_sxy":
		n := count(renamed(state, "regr_count", row.Int))
		if covariance := shown("covar_pop"); covariance != nil {
			return times(covariance, n)
		}
		if covariance := shown("covar_samp"); covariance != nil {
			return unbiased(covariance, n)
		}
	}
	return nil
}
