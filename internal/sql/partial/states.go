package partial

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// addCall adds the states that a call needs, and returns its result over them.
func (s *Split) addCall(c plan.Call) (*expr.Expr, error) {
	if c.Distinct {
		return nil, fmt.Errorf("%s(DISTINCT ...) needs every distinct value", c.Func)
	}
	switch c.Func {
	case "count":
		return s.count(countOf(c)), nil
	case "sum", "sum_interval", "min", "max":
		return s.state(c, func(m *merger, own *expr.Expr) *expr.Expr { return m.add(over(c.Func, c.Type, own)) }), nil
	case "avg":
		return s.mean(s.count(countOf(c)), c), nil
	case "var_pop", "var_samp", "stddev_pop", "stddev_samp":
		return s.spread(c), nil
	case "regr_count", "regr_avgx", "regr_avgy", "regr_sxx", "regr_sxy", "regr_syy",
		"covar_pop", "covar_samp", "corr", "regr_slope", "regr_intercept", "regr_r2":
		return pair{s, c}.result(), nil
	case "first", "any_value", "arg_min", "arg_max", "arg_min_null", "arg_max_null":
		return s.pick(c), nil
	case "quantile_cont", "quantile_disc":
		return nil, fmt.Errorf("a median or quantile needs every value")
	case "mode", "string_agg":
		return nil, fmt.Errorf("%s needs every value", c.Func)
	case "avg_timestamp", "avg_interval":
		return nil, fmt.Errorf("a mean of times has no partial state: average their epoch(...)")
	}
	return nil, fmt.Errorf("%s has no partial state", c.Func)
}

func (s *Split) findState(c plan.Call) int {
	return slices.IndexFunc(s.states, func(other state) bool { return sameCall(c, other.call) })
}

// state adds a state unless it is there, and returns its column, which merge gets too.
func (s *Split) state(c plan.Call, merge func(m *merger, own *expr.Expr) *expr.Expr) *expr.Expr {
	if i := s.findState(c); i >= 0 {
		return expr.Column(s.Keys()+i, c.Type)
	}
	own := expr.Column(s.Keys()+len(s.states), c.Type)
	s.states = append(s.states, state{c, func(m *merger) *expr.Expr { return merge(m, own) }})
	return own
}

func (s *Split) count(c plan.Call) *expr.Expr {
	return s.state(c, func(m *merger, own *expr.Expr) *expr.Expr {
		return call("coalesce", m.add(over("sum", row.Int, own)), expr.Const(row.IntValue(0)))
	})
}

// countOf counts the values of a call's one argument, the same way whether or not that was made a DOUBLE.
func countOf(c plan.Call) plan.Call {
	c = renamed(c, "count", row.Int)
	if len(c.Args) == 1 && c.Args[0].Kind == expr.KindCast && c.Args[0].Type == row.Float && c.Args[0].Args[0].Type == row.Int {
		c.Args = c.Args[0].Args
	}
	return c
}

// mean is the state of a mean of n values. If a deviation needs its rest, the two are merged together.
func (s *Split) mean(n *expr.Expr, c plan.Call) *expr.Expr {
	return s.state(c, func(m *merger, own *expr.Expr) *expr.Expr {
		rest := number(0)
		if i := s.findState(restOf(c)); i >= 0 {
			rest = expr.Column(s.Keys()+i, row.Float)
		}
		return m.add(over("pooled_mean", row.Float, n, own, rest))
	})
}

func restOf(mean plan.Call) plan.Call { return renamed(mean, mean.Func+"_rest", row.Float) }

// centre is a mean and what its rounding lost. Near 1e9 that is up to 1e-7, which would show in a merged deviation.
func (s *Split) centre(n *expr.Expr, c plan.Call) []*expr.Expr {
	mean := s.mean(n, c)
	return []*expr.Expr{mean, s.state(restOf(c), func(m *merger, own *expr.Expr) *expr.Expr {
		return m.add(over("pooled_rest", row.Float, n, mean, own))
	})}
}

// pooled is Σ within + Σ n·(x − x̄)·(y − ȳ): the products of deviations in each part, and those of the parts' means.
func (m *merger) pooled(within, n *expr.Expr, x, y []*expr.Expr) *expr.Expr {
	between := over("pooled_products", row.Float, slices.Concat([]*expr.Expr{n}, x, y)...)
	return call("+", m.add(over("sum", row.Float, within)), m.add(between))
}

