package core

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/release"
	"github.com/crocoedge/crocoedge/internal/report"
)

// maxHealthRelations keeps the message small under a schema with thousands of views.
const maxHealthRelations = 32

// healthReport is the health message, and a row of _health.
type healthReport struct {
	Gateway       string    `json:"gateway"`
	Store         string    `json:"store"`
	At            time.Time `json:"at"`
	Reason        string    `json:"reason"`
	Problem       *string   `json:"problem"`
	Version       string    `json:"version"`
	ConfigHash    string    `json:"config_hash"`
	UptimeSeconds int64     `json:"uptime_seconds"`
	Clock         string    `json:"clock"`

	BatteryPercent *float64 `json:"battery_percent"`
	ExternalPower  *bool    `json:"external_power"`
	Tier           string   `json:"tier"`

	StoreBytes int64   `json:"store_bytes"`
	StoreFull  bool    `json:"store_full"`
	Losses     int     `json:"losses"`
	LastLoss   *string `json:"last_loss"`

	Subscribed  bool       `json:"subscribed"`
	Messages    int64      `json:"messages"`
	Rejected    int64      `json:"rejected"`
	LostRows    int64      `json:"lost_rows"`
	LastMessage *time.Time `json:"last_message"`

	PendingRows          int64 `json:"pending_rows"`
	AlertsFiring         int64 `json:"alerts_firing"`
	OutboxPending        int64 `json:"outbox_pending"`
	UpstreamPendingBytes int64 `json:"upstream_pending_bytes"`

	CompleteUntil *time.Time              `json:"complete_until"`
	Relations     map[string]completeness `json:"relations"`
}

// completeness says how far a relation is complete.
type completeness struct {
	// From is the event time from which the gateway still holds every row that a view reads, if some have left.
	From *time.Time `json:"from,omitempty"`
	// Until is the arrival time up to which a view has every row.
	Until *time.Time `json:"until,omitempty"`
	// Upstream is the arrival time up to which upstream has every row, if that is known.
	Upstream *time.Time `json:"upstream,omitempty"`
}

