//go:build linux

package main

import "github.com/crocoedge/crocoedge/hwtest/internal/rig"

func benchTolerance(b *bench) {
	outcome := rig.RunningMeans(b)
	b.figure("refreshes", float64(outcome.Refreshes), "")
	b.atLeast("readings for each refresh", float64(outcome.Readings)/float64(outcome.Refreshes), 150, "")
	b.judge("furthest from the true mean", outcome.WorstPercent, "%", "1.0 or less", outcome.WorstPercent <= 1)
}
