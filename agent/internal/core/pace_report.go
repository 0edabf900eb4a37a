package core

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

// explainPaces gives EXPLAIN's lines on the forecast, the paces and the predicted cost.
func (c *Core) explainPaces(v *view) (lines []string) {
	span := longestWait(v.def.Refresh)
	if span == Never {
		span = time.Hour
	}
	for _, input := range v.inputs {
		lines = append(lines, fmt.Sprintf("forecast: %s: %s", input.source.def.Name, describeForecast(c.forecast(input.source, span), span)))
	}
	p := *newPacing()
	if v.pacing != nil {
		p = *v.pacing
	}
	if p.rows == 0 {
		c.choosePaces(v, &p, c.powerToSpare() && v.def.Refresh != nil && v.family == nil)
	}
	lines = append(lines, fmt.Sprintf("pace %d: read, and run up to the first operators that hold their output", p.plan.Read))
	for i, meter := range v.state.Meters() {
		if meter.Hold != ivm.Passes {
			lines = append(lines, fmt.Sprintf("pace %d: release %s", p.plan.Of(i), meter.Step.Title))
		}
	}
	cost := func(work float64) string {
		return fmt.Sprintf("%.0f (%s)", work*p.correction, c.roundTime(v, work*p.correction))
	}
	predicted := fmt.Sprintf("predicted work for %.0f rows: %s in one batch", p.rows, cost(p.plan.Batch))
	if p.plan.Read > 1 {
		predicted += fmt.Sprintf("; at these paces %s, of which %s at the refresh", cost(p.plan.Total), cost(p.plan.Final))
	}
	lines = append(lines, predicted)
	if v.isAhead() {
		lines = append(lines, fmt.Sprintf("ahead: %d pending rows are in a copy of %d bytes", p.ahead.rowsAtCut-v.rowsAtCut, p.ahead.state.StateBytes()))
	}
	switch {
	case v.def.Latency == catalog.Latency{}:
	case p.shortfall == "":
		lines = append(lines, fmt.Sprintf("latency: %s is within reach", v.def.Latency))
	default:
		lines = append(lines, "latency: "+c.describeShortfall(v, &p))
	}
	return lines
}

func describeForecast(f planner.Forecast, span time.Duration) string {
	if !f.Known {
		return "none yet"
	}
	text := fmt.Sprintf("%.0f rows in %s, up to %.0f in a burst, %.0f%% deletes, %.0f%% chance of any",
		f.Rows, shortDuration(span), f.Peak, 100*f.Deletes/max(f.Rows, math.SmallestNonzeroFloat32), 100*f.Chance)
	if f.Declared {
		text += ", by its constraint"
	}
	return text
}

func shortDuration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}

// roundTime keeps two or three digits.
func (c *Core) roundTime(v *view, work float64) time.Duration {
	d, unit := c.timeOf(v, work), time.Microsecond
	for d > 200*unit {
		unit *= 10
	}
	return d.Round(unit)
}

func (c *Core) describeShortfall(v *view, p *pacing) string {
	return fmt.Sprintf("%s is out of reach, as %s: %s should be left, %.0f%% of one batch",
		v.def.Latency, p.shortfall, c.roundTime(v, p.plan.Final*p.correction), 100*p.plan.Final/p.plan.Batch)
}

func (c *Core) warnOfShortfall(v *view, p *pacing) {
	c.warn("a view cannot meet its latency", v.def.Name, func() []any { return []any{"view", v.def.Name, "cause", c.describeShortfall(v, p)} })
}

func (c *Core) paceStatus(v *view) *report.PaceStatus {
	p := v.pacing
	if p == nil {
		return nil
	}
	t := &p.totals
	status := &report.PaceStatus{
		Pace: max(1, p.plan.Read), EarlyRuns: t.earlyRuns, Work: int64(t.work), FinalWork: int64(t.final), MostFinalWork: int64(t.mostFinal),
		CPUSeconds: t.cpu.Seconds(), FinalCPUSeconds: t.finalCPU.Seconds(),
	}
	if p.ahead != nil {
		status.CopyBytes = p.ahead.state.StateBytes()
	}
	if p.rows > 0 && p.shortfall != "" {
		status.Unreachable = c.describeShortfall(v, p)
	}
	return status
}
