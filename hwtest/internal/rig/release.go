//go:build linux

package rig

import "os"

// ReleaseLimitBytes is what every release binary must stay under.
const ReleaseLimitBytes = 18_000_000

// ReleaseCPUs are those that `make dist` builds for.
var ReleaseCPUs = []string{"amd64", "arm64", "armv6", "armv7", "riscv64"}

// ReleaseBytes returns the size of a binary of `make dist`.
func ReleaseBytes(t T, cpu string) int64 {
	t.Helper()
	info, err := os.Stat(Checkout(t, "dist/crocoedge-linux-"+cpu))
	Must(t, err)
	return info.Size()
}
