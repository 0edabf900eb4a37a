package config

import (
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Energy holds what each tier allows, and the settings of the energy budget.
type Energy struct {
	Rules   powerpolicy.Rules
	Neutral bool
	Reserve float64
}

// Thresholds returns the percentages under which each tier is entered.
func (c *Config) Thresholds() powerpolicy.Thresholds {
	return powerpolicy.Thresholds{Saving: c.Power.SavingBelow, Low: c.Power.LowBelow, Critical: c.Power.CriticalBelow}
}

func energyKeys(e *Energy) []key {
	keys := []key{
		{name: "power.energy_neutral", initial: "true", set: boolean(&e.Neutral)},
		{name: "power.reserve", initial: "20", set: percent(&e.Reserve)},
	}
	e.Rules = powerpolicy.DefaultRules()
	for t := range e.Rules {
		rule, prefix := &e.Rules[t], "tiers."+powerpolicy.Tier(t).String()+"."
		keys = append(keys,
			key{name: prefix + "refresh", set: priorities(&rule.Refresh)},
			key{name: prefix + "upload_stretch", set: stretch(&rule.Stretch)},
			key{name: prefix + "upload_gap", set: duration(&rule.Gap, 0)},
			key{name: prefix + "compaction", set: boolean(&rule.Compact)},
			key{name: prefix + "checkpoints", set: boolean(&rule.Checkpoint)},
			key{name: prefix + "optional", set: boolean(&rule.Optional)})
	}
	return keys
}

func tier(to *powerpolicy.Tier) setter {
	return func(s setting) *Error {
		var name string
		err := choice(&name, "full", "saving", "low", "critical")(s)
		*to, _ = powerpolicy.ParseTier(name)
		return err
	}
}

func priorities(to *powerpolicy.Priorities) setter {
	return func(s setting) *Error {
		var name string
		err := choice(&name, "all", "high", "none")(s)
		*to = map[string]powerpolicy.Priorities{"all": powerpolicy.AllViews, "high": powerpolicy.HighViews}[name]
		return err
	}
}

func stretch(to *int) setter {
	return func(s setting) *Error {
		word := strings.ToLower(s.word())
		if yes, boolean := booleans[word]; word == "never" || word == "none" || boolean && !yes {
			*to = 0
			return nil
		}
		n, err := strconv.Atoi(strings.TrimRight(word, "x× "))
		if err != nil || n < 1 || n > 10000 {
			return s.fault(`write a whole number from 1 to 10000, or "never"`, "%.40q is not allowed", s.word())
		}
		*to = n
		return nil
	}
}
