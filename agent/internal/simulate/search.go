package simulate

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/crocoedge/crocoedge/internal/config"
)

const (
	// batteryStep is how close the search comes to the smallest battery.
	batteryStep               = 1.03
	leastBattery, mostBattery = 0.01, 1e6
)

// rounded keeps three digits, and rounds up.
func rounded(value float64) float64 {
	exponent := 2 - int(math.Floor(math.Log10(value)))
	if exponent < 0 {
		return math.Ceil(value/math.Pow10(-exponent)) * math.Pow10(-exponent)
	}
	return math.Ceil(value*math.Pow10(exponent)-1e-9) / math.Pow10(exponent)
}

// least bisects for the least value that is enough, to within a ratio.
func least(short, enough, ratio float64, isEnough func(float64) bool) float64 {
	for enough > short*ratio {
		if middle := math.Sqrt(short * enough); isEnough(middle) {
			enough = middle
		} else {
			short = middle
		}
	}
	return enough
}

// fitPanel finds the panel on which a baseline is dark for a share of the year.
func (s *simulation) fitPanel(b baseline) (float64, error) {
	m := *s.model
	enough := func(watts float64) bool {
		m.panelWatts = watts
		return b.live(&m, s.sun, s.work).DarkHours <= hoursInYear*m.eagerDark/100
	}
	if !enough(1e6) {
		return 0, fmt.Errorf("on %s Wh, no panel keeps the eager agent dark for only %s%% of the year; give --panel, or a larger --battery", figure(m.batteryWh), figure(m.eagerDark))
	}
	return rounded(least(0.01, 1e6, 1.001, enough)), nil
}

// smallestFor returns the least battery on which a baseline is never dark, or 0 if there is none.
func (s *simulation) smallestFor(b baseline) float64 {
	m := *s.model
	enough := func(wh float64) bool {
		m.batteryWh = wh
		return b.live(&m, s.sun, s.work).DarkHours == 0
	}
	if !enough(mostBattery) {
		return 0
	}
	return rounded(least(leastBattery, mostBattery, 1.001, enough))
}

// hardestStretch returns the time over which an even load drains a battery the most, and the Wh that it drains.
func (s *simulation) hardestStretch(watts float64) (hardest stretch, deepest float64) {
	var fullAt time.Duration
	var depth float64
	for hour, sun := range s.sun {
		surplus, now := sun/standardWatts*s.model.panelWatts*s.model.panelYield/100-watts, time.Duration(hour+1)*time.Hour
		if depth = max(0, depth-min(surplus, surplus*s.model.efficiency/100)); depth == 0 {
			fullAt = now
		} else if depth > deepest {
			hardest, deepest = stretch{fullAt, now}, depth
		}
	}
	return hardest, deepest
}

// smallestBattery is smallestFor with the core. It searches on the hardest stretch, and proves the answer on the whole year.
func (s *simulation) smallestBattery(ctx context.Context, settings *config.Config, seen *Outcome) (wh float64, err error) {
	part, guess := s.hardestStretch(seen.UsedJoules / max(1, (hoursInYear-seen.DarkHours)*3600))
	// The days before let the policy learn the harvest.
	part = stretch{max(0, part.from-3*day), min(year, part.until+7*day)}
	enough := func(wh float64) bool {
		m := *s.model
		m.batteryWh, s.task = wh, fmt.Sprintf("trying %s Wh", figure(rounded(wh)))
		var g *gateway
		if err == nil {
			g, err = s.drive(ctx, *settings, &m, part, true)
		}
		return err != nil || !g.site.dark
	}
	for wh = max(guess, leastBattery); ; {
		short, grow := 0.0, 1.12
		for ; !enough(wh); grow *= grow {
			if short, wh = wh, wh*grow; wh > mostBattery {
				return 0, nil
			}
		}
		for ; short == 0 && wh > leastBattery && err == nil; grow *= grow {
			if smaller := max(leastBattery, wh/grow); enough(smaller) {
				wh = smaller
			} else {
				short = smaller
			}
		}
		wh = least(max(short, leastBattery), wh, batteryStep, enough)
		if part = wholeYear; enough(rounded(wh)) {
			return rounded(wh), err
		}
		wh = rounded(wh) * batteryStep
	}
}
