//go:build linux

package main

import (
	"path/filepath"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const residentTargetMB = 30

func benchSteady(b *bench) {
	const seconds = 60
	w, broker := newTelemetry(), rig.StartBroker(b)
	device := rig.Dial(b, broker.URL())
	alerts := device.WatchAlerts()
	agent := rig.NewAgent(b, telemetrySchema, "upstream.interval=20s").On(broker).Start()
	reportResident(b, "peak resident, at start", agent)

	began := time.Now()
	rig.Must(b, device.Send(func(yield func(rig.Message) bool) {
		for m := range w.next(seconds * perSecond) {
			time.Sleep(time.Until(began.Add(m.At.Sub(w.start))))
			if !yield(m) {
				return
			}
		}
	}))
	if rate := float64(w.count) / time.Since(began).Seconds(); rate < 0.98*perSecond {
		b.Fatalf("this machine published only %.0f messages a second", rate)
	}
	if status := agent.WaitRows("readings", w.count); status.Upstream.Uploads == 0 || !compacted(agent) {
		b.Fatalf("the run was too short to include an upload and a compaction")
	}
	reportResident(b, "peak resident", agent)
	w.checkLive(b, agent, alerts)
}

func reportResident(b *bench, name string, agent *rig.Agent) {
	b.under(name, float64(agent.PeakResidentBytes())/megabyte, residentTargetMB, "MB")
}

func compacted(agent *rig.Agent) bool {
	files, _ := filepath.Glob(filepath.Join(agent.Data, "base", "readings", "*.parquet"))
	return len(files) > 0
}

// waitCaughtUp waits until the agent has, by itself, refreshed, compacted and uploaded.
func waitCaughtUp(agent *rig.Agent, rows int) {
	agent.WaitFor("the agent to catch up", func(s rig.Status) bool {
		return s.Streams["readings"].Rows >= rows && s.Views["summary"].PendingRows == 0 && s.Upstream.PendingBytes == 0 && compacted(agent)
	})
}
