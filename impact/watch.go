package impact

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// watchesMax is the most questions whose answers are remembered. The oldest makes room.
const watchesMax = 256

// question is what a watch asks of each changed item.
type question struct {
	tolerance
	condition *expr.Expr
	keys      []int
}

// watch remembers for which groups the answer to a question is known to be no, so
// that a decision looks only at the others.
type watch struct {
	question
	judge flow.Visit
	found bool
	// aggregate, if set, has one call that alone decides a tolerance.
	aggregate *plan.Aggregate
	call      int
	// doubtful lists the slots that changed since the answer for them was last no.
	doubtful []flow.Focus
	listed   [][]bool // by the number of the groups, and slot
	// rest is the answer for what is in no group's slot, and whole that for a plan which is not separable.
	rest, whole answer
	leeway      leeway
}

type answer struct{ known, yes bool }

// watch finds the watch of a question. If it is new, the caller must set its judge.
func (p *Pending) watch(q question) *watch {
	for _, w := range p.watches {
		if w.tolerance == q.tolerance && w.condition == q.condition && slices.Equal(w.keys, q.keys) {
			return w
		}
	}
	w := &watch{question: question{q.tolerance, q.condition, slices.Clone(q.keys)}, listed: make([][]bool, len(p.groups))}
	for _, groups := range p.groups {
		for slot := range groups.Ledger.Slots() {
			w.doubt(groups, slot)
		}
	}
	p.watches = append(p.watches[max(0, len(p.watches)+1-watchesMax):], w)
	return w
}

func (p *Pending) touchedGroup(groups *flow.Groups, slot int32) {
	for _, w := range p.watches {
		w.doubt(groups, slot)
	}
}

func (p *Pending) touchedElsewhere() {
	p.changedElsewhere = true
	for _, w := range p.watches {
		w.rest.known, w.whole.known = false, false
	}
}

func (w *watch) doubt(groups *flow.Groups, slot int32) {
	// A yes for the rest may be about this group, as a region reaches it.
	w.whole.known, w.rest.known = false, w.rest.known && !w.rest.yes
	if last := len(w.doubtful) - 1; last >= 0 && w.doubtful[last].Slot == slot && w.doubtful[last].Groups == groups {
		return
	}
	listed := &w.listed[groups.Number]
	for int(slot) >= len(*listed) {
		*listed = append(*listed, false)
	}
	if !(*listed)[slot] {
		(*listed)[slot], w.doubtful = true, append(w.doubtful, flow.Focus{Groups: groups, Slot: slot})
	}
}

func (w *watch) reset() {
	w.leeway.sought = false
	for _, f := range w.doubtful {
		w.listed[f.Groups.Number][f.Slot] = false
	}
	w.doubtful, w.rest, w.whole = w.doubtful[:0], answer{}, answer{}
}

func (w *watch) ask(top flow.Node, f flow.Focus) bool {
	if exceeds, ok := w.askCall(f); ok {
		return exceeds
	}
	w.found = false
	top.Changes(f, w.judge)
	return w.found
}

// decide leaves a group for which the answer is yes in doubt, since later rows may bring it back.
func (w *watch) decide(p *Pending) bool {
	top := p.top
	if !top.Separable() {
		if !w.whole.known {
			w.whole = answer{true, !p.withinLeeway(w) && w.ask(top, flow.Everything)}
		}
		return w.whole.yes
	}
	for last := len(w.doubtful) - 1; last >= 0; last-- {
		f := w.doubtful[last]
		if w.ask(top, f) {
			return true
		}
		w.listed[f.Groups.Number][f.Slot], w.doubtful = false, w.doubtful[:last]
	}
	if !w.rest.known {
		w.rest = answer{true, w.ask(top, flow.Focus{})}
	}
	return w.rest.yes
}
