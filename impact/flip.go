package impact

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/internal/expr"
)

// MayFlip reports whether a refresh may change for which rows of the view a condition over
// its columns is true: a stored row's verdict may change, a row for which it is true may go, or
// one for which it may be true may appear. Conditions are told apart by their address.
func (p *Pending) MayFlip(condition *expr.Expr) bool { return p.MayFlipKeyed(condition, nil) }

// MayFlipKeyed is MayFlip, but also true if one of the key columns may change in a row that meets the condition.
func (p *Pending) MayFlipKeyed(condition *expr.Expr, keys []int) (flips bool) {
	items, err := p.items()
	if err != nil || p.unknown {
		return true
	}
	steps := flow.NewSteps(nil)
	steps = append(steps, flow.FilterStep(condition, p.root.Schema()))
	items(func(it *flow.Item) {
		if it.Touched && steps.Apply(it) {
			flips = flips || it.MayComeOrGo() || slices.ContainsFunc(keys, func(c int) bool { return !it.Range(c).Is(it.Old[c]) })
		}
	})
	return flips
}
