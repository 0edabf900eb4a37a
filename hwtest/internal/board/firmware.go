//go:build linux

package board

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const readyLine = `\bready\b`

// Firmware is the Target for an image from `make firmware`. All that is added is a shell, and what the fields ask for.
type Firmware struct {
	*Guest
	// CPU is arm64, armv7 or riscv64.
	CPU    string
	RAMMiB int
	// Battery adds the kernel's test_power driver, which SetBattery needs.
	Battery bool
	// Modules are loaded at boot.
	Modules string
	// Package is one of Debian's to unpack into the root, with its dependencies.
	Package string
	// Forward is further ports, as HOST:GUEST.
	Forward string

	owner        rig.T
	dir          string
	port, starts int
}

// Build writes the image. Called again, it replaces the root and keeps the data, as an upgrade does.
// The first caller's clean-up ends every boot.
func (f *Firmware) Build(t rig.T, setup Setup) {
	t.Helper()
	if f.owner == nil {
		f.adopt(t)
	}
	files := t.TempDir()
	for name, text := range map[string]string{
		"crocoedge.toml":           setup.config(`mqtt.broker = "embedded://0.0.0.0:1883"`, `mqtt.allow_anonymous = true`, `upstream.url = "/data/upstream"`),
		"schema.sql":               setup.Schema,
		"overlay/etc/serve-shell":  ServeShell,
		"overlay/etc/boot.d/shell": "#!/bin/sh\n. /etc/profile\nsetsid /etc/serve-shell &\n",
	} {
		rig.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(files, name)), 0o755))
		rig.Must(t, os.WriteFile(filepath.Join(files, name), []byte(text), 0o755))
	}
	cache := "CROCOEDGE_FIRMWARE_CACHE=" + os.Getenv("CROCOEDGE_FIRMWARE_CACHE")
	if f.Battery {
		Finish(t, "env", cache, rig.Checkout(t, "hwtest/suite/build-test-power"), f.CPU, filepath.Join(files, "overlay/etc/test_power.ko"))
	}
	if f.Package != "" {
		Finish(t, "env", cache, "bash", "-c", `set -euo pipefail; . "$0/debian.sh"; . "$0/machines.sh"; choose_machine "$1"
			debian_update $suite $arch; debian_unpack_with_dependencies $suite $arch "$2" "$3"`,
			rig.Checkout(t, "boards/firmware"), f.CPU, filepath.Join(files, "overlay"), f.Package)
	}
	Finish(t, "env", cache, "BOARD="+f.CPU, "OUT="+f.dir, "DATA_MIB=256", "SQL=", "MODULES=virtio_console "+f.Modules,
		"CONFIG="+filepath.Join(files, "crocoedge.toml"), "OVERLAY="+filepath.Join(files, "overlay"),
		"BINARY="+rig.Checkout(t, "dist/crocoedge-linux-"+f.CPU), "CHECKER="+rig.Checkout(t, "bin/crocoedge"),
		rig.Checkout(t, "boards/firmware/build"))
}

func (f *Firmware) adopt(t rig.T) {
	f.owner, f.dir = t, t.TempDir()
	t.Cleanup(func() {
		if f.Guest != nil && t.Failed() {
			t.Logf("the console of %s:\n%s", f.CPU, f.Log()[max(0, len(f.Log())-4000):])
		}
	})
}

// Copy returns another image like this one, which must not be running.
func (f *Firmware) Copy(t rig.T) *Firmware {
	t.Helper()
	other := *f
	other.adopt(t)
	Finish(t, "cp", "-R", "--sparse=always", f.dir+"/.", other.dir)
	return &other
}

// Boot starts the image with its own script, cut off from every network, and waits until the agent can be reached.
func (f *Firmware) Boot(t rig.T) {
	t.Helper()
	f.port, f.starts = rig.ReservePort(f.owner), 1
	f.Guest = Boot(outliving{t, f.owner}, "env", "RESTRICT=on", "FORWARD="+f.Forward, "APPEND=", "MQTT_PORT="+strconv.Itoa(f.port),
		"RAM_MIB="+strconv.Itoa(f.RAMMiB), filepath.Join(f.dir, "boot"))
	f.Export(t, "UPSTREAM", "/data/upstream")
	f.WaitConsole(t, "eth0 has the address", 1)
	f.WaitConsole(t, readyLine, 1)
}

// outliving reports to one test, and leaves the clean-up to a longer one.
type outliving struct {
	rig.T
	owner rig.T
}

func (o outliving) Cleanup(f func()) { o.owner.Cleanup(f) }

// Broker implements Target.
func (f *Firmware) Broker() string { return rig.URL("tcp", f.port) }

// SetBattery implements Target. The driver is loaded at first use, so the agent must also find a battery that appears late.
func (f *Firmware) SetBattery(t rig.T, percent int, externalPower bool) {
	t.Helper()
	online, status := "off", "discharging"
	if externalPower {
		online, status = "on", "charging"
	}
	f.Run(t, fmt.Sprintf(`[ -d /sys/module/test_power ] || insmod /etc/test_power.ko
		cd /sys/module/test_power/parameters
		echo off >usb_online; echo %s >ac_online; echo %s >battery_status; echo %d >battery_capacity`, online, status, percent))
}

// Crash implements Target. It is init that starts the agent again.
func (f *Firmware) Crash(t rig.T) {
	t.Helper()
	f.Run(t, `kill -9 "$(cat /run/crocoedge.pid)"`)
	f.starts++
	f.WaitConsole(t, readyLine, f.starts)
}

// PowerOff asks the guest to shut down, and waits until it has.
func (f *Firmware) PowerOff(t rig.T) {
	t.Helper()
	_, _ = f.Try("poweroff") // The shell may end before it answers.
	f.wait(t, "the guest to power off", f.Ended)
	f.Output()
}

// Disk is the path of the disk image.
func (f *Firmware) Disk() string { return filepath.Join(f.dir, "disk.img") }
