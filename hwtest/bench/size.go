//go:build linux

package main

import (
	"os"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func benchSize(b *bench) {
	for _, arch := range []string{"amd64", "arm64", "armv6", "armv7", "riscv64"} {
		info, err := os.Stat(rig.Checkout(b, "dist/crocoedge-linux-"+arch))
		rig.Must(b, err)
		b.under(arch, float64(info.Size())/megabyte, 16, "MB")
	}
}
