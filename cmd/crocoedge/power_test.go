package main

import "testing"

func TestReplayFollowsABatteryTopic(t *testing.T) {
	capture := write(t, "capture", `{"tst":"2026-03-01T12:00:00Z","topic":"battery","payload":"90"}
{"tst":"2026-03-01T13:00:00Z","topic":"battery","payload":"5"}
{"tst":"2026-03-01T13:01:00Z","topic":"s","payload":"{\"v\":1}"}
`)
	schema := write(t, "s.sql", "CREATE STREAM s (v DOUBLE) WITH (topic = 's'); CREATE ALERT a ON _health WHEN tier = 'critical' PUBLISH TO 'a';")
	stdout, _ := run(t, 0, "", "replay", "--sql", schema, "--input", capture, "--set", "power.source=mqtt:battery",
		"--format", "csv", "--query", "SELECT tier, battery_percent FROM _health WHERE reason IN ('start', 'power')")
	contains(t, stdout, "full,90", "saving,\n", "critical,5")
}
