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
	// Optional is work that nothing waits for, such as an early run. It needs power to spare.
	Optional
)

// Priorities says which views are refreshed.
type Priorities uint8

// A greater value takes in more views.
const (
	NoViews Priorities = iota
	HighViews
	AllViews
)

// Rule is what one tier allows.
type Rule struct {
	Refresh Priorities
	// Stretch multiplies each upload interval, and 0 means no uploads. Gap is the least that comes of it.
	Stretch                       int
	Gap                           time.Duration
	Compact, Checkpoint, Optional bool
}

// Rules has a rule for each tier.
type Rules [Critical + 1]Rule

// DefaultRules is the table of docs/power.md.
func DefaultRules() Rules {
	return Rules{
		Full:   {Refresh: AllViews, Stretch: 1, Compact: true, Checkpoint: true, Optional: true},
		Saving: {Refresh: AllViews, Stretch: 4, Compact: true, Checkpoint: true},
		Low:    {Refresh: HighViews, Stretch: 4, Gap: 24 * time.Hour, Checkpoint: true},
	}
}

// Allows reports whether work that is due may run.
func (r *Rule) Allows(w Work) bool {
	switch w {
	case Refresh:
		return r.Refresh == AllViews
	case UrgentRefresh:
		return r.Refresh >= HighViews
	case Upload:
		return r.Stretch > 0
	case Compact:
		return r.Compact
	case Checkpoint:
		return r.Checkpoint
	}
	return r.Optional
}

// UploadEvery stretches an upload interval, or reports false if nothing is uploaded.
func (r *Rule) UploadEvery(interval time.Duration) (time.Duration, bool) {
	if r.Stretch == 0 {
		return 0, false
	}
	by := time.Duration(r.Stretch)
	return max(by*min(interval, math.MaxInt64/by), interval, r.Gap), true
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
