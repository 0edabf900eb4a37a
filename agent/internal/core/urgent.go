package core

import "slices"

// urgency is the sources whose rows an alert wants upstream.
type urgency struct{ sources []*source }

// uploadNow uploads the rows of some sources, whatever the tier, the budget or the back-off.
func (c *Core) uploadNow(sources []*source) {
	u := &c.upstream.urgent
	for _, s := range sources {
		if s.def.Sync && !slices.Contains(u.sources, s) {
			u.sources = append(u.sources, s)
		}
	}
	c.wakeAt(c.now.Mono)
}
