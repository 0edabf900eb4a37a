package impact

import (
	"math"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
)

// leewayGroupsMax is the most stored groups for which a leeway is sought.
const leewayGroupsMax = 64

// A leeway is the greatest that holds, of the shares that halve from the one to the other.
const leewayShareMax, leewayShareMin = 1.0 / 32, 1.0 / 1024

// leeway spares a question that must look at all changes at once, as one above a top-k or a join
// of aggregates must. It is asked once for every stored group moving by a share of its values.
// If the answer is no, it stays no for as long as the groups that change keep within that.
//
// If a view follows from its groups alone, a tolerance is asked at a little under half. Any two states
// within the leeway are then within the whole tolerance of each other, so it lasts across refreshes.
type leeway struct {
	sought bool
	// share is 0 if there is none.
	share   float64
	anchors map[*flow.Groups]flow.Anchors
	// lasts is set while it may outlive the next refresh.
	lasts bool
}

// withinLeeway reports whether the answer is surely no. It takes the groups that are within it out of doubt.
func (p *Pending) withinLeeway(w *watch) bool {
	l := &w.leeway
	if p.timed || p.changedElsewhere || len(w.doubtful) == 0 && !l.sought {
		return false
	}
	if !l.sought && !p.keepsLeeway(l) {
		*l = p.seekLeeway(w)
	}
	if l.sought = true; l.share == 0 {
		return false
	}
	for last := len(w.doubtful) - 1; last >= 0; last-- {
		f := w.doubtful[last]
		if !f.Groups.Within(f.Slot, l.anchors[f.Groups], l.share) {
			l.lasts = false
			return false
		}
		w.listed[f.Groups.Number][f.Slot], w.doubtful = false, w.doubtful[:last]
	}
	return true
}

// keepsLeeway reports whether one from before a refresh still holds.
func (p *Pending) keepsLeeway(l *leeway) bool {
	for _, groups := range p.groups {
		l.lasts = l.lasts && groups.Stays(l.anchors[groups], l.share)
	}
	return l.lasts
}

func (p *Pending) seekLeeway(w *watch) leeway {
	stored := 0
	for _, groups := range p.groups {
		stored += groups.Stored.Len()
	}
	if stored > leewayGroupsMax {
		return leeway{}
	}
	suppose := func(share float64) {
		for _, groups := range p.groups {
			groups.Leeway = share
		}
	}
	defer suppose(0)
	l := leeway{anchors: map[*flow.Groups]flow.Anchors{}, lasts: !p.beyondGroups && w.condition == nil}
	if whole := w.tolerance; l.lasts {
		w.tolerance = whole.halved()
		defer func() { w.tolerance = whole }()
	}
	holds := func(share float64) bool {
		suppose(share)
		return !w.ask(p.top, flow.Everything)
	}
	if !holds(leewayShareMin) {
		return leeway{}
	}
	for l.share = leewayShareMax; l.share > leewayShareMin && !holds(l.share); {
		l.share /= 2
	}
	for _, groups := range p.groups {
		l.anchors[groups] = groups.Anchor()
		l.lasts = l.lasts && len(l.anchors[groups]) == groups.Stored.Len()
	}
	return l
}

// halved returns a tolerance such that two values within it of a third are within t of each other.
func (t tolerance) halved() tolerance {
	amount, parts := math.Float64frombits(t.amount), 2.01
	if t.percent { // The share is of a value that may have shrunk.
		parts += amount / 100
	}
	t.amount = math.Float64bits(amount / parts)
	return t
}
