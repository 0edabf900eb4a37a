package impact

import "github.com/crocoedge/crocoedge/impact/internal/flow"

// leewayGroupsMax is the most stored groups for which a leeway is sought.
const leewayGroupsMax = 64

// leewayShares are tried in turn.
var leewayShares = [...]float64{1.0 / 32, 1.0 / 512}

// leeway spares a question that must look at all changes at once, as one above a top-k or a join
// of aggregates must. It is asked once for every stored group moving by a share of its values.
// If the answer is no, it stays no for as long as the groups that change keep within that.
type leeway struct {
	sought bool
	// share is 0 if there is none.
	share float64
}

// withinLeeway reports whether the answer is surely no. It takes the groups that are within it out of doubt.
func (p *Pending) withinLeeway(w *watch) bool {
	if p.timed || p.changedElsewhere || len(w.doubtful) == 0 && w.leeway.share == 0 {
		return false
	}
	if !w.leeway.sought {
		w.leeway = leeway{true, p.seekLeeway(w)}
	}
	if w.leeway.share == 0 {
		return false
	}
	for last := len(w.doubtful) - 1; last >= 0; last-- {
		f := w.doubtful[last]
		if !f.Groups.Within(f.Slot, w.leeway.share) {
			return false
		}
		(*w.listed[f.Groups])[f.Slot], w.doubtful = false, w.doubtful[:last]
	}
	return true
}

func (p *Pending) seekLeeway(w *watch) float64 {
	stored := 0
	for _, groups := range p.groups {
		stored += groups.Stored.Len()
	}
	if stored > leewayGroupsMax {
		return 0
	}
	suppose := func(share float64) {
		for _, groups := range p.groups {
			groups.Leeway = share
		}
	}
	defer suppose(0)
	for _, share := range leewayShares {
		if suppose(share); !w.ask(p.top, flow.Everything) {
			return share
		}
	}
	return 0
}
