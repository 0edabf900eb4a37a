package impact

import (
	"math"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/impact/internal/tally"
)

// tolerance is one CHANGE condition.
type tolerance struct {
	column  int
	amount  float64
	percent bool
}

// watch remembers which groups are known to be within a tolerance, so that a
// decision looks only at the others.
type watch struct {
	tolerance
	steps flow.Steps
	// doubtful lists the slots that changed since they were last found within the tolerance.
	doubtful []int32
	listed   []bool
	// regionsChanged means that regionsExceed is out of date.
	regionsChanged, regionsExceed bool
}

// Exceeds reports whether a refresh may move a column of some row further from its
// stored value than amount (or, with percent, that share of the value), switch it
// to or from NULL, or add or remove a row. A value with no bound may do so.
func (p *Pending) Exceeds(column int, amount float64, percent bool) bool {
	switch {
	case p.unknown:
		return true
	case p.groups == nil:
		return p.added.Rows.High > 0
	case flow.FirstAggregate(p.above) < len(p.above):
		// Bounding an aggregate of aggregates costs as much as refreshing it.
		return p.groups.Ledger.Slots() > 0
	}
	w := p.watch(tolerance{column, amount, percent})
	if w.regionsChanged {
		w.regionsChanged, w.regionsExceed = false, w.checkRegions(p.groups)
	}
	return w.regionsExceed || w.checkGroups(p.groups)
}

func (p *Pending) watch(t tolerance) *watch {
	for _, w := range p.watches {
		if w.column == t.column && w.percent == t.percent && math.Float64bits(w.amount) == math.Float64bits(t.amount) {
			return w
		}
	}
	w := &watch{tolerance: t, steps: flow.NewSteps(p.above), regionsChanged: true}
	for slot := range p.groups.Ledger.Slots() {
		w.doubt(slot)
	}
	p.watches = append(p.watches, w)
	return w
}

func (p *Pending) touched(slot int32, group bool) {
	for _, w := range p.watches {
		if group {
			w.doubt(slot)
		} else {
			w.regionsChanged = true
		}
	}
}

func (w *watch) doubt(slot int32) {
	for int(slot) >= len(w.listed) {
		w.listed = append(w.listed, false)
	}
	if !w.listed[slot] {
		w.listed[slot], w.doubtful = true, append(w.doubtful, slot)
	}
}

func (w *watch) reset() {
	w.doubtful, w.listed = w.doubtful[:0], w.listed[:0]
	w.regionsChanged, w.regionsExceed = false, false
}

// checkGroups leaves a group that exceeds in doubt, since later rows may bring it back.
func (w *watch) checkGroups(groups *flow.Groups) bool {
	for last := len(w.doubtful) - 1; last >= 0; last-- {
		slot := w.doubtful[last]
		if place, key, ok := groups.Ledger.GroupAt(slot); ok && w.exceeds(groups.Item(key, place.ID, place)) {
			return true
		}
		w.listed[slot], w.doubtful = false, w.doubtful[:last]
	}
	return false
}

func (w *watch) checkRegions(groups *flow.Groups) (exceeds bool) {
	for _, box := range groups.Ledger.Strangers() {
		if w.exceeds(&flow.Item{Touched: true, Box: box}) {
			return true
		}
	}
	// HAVING rules out new rows, but a region may still reach any group that is there.
	if groups.Ledger.HasRegions() {
		groups.Each(func(it *flow.Item) { exceeds = exceeds || it.Touched && w.exceeds(it) })
	}
	return exceeds
}

func (w *watch) exceeds(it *flow.Item) bool {
	if !w.steps.Apply(it) {
		return false
	}
	if it.MayComeOrGo() {
		return true
	}
	old, r := it.Old[w.column], it.Range(w.column)
	if r.Is(old) {
		return false
	}
	if r.Null || !old.Type.Numeric() || !r.Finite() {
		return true
	}
	oldLow, oldHigh := tally.Enclose(old)
	low, _ := tally.Enclose(r.Low)
	_, high := tally.Enclose(r.High)
	allowed := w.amount
	if w.percent {
		allowed = math.Abs(old.Float()) * (w.amount / 100)
	}
	distance := max(tally.AddUp(high, -oldLow), tally.AddUp(oldHigh, -low))
	return math.IsInf(distance, 0) || !(distance <= allowed)
}
