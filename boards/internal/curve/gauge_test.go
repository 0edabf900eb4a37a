package curve

import (
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

func TestGaugeIgnoresADipAndACharger(t *testing.T) {
	g := &Gauge{Curve: Curve{{3, 0}, {4, 100}}, Cells: 1, Forget: 3 * time.Minute}
	for i, step := range []struct {
		second       time.Duration
		volts, watts float64
		want         float64
		unconfirmed  bool
	}{
		{0, 3.5, 0, 50, true}, {60, 3.0, 0, 50, true}, {120, 3.5, 0, 50, false}, {180, 3.4, 0, 40, false},
		{240, 4.1, 2, 40.5, false}, {300, 4.1, 2, 41, false},
		{900, 3.2, 0, 20, true}, {901, 3.2, 0, 20, true}, {902, 3.2, 0, 20, false}, {903, 2.9, 0, 20, false}, {904, 2.9, 0, 20, false},
		{964, 2.9, 0, 0, false},
	} {
		r, err := g.Estimate(powerpolicy.Reading{Volts: &step.volts, BatteryWatts: &step.watts}, step.second*time.Second)
		if err != nil || *r.Percent != step.want || r.Unconfirmed != step.unconfirmed || !r.Estimated {
			t.Errorf("step %d: got %v, %+v, %v", i, *r.Percent, r, err)
		}
	}
}
