package core

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/homeassistant"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/mqtt"
)

const (
	discoveredPrefix = "discovered/"
	// Every entity has an owner: one of these, or a view by its key.
	ownerPower, ownerAlerts = "power", "alerts"
	// discoveryGap is the least time between two passes over the alerts' keys, or over the views.
	discoveryGap = time.Second
)

// discovery keeps Home Assistant up to date, on mqtt.broker alone: setRetained would also send it all to every output.
type discovery struct {
	device *homeassistant.Device
	on     bool
	// entities has, by config topic, all that the broker may retain. They are stored, so that a later run can remove them.
	entities map[string]discovered
	retained homeassistant.Retained
	views    []*view
	// shown is the edition of each view that was last read, and refreshesAtOpen its count when the core opened.
	shown           map[*view]edition
	refreshesAtOpen map[*view]int64
	reading         bool
	// tier, percent and seq are what the power and the alerts were last shown at. Each change of an alert takes a number.
	tier              string
	percent           float64
	seq               uint64
	alertsAt, viewsAt time.Duration
}

type discovered struct{ owner, stateTopic string }

func (c *Core) openDiscovery() error {
	d, settings := &c.discovery, &c.env.Config.HomeAssistant
	if d.device = homeassistant.New(c.env.Config, c.StateTopic()); c.env.Role != Live || c.simulated() {
		return nil
	}
	d.on, d.entities, d.shown, d.refreshesAtOpen = settings.Discovery, map[string]discovered{}, map[*view]edition{}, map[*view]int64{}
	d.alertsAt, d.viewsAt, d.seq = c.now.Mono, c.now.Mono, ^uint64(0)
	owners := map[string]bool{ownerPower: d.on, ownerAlerts: d.on}
	for _, v := range c.views {
		if d.on && !v.keptForParent() && settings.Views.Has(v.def.Name) {
			d.views, owners[v.key], d.refreshesAtOpen[v] = append(d.views, v), true, v.refreshes
			if v.def.Refresh == nil {
				c.env.Log.Warn("a view has no REFRESH WHEN, so Home Assistant sees it change only when something else refreshes it", "view", v.def.Name)
			}
		}
	}
	for key, stored := range c.store.Each(discoveredPrefix) {
		r, topic := row.Reader{Rest: stored}, key[len(discoveredPrefix):]
		e := discovered{r.Text(), r.Text()}
		if d.entities[topic] = e; !owners[e.owner] || !d.device.Owns(topic) || !strings.HasPrefix(topic, settings.Prefix+"/") || len(d.entities) > settings.MaxEntities {
			c.removeEntity(topic)
		}
	}
	return nil
}

func (c *Core) discoveryFilters() []string {
	if !c.env.Config.HomeAssistant.Discovery {
		return nil
	}
	return []string{c.env.Config.HomeAssistant.BirthTopic}
}

// receiveDiscovery reports whether a message is Home Assistant's or the agent's own. A stream gets the first only by naming its very topic.
func (c *Core) receiveDiscovery(m *mqtt.Message) bool {
	d := &c.discovery
	if !d.on || m.Topic != c.env.Config.HomeAssistant.BirthTopic {
		return d.device.Owns(m.Topic)
	}
	if string(m.Payload) != "offline" {
		d.retained.Again()
	}
	return !slices.ContainsFunc(c.sources, func(s *source) bool { return s.filter == m.Topic })
}

func (c *Core) planDiscovery() {
	d := &c.discovery
	if !d.on {
		return
	}
	c.discoverPower()
	if d.seq != c.store.NextSeq() && c.reached(d.alertsAt) {
		c.discoverAlerts()
		d.seq, d.alertsAt = c.store.NextSeq(), c.now.Mono+discoveryGap
	}
	outdated := func(v *view) bool {
		shown, ever := d.shown[v]
		return !ever || shown != v.edition()
	}
	if d.reading || !slices.ContainsFunc(d.views, outdated) || !c.reached(d.viewsAt) {
		return
	}
	d.reading = true
	c.start(func(j *job) error {
		for _, v := range d.views {
			if outdated(v) {
				if err := c.discoverView(j, v); err != nil {
					return err
				}
			}
		}
		return nil
	}, func(error) { d.reading, d.viewsAt = false, c.now.Mono+discoveryGap })
}

func (c *Core) discoverPower() {
	d, tier, percent := &c.discovery, c.power.tier.String(), -1.0
	if c.power.reading.Percent != nil {
		percent = *c.power.reading.Percent
	}
	if tier == d.tier && percent == d.percent {
		return
	}
	d.tier, d.percent = tier, percent
	c.setEntity(ownerPower, d.device.Tier(tier))
	// A gateway that has never had a level has no battery.
	if battery := d.device.Battery(c.power.reading.Percent); percent >= 0 || d.entities[battery.ConfigTopic].owner != "" {
		c.setEntity(ownerPower, battery)
	}
}

