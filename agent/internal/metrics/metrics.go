package metrics

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/latest"
	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/internal/release"
	"github.com/crocoedge/crocoedge/internal/report"
)

// Sample is an agent at one moment.
type Sample struct {
	Status *report.Status
	// Ages has, for each view that is behind, the seconds for which its oldest pending row has waited.
	Ages         map[string]float64
	ClockTrusted bool
	ConfigHash   string
	Uptime       time.Duration
	// Views are shown as gauges, up to MaxSeries values in all.
	Views     []*latest.Table
	MaxSeries int
}

// Text returns the answer to a scrape.
func (s *Sample) Text() []byte {
	w, status := &writer{}, s.Status
	w.family("info", "The gateway and what it runs.").count(1, "gateway", status.Gateway, "version", release.Version(), "store", status.Store.ID, "config_hash", s.ConfigHash)
	w.family("clock_trusted", "Whether the date is believed.").flag(s.ClockTrusted)
	w.family("broker_subscribed", "Whether messages can arrive.").flag(status.Broker.Subscribed)
	w.family("broker_overloaded", "Whether messages come faster than they are stored.").flag(status.Broker.Overloaded)
	w.family("unmatched_messages_total", "Messages that no stream reads.").count(status.Broker.Unmatched)
	w.failures(status)
	w.power(&status.Power)
	w.relations(status)
	w.family("view_age_seconds", "How long the oldest pending row has waited.")
	for _, name := range sortedKeys(status.Views) {
		w.sample(s.Ages[name], "view", name)
	}
	w.links(status)
	w.store(status)
	w.values(s.Views, s.MaxSeries)
	w.process(s.Uptime)
	return w.out
}

// failures leaves the causes to status: as labels, each new text would be a new series.
func (w *writer) failures(s *report.Status) {
	w.family("failing", "Whether a part has an error, which status gives.")
	note := func(part, name, cause string) { w.flag(cause != "", "part", part, "name", name) }
	note("power", "", s.Power.LastError)
	note("store", "", s.Store.LastError)
	note("memory", "", s.Memory.LastError)
	note("upstream", "", s.Upstream.LastError)
	if s.Reload != nil {
		note("reload", "", s.Reload.LastError)
	}
	for _, name := range sortedKeys(s.Tables) {
		note("table", name, s.Tables[name].LastError)
	}
	for _, name := range sortedKeys(s.Views) {
		note("view", name, s.Views[name].LastError)
	}
	for _, name := range sortedKeys(s.Alerts) {
		note("alert", name, s.Alerts[name].LastError)
	}
	for _, name := range sortedKeys(s.Outputs) {
		note("output", name, s.Outputs[name].LastError)
	}
	for _, name := range sortedKeys(s.Power.Hooks) {
		note("hook", name, s.Power.Hooks[name].LastError)
	}
}

func (w *writer) power(p *report.Power) {
	w.family("power_tier", "1 for the tier in force.")
	for _, tier := range []string{"full", "saving", "low", "critical"} {
		w.flag(p.Tier == tier, "tier", tier)
	}
	if p.ExternalPower != nil {
		w.family("external_power", "Whether external power is there.").flag(*p.ExternalPower)
	}
	if p.Percent != nil {
		w.family("battery_ratio", "The battery's charge, from 0 to 1.").sample(*p.Percent / 100)
	}
	if p.Budget != nil {
		w.family("battery_forecast_lowest_ratio", "The lowest charge expected in the next day.").sample(p.Budget.Lowest / 100)
	}
	w.family("battery_volts", "The battery's voltage.").known(p.Volts)
	w.family("battery_watts", "Power into the battery.").known(p.BatteryWatts)
	w.family("panel_watts", "Power from the panel.").known(p.PanelWatts)
}

