//go:build linux

package rig

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// Agent is a schema, a store and an upstream directory, and the latest `run` on them.
type Agent struct {
	*Process
	// Program is the binary, after whatever runs it.
	Program        []string
	Data, Upstream string
	// Schema is the SQL file.
	Schema string

	t       T
	flags   []string
	battery string
}

// NewAgent prepares an agent. Settings are KEY=VALUE.
func NewAgent(t T, schema string, settings ...string) *Agent {
	t.Helper()
	// The empty file keeps this machine's own configuration out.
	a := NewAgentFrom(t, Write(t, "crocoedge.toml", ""), settings...)
	a.Schema = Write(t, "schema.sql", schema)
	a.flags = append(a.flags, "--sql", a.Schema)
	return a
}

// NewAgentFrom prepares an agent whose configuration file names its schema.
func NewAgentFrom(t T, config string, settings ...string) *Agent {
	t.Helper()
	dir := t.TempDir()
	a := &Agent{
		t: t, Program: []string{Checkout(t, "bin/crocoedge")},
		Data: filepath.Join(dir, "data"), Upstream: filepath.Join(dir, "upstream"), battery: filepath.Join(dir, "battery"),
	}
	a.flags = []string{"--config", config, "--data", a.Data}
	a.Set("gateway=rig", "upstream.url="+a.Upstream, "mqtt.broker="+URL("embedded", ReservePort(t)),
		"power.source=none", "power.busy_above=100", "clock.trust=always")
	return a.Set(settings...)
}

// Set adds settings for later commands.
func (a *Agent) Set(settings ...string) *Agent {
	for _, s := range settings {
		a.flags = append(a.flags, "--set", s)
	}
	return a
}

// On points the agent at a broker, with the window that the shipped settings give it.
func (a *Agent) On(b *Broker) *Agent { return a.Set("mqtt.broker="+b.URL(), "mqtt.inflight=1000") }

// Command starts a command with the agent's flags.
func (a *Agent) Command(args ...string) *Process {
	a.t.Helper()
	return Start(a.t, slices.Concat(a.Program, args, a.flags)...)
}

var (
	startedLine = regexp.MustCompile(`\bstarted\b`)
	readyLine   = regexp.MustCompile(`\bready\b`)
)

// Launch starts `run`, and waits until it answers commands.
func (a *Agent) Launch() *Agent {
	a.t.Helper()
	a.Process = a.Command("run")
	a.showLogOnFailure()
	a.WaitUntil("the agent to start", func() bool { return startedLine.MatchString(a.Log()) })
	return a
}

// Start starts `run`, and waits until it is subscribed.
func (a *Agent) Start() *Agent {
	a.t.Helper()
	a.Launch().WaitReady(1)
	return a
}

// WaitReady waits until this run has subscribed so many times.
func (a *Agent) WaitReady(times int) {
	a.t.Helper()
	a.WaitUntil("the agent to subscribe", func() bool { return len(readyLine.FindAllString(a.Log(), -1)) >= times })
}

// Crash kills the agent with SIGKILL, and starts it again.
func (a *Agent) Crash() {
	a.t.Helper()
	a.Kill()
	a.Start()
}

// SetBattery writes the battery file. The first call must come before the agent starts.
func (a *Agent) SetBattery(percent int) *Agent {
	a.t.Helper()
	if !exists(a.battery) {
		a.Set("power.source=file:"+a.battery, "power.poll=1s")
	}
	Must(a.t, os.WriteFile(a.battery+".new", fmt.Appendln(nil, percent), 0o600))
	Must(a.t, os.Rename(a.battery+".new", a.battery))
	return a
}

// Sync runs `sync`, which must succeed.
func (a *Agent) Sync() {
	a.t.Helper()
	a.Command("sync").Output()
}

// Result is a query's answer.
type Result struct {
	Columns       []string
	Rows          [][]any
	Exact         bool
	Bounds        []map[string][2]*float64
	RowsMayChange bool `json:"rows_may_change"`
}

// Query runs one SELECT. freshness is --fresh or --stale.
func (a *Agent) Query(freshness, sql string) (r Result) {
	a.t.Helper()
	Must(a.t, json.Unmarshal([]byte(a.Command("query", freshness, "--format", "json", sql).Output()), &r))
	return r
}

// Table returns DuckDB's name for a copy of a query's answer.
func (a *Agent) Table(freshness, sql string) string {
	a.t.Helper()
	answer := a.Command("query", freshness, "--format", "csv", sql).Output()
	return "read_csv(" + Quote(Write(a.t, "answer.csv", answer)) + ", header = true, sample_size = -1)"
}

// Synced returns DuckDB's name for a relation upstream.
func (a *Agent) Synced(relation string) string {
	return "read_parquet(" + Quote(filepath.Join(a.Upstream, relation, "**/*.parquet")) + ", union_by_name = true)"
}
