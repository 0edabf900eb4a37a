package powerpolicy

// Load is what other programs ask of the CPU, and how the board bears it.
type Load struct {
	BusyPercent float64
	// QuotaPercent is their share of the tightest cgroup limit that they have in common with the agent.
	QuotaPercent float64
	Hot          bool
	UnderVoltage bool
}

// Strain says what work should wait for, or "" if nothing.
func (l Load) Strain(busyAbove float64) string {
	switch {
	case l.UnderVoltage:
		return "the power supply, whose voltage is too low"
	case l.Hot:
		return "the CPU, which is hot"
	case l.BusyPercent > busyAbove:
		return "the CPU, which is busy"
	case l.QuotaPercent > busyAbove:
		return "the CPU quota of its cgroup, which other programs have used"
	}
	return ""
}

// Cautious is the tier while the power source cannot be read: at least Saving, and no better than t.
func (t Tier) Cautious() Tier { return max(t, Saving) }