func (w *writer) relations(s *report.Status) {
	streams, views := sortedKeys(s.Streams), sortedKeys(s.Views)
	w.counts("stream", streams, func(name string) []int64 {
		n := s.Streams[name]
		return []int64{n.Messages, n.Rows, n.Rejected, n.QoS0, n.Repeats, n.BadValues, n.BadTimes, n.Blocks, n.BlocksDecoded, n.BlocksMissed, n.HeldRows, n.LostRows}
	}, "messages_total Messages received.", "rows_total Rows committed.", "rejected_total Messages refused.", "qos0_total Messages at QoS 0.",
		"repeats_total Repeats dropped.", "bad_values_total Values that became NULL.", "bad_times_total Event times replaced by the arrival.",
		"blocks_total Blocks received.", "blocks_decoded_total Blocks decoded.", "blocks_missed Blocks skipped that have not come since.",
		"held_rows Rows that devices still hold.", "lost_rows_total Rows that devices never delivered.")
	w.family("stream_last_message_timestamp_seconds", "When the last message came.")
	for _, name := range streams {
		w.time(s.Streams[name].LastMessage, "stream", name)
	}
	w.counts("table", sortedKeys(s.Tables), func(name string) []int64 {
		return []int64{s.Tables[name].Rows, s.Tables[name].Messages, s.Tables[name].Rejected}
	}, "rows Rows held.", "messages_total Messages received.", "rejected_total Messages refused.")
	w.counts("view", views, func(name string) []int64 {
		v := s.Views[name]
		return []int64{v.PendingRows, v.Refreshes, v.MissedDeadlines, v.LateRows, v.FailedRows, v.StateBytes, v.SpilledBytes}
	}, "pending_rows Rows that wait for a refresh.", "refreshes_total Refreshes.", "missed_deadlines_total Refreshes that were late.",
		"late_rows_total Rows left out for coming too late.", "failed_rows Rows left out because an expression fails.",
		"state_bytes State in memory.", "spilled_bytes State on disk.")
	w.family("view_last_refresh_timestamp_seconds", "When it was last refreshed.")
	for _, name := range views {
		w.time(s.Views[name].LastRefresh, "view", name)
	}
	w.counts("alert", sortedKeys(s.Alerts), func(name string) []int64 {
		return []int64{s.Alerts[name].Firing, s.Alerts[name].Holding, s.Alerts[name].Keys}
	}, "firing_keys Keys that fire.", "holding_keys Keys that wait out FOR.", "keys Keys known.")
	w.counts("constraint", sortedKeys(s.Constraints), func(name string) []int64 { return []int64{s.Constraints[name].Violations} },
		"violations_total Rows that broke it.")
}

func (w *writer) links(s *report.Status) {
	w.counts("output", sortedKeys(s.Outputs), func(name string) []int64 {
		o := s.Outputs[name]
		return []int64{o.Pending, o.DroppedAlerts, o.DroppedChanges, o.Refused}
	}, "pending_messages Messages that wait.", "dropped_alerts_total Alerts dropped from a full backlog.",
		"dropped_changes_total View changes dropped from a full backlog.", "refused_total Messages that a webhook would not take.")
	w.family("upstream_pending_bytes", "What waits for upload.").count(s.Upstream.PendingBytes)
	w.family("upstream_sent_bytes_total", "What has been uploaded.").count(s.Upstream.SentBytes)
	w.family("upstream_uploads_total", "Files uploaded.").count(s.Upstream.Uploads)
	if b := s.Upstream.Budget; b != nil {
		w.family("upstream_budget_bytes", "The budget of a period.").count(b.Bytes)
		w.family("upstream_budget_used_bytes", "What this period has used.").count(b.UsedBytes)
		w.family("upstream_budget_allowed_bytes", "What it may have used by now.").count(b.AllowedBytes)
		w.family("upstream_budget_end_timestamp_seconds", "When the period ends.").time(&b.PeriodEnds)
	}
	if s.Fleet != nil {
		children := map[string]int64{"ok": 0, "missing": 0, "stale": 0, "incomplete": 0, "replaced": 0}
		for _, child := range s.Fleet.Children {
			children[child.State]++
		}
		w.family("fleet_children", "Child gateways, by state.")
		for _, state := range sortedKeys(children) {
			w.count(children[state], "state", state)
		}
	}
}

func (w *writer) store(s *report.Status) {
	w.family("store_bytes", "Size of the store.").count(s.Store.Bytes)
	w.family("store_max_bytes", "The setting store.max_size.").count(s.Store.MaxBytes)
	w.family("store_losses", "Losses to damage or the disk policy that status lists.").count(int64(len(s.Store.Lost)))
	w.family("store_state", "1 for the state that the store is in.")
	for _, state := range []string{"ok", "disk_full", "over_budget", "blocked"} {
		w.flag(s.Store.State == state, "state", state)
	}
	w.family("state_budget_bytes", "The memory that views' state may have now.").count(s.Memory.StateBudget)
	w.family("cache_hits_total", "Queries answered from the cache.").count(s.Cache.Hits)
	w.family("cache_misses_total", "Queries that were not.").count(s.Cache.Misses)
	w.family("cache_bytes", "Size of the cache.").count(s.Cache.Bytes)
}

func (w *writer) process(uptime time.Duration) {
	w.family("process_cpu_seconds_total", "User and system CPU time.").sample(boards.CPUTime().Seconds())
	w.family("process_start_time_seconds", "When the agent started.").count(time.Now().Add(-uptime).Unix())
	pages, _ := os.ReadFile("/proc/self/statm")
	var virtual, resident int64
	if _, err := fmt.Fscan(strings.NewReader(string(pages)), &virtual, &resident); err == nil {
		w.family("process_resident_memory_bytes", "Resident memory.").count(resident * int64(os.Getpagesize()))
	}
}
