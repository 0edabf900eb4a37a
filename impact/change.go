package impact

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/impact/internal/tally"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// tolerance is one CHANGE condition. The amount is a float's bits, so that it always equals itself.
type tolerance struct {
	column  int
	amount  uint64
	percent bool
}

// Exceeds reports whether a refresh may move a column of some row further from its
// stored value than amount (or, with percent, that share of the value), switch it
// to or from NULL, or add or remove a row. A value with no bound may do so.
func (p *Pending) Exceeds(column int, amount float64, percent bool) bool {
	if p.unknown || p.frozen || p.Opaque() {
		return p.unknown || p.frozen
	}
	w := p.watch(question{tolerance: tolerance{column, math.Float64bits(amount), percent}})
	if w.judge == nil {
		w.judge = func(it *flow.Item) { w.found = w.found || w.exceeds(it) }
		w.aggregate, w.call = callBehind(p.outlined, column)
	}
	return w.decide(p)
}

// callBehind returns the call that a column shows, if only columns are picked above its aggregate.
func callBehind(node plan.Node, column int) (*plan.Aggregate, int) {
	switch n := node.(type) {
	case *plan.Project:
		if !slices.ContainsFunc(n.Exprs, func(e *expr.Expr) bool { return e.Kind != expr.KindColumn }) {
			return callBehind(n.Input, n.Exprs[column].Column)
		}
	case *plan.Aggregate:
		if column >= len(n.Keys) {
			return n, column - len(n.Keys)
		}
	}
	return nil, 0
}

// askCall is a short cut for ask, which bounds only the watched call.
func (w *watch) askCall(f flow.Focus) (exceeds, ok bool) {
	if f.Groups == nil || f.Groups.Node != w.aggregate {
		return false, false
	}
	ledger := f.Groups.Ledger
	stored := ledger.Settled(f.Slot, w.call)
	if stored == nil || ledger.Near(f.Slot, w.call, stored, w.allowed(&stored.Result)) {
		return false, stored != nil
	}
	r := ledger.Bound(f.Slot, w.call, stored)
	return w.moves(&stored.Result, &r), true
}

func (t tolerance) exceeds(it *flow.Item) bool {
	if it.MayComeOrGo() || !it.Stored {
		return it.MayComeOrGo()
	}
	r := it.Range(t.column)
	return t.moves(&it.Old[t.column], &r)
}

func (t tolerance) moves(old *row.Value, r *ranges.Range) bool {
	if r.Exact && r.Low == *old {
		return false
	}
	if r.Null || !old.Type.Numeric() || !r.Finite() {
		return true
	}
	oldLow, oldHigh := tally.Enclose(*old)
	low, _ := tally.Enclose(r.Low)
	_, high := tally.Enclose(r.High)
	distance := max(tally.AddUp(high, -oldLow), tally.AddUp(oldHigh, -low))
	return math.IsInf(distance, 0) || !(distance <= t.allowed(old))
}

func (t tolerance) allowed(old *row.Value) float64 {
	amount := math.Float64frombits(t.amount)
	if t.percent {
		return math.Abs(old.Float()) * (amount / 100)
	}
	return amount
}

// MayFlip reports whether a refresh may change for which rows of the view a condition over
// its columns is true: a stored row's verdict may change, a row for which it is true may go, or
// one for which it may be true may appear. Conditions are told apart by their address.
func (p *Pending) MayFlip(condition *expr.Expr) bool { return p.MayFlipKeyed(condition, nil) }

// MayFlipKeyed is MayFlip, but also true if one of the key columns may change in a row that meets the condition.
func (p *Pending) MayFlipKeyed(condition *expr.Expr, keys []int) bool {
	if p.unknown || p.frozen || p.Opaque() {
		return p.unknown || p.frozen
	}
	w := p.watch(question{condition: condition, keys: keys})
	if w.judge == nil {
		meets := flow.FilterStep(condition, p.root.Schema())
		w.judge = func(it *flow.Item) {
			if !w.found {
				meets(it)
				w.found = it.MayComeOrGo() || it.Stored && slices.ContainsFunc(w.keys, it.Moves)
			}
		}
	}
	return w.decide(p)
}
