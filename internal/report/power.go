package report

import (
	"fmt"
	"maps"
	"slices"
)

// HookStatus counts a hook's runs since the agent started. LastError is about the latest.
type HookStatus struct {
	Runs      int64  `json:"runs"`
	LastError string `json:"last_error,omitempty"`
}

// EnergyBudget is the forecast of the next 24 hours, in points of the battery's charge.
type EnergyBudget struct {
	// State is neutral, surplus, short or holding.
	State   string  `json:"state"`
	Harvest float64 `json:"harvest_percent"`
	Use     float64 `json:"use_percent"`
	Lowest  float64 `json:"lowest_percent"`
	Reserve float64 `json:"reserve_percent"`
}

func (p page) energy(power Power) {
	if b := power.Budget; b != nil {
		p.note("budget", fmt.Sprintf("%s: the next 24 hours should bring %.0f%% and use %.0f%%, with a low of %.0f%% against a reserve of %v%%", b.State, b.Harvest, b.Use, b.Lowest, b.Reserve))
	}
	p.note("modem", power.Modem)
	if power.SleepWaitingFor != "" {
		p.note("sleep", "waits for "+power.SleepWaitingFor)
	}
	for _, name := range slices.Sorted(maps.Keys(power.Hooks)) {
		if problem := power.Hooks[name].LastError; problem != "" {
			p.note("error", "hooks."+name+": "+problem)
		}
	}
}
