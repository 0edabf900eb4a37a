package core

import (
	"math"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// With power to spare and no goal, a view aims to leave spareShare of its batch, for at most spareCost times the work.
	spareShare, spareCost = 0.125, 1.1
	// vainCost is the most, in batches, that is spent on a latency that will be missed anyway.
	vainCost = 2
	// leastSpareWork, a few hundredths of a second, is the least batch that is worth it.
	leastSpareWork = 1 << 20
)

// pacing is how a view's work is spread between two refreshes. Few views have one.
type pacing struct {
	// plan holds until more than rows are pending, or the view is refreshed.
	plan planner.Plan
	rows float64
	// spare says that it was made with power to spare.
	spare bool
	// shortfall says why the plan misses the view's latency, or is empty.
	shortfall string
	// correction is measured work over the model's, and spent the work since the last refresh.
	correction, spent float64
	// keys has the synopses by operator and input. Those in outdated begin afresh at their next sample.
	keys     map[[2]int]*planner.Histogram
	outdated map[[2]int]bool
	// copyWork is what the last copy of the view took, for each byte of its memory.
	copyWork float64

	ahead *ahead
	// haltedAt is one more than the view's count of refreshes, if an early run has failed since the last.
	haltedAt int64
	totals   paceTotals
}

func newPacing() *pacing { return &pacing{correction: 1, copyWork: 0.5 / planner.BytesPerWork} }

// paced reports whether a view is planned even with no power to spare.
func (c *Core) paced(v *view) bool {
	return c.env.Config.Maintenance.Mode == "deferred" && !v.keptForParent() &&
		(v.def.Latency != catalog.Latency{} || c.env.Config.Maintenance.Pace > 0)
}

func (p *pacing) sample(meter, input int, key []byte, rows float64) {
	at := [2]int{meter, input}
	if p.keys == nil {
		p.keys = map[[2]int]*planner.Histogram{}
	}
	if p.keys[at] == nil || p.outdated[at] {
		p.keys[at] = &planner.Histogram{}
		delete(p.outdated, at)
	}
	p.keys[at].Add(key, rows)
}

// expectedRows is the number of rows of each input that a view's next refresh should find.
func (c *Core) expectedRows(v *view) (each []float64, total float64) {
	pending, span := float64(v.pendingRows()), c.untilDue(v)
	var coming, shares float64
	for _, input := range v.inputs {
		coming += c.forecast(input.source, span).Rows
		// Before there is a forecast, a source's share is that of the rows that it has had.
		share := c.forecast(input.source, time.Hour).Rows + 1e-9*float64(1+input.source.counts.rows)
		each, shares = append(each, share), shares+share
	}
	if total = pending + coming; coming == 0 && span > 0 || longestWait(v.def.Refresh) == Never {
		total = max(total, v.effort.rows)
	}
	if r := v.def.Refresh; r != nil {
		total = min(total, max(pending, mostPending(r)))
	}
	for i := range each {
		each[i] *= total / shares
	}
	return each, total
}

// mostPending is the number of pending rows that alone makes a condition hold.
func mostPending(r *catalog.Refresh) float64 {
	most := math.Inf(1)
	if r.Kind == catalog.RefreshPending {
		return float64(r.Rows) + 1
	}
	for _, part := range r.Parts {
		if r.Kind == catalog.RefreshAny {
			most = min(most, mostPending(part))
		}
	}
	return most
}

// modelOf describes a view to the cost model, for an interval of so many rows.
func (c *Core) modelOf(v *view, p *pacing, rows float64) *planner.Model {
	each, expected := c.expectedRows(v)
	if expected == 0 {
		each, expected = slices.Repeat([]float64{1}, len(each)), float64(len(each))
	}
	m := &planner.Model{Rows: rows, InOrder: v.state.Forgets(), Setup: planner.RunWork + p.copyWork*float64(v.state.StateBytes())}
	state := v.state
	if p.ahead != nil {
		state = p.ahead.state // Its meters have seen more.
	}
	for i, meter := range state.Meters() {
		o := planner.Operator{Last: meter.Last, Out: meter.Out, Releases: meter.Releases}
		switch meter.Hold {
		case ivm.Folds:
			o.Hold = planner.Folds
		case ivm.Pairs:
			o.Hold = planner.Pairs
		}
		if s := findSource(c.sources, meter.Scans); s != nil {
			o.Scanned = rows / expected * each[slices.IndexFunc(v.inputs, func(r *reader) bool { return r.source == s })]
		}
		for k, flow := range meter.Inputs {
			o.Inputs = append(o.Inputs, planner.Input{From: flow.From, Rows: flow.Rows, Caused: flow.Caused, Keys: p.keys[[2]int{i, k}]})
		}
		m.Operators = append(m.Operators, o)
	}
	return m
}

// choosePaces plans the time until a view's next refresh.
func (c *Core) choosePaces(v *view, p *pacing, spare bool) {
	_, expected := c.expectedRows(v)
	if p.rows > 0 && float64(v.pendingRows()) > p.rows { // The forecast was too low. Leave room, so that plans are few.
		expected = max(expected, 1.25*float64(v.pendingRows()))
	}
	p.rows, p.spare, p.shortfall = max(1, expected), spare, ""
	model := c.modelOf(v, p, p.rows)
	p.plan = model.Uniform(1)
	batch, goal := p.plan.Batch, c.goalOf(v, p, p.plan.Batch)
	switch fixed := c.env.Config.Maintenance.Pace; {
	case c.env.Config.Maintenance.Mode != "deferred":
		p.shortfall = "maintenance.mode is " + c.env.Config.Maintenance.Mode
	case p.ahead == nil && !c.roomForCopy(v):
		p.shortfall = "memory.state has no room for a copy of the view"
	case c.paces.override != nil:
		p.plan = c.paces.override(model)
	case fixed > 0:
		p.plan, p.shortfall = model.Uniform(fixed), "maintenance.pace is set"
	case goal < batch:
		if p.plan = model.Choose(goal, math.Inf(1)); p.plan.Final > goal {
			p.plan, p.shortfall = model.Choose(goal, batch*vainCost), "the rest of its work cannot be done early"
		}
	case spare && batch >= leastSpareWork:
		p.plan = model.Choose(batch*spareShare, batch*spareCost)
	}
	if p.plan.Final <= goal {
		p.shortfall = ""
	}
}

// goalOf is the most work that a view's latency leaves for a refresh, in the model's terms.
func (c *Core) goalOf(v *view, p *pacing, batch float64) float64 {
	switch goal := v.def.Latency; {
	case goal.Percent > 0:
		return max(batch*goal.Percent/100, planner.RunWork+60*planner.ReadWork) // No one waits for a few dozen rows.
	case goal.Time > 0:
		return float64(goal.Time) / c.nanosPerWork(v) / p.correction
	}
	return math.Inf(1)
}

// correct holds the model against the work that the interval just ended has taken.
func (c *Core) correct(v *view, p *pacing, rows float64) {
	if p.plan.Read > 0 && rows >= p.rows/2 && rows > 0 {
		p.correction = 0.5*p.correction + 0.5*p.spent/c.modelOf(v, p, rows).Cost(p.plan.Paces).Total
	}
	p.plan, p.rows, p.spent, p.outdated = planner.Plan{}, 0, 0, map[[2]int]bool{}
	for at := range p.keys {
		p.outdated[at] = true
	}
}
