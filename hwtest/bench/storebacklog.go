//go:build linux

package main

import "github.com/crocoedge/crocoedge/hwtest/internal/rig"

func benchStoreBacklog(b *bench) {
	w, broker := newTelemetry(), rig.StartBroker(b)
	device := rig.Dial(b, broker.URL())
	alerts := device.WatchAlerts()
	agent := rig.NewAgent(b, telemetrySchema, "upstream.interval=20s").On(broker).SetBattery(5).Start()
	rig.Must(b, device.Send(w.next(1_000_000)))
	if status := agent.WaitRows("readings", w.count); status.Views["summary"].PendingRows != w.count || status.Upstream.Uploads > 0 {
		b.Fatalf("work was not deferred at 5%%: %+v", status)
	}
	reportResident(b, "peak resident, 1,000,000 at 5%", agent)

	agent.SetBattery(90)
	waitCaughtUp(agent, w.count)
	reportResident(b, "peak resident, caught up at 90%", agent)
	w.checkLive(b, agent, alerts)
}
