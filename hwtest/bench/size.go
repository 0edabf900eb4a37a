//go:build linux

package main

import "github.com/crocoedge/crocoedge/hwtest/internal/rig"

func benchSize(b *bench) {
	for _, cpu := range rig.ReleaseCPUs {
		b.under(cpu, float64(rig.ReleaseBytes(b, cpu))/megabyte, rig.ReleaseLimitBytes/megabyte, "MB")
	}
}
