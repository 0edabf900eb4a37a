//go:build linux

package main

import "github.com/crocoedge/crocoedge/hwtest/internal/rig"

// benchBaselines covers 150 s of traffic. The cost of recompute grows with the square of that.
func benchBaselines(b *bench) {
	w := newTelemetry()
	capture := rig.WriteCapture(b, w.next(150*perSecond))
	deferred := replayTelemetry(b, w, capture).CPU().Seconds()
	b.figure("deferred, CPU a message", deferred*1e6/float64(w.count), "µs")
	for _, mode := range []string{"eager", "recompute"} {
		seconds := replayTelemetry(b, w, capture, "maintenance.mode="+mode).CPU().Seconds()
		b.figure(mode+", CPU", seconds/deferred, "× deferred")
	}
}
