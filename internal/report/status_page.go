package report

import (
	"bufio"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const shownRejects = 5

// page prints a status for people. Counters of trouble appear only when they are not zero.
type page struct {
	out *bufio.Writer
	now time.Time
}

func (p page) status(s Status) {
	p.field("Gateway", s.Gateway, either(s.Running, "running", "not running"))
	p.power(s.Power)
	p.field("Broker", s.Broker.URL, either(s.Broker.Subscribed, "subscribed", "not subscribed"),
		counted(s.Broker.Unmatched, "message", "matched no stream"))
	p.note("error", s.Broker.LastError)
	if s.Broker.Overloaded {
		p.note("overloaded", fmt.Sprintf("senders wait %.0f%% of the time; raise mqtt.inflight and the broker's window, or send blocks", 100*s.Broker.HeldBack))
	}
	p.upstream(s.Upstream)
	p.field("Store", s.Store.ID, byteSize(s.Store.Bytes))
	p.note("full", fullStates[s.Store.State])
	p.note("error", s.Store.LastError)
	for _, loss := range s.Store.Lost {
		p.note("lost", loss)
	}
	if c := s.Cache; c != (Cache{}) {
		p.field("Cache", byteSize(c.Bytes), fmt.Sprintf("%d of %d lookups hit", c.Hits, c.Hits+c.Misses))
	}
	p.reloads(s.Reload)
	p.standing(s.Standing)
	p.streams(s.Streams)
	p.tables(s.Tables)
	p.views(s.Views)
	p.alerts(s.Alerts, s.Outputs)
	p.constraints(s.Constraints)
	p.fleet(s.Fleet)
	p.rejects(s.Rejects)
}

func (p page) power(power Power) {
	level, source := "battery unknown", ""
	if power.Percent != nil {
		// Rounding 59.99 up would contradict the tier beside it.
		level = fmt.Sprintf("battery %v%%", math.Floor(*power.Percent*10)/10)
		level += either(power.Estimated, " (an estimate)", "") + either(power.Unconfirmed, " (unconfirmed)", "")
	}
	measured := func(format string, value *float64) string {
		if value == nil {
			return ""
		}
		return fmt.Sprintf(format, *value)
	}
	if power.ExternalPower != nil {
		source = either(*power.ExternalPower, "on external power", "no external power")
	}
	p.field("Power", "tier "+power.Tier, level, source,
		measured("%.2f V", power.Volts), measured("%+.1f W", power.BatteryWatts), measured("panel %.1f W", power.PanelWatts))
	p.note("error", power.LastError)
	p.energy(power)
}

func (p page) upstream(u Upstream) {
	if u.URL == "" {
		p.field("Upstream", "none")
	} else {
		p.field("Upstream", u.URL, byteSize(u.PendingBytes)+" pending", byteSize(u.SentBytes)+" sent in "+plural(u.Uploads, "file"))
	}
	if b := u.Budget; b != nil {
		p.note("budget", byteSize(b.UsedBytes)+" used of "+byteSize(b.AllowedBytes)+" allowed so far, and "+byteSize(b.Bytes)+" a period")
	}
	p.note("waiting for", u.WaitingFor)
	p.note("error", u.LastError)
}

var fullStates = map[string]string{
	"disk_full":   "the disk has no room, and the agent works in its reserve",
	"over_budget": "views, tables and waiting messages do not fit in store.max_size",
	"blocked":     "intake and alerts have stopped, as store.when_full is block",
}

func (p page) streams(streams map[string]StreamStatus) {
	var rows [][]any
	for name, s := range sorted(streams) {
		notes := join(counted(s.BlocksMissed, "block", "missed"), counted(s.Repeats, "repeat", "dropped"),
			counted(s.HeldRows, "row", "held by devices"), counted(s.LostRows, "row", "lost"), counted(s.FalseSummaries, "device", "with a false summary"),
			counted(s.WaitingRows, "row", "waiting for a birth"), counted(s.MessagesMissed, "message", "missed"),
			counted(s.BadValues, "bad value", ""), counted(s.BadTimes, "bad time", ""), counted(s.QoS0, "message", "at QoS 0"))
		rows = append(rows, []any{name, s.Messages, s.Rows, s.Rejected, s.Blocks, s.BlocksDecoded, p.ago(s.LastMessage), notes})
	}
	p.section("Streams", rows, "name", "messages", "rows", "rejected", "blocks", "decoded", "last message", "notes")
}

func (p page) tables(tables map[string]TableStatus) {
	var rows [][]any
	for name, t := range sorted(tables) {
		rows = append(rows, []any{name, t.Rows, t.Messages, t.Rejected, t.LastError})
	}
	p.section("Tables", rows, "name", "rows", "messages", "rejected", "error")
}

func (p page) views(views map[string]ViewStatus) {
	var rows [][]any
	for name, v := range sorted(views) {
		notes := join(counted(v.FailedRows, "row", "left out"), counted(v.LateRows, "row", "too late"),
			counted(v.MissedDeadlines, "deadline", "missed (last: "+v.MissedBecause+")"), v.Incomplete, v.LastError)
		if v.SpilledBytes > 0 || v.DroppedStates > 0 {
			notes = join(notes, fmt.Sprint(byteSize(v.SpilledBytes), " spilled"), counted(int64(v.DroppedStates), "state", "dropped"))
		}
		rows = append(rows, []any{name, v.PendingRows, v.Refreshes, byteSize(v.StateBytes), p.ago(v.LastRefresh), v.WaitingFor, notes})
	}
	p.section("Views", rows, "name", "pending rows", "refreshes", "state", "last refresh", "waiting for", "notes")
}

func (p page) alerts(alerts map[string]AlertStatus, outputs map[string]OutputStatus) {
	var rows [][]any
	for name, a := range sorted(alerts) {
		rows = append(rows, []any{name, a.Firing, a.Holding, a.Keys, a.LastError})
	}
	p.section("Alerts", rows, "name", "firing", "holding", "keys", "error")
	rows = nil
	for name, o := range sorted(outputs) {
		rows = append(rows, []any{name, o.Pending, o.DroppedChanges + o.DroppedAlerts + o.Refused, o.LastError})
	}
	p.section("Outputs", rows, "name", "pending", "dropped", "error")
}

func (p page) constraints(constraints map[string]ConstraintStatus) {
	var rows [][]any
	for name, c := range sorted(constraints) {
		rows = append(rows, []any{name, c.Violations, p.ago(c.LastViolation), c.LastCause})
	}
	p.section("Constraints", rows, "name", "violations", "last", "cause")
}

func (p page) rejects(rejects []Reject) {
	if len(rejects) > 0 {
		fmt.Fprintln(p.out, "\nLatest rejects")
	}
	for _, r := range rejects[max(len(rejects)-shownRejects, 0):] {
		fmt.Fprintf(p.out, "  %s: %s\n", escape(join(p.ago(&r.At), r.Stream, r.Topic)), escape(r.Cause))
		if r.Payload != "" {
			fmt.Fprintf(p.out, "    payload: %s\n", escape(r.Payload))
		}
	}
}

func (p page) field(label string, parts ...string) {
	fmt.Fprintf(p.out, "%-10s%s\n", label, escape(join(parts...)))
}

func (p page) note(label, text string) {
	if text != "" {
		p.field("", label+": "+text)
	}
}

// section prints rows of counts and strings, and leaves out any column that is blank throughout.
func (p page) section(title string, rows [][]any, header ...string) {
	if len(rows) == 0 {
		return
	}
	var kept []string
	var right []bool
	cells := make([][]string, len(rows))
	for c, name := range header {
		if !slices.ContainsFunc(rows, func(r []any) bool { return r[c] != "" }) {
			continue
		}
		_, isCount := rows[0][c].(int64)
		kept, right = append(kept, name), append(right, isCount)
		for i, r := range rows {
			cells[i] = append(cells[i], fmt.Sprint(r[c]))
		}
	}
	fmt.Fprintf(p.out, "\n%s\n", title)
	printGrid(p.out, "  ", kept, right, slices.Values(cells))
}

// ago gives the date instead if the clock has since gone back.
func (p page) ago(t *time.Time) string {
	switch {
	case t == nil || t.IsZero():
		return "never"
	case t.After(p.now.Add(time.Second)):
		return t.Format(time.RFC3339)
	}
	return age(p.now.UnixMicro()-t.UnixMicro()) + " ago"
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func counted(n int64, noun, rest string) string {
	if n == 0 {
		return ""
	}
	return strings.TrimSpace(plural(n, noun) + " " + rest)
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
