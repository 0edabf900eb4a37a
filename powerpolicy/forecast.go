package powerpolicy

import "time"

// The day is learned in half-hour slots. Energy is counted in points of the battery's charge, so no capacity need be known.
const (
	Slots      = 48
	SlotLength = 24 * time.Hour / Slots
)

// Forecast is the next 24 hours, slot by slot from now.
type Forecast struct {
	Harvest [Slots]float64
	// Use is what each slot takes.
	Use float64
}

// Project returns the lowest and the last level, if each slot takes extra points more. A full battery wastes the rest.
func (f *Forecast) Project(percent, extra float64) (lowest, last float64) {
	lowest = percent
	for _, harvest := range f.Harvest {
		percent = min(100, percent+harvest-f.Use-extra)
		lowest = min(lowest, percent)
	}
	return lowest, percent
}

// Allowance is the most that each slot may take besides Use, for the battery to stay
// at the reserve or above and end the 24 hours at the target. It is negative if even Use is too much.
func (f *Forecast) Allowance(percent, reserve, target float64) float64 {
	fits, fails := -100.0, 100.0
	for range 30 {
		extra := (fits + fails) / 2
		if lowest, last := f.Project(percent, extra); lowest >= reserve && last >= target {
			fits = extra
		} else {
			fails = extra
		}
	}
	return fits
}

// State is the energy budget's verdict on the present slot.
type State uint8

const (
	// Unlearned leaves all to the tier: no harvest is known, or the battery is not what powers the board.
	Unlearned State = iota
	// Neutral means that the reserve will hold.
	Neutral
	// Surplus means that it will hold with room to spare, and the battery is charging.
	Surplus
	// Short means that it will not hold, but the sun is up, so work is cheapest now.
	Short
	// Holding means that it will not hold, and the sun is down.
	Holding
)

func (s State) String() string {
	return [...]string{"unlearned", "neutral", "surplus", "short", "holding"}[s]
}

// Outlook is a verdict, with the totals of the forecast behind it.
type Outlook struct {
	State                State
	Harvest, Use, Lowest float64
}

// Outlook judges the present slot. Under the level comfort, a day may not use more than it brings.
func (f *Forecast) Outlook(percent, reserve, comfort float64) Outlook {
	o := Outlook{State: Neutral, Use: Slots * f.Use}
	var peak float64
	for _, harvest := range f.Harvest {
		o.Harvest, peak = o.Harvest+harvest, max(peak, harvest)
	}
	lowest, _ := f.Project(percent, 0)
	o.Lowest = max(0, lowest)
	charging, target := f.Harvest[0] > f.Use, min(percent, comfort)
	switch short := f.Allowance(percent, reserve, target-hysteresis) < 0; {
	case short && (charging || f.Harvest[0] >= peak/2):
		o.State = Short
	case short:
		o.State = Holding
	case charging && f.Allowance(percent, reserve+hysteresis, target) > 0:
		o.State = Surplus
	}
	return o
}

// Under returns a tier's rule as the budget bends it. It leaves Critical alone, and never adds optional work.
func (r *Rules) Under(t Tier, s State) Rule {
	rule := r[t]
	switch {
	case s == Surplus && (t == Saving || t == Low):
		rule = r[t-1]
		rule.Optional = r[t].Optional
	case s == Holding && t < Low:
		rule = r[Low]
	}
	rule.Optional = rule.Optional && s != Short && s != Holding
	return rule
}
