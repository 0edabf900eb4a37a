package powerpolicy

import (
	"math"
	"time"
)

// Work is a kind of job that can wait.
type Work uint8

// The kinds of work. UrgentRefresh is that of a view with priority = 'high'.
const (
	Refresh Work = iota
	UrgentRefresh
	Upload
	Compact
	Checkpoint
)

// Allows reports whether work that is due may run in this tier.
func (t Tier) Allows(w Work) bool {
	switch w {
	case UrgentRefresh, Upload, Checkpoint:
		return t <= Low
	}
	return t <= Saving
}

// UploadEvery stretches an upload interval, or reports false if nothing is
// uploaded. Low uploads once a day, but never more often than Saving does.
func (t Tier) UploadEvery(interval time.Duration) (time.Duration, bool) {
	stretched := 4 * min(interval, math.MaxInt64/4)
	switch t {
	case Full:
		return interval, true
	case Saving:
		return max(stretched, interval), true
	case Low:
		return max(stretched, interval, 24*time.Hour), true
	}
	return 0, false
}

// Headroom says when work gives way to other programs, and for how long at most.
// A BusyAbove of 100 turns postponement off, for heat too.
type Headroom struct {
	BusyAbove float64
	MaxWait   time.Duration
}

// Postpones reports whether work that has already waited so long should wait more.
func (h Headroom) Postpones(load Load, waited time.Duration) bool {
	return h.BusyAbove < 100 && waited < h.MaxWait && load.Strain(h.BusyAbove) != ""
}
