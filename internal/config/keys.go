package config

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/suggest"
)

// anyOutput starts the keys in which NAME stands for an output's name.
const anyOutput = "outputs.NAME."

// key is one row of the table that the file, the environment and --set share.
type key struct {
	name string
	// initial is the default as a user would write it, or "" for none.
	initial string
	set     setter
}

func keysOf(c *Config) []key {
	const maxPacket = 256 << 20 // MQTT's own limit
	return append([]key{
		{name: "gateway", initial: "{hostname}", set: text(&c.Gateway)},
		{name: "sql", set: list(&c.SQL)},
		{name: "data", set: path(&c.Data)},
		{name: "mqtt.broker", initial: "embedded://127.0.0.1:1883", set: address(&c.MQTT.Broker, brokerSchemes)},
		{name: "mqtt.client_id", set: text(&c.MQTT.ClientID)},
		{name: "mqtt.username", set: text(&c.MQTT.Username)},
		{name: "mqtt.password", set: text(&c.MQTT.Password)},
		{name: "mqtt.password_file", set: path(new(string))},
		{name: "mqtt.ca_file", set: path(&c.MQTT.CAFile)},
		{name: "mqtt.cert_file", set: path(&c.MQTT.CertFile)},
		{name: "mqtt.key_file", set: path(&c.MQTT.KeyFile)},
		{name: "mqtt.users_file", set: path(&c.MQTT.UsersFile)},
		{name: "mqtt.allow_anonymous", initial: "false", set: boolean(&c.MQTT.AllowAnonymous)},
		{name: "mqtt.publish_state", initial: "true", set: boolean(&c.MQTT.PublishState)},
		{name: "mqtt.keepalive", initial: "60s", set: keepAlive(&c.MQTT.KeepAlive)},
		{name: "mqtt.gather", initial: "10ms", set: duration(&c.MQTT.Gather, 0)},
		{name: "mqtt.inflight", initial: "20", set: count(&c.MQTT.Inflight, math.MaxUint16)},
		{name: "mqtt.max_message_size", initial: "1MiB", set: size(&c.MQTT.MaxMessageSize, 1, maxPacket)},
		{name: "store.commit_interval", initial: "1s", set: duration(&c.Store.CommitInterval, time.Millisecond)},
		{name: "store.max_size", initial: "1GiB", set: size(&c.Store.MaxSize, 1<<20, math.MaxInt64)},
		{name: "store.when_full", initial: "drop_oldest", set: choice(&c.Store.WhenFull, "drop_oldest", "block")},
		{name: "memory.max_keys", initial: "250000", set: count(&c.Memory.MaxKeys, math.MaxInt32)},
		{name: "memory.state", initial: "32MiB", set: size(&c.Memory.State, 0, math.MaxInt64)},
		{name: "memory.cache", initial: "8MiB", set: size(&c.Memory.Cache, 0, math.MaxInt64)},
		{name: "cache.policy", initial: "score", set: choice(&c.Cache.Policy, "score", "learned", "lru", "hawc", "recycler")},
		{name: "memory.query", initial: "128MiB", set: size(&c.Memory.Query, 1, math.MaxInt64)},
		{name: "query.timeout", initial: "5m", set: duration(&c.Query.Timeout, time.Millisecond)},
		{name: "maintenance.mode", initial: "deferred", set: choice(&c.Maintenance.Mode, "deferred", "eager", "recompute")},
		{name: "maintenance.pace", initial: "auto", set: pace(&c.Maintenance.Pace)},
		{name: "power.source", set: powerSource(&c.Power.Source)},
		{name: "power.poll", initial: "60s", set: duration(&c.Power.Poll, time.Millisecond)},
		{name: "power.saving_below", initial: "60", set: percent(&c.Power.SavingBelow)},
		{name: "power.low_below", initial: "30", set: percent(&c.Power.LowBelow)},
		{name: "power.critical_below", initial: "10", set: percent(&c.Power.CriticalBelow)},
		{name: "power.busy_above", initial: "85", set: percent(&c.Power.BusyAbove)},
		{name: "power.busy_wait", initial: "30s", set: duration(&c.Power.BusyWait, 0)},
		{name: "upstream.url", set: upstream(&c.Upstream.URL)},
		{name: "upstream.budget", set: budget(&c.Upstream.Budget)},
		{name: "upstream.interval", initial: "1h", set: duration(&c.Upstream.Interval, time.Millisecond)},
		{name: "upstream.builtin", initial: "false", set: boolean(&c.Upstream.Builtin)},
		{name: "upstream.detect_clones", initial: "true", set: boolean(&c.Upstream.DetectClones)},
		{name: "health.interval", set: duration(&c.Health.Interval, time.Second)},
		{name: "clock.trust", initial: "auto", set: trust(&c.Clock.Trust)},
		{name: "log.level", initial: "info", set: level(&c.Log.Level)},
	}, slices.Concat(boardKeys(c), supplyKeys(&c.Supply), energyKeys(&c.Energy), hookKeys(&c.Hooks), destinationKeys(&c.Destination), outputKeys(new(Output)), fleetKeys(&c.Fleet), monitoringKeys(&c.Metrics, &c.HomeAssistant), httpKeys(&c.HTTP))...)
}

// spelling returns the key's name, with the output that typed names in place of NAME.
func (k key) spelling(typed string) string {
	if parts := strings.Split(typed, "."); len(parts) == 3 && parts[1] != "" {
		return strings.Replace(k.name, "NAME", parts[1], 1)
	}
	return k.name
}

func (l *loader) find(name string) (key, bool) {
	for _, k := range l.keys {
		if k.spelling(name) == name {
			return k, true
		}
	}
	return key{}, false
}

// isSection reports whether any key starts with name and a dot.
func (l *loader) isSection(name string) bool {
	return slices.ContainsFunc(l.keys, func(k key) bool { return strings.HasPrefix(k.spelling(name+".x"), name+".") })
}

// hint suggests a key that is spelt like name, or one that is in another section.
func (l *loader) hint(name string) string {
	last := func(s string) string { return s[strings.LastIndexByte(s, '.')+1:] }
	var names []string
	elsewhere := ""
	for _, k := range l.keys {
		spelt := k.spelling(name)
		names = append(names, spelt)
		switch {
		case strings.HasPrefix(spelt, name+"."):
			return "it is a section, with keys such as " + spelt
		case elsewhere != "" || last(spelt) != last(name):
		case last(spelt) == spelt:
			elsewhere = `did you mean "` + spelt + `"? In a file it goes above the first [section]`
		default:
			elsewhere = `did you mean "` + spelt + `"?`
		}
	}
	if section, _, _ := strings.Cut(name, "."); elsewhere != "" && l.isSection(section) {
		return elsewhere
	}
	return cmp.Or(suggest.Hint(name, names), elsewhere, "docs/configuration.md lists the keys")
}
