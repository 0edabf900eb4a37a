package core

import (
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
)

// resolveForgotten resolves the firing keys of the alerts that a reload drops or keys otherwise, since nothing later would.
func (c *Core) resolveForgotten() error {
	old := c.predecessor
	if old == nil || !c.watchful() {
		return nil
	}
	gateway, now := c.env.Config.Gateway, c.now.Wall
	for a, key := range old.alerts.Forgotten(c.env.Catalog.Alerts) {
		def := a.Definition()
		message := a.Payload(alert.Change{Key: key, At: now, Seen: now}, gateway, c.store.ID(), c.store.NextSeq())
		via := slices.DeleteFunc(slices.Clone(orLocal(def.Via)), func(name string) bool { return c.Output(name).orphaned() })
		if len(via) > 0 {
			c.noteAlertChange(def.Name, message)
			c.enqueue(via, deltastore.Outgoing{Topic: alert.FillTopic(def.Topic, key, gateway), Payload: message, Retain: def.Retained}, now)
		}
	}
	return nil
}
