package ivm_test

import (
	"math"
	"math/big"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

type tuple = []row.Value

// naive evaluates a plan from scratch, a row at a time, with rational sums.
type naive struct {
	table  []tuple
	failed int64
}

func (n *naive) eval(node plan.Node) (out []tuple) {
	switch p := node.(type) {
	case *plan.Scan:
		return n.table
	case *plan.Values:
		return p.Rows
	case *plan.Filter:
		for _, r := range n.eval(p.Input) {
			if v, ok := n.compute([]*expr.Expr{p.Condition}, p.Input, r); ok && v[0].True() {
				out = append(out, r)
			}
		}
	case *plan.Project:
		for _, r := range n.eval(p.Input) {
			if v, ok := n.compute(p.Exprs, p.Input, r); ok {
				out = append(out, v)
			}
		}
	case *plan.Aggregate:
		return n.aggregate(p)
	}
	return out
}

func (n *naive) compute(exprs []*expr.Expr, input plan.Node, r tuple) (out tuple, ok bool) {
	for _, e := range exprs {
		v, faults := expr.Compile(e).Eval(batchOf(input.Schema(), []tuple{r}, 1))
		if len(faults) > 0 {
			n.failed++
			return nil, false
		}
		out = append(out, v.Value(0))
	}
	return out, true
}

func (n *naive) aggregate(p *plan.Aggregate) (out []tuple) {
	exprs, keys := slices.Clone(p.Keys), len(p.Keys)
	for _, call := range p.Calls {
		exprs = append(exprs, append(slices.Clone(call.Args), expr.Const(row.IntValue(1)))[0])
	}
	var groups [][]tuple
	if keys == 0 {
		groups = append(groups, nil)
	}
	for _, r := range n.eval(p.Input) {
		v, ok := n.compute(exprs, p.Input, r)
		if !ok {
			continue
		}
		at := slices.IndexFunc(groups, func(g []tuple) bool { return keys == 0 || compareRows(g[0][:keys], v[:keys]) == 0 })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], v)
	}
next:
	for _, g := range groups {
		var result tuple
		for k := range keys {
			result = append(result, canonical(g[0][k]))
		}
		for c, call := range p.Calls {
			var values tuple
			for _, r := range g {
				if !r[keys+c].IsNull() {
					values = append(values, r[keys+c])
				}
			}
			v, ok := fold(call, values)
			if !ok {
				n.failed++
				continue next
			}
			result = append(result, canonical(v))
		}
		out = append(out, result)
	}
	slices.SortFunc(out, compareRows)
	return out
}

func fold(call plan.Call, values tuple) (row.Value, bool) {
	switch {
	case call.Func == "count":
		return row.IntValue(int64(len(values))), true
	case len(values) == 0:
		return row.Value{}, true
	case call.Func == "min":
		return slices.MinFunc(values, row.Compare), true
	case call.Func == "max":
		return slices.MaxFunc(values, row.Compare), true
	}
	sum, special := new(big.Rat), 0.0
	for _, v := range values {
		if v.Type != row.Float {
			sum.Add(sum, new(big.Rat).SetInt64(v.I))
		} else if x := v.Float(); math.IsNaN(x) || math.IsInf(x, 0) {
			special += x
		} else {
			sum.Add(sum, new(big.Rat).SetFloat64(x))
		}
	}
	total, _ := sum.Float64()
	if special != 0 {
		total = special
	}
	switch {
	case call.Type == row.Int:
		return row.IntValue(sum.Num().Int64()), sum.Num().IsInt64()
	case call.Func == "avg":
		total /= float64(len(values))
	}
	return row.FloatValue(total), true
}

func canonical(v row.Value) row.Value {
	if v.Type == row.Float {
		return row.FloatValue(row.CanonicalFloat(v.Float()))
	}
	return v
}

func compareRows(a, b tuple) int { return slices.CompareFunc(a, b, row.Compare) }

func (n *naive) query(q *plan.Query) (out []tuple) {
	rows := slices.Clone(n.eval(q.Root))
	for _, key := range slices.Backward(q.Order) {
		slices.SortStableFunc(rows, func(a, b tuple) int {
			x, y := a[key.Column], b[key.Column]
			if null := x.IsNull() || y.IsNull(); null && key.NullsFirst || !null && key.Descending {
				x, y = y, x
			}
			return row.Compare(x, y)
		})
	}
	for i, r := range rows {
		if at := int64(i) - q.Offset; at >= 0 && (q.Limit == plan.NoLimit || at < q.Limit) {
			out = append(out, r[:q.Width])
		}
	}
	return out
}
