package powerpolicy

const (
	// lowReadings in a row are needed, so that a gauge's glitch shuts nothing down.
	lowReadings = 3
	// furtherFall is how far under the last shutdown's level the next is, unless the battery has recovered.
	furtherFall = 2
)

// Lifeline decides when the battery is about to die.
type Lifeline struct {
	// Below is the level that calls for a shutdown.
	Below float64
	// Spent is set from a shutdown, at the level SpentAt, until the battery recovers. Both must outlive a reboot.
	Spent   bool
	SpentAt float64
	low     int
}

// Hear takes a reading, an empty one if the source failed, and reports whether to shut down.
func (l *Lifeline) Hear(r Reading) bool {
	external := r.External != nil && *r.External
	known := r.Percent != nil && !r.Unconfirmed
	if external || known && !r.Dying && *r.Percent >= min(l.Below+hysteresis, 100) {
		l.Spent = false
	}
	low := known && *r.Percent < l.Below && (r.BatteryWatts == nil || *r.BatteryWatts <= 0) && (!l.Spent || *r.Percent <= l.SpentAt-furtherFall)
	if l.low++; external || !low {
		l.low = 0
	}
	if l.Below == 0 || l.low < lowReadings && (external || !r.Dying || l.Spent) {
		return false
	}
	l.Spent, l.SpentAt, l.low = true, 0, 0
	if r.Percent != nil {
		l.SpentAt = *r.Percent
	}
	return true
}

// InDoubt reports whether a low reading awaits those that would confirm it.
func (l *Lifeline) InDoubt() bool { return l.low > 0 }
