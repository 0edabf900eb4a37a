package core

import (
	"cmp"
	"math"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// ahead is a copy of a view that takes pending rows early. Nothing reads or saves it: it
// replaces the view at the next refresh, or is thrown away if the view has changed meanwhile.
type ahead struct {
	contents
	// from is the view that was copied, which then had the cutoff.
	from   contents
	cutoff int64
	runs   int
}

// paces is the core's share of early runs.
type paces struct {
	// views are those that have a pacing.
	views []*view
	// spareAt is when the others are next considered.
	spareAt time.Duration
	cpu     calibration
	// override stands in for the planner in tests.
	override func(*planner.Model) planner.Plan
}

func (c *Core) openPaces() error {
	for _, v := range c.views {
		if c.paced(v) {
			c.beginPacing(v)
		}
	}
	return nil
}

func (c *Core) beginPacing(v *view) {
	v.pacing, c.paces.views = newPacing(), append(c.paces.views, v)
}

// planAhead starts the early runs that are due. Rows make them due, never time, so none wakes the agent.
func (c *Core) planAhead() {
	spare := c.powerToSpare()
	if spare && c.now.Mono >= c.paces.spareAt {
		c.paces.spareAt = c.now.Mono + planner.Tick
		for _, v := range c.loners {
			if v.pacing == nil && v.def.Refresh != nil && !v.keptForParent() && c.batchWork(v) >= leastSpareWork {
				c.beginPacing(v)
			}
		}
	}
	for _, v := range c.paces.views {
		if !v.busy() && (spare || c.paced(v) && c.Allows(v.work())) {
			c.planEarlyRun(v, v.pacing, spare)
		}
	}
}

func (c *Core) planEarlyRun(v *view, p *pacing, spare bool) {
	if p.ahead != nil && !c.stillAhead(v, p.ahead) {
		p.ahead = nil
	}
	pending := v.pendingRows()
	if pending == 0 || p.haltedAt == v.refreshes+1 || v.behindAnnounced() || c.doubted(v.cut) {
		return
	}
	if float64(pending) > p.rows || spare != p.spare {
		c.choosePaces(v, p, spare)
		if v.state.SampleKeys(p.sample); p.shortfall != "" {
			c.warnOfShortfall(v, p)
		}
	}
	if p.ahead != nil {
		pending = v.inputRows() - p.ahead.rowsAtCut
	}
	if p.plan.Read == 1 || float64(pending) < math.Ceil(p.rows/float64(p.plan.Read)) || !c.paced(v) && c.cpuIsBusy() {
		return
	}
	v.planned = true
	c.start(func(j *job) error {
		defer lock(j, v)()
		return c.runAhead(j, v, p)
	}, func(err error) {
		if v.planned = false; err != nil { // The refresh will meet the same trouble, and report it.
			p.ahead, p.haltedAt = nil, v.refreshes+1
		}
	})
}

func (c *Core) cpuIsBusy() bool {
	headroom := powerpolicy.Headroom{BusyAbove: c.env.Config.Power.BusyAbove, MaxWait: Never}
	return c.env.Load != nil && headroom.Postpones(c.env.Load(), 0)
}

// stillAhead reports whether the copy is the view as it is, and then the rows as they now read.
func (c *Core) stillAhead(v *view, a *ahead) bool {
	return a.from == v.contents && a.cutoff == v.state.Cutoff() && !c.foldedUnshifted(v, a.cut)
}

// runAhead gives the copy of a locked view its pending rows, and releases the cuts whose turn it is.
func (c *Core) runAhead(j *job, v *view, p *pacing) error {
	if p.rows == 0 || v.pendingRows() == 0 {
		return nil // A refresh got the lock first.
	}
	stop := c.timeWork(j, &v.effort.unbooked)
	defer stop()
	var copying float64
	if p.ahead == nil || !c.stillAhead(v, p.ahead) {
		p.ahead = nil
		state, size, err := v.state.Fork(j.pause)
		if err != nil {
			return err
		}
		state.SampleKeys(p.sample)
		p.ahead = &ahead{contents: v.contents, from: v.contents, cutoff: v.state.Cutoff()}
		p.ahead.state, p.copyWork = state, float64(size)/planner.BytesPerWork/float64(max(1, v.state.StateBytes()))
		copying = planner.RunWork + float64(size)/planner.BytesPerWork
	}
	c.flushArrivals()
	a, target := p.ahead, c.targetOf(v)
	a.state.SetPause(func() error {
		j.pause()
		return j.err()
	})
	defer a.state.SetPause(nil)
	a.state.Advance(target.cutAt)
	for _, input := range v.inputs {
		err := input.read(j, a.cut, target.cut, func(b *row.Batch) error {
			a.state.Push(input.source.def.Name, b)
			return a.state.Err()
		})
		if err != nil {
			return err
		}
	}
	a.runs++
	a.state.RunAhead(func(meter int) bool { return p.plan.Releases(meter, a.runs) })
	a.cut, a.rowsAtCut, a.cutAt = target.cut, target.rowsAtCut, max(a.cutAt, target.cutAt)
	stop()
	c.countWork(v, a.state, copying)
	p.totals.earlyRuns++
	return a.state.Err()
}

// isAhead reports whether a refresh of the view alone would find some of its work done.
func (v *view) isAhead() bool { return v.pacing != nil && v.pacing.ahead != nil }

// foldsAlone reports whether some of a member's work is done already, or is to be measured apart as a baseline.
func (c *Core) foldsAlone(f *folding) bool {
	return f.into == &f.view.contents && (f.view.isAhead() || f.view.pacing != nil && c.env.Config.Maintenance.Pace > 0)
}

// foldPaced does the folding for a paced view's refresh, from where its copy has got to if that is of use.
func (c *Core) foldPaced(j *job, v *view, cut uint64, cutAt int64) error {
	p := v.pacing
	defer c.timeWork(j, &v.effort.unbooked)()
	// A cancelled fold takes no step, and so would leave the copy's work half done.
	if a := p.ahead; a != nil && j.err() == nil && c.stillAhead(v, a) && a.cut <= cut && a.cutAt <= cutAt {
		v.contents, v.copies = a.contents, tableCopies{}
		defer func() { v.pending = impact.NewPending(v.def.Plan, v.state) }()
	}
	p.ahead = nil
	return c.fold(j, v, &v.contents, contents{cut: cut, cutAt: cutAt})
}

// powerToSpare needs power that is coming in now. On mains, or on a battery alone, early work costs more and gains nothing.
func (c *Core) powerToSpare() bool {
	r := &c.power.reading
	watts := cmp.Or(r.BatteryWatts, r.PanelWatts)
	return watts != nil && *watts > 0 && c.Allows(powerpolicy.Optional)
}
