package catalog

import (
	"fmt"
	"time"
)

// Latency limits the work that is left for a view's refresh. At most one field is set.
type Latency struct {
	// Time is CPU time.
	Time time.Duration
	// Percent is of the work that the refresh would take in one batch.
	Percent float64
}

func (l Latency) String() string {
	if l.Percent > 0 {
		return fmt.Sprintf("%g%%", l.Percent)
	}
	return l.Time.String()
}
