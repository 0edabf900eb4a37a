package core

import (
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

// The gap between uploads for alerts doubles while they keep coming, so that a flapping alert cannot hold the radio on.
const shortestUrgentGap, longestUrgentGap = 2 * time.Second, 5 * time.Minute

// urgency is the sources whose rows an alert wants upstream.
type urgency struct {
	sources []*source
	// firings counts calls of uploadNow, and tried is that count as of the last try.
	firings, tried int
	// last is when the last try for a new firing began. The next waits for gap.
	last, gap time.Duration
}

// uploadNow uploads the rows of some sources, whatever the tier, the budget or the back-off.
// If that fails, it is tried again at the pace of the back-off, until it works.
func (c *Core) uploadNow(sources []*source) {
	u := &c.upstream.urgent
	if c.env.Config.Upstream.URL == "" {
		return
	}
	for _, s := range sources {
		if s.def.Sync && !slices.Contains(u.sources, s) {
			u.sources = append(u.sources, s)
		}
	}
	u.firings++
	c.saveUrgent()
}

// urgentDue reports whether an alert's upload should start.
func (c *Core) urgentDue() bool {
	u := &c.upstream.urgent
	if len(u.sources) == 0 {
		return false
	}
	if u.firings == u.tried {
		return c.mayRetry(&c.upstream.failure)
	}
	return u.gap == 0 || c.reached(u.last+u.gap)
}

// beginUrgent returns the sources that a wake-up is to send for alerts.
func (c *Core) beginUrgent() []*source {
	u := &c.upstream.urgent
	if u.firings != u.tried {
		if c.now.Mono-u.last > 2*u.gap+time.Minute {
			u.gap = 0
		}
		u.tried, u.last, u.gap = u.firings, c.now.Mono, min(max(2*u.gap, shortestUrgentGap), longestUrgentGap)
	}
	return slices.Clone(u.sources)
}

// endUrgent follows a wake-up that sent them. A firing since it began needs another.
func (c *Core) endUrgent() {
	if u := &c.upstream.urgent; u.firings == u.tried && len(u.sources) > 0 {
		u.sources = nil
		c.saveUrgent()
	}
}

func (c *Core) saveUrgent() {
	var stored []byte
	for _, s := range c.upstream.urgent.sources {
		stored = row.AppendString(stored, s.def.Name)
	}
	c.store.Set(urgentKey, stored)
}

func (c *Core) loadUrgent() {
	u := &c.upstream.urgent
	for r := (row.Reader{Rest: c.store.Get(urgentKey)}); len(r.Rest) > 0 && r.Err == nil; {
		if s := findSource(c.allSources(), r.Text()); s != nil && s.def.Sync && !slices.Contains(u.sources, s) {
			u.sources = append(u.sources, s)
		}
	}
}