func (c *Core) discoverAlerts() {
	firing, keys, present := map[string]int{}, map[string][]map[string]any{}, map[string]bool{}
	for a, values := range c.alerts.Firing {
		def := a.Definition()
		if firing[def.Name]++; firing[def.Name] <= homeassistant.MaxFiringKeys && len(def.Per) > 0 {
			keys[def.Name] = append(keys[def.Name], homeassistant.Key(def.Columns, def.Per, func(i int) row.Value { return values[i] }))
		}
	}
	var entities []homeassistant.Entity
	for _, def := range c.env.Catalog.Alerts {
		e := c.discovery.device.Alert(def.Name, firing[def.Name], keys[def.Name])
		entities, present[e.ConfigTopic] = append(entities, e), true
	}
	c.removeAbsent(ownerAlerts, present)
	for _, e := range entities {
		c.setEntity(ownerAlerts, e)
	}
}

func (c *Core) discoverView(j *job, v *view) error {
	d := &c.discovery
	table, err := c.latestOf(j, v)
	if err != nil {
		return err
	}
	// After a crash a view is back at its checkpoint, and lacks keys that will return.
	whole := !table.Full && (!c.behind(v) || v.refreshes > d.refreshesAtOpen[v])
	d.shown[v] = v.gauges.of
	present := map[string]bool{}
	var fresh []homeassistant.Entity
	d.device.Sensors(table, func(e homeassistant.Entity) {
		if _, known := d.entities[e.ConfigTopic]; known {
			present[e.ConfigTopic] = true
			d.retained.Set(e)
		} else if len(fresh) <= c.env.Config.HomeAssistant.MaxEntities {
			fresh = append(fresh, e)
		}
		j.pause()
	})
	if whole {
		c.removeAbsent(v.key, present)
	}
	for _, e := range fresh {
		c.setEntity(v.key, e)
	}
	return nil
}

// setEntity admits a new one only while there is room. The power and the alerts take theirs from a view, if need be.
func (c *Core) setEntity(owner string, e homeassistant.Entity) {
	d, limit := &c.discovery, c.env.Config.HomeAssistant.MaxEntities
	if _, known := d.entities[e.ConfigTopic]; !known {
		if len(d.entities) >= limit && !strings.HasPrefix(owner, viewPrefix) {
			topics := slices.Sorted(maps.Keys(d.entities))
			if i := slices.IndexFunc(topics, func(t string) bool { return strings.HasPrefix(d.entities[t].owner, viewPrefix) }); i >= 0 {
				c.removeEntity(topics[i])
			}
		}
		if len(d.entities) >= limit {
			c.warn("entities are left out of Home Assistant", owner, func() []any { return []any{"of", owner, "homeassistant.max_entities", limit} })
			return
		}
		d.entities[e.ConfigTopic] = discovered{owner, e.StateTopic}
		c.store.Set(discoveredPrefix+e.ConfigTopic, row.AppendString(row.AppendString(nil, owner), e.StateTopic))
		c.CommitWithin(0)
	}
	d.retained.Set(e)
}

func (c *Core) removeAbsent(owner string, present map[string]bool) {
	for _, topic := range slices.Sorted(maps.Keys(c.discovery.entities)) {
		if c.discovery.entities[topic].owner == owner && !present[topic] {
			c.removeEntity(topic)
		}
	}
}

// removeEntity clears its topics through the outbox, which survives a crash or a broker that is away.
func (c *Core) removeEntity(configTopic string) {
	d := &c.discovery
	state := d.entities[configTopic].stateTopic
	for _, topic := range []string{configTopic, state, homeassistant.AttributesTopic(state)} {
		d.retained.Forget(topic)
		c.enqueue(nil, deltastore.Outgoing{Topic: topic, Retain: true}, c.now.Wall)
	}
	delete(d.entities, configTopic)
	c.store.Delete(discoveredPrefix + configTopic)
}

// SendDiscovery offers each message that mqtt.broker lacks to send, until it returns false. It waits for
// the outbox, so that it holds up no alert, and no removal can overtake an entity that has come back.
func (c *Core) SendDiscovery(send func(deltastore.Outgoing) bool) {
	if c.discovery.on && c.store.OutboxLen(localOutput) == 0 {
		c.discovery.retained.Send(func(topic string, payload []byte) bool {
			return send(deltastore.Outgoing{Topic: topic, Payload: payload, Retain: true})
		})
	}
}
