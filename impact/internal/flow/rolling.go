package flow

import (
	"math"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// Rolling is a rolling window over rows that change in place, such as groups.
type Rolling struct {
	Node  *plan.Rolling
	Input Node
	Rows  Rows
	Ahead ivm.Ahead
	Now   func() int64

	limits [2]ivm.Limit
	step   Step
}

// Matching returns the condition of a rolling window whose bound has some value.
func Matching(n *plan.Rolling, bound row.Value) *expr.Expr {
	limit := &expr.Expr{Kind: expr.KindConst, Type: n.Value.Type, Value: bound}
	return &expr.Expr{Kind: expr.KindCall, Type: row.Bool, Func: n.Op, Args: []*expr.Expr{n.Value, limit}}
}

func (r *Rolling) Separable() bool { return false }

func (r *Rolling) Changes(_ Focus, visit Visit) {
	if limits := [2]ivm.Limit{r.Ahead.Stored(), r.Ahead.LimitAt(r.Now())}; limits != r.limits || r.step == nil {
		r.limits = limits
		r.step = filterStep(Matching(r.Node, r.Ahead.Bound(limits[0])), Matching(r.Node, r.Ahead.Bound(limits[1])), r.Node.Schema())
	}
	pass := func(it *Item) {
		if r.step(it); it.matters() {
			visit(it)
		}
	}
	if row.Compare(r.first(r.limits[0]), r.first(r.limits[1])) == 0 { // the bound passes no stored row
		r.Input.Changes(Everything, pass)
		return
	}
	var cols []ranges.Range
	listed := All(r.Input, r.Rows, func(it *Item) {
		if it.Touched {
			pass(it)
			return
		}
		it.Touched, it.Box = true, ranges.OfRow(it.Old, 1, cols)
		cols = it.Box.Cols
		if r.step(it); it.MayComeOrGo() {
			visit(it)
		}
	})
	if !listed {
		Doubt(ranges.Unknown(len(r.Node.Schema())), visit)
	}
}

// first returns the least stored value that a limit has not passed, or NULL.
func (r *Rolling) first(limit ivm.Limit) (first row.Value) {
	r.Ahead.After(limit, make([]row.Value, len(r.Node.Schema())), func(v row.Value, _ []row.Value, _ int64) bool {
		first = v
		return false
	})
	return first
}

// NextChange returns a time before which the bound passes no further row, stored or changed.
func (r *Rolling) NextChange() int64 {
	limit := r.Ahead.LimitAt(r.Now())
	first, bound := r.first(limit), r.Ahead.Bound(limit)
	r.Input.Changes(Everything, func(it *Item) {
		v, _ := ranges.Eval(r.Node.Value, it.Box.Cols)
		for _, end := range [...]row.Value{v.Low, v.High} {
			if row.Compare(end, bound) >= 0 && row.Compare(end, first) < 0 {
				first = end
			}
		}
	})
	if first.IsNull() {
		return math.MaxInt64
	}
	return r.Ahead.When(first, r.Now())
}
