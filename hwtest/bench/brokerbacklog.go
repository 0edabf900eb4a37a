//go:build linux

package main

import (
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func benchBrokerBacklog(b *bench) {
	w, broker := newTelemetry(), rig.StartBroker(b)
	device := rig.Dial(b, broker.URL())
	alerts := device.WatchAlerts()
	agent := rig.NewAgent(b, telemetrySchema, "upstream.interval=20s").On(broker).Start()
	agent.Stop()
	rig.Must(b, device.Send(w.next(500_000)))

	began := time.Now()
	agent.Start().WaitRows("readings", w.count)
	b.figure("drained 500,000 at", float64(w.count)/time.Since(began).Seconds(), "messages/s")
	waitCaughtUp(agent, w.count)
	reportResident(b, "peak resident", agent)
	w.checkLive(b, agent, alerts)
}
