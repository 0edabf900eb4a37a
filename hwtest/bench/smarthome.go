//go:build linux

package main

import (
	"slices"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// benchSmartHome replays on the data's own clock, so it includes three months of refreshes.
func benchSmartHome(b *bench) {
	messages := rig.AsJSON(rig.SmartHome(b))
	agent := rig.NewAgent(b, rig.Example(b, "smart-home"))
	replay := replayOnOneCore(b, agent, "--input", rig.WriteCapture(b, slices.Values(messages)))
	reportRate(b, len(messages), replay)
	b.figure("files uploaded", float64(agent.Status().Upstream.Uploads), "")

	source := rig.SmartHomeSource(b)
	rig.SameRows(b, "synced rows", "room, metric, ts, value", agent.Synced("readings"), source)
	rig.SameHourly(b, "the synced view", agent.Synced("hourly"), rig.Hourly(source))
}
