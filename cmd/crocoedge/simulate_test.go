//go:build integration

package main

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestTheBatteryThatSimulateFindsGetsACaptureThroughTheYear(t *testing.T) {
	capture := write(t, "capture", `{"tst":"2026-03-01T00:00:00Z","topic":"s","payload":"{\"v\":1}"}
{"tst":"2026-03-02T00:00:00Z","topic":"s","payload":"{\"v\":50}"}
{"tst":"2026-03-03T00:00:00Z","topic":"s","payload":"{\"v\":1}"}
`)
	schema := write(t, "s.sql", "CREATE STREAM s (v DOUBLE) WITH (topic = 's'); CREATE ALERT a ON s WHEN v > 30 PUBLISH TO 'a';")
	simulate := func(more ...string) string {
		stdout, _ := run(t, 0, "", slices.Concat([]string{"simulate", "--sql", schema, "--input", capture, "--board", "pi-zero-w",
			"--panel", "30W", "--set", "power.poll=6h", "--set", "upstream.interval=24h"}, more)...)
		return stdout
	}
	rows, err := csv.NewReader(strings.NewReader(simulate("--battery", "100Wh", "--format", "csv"))).ReadAll()
	if err != nil || len(rows) != 3 {
		t.Fatal(rows, err)
	}
	ours := func(column string) string { return rows[2][slices.Index(rows[0], column)] }
	if ours("readings") != "365" || ours("alerts") != "122" || ours("dark_hours") == "0" || ours("assumed_battery") != "100" {
		t.Fatal(rows)
	}
	var year struct {
		Agents []struct {
			Dark float64 `json:"dark_hours"`
		}
	}
	found := simulate("--battery", ours("smallest_battery_wh"), "--format", "json", "--no-search")
	if err := json.Unmarshal([]byte(found), &year); err != nil || len(year.Agents) != 2 || year.Agents[0].Dark == 0 || year.Agents[1].Dark != 0 {
		t.Fatal(found, err)
	}
}
