package config

import (
	"strings"
	"testing"
)

func TestBadPowerSettingsAreNamed(t *testing.T) {
	for setting, want := range map[string]string{
		"memory.state=lots":           "memory.state",
		"power.cells=0":               "power.cells",
		"power.divider=0":             "power.divider",
		"power.positive_current=up":   "power.positive_current",
		"power.reserve=120":           "not a percentage",
		"power.shutdown_below=-1":     "not a percentage",
		"power.sleep_from=savng":      `did you mean "saving"?`,
		"power.sleep_listen=30":       "a unit is missing",
		"power.sleep_shortest=1h":     "power.sleep_longest",
		"power.energy_neutral=mostly": "power.energy_neutral",
		"hooks.timeout=0s":            "too short",
	} {
		if _, err := load(Sources{File: "/dev/null", Set: []string{setting}}, "."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", setting, err, want)
		}
	}
}
