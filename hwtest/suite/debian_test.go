//go:build hwtest && linux

package suite

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/board"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// guestFunctions come before every script.
const guestFunctions = `export PATH=/usr/sbin:/usr/bin
property() { systemctl show --value --property "$1" crocoedge; }
journal() { journalctl --sync; journalctl --unit crocoedge --output cat --priority "$1"; }
answer() { crocoedge query --fresh --format csv "$1" | tail -1 | tr -d '\r'; }
`

// debian is a guest with systemd as PID 1, and two versions of every package in /packages.
type debian struct {
	*board.Guest
	owner *testing.T
	dir   string
	// sent counts the readings that its store should hold.
	sent int
}

// buildPackages packs the binary in dist/ under a version.
func buildPackages(t *testing.T, out, cpu, version string, formats ...string) {
	board.Finish(t, append([]string{"env", "OUT=" + out, "CPUS=" + cpu, "VERSION=" + version, rig.Checkout(t, "boards/packages/build")}, formats...)...)
}

func newDebian(t *testing.T) *debian {
	d, overlay := &debian{owner: t, dir: t.TempDir()}, t.TempDir()
	for name, text := range map[string]string{
		"etc/serve-shell": board.ServeShell,
		"files/hook":      unprivilegedHook,
		"files/pisugar":   piSugar,
		"files/mark":      "#!/bin/sh\necho \"$(id -un) $2\" >\"/etc/mark-$1\"\n",
	} {
		rig.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(overlay, name)), 0o755))
		rig.Must(t, os.WriteFile(filepath.Join(overlay, name), []byte(text), 0o755))
	}
	buildPackages(t, overlay+"/packages/1.0.0", "arm64", "1.0.0", "deb", "rpm")
	buildPackages(t, overlay+"/packages/1.0.1", "arm64", "1.0.1", "deb", "rpm", "tar", "sysext")
	cache := "CROCOEDGE_FIRMWARE_CACHE=" + os.Getenv("CROCOEDGE_FIRMWARE_CACHE")
	board.Finish(t, "env", cache, rig.Checkout(t, "hwtest/suite/build-test-power"), "arm64", overlay+"/files/test_power.ko")
	board.Finish(t, "env", cache, rig.Checkout(t, "hwtest/suite/build-debian"), overlay, d.dir)
	d.boot()
	d.ask(t, `mv /usr/sbin/mosquitto /files`)
	return d
}

func (d *debian) boot() {
	d.Guest = board.Boot(d.owner, "qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a53", "-m", "512", "-nodefaults", "-nic", "none",
		"-display", "none", "-serial", "stdio", "-kernel", d.dir+"/kernel", "-initrd", d.dir+"/initrd",
		"-append", "console=ttyAMA0 quiet panic=-1 cryptomgr.notests systemd.unit=multi-user.target systemd.default_timeout_start_sec=900",
		"-drive", "id=disk,if=none,format=raw,cache=unsafe,file="+d.dir+"/disk.img", "-device", "virtio-blk-device,drive=disk",
		"-chardev", "socket,id=monitor,path="+batteryMonitor(d.owner), "-device", "pci-serial,chardev=monitor")
}

func (d *debian) reboot(t *testing.T) {
	d.ask(t, `systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1 systemctl start reboot.target`)
	board.Wait(t, "the guest to shut down", d.Ended)
	d.boot()
}

// batteryMonitor returns a socket on which a Victron monitor keeps saying 5%.
func batteryMonitor(t *testing.T) string {
	block := []byte("\r\nPID\t0x203\r\nV\t11800\r\nI\t-200\r\nSOC\t50\r\nChecksum\t")
	var sum byte
	for _, b := range block {
		sum -= b
	}
	block = append(block, sum)
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "port"))
	rig.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for ; err == nil; time.Sleep(time.Second) {
			_, err = conn.Write(block)
		}
	}()
	return listener.Addr().String()
}

func (d *debian) ask(t *testing.T, script string) string {
	t.Helper()
	out, err := d.Try(guestFunctions + script)
	if err != nil {
		t.Fatalf("%s\n%s\n%s", strings.TrimPrefix(err.Error(), guestFunctions), out, d.journal())
	}
	return strings.TrimSpace(out)
}

func (d *debian) journal() string {
	text, _ := d.Try(`journalctl --lines 40 --no-pager`)
	return text
}

// until asks again and again, slowly, since each question costs the guest seconds.
func (d *debian) until(t *testing.T, script string, done func(out string) bool) {
	t.Helper()
	for giveUp := time.Now().Add(5 * time.Minute); ; time.Sleep(2 * time.Second) {
		out, err := d.Try(guestFunctions + script)
		if err == nil && done(strings.TrimSpace(out)) {
			return
		} else if time.Now().After(giveUp) {
			t.Fatalf("waited in vain on %s: %s %v\n%s", script, out, err, d.journal())
		}
	}
}

func (d *debian) wait(t *testing.T, script string) {
	t.Helper()
	d.until(t, script, func(string) bool { return true })
}

func (d *debian) waitStatus(t *testing.T, pattern string) {
	t.Helper()
	d.until(t, `property StatusText`, regexp.MustCompile(pattern).MatchString)
}

func (d *debian) publish(t *testing.T) {
	t.Helper()
	d.waitStatus(t, "^subscribed")
	d.ask(t, `mosquitto_pub -u gw -P hunter2 -q 1 -t sensors/kitchen/env -m '{"temp": 31}'`)
	d.sent++
}

func (d *debian) hasAllRows(t *testing.T) {
	t.Helper()
	equal(t, "rows in the view", d.ask(t, `answer 'SELECT sum(n) FROM hourly'`), fmt.Sprint(d.sent))
}

// leaves requires that no process of the agent is left, and no file or folder but these.
func (d *debian) leaves(t *testing.T, paths string) {
	t.Helper()
	left := d.ask(t, `find /proc -maxdepth 1 -user crocoedge 2>/dev/null || true; find /etc /usr /var/lib -path /var/lib/dpkg -prune -o -name '*crocoedge*' -print -prune`)
	equal(t, "what is left", strings.Join(strings.Fields(left), " "), paths)
}
