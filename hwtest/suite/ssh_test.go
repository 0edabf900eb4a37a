//go:build hwtest && linux

package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/board"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// TestSSH checks the board that -ssh names. With none, a guest stands in for a board in service, which must come to no harm.
func TestSSH(t *testing.T) {
	t.Parallel()
	if arguments := strings.Fields(*sshArguments); len(arguments) > 0 {
		newSite(t, board.SSH(t, home, arguments...)).checkAll(t)
		return
	}
	port := rig.ReservePort(t)
	image := &board.Firmware{CPU: "arm64", RAMMiB: 256, Package: "dropbear-bin", Forward: fmt.Sprintf("%d:22", port)}
	image.Build(t, home)
	image.Boot(t)
	own := newSite(t, image)
	own.feed(t, 100)
	arguments := startDropbear(t, image, port)
	const traces = "pidof crocoedge; ls -A /var/tmp/"
	before := image.Run(t, traces)

	if !t.Run("ssh", func(t *testing.T) { newSite(t, board.SSH(t, home, arguments...)).checkAll(t) }) {
		return
	}
	check(t, "harmless", func(t *testing.T) string {
		equal(t, "agents and temporary files", image.Run(t, traces), before)
		equal(t, "rows of the board's own agent", statusOf(t, image).Streams["readings"].Rows, own.sent)
		return "the board's own agent ran on with its own rows, and nothing was left behind"
	})
}

// startDropbear gives a guest an SSH server with throwaway keys, and returns the arguments with which ssh reaches it.
func startDropbear(t *testing.T, image *board.Firmware, port int) []string {
	key := filepath.Join(t.TempDir(), "key")
	board.Finish(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key)
	hostKey := image.Run(t, "mkdir -m 700 /run/.ssh; cd /run/.ssh; printf %s "+board.Quote(rig.Read(t, key+".pub"))+` >authorized_keys
		dropbearkey -t ed25519 -f host | grep ^ssh-ed25519
		/usr/sbin/dropbear -s -r /run/.ssh/host >/dev/null 2>&1`)
	knownHosts := rig.Write(t, "known_hosts", fmt.Sprintf("[127.0.0.1]:%d %s", port, hostKey))
	return []string{"-F", os.DevNull, "-o", "UserKnownHostsFile=" + knownHosts, "-o", "IdentityAgent=none", "-o", "IdentitiesOnly=yes",
		"-i", key, "-p", strconv.Itoa(port), "root@127.0.0.1"}
}
