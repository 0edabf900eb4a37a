package curve

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

const (
	window = time.Minute
	// leastSamples is the fewest whose median ignores one dip.
	leastSamples = 3
	mostSamples  = 600
	// chargePerHour bounds the estimate's rise, in points, while a charger lifts the voltage.
	chargePerHour = 30
)

// Gauge turns a series of voltages into levels. It reads no clock.
type Gauge struct {
	Curve Curve
	Cells int
	// Forget is a gap after which the earlier samples say nothing.
	Forget time.Duration

	samples []sample
	percent float64
}

type sample struct {
	at    time.Duration
	volts float64
}

// Estimate gives a level to a reading that has a voltage and none of its own. A nil Gauge changes nothing.
func (g *Gauge) Estimate(r powerpolicy.Reading, now time.Duration) (powerpolicy.Reading, error) {
	if g == nil || r.Percent != nil || r.Volts == nil {
		return r, nil
	}
	cells := float64(g.Cells)
	empty, full := g.Curve[0].volts*cells, g.Curve[len(g.Curve)-1].volts*cells
	if *r.Volts < 0.7*empty || *r.Volts > 1.3*full {
		return powerpolicy.Reading{}, fmt.Errorf("%.2f V is far outside this battery's %.2f to %.2f V; check power.cells, power.divider and the wiring", *r.Volts, empty, full)
	}
	var elapsed time.Duration
	if n := len(g.samples); n > 0 {
		if elapsed = now - g.samples[n-1].at; elapsed < 0 || elapsed > g.Forget {
			g.samples = nil
		}
	}
	g.samples = append(g.samples, sample{now, *r.Volts})
	for len(g.samples) > mostSamples || len(g.samples) > leastSamples && now-g.samples[0].at > window {
		g.samples = g.samples[1:]
	}
	percent := g.Curve.percent(g.median() / cells)
	if r.BatteryWatts != nil && *r.BatteryWatts > 0 && len(g.samples) > 1 {
		percent = min(percent, g.percent+chargePerHour*elapsed.Hours())
	}
	g.percent = percent
	r.Percent, r.Estimated = new(math.Round(percent*10)/10), true
	r.Unconfirmed = r.Unconfirmed || len(g.samples) < leastSamples
	return r, nil
}

// median takes the upper of two in the middle, since a load only ever pulls the voltage down.
func (g *Gauge) median() float64 {
	volts := make([]float64, len(g.samples))
	for i, s := range g.samples {
		volts[i] = s.volts
	}
	slices.Sort(volts)
	return volts[len(volts)/2]
}