func (s *Split) spread(c plan.Call) *expr.Expr {
	n := s.count(countOf(c))
	x := s.centre(n, renamed(c, "avg", row.Float))
	variance := s.state(renamed(c, "var_pop", row.Float), func(m *merger, own *expr.Expr) *expr.Expr {
		return ratio(m.pooled(times(own, n), n, x, x), m.add(over("sum", row.Int, n)))
	})
	if strings.HasSuffix(c.Func, "_samp") {
		variance = when(atLeast(n, 2), call("/", times(variance, n), minus(n, number(1))))
	}
	if strings.HasPrefix(c.Func, "stddev") {
		return call("sqrt", variance)
	}
	return variance
}

// pair is a function of y and x.
type pair struct {
	*Split
	call plan.Call
}

func (p pair) n() *expr.Expr { return p.count(renamed(p.call, "regr_count", row.Int)) }

func (p pair) average(variable string) plan.Call {
	return renamed(p.call, "regr_avg"+variable, row.Float)
}

func (p pair) products(a, b string) *expr.Expr {
	n := p.n()
	first, second := p.centre(n, p.average(a)), p.centre(n, p.average(b))
	return p.state(renamed(p.call, "regr_s"+a+b, row.Float), func(m *merger, own *expr.Expr) *expr.Expr {
		return m.pooled(own, n, first, second)
	})
}

func (p pair) result() *expr.Expr {
	n, nan := p.n(), number(math.NaN())
	switch name := p.call.Func; name {
	case "regr_count":
		return n
	case "regr_avgx", "regr_avgy":
		return p.mean(n, p.call)
	case "regr_sxx", "regr_sxy", "regr_syy":
		return when(atLeast(n, 1), p.products(name[6:7], name[7:]))
	case "covar_pop":
		return ratio(p.products("x", "y"), n)
	case "covar_samp":
		return when(atLeast(n, 2), call("/", p.products("x", "y"), minus(n, number(1))))
	}
	xy, xx := p.products("x", "y"), p.products("x", "x")
	slope := call("/", xy, xx)
	switch p.call.Func {
	case "regr_slope":
		return when(atLeast(n, 1), either(nonZero(xx), slope, nan))
	case "regr_intercept":
		return when(nonZero(xx), minus(p.mean(n, p.average("y")), times(slope, p.mean(n, p.average("x")))))
	}
	yy := p.products("y", "y")
	if p.call.Func == "regr_r2" {
		return when(nonZero(xx), either(nonZero(yy), times(slope, call("/", xy, yy)), number(1)))
	}
	return when(atLeast(n, 1), either(and(nonZero(xx), nonZero(yy)), call("/", xy, times(call("sqrt", xx), call("sqrt", yy))), nan))
}

// pick keeps the chosen row's value and sort keys. The merge is the first of those rows, in the same order.
func (s *Split) pick(c plan.Call) *expr.Expr {
	// keys are the calls that give the sort keys of the same row.
	keys := make([]plan.Call, len(c.Args)-1)
	eligible := c.Filter
	if c.Func == "any_value" || c.Func == "arg_min" || c.Func == "arg_max" {
		eligible = and(eligible, notNull(c.Args[0]))
	}
	if strings.HasPrefix(c.Func, "arg_") {
		eligible = and(eligible, notNull(c.Args[1]))
	}
	for i, key := range c.Args[1:] {
		keys[i] = plan.Call{Func: "first", Type: key.Type, Args: slices.Concat([]*expr.Expr{key}, c.Args[1:]), Params: c.Params, Filter: eligible}
	}
	column := func(c plan.Call) *expr.Expr { return expr.Column(s.Keys()+s.findState(c), c.Type) }
	// found is true in a row of states whose gateway had a row to choose. It is nil if all had.
	found := func() *expr.Expr { return nil }
	switch {
	case c.Func == "any_value":
		found = func() *expr.Expr { return notNull(column(c)) }
	case c.Func != "first":
		found = func() *expr.Expr { return notNull(column(keys[0])) }
	case c.Filter != nil || s.Keys() == 0:
		n := s.count(plan.Call{Func: "count", Type: row.Int, Filter: c.Filter})
		found = func() *expr.Expr { return atLeast(n, 1) }
	}
	merge := func(m *merger, own *expr.Expr) *expr.Expr {
		first := over("first", own.Type, own)
		for _, key := range keys {
			first.Args = append(first.Args, column(key))
		}
		first.Params, first.Filter = c.Params, found()
		return m.add(first)
	}
	for _, key := range keys {
		s.state(key, merge)
	}
	return s.state(c, merge)
}
