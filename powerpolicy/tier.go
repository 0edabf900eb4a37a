// Package powerpolicy decides what work may run, given the battery and the CPU.
// It is pure: no I/O and no clock. Recording and alerts are not its
// concern, because they always run. It is not offered as an API.
package powerpolicy

import (
	"fmt"
	"strings"
)

// Reading is the state of the power source. A nil field is unknown.
type Reading struct {
	Percent  *float64
	External *bool
	// BatteryWatts is measured, and net: positive while the battery charges.
	BatteryWatts *float64
	// PanelWatts is the measured harvest.
	PanelWatts *float64
	Volts      *float64
	// Estimated marks a Percent that was worked out from a voltage.
	Estimated bool
	// Unconfirmed marks a Percent of unknown age, or from too few samples. It may set a tier, but is no ground for a shutdown.
	Unconfirmed bool
	// Dying is a UPS's own word that it is about to cut the power.
	Dying bool
}

// Tier says how scarce power is. A greater tier allows less.
type Tier uint8

// The tiers, from plenty to none to spare.
const (
	Full Tier = iota
	Saving
	Low
	Critical
)

var tierNames = [...]string{"full", "saving", "low", "critical"}

func (t Tier) String() string {
	if t > Critical {
		return fmt.Sprintf("tier(%d)", uint8(t))
	}
	return tierNames[t]
}

// ParseTier is the inverse of String.
func ParseTier(name string) (Tier, error) {
	for t, known := range tierNames {
		if strings.EqualFold(name, known) {
			return Tier(t), nil
		}
	}
	return Full, fmt.Errorf("unknown tier %q; use one of %s", name, strings.Join(tierNames[:], ", "))
}

// Thresholds are the percentages under which each tier is entered.
type Thresholds struct{ Saving, Low, Critical float64 }

// hysteresis keeps a battery that hovers at a threshold from flapping between tiers.
const hysteresis = 5

// Next returns the tier after a reading. A tier is left upward only 5 points
// above its entry, or at 100%. External power or an unknown level is Full.
func (t Thresholds) Next(current Tier, r Reading) Tier {
	if r.Percent == nil || r.External != nil && *r.External {
		return Full
	}
	return max(t.entered(*r.Percent, 0), min(current, t.entered(*r.Percent, hysteresis)))
}

func (t Thresholds) entered(percent, margin float64) Tier {
	under := func(threshold float64) bool { return threshold > 0 && percent < min(threshold+margin, 100) }
	switch {
	case under(t.Critical):
		return Critical
	case under(t.Low):
		return Low
	case under(t.Saving):
		return Saving
	}
	return Full
}