// configHash is the same on gateways with the same schema and settings.
func (c *Core) configHash() string {
	hash := sha256.New()
	hash.Write(c.env.Config.Digest)
	sources, _ := KeptSchema(c.store) // One that cannot be read has stopped the start.
	for _, source := range sources {
		hash.Write([]byte(source.Text))
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

func (c *Core) healthReport(reason string) *healthReport {
	status := c.Status()
	h := &healthReport{
		Gateway: status.Gateway, Store: status.Store.ID, At: time.UnixMicro(c.now.Wall).UTC(), Reason: reason, Problem: c.worstProblem(status),
		Version: release.Version(), ConfigHash: c.health.configHash, UptimeSeconds: int64((c.now.Mono - c.health.startedAt) / time.Second), Clock: c.clockState(),
		BatteryPercent: status.Power.Percent, ExternalPower: status.Power.ExternalPower, Tier: status.Power.Tier,
		StoreBytes: status.Store.Bytes, StoreFull: c.health.signs.troubles.noSpace, Losses: len(status.Store.Lost),
		Subscribed: status.Broker.Subscribed, UpstreamPendingBytes: status.Upstream.PendingBytes,
	}
	if h.Losses > 0 {
		h.LastLoss = new(shorten(status.Store.Lost[h.Losses-1]))
	}
	for _, s := range c.sources {
		if n := &s.counts; !s.builtin() {
			h.Messages, h.Rejected, h.LostRows = h.Messages+n.messages, h.Rejected+n.rejected, h.LostRows+n.lostRows
			if n.messages > 0 && (h.LastMessage == nil || n.lastMessage > h.LastMessage.UnixMicro()) {
				h.LastMessage = timeIf(true, n.lastMessage)
			}
		}
	}
	for _, v := range status.Views {
		h.PendingRows = max(h.PendingRows, v.PendingRows)
	}
	for _, a := range status.Alerts {
		h.AlertsFiring += a.Firing
	}
	for _, o := range status.Outputs {
		h.OutboxPending += o.Pending
	}
	h.Relations, h.CompleteUntil = c.completeness()
	return h
}

// worstProblem names the one thing that an operator should look at first, or is nil.
func (c *Core) worstProblem(status *report.Status) *string {
	var worst *string
	note := func(what, cause string) {
		if worst == nil && cause != "" {
			worst = new(what + ": " + shorten(cause))
		}
	}
	note("store", status.Store.LastError)
	if c.health.signs.troubles.noSpace {
		note("store", "it is full")
	}
	if c.env.Role == Live && !status.Broker.Subscribed {
		note("broker", status.Broker.LastError)
		note("broker", "not subscribed")
	}
	if status.Broker.Overloaded {
		note("broker", "overloaded, so senders are slowed")
	}
	note("upstream", status.Upstream.LastError)
	for _, name := range slices.Sorted(maps.Keys(status.Outputs)) {
		note("output "+name, status.Outputs[name].LastError)
	}
	note("power", status.Power.LastError)
	for _, s := range c.sources {
		note("table "+s.def.Name, s.problem)
	}
	for _, v := range c.views {
		note("view "+v.def.Name, v.failure.cause)
	}
	for _, def := range c.env.Catalog.Alerts {
		note("alert "+def.Name, status.Alerts[def.Name].LastError)
	}
	if state := c.clockState(); state != "trusted" && c.env.Config.Clock.Trust != "never" {
		note("clock", state)
	}
	return worst
}

// completeness lists the declared relations, and returns the time up to which upstream has all that are synced.
func (c *Core) completeness() (relations map[string]completeness, all *time.Time) {
	relations = map[string]completeness{}
	least, unknown := c.now.Wall, c.upstream.sink == nil
	unsent, _ := c.spool.Pending()
	add := func(name string, entry completeness, synced, news bool) {
		if synced && c.upstream.sink != nil {
			until := c.now.Wall
			if news || unsent > 0 {
				until = c.sentUntil(name)
			}
			entry.Upstream, least, unknown = timeIf(until != 0, until), min(least, until), unknown || until == 0
		}
		if len(relations) < maxHealthRelations {
			relations[name] = entry
		}
	}
	for _, s := range c.sources {
		if !s.builtin() {
			add(s.def.Name, completeness{}, s.def.Sync, s.unexported())
		}
	}
	for _, v := range c.views {
		entry := completeness{Until: timeIf(true, c.now.Wall)}
		if c.behind(v) {
			entry.Until = timeIf(v.rowsAtCut > 0 && v.cutAt > 0, v.cutAt)
		}
		if lacks := c.storage.lacks[v]; lacks != nil {
			entry.From = timeIf(lacks.before != timeEnds, lacks.before)
		}
		add(v.def.Name, entry, v.def.Sync, c.unexported(v))
	}
	return relations, timeIf(!unknown, least)
}

// sentUntil returns a wall time at which upstream had every row of a relation, or 0.
func (c *Core) sentUntil(name string) (wall int64) {
	c.loadNumbers(keyOf(sentPrefix, name), &wall)
	return wall
}

const sentPrefix = "sent/"

// noteExported remembers the relations whose every row is in a file now. noteSent follows once the files have left.
func (c *Core) noteExported(s *schedule, began int64, views []*view) {
	if c.health.exported == nil {
		c.health.exported = map[string]int64{}
	}
	for _, source := range s.sources {
		if source.def.Sync {
			c.health.exported[source.def.Name] = began
		}
	}
	for _, v := range s.views {
		if v.def.Sync && (!c.unexported(v) || slices.Contains(views, v)) {
			c.health.exported[v.def.Name] = began
		}
	}
}

func (c *Core) noteSent() {
	if unsent, _ := c.spool.Pending(); unsent == 0 {
		for _, name := range slices.Sorted(maps.Keys(c.health.exported)) {
			c.saveNumbers(keyOf(sentPrefix, name), new(c.health.exported[name]))
		}
		clear(c.health.exported)
	}
}
