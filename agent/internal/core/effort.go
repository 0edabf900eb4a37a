package core

import (
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// usualNanosPerWork stands until the driver has measured some work.
	usualNanosPerWork = 40
	// usualOperatorWork stands for a row's until a view has been refreshed.
	usualOperatorWork = 5
	// Reading the CPU clock is a system call, so of the refreshes under slightWork only one in timedOneIn is timed.
	slightWork, timedOneIn = 4 * planner.RunWork, 8
)

// effort is what a view's refreshes have taken. Its sums fade.
type effort struct {
	// pushed rows took so much work in operators.
	pushed, work float64
	// rows is the usual size of a refresh, and read the rows since the last.
	rows, read float64
	// unbooked is CPU time whose work has yet to be counted.
	unbooked time.Duration
	cpu      calibration
}

// calibration is CPU time and the work that took it.
type calibration struct{ nanos, work float64 }

func (k *calibration) add(cpu time.Duration, work float64) {
	k.nanos, k.work = 0.9*k.nanos+float64(cpu), 0.9*k.work+work
}

// paceTotals count since the agent started.
type paceTotals struct {
	earlyRuns              int64
	work, final, mostFinal float64
	cpu, finalCPU          time.Duration
}

// timeWork adds to sum the CPU time until stop, less that for which the job is paused. stop may be called again.
func (c *Core) timeWork(j *job, sum *time.Duration) (stop func()) {
	read := c.env.CPUTime
	if read == nil || c.eager() {
		return func() {}
	}
	began, stopped := read(), false
	var yield func(struct{}) bool
	if j != nil {
		yield = j.yield
		j.yield = func(struct{}) bool {
			*sum += read() - began
			defer func() { began = read() }()
			return yield(struct{}{})
		}
	}
	return func() {
		if stopped {
			return
		}
		if stopped = true; j != nil {
			j.yield = yield
		}
		*sum += read() - began
	}
}

// foldTimed is foldTogether, whose CPU time it shares out by the members' rows.
func (c *Core) foldTimed(j *job, party []*folding, target contents) {
	if !slices.ContainsFunc(party, (*folding).worthTiming) {
		c.foldTogether(j, party, target)
		return
	}
	var cpu time.Duration
	shares, total := make([]float64, len(party)), 0.0
	for i, f := range party {
		shares[i] = planner.RunWork + planner.ReadWork*float64(max(0, f.rowsAtTarget-f.into.rowsAtCut))
		total += shares[i]
	}
	stop := c.timeWork(j, &cpu)
	defer stop()
	c.foldTogether(j, party, target)
	stop()
	for i, f := range party {
		f.view.effort.unbooked += time.Duration(float64(cpu) * shares[i] / total)
	}
}

func (f *folding) worthTiming() bool {
	v := f.view
	return v.refreshes%timedOneIn == 0 || v.pacing != nil || v.effort.workOf(float64(f.rowsAtTarget-f.into.rowsAtCut)) >= slightWork
}

// countWork books one run on a view or its copy.
func (c *Core) countWork(v *view, state *ivm.View, extra float64) (work float64, cpu time.Duration) {
	e := &v.effort
	pushed, worked := state.TakeWork()
	work, cpu = planner.RunWork+planner.ReadWork*float64(pushed)+float64(worked)+extra, e.unbooked
	e.pushed, e.work, e.read, e.unbooked = e.pushed+float64(pushed), e.work+float64(worked), e.read+float64(pushed), 0
	if cpu > 0 {
		e.cpu.add(cpu, work)
		c.paces.cpu.add(cpu, work)
	}
	if p := v.pacing; p != nil {
		p.spent, p.totals.work, p.totals.cpu = p.spent+work, p.totals.work+work, p.totals.cpu+cpu
	}
	return work, cpu
}

// countRefresh follows a refresh that succeeded.
func (c *Core) countRefresh(v *view) {
	e := &v.effort
	work, cpu := c.countWork(v, v.state, 0)
	if p := v.pacing; p != nil {
		t := &p.totals
		t.final, t.mostFinal, t.finalCPU = t.final+work, max(t.mostFinal, work), t.finalCPU+cpu
		p.ahead = nil
		c.correct(v, p, e.read)
	}
	if e.rows == 0 {
		e.rows = e.read
	}
	e.rows, e.read, e.pushed, e.work = 0.8*e.rows+0.2*e.read, 0, 0.8*e.pushed, 0.8*e.work
}

func (c *Core) nanosPerWork(v *view) float64 {
	for _, k := range [...]calibration{v.effort.cpu, c.paces.cpu} {
		if k.work > 0 {
			return k.nanos / k.work
		}
	}
	return usualNanosPerWork
}

// batchWork is the work of a view's next refresh, if none is done early.
func (c *Core) batchWork(v *view) float64 {
	rows := float64(v.pendingRows())
	if span := c.untilDue(v); span > 0 {
		for _, input := range v.inputs {
			rows += c.forecast(input.source, span).Rows
		}
	}
	return v.effort.workOf(rows)
}

func (e *effort) workOf(rows float64) float64 {
	return planner.RunWork + rows*(planner.ReadWork+(e.work+usualOperatorWork)/(e.pushed+1))
}

// predictedWork is the CPU time that a view's next refresh should take.
func (c *Core) predictedWork(v *view) time.Duration {
	work := c.batchWork(v)
	if v.isAhead() {
		p := v.pacing
		work = min(work, p.plan.Final*p.correction+planner.ReadWork*float64(v.inputRows()-p.ahead.rowsAtCut))
	}
	return c.timeOf(v, work)
}

func (c *Core) timeOf(v *view, work float64) time.Duration {
	return time.Duration(min(work*c.nanosPerWork(v), float64(24*time.Hour)))
}
