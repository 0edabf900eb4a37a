//go:build hwtest && linux

package suite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/board"
)

func TestFirmware(t *testing.T) {
	t.Parallel()
	for _, image := range []*board.Firmware{
		{CPU: "arm64", RAMMiB: 256, Battery: true},
		{CPU: "armv7", RAMMiB: 128},
		{CPU: "riscv64", RAMMiB: 256},
	} {
		t.Run("qemu-"+image.CPU, func(t *testing.T) {
			t.Parallel()
			s := boot(t, image)
			check(t, "sensor data", s.sensorData)
			check(t, "crash", s.crash)
			if image.Battery {
				check(t, "battery", s.battery)
			}
			check(t, "upgrade", func(t *testing.T) string { return upgrade(t, image, s) })
		})
	}
}

// TestSmoke is the short run for CI.
func TestSmoke(t *testing.T) {
	image := &board.Firmware{CPU: "arm64", RAMMiB: 256}
	check(t, "sensor data", boot(t, image).sensorData)
}

func boot(t *testing.T, image *board.Firmware) *site {
	image.Build(t, home)
	check(t, "boot", func(t *testing.T) string {
		image.Boot(t)
		ask := func(script string) string { return strings.TrimSpace(image.Run(t, script)) }
		equal(t, "writing to the root", ask(`touch /etc/x 2>&1 || true`), "touch: /etc/x: Read-only file system")
		equal(t, "the agent's user and capabilities",
			ask(`awk '/^(Uid|Gid|CapEff):/ { printf "%s ", $2 }' "/proc/$(cat /run/crocoedge.pid)/status"`), "100 100 0000000000000000")
		ask(`[ "$(grep -c 'BEGIN CERTIFICATE' /etc/ssl/certs/ca-certificates.crt)" -gt 100 ]`)
		ask(`[ "$(date +%Y)" -ge 2026 ]`)
		return fmt.Sprintf("Linux %s in %d MiB; read-only root, unprivileged agent", ask("uname -rm"), image.RAMMiB)
	})
	return newSite(t, image)
}

// upgrade shuts down, rebuilds the image with one more view, and boots it on the old data.
func upgrade(t *testing.T, image *board.Firmware, s *site) string {
	image.PowerOff(t)
	equal(t, "the agent stopped by itself", strings.Contains(image.Log(), "stopped"), true)
	superblock := board.Finish(t, "dumpe2fs", "-h", fmt.Sprintf("%s?offset=%d", image.Disk(), 128<<20))
	equal(t, "the data partition is still mounted", strings.Contains(superblock, "needs_recovery"), false)

	image.Build(t, board.Setup{Schema: home.Schema + "CREATE MATERIALIZED VIEW added AS SELECT count(*) AS n FROM readings;"})
	image.Boot(t)
	equal(t, "the new view", strings.Join(strings.Fields(image.Run(t, "crocoedge query --fresh --format csv 'SELECT n FROM added'")), " "),
		fmt.Sprint("n ", s.sent))
	return fmt.Sprintf("a clean shutdown, and a new root finds all %d rows", s.sent)
}
