//go:build linux

// Package board runs the built binary on this machine, in a QEMU guest or over SSH, behind one interface.
package board

import (
	"fmt"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// patience bounds every wait. Emulation on a busy machine is very slow.
const patience = 15 * time.Minute

// Target is a machine on which an agent runs, with its embedded broker and a directory as its upstream.
type Target interface {
	// Run returns the output of a shell script that must succeed. In it, `crocoedge` talks to
	// the agent, and $UPSTREAM is that directory.
	Run(t rig.T, script string) string
	// Broker is a URL on this machine's loopback.
	Broker() string
	// SetBattery changes what the agent's power source says.
	SetBattery(t rig.T, percent int, externalPower bool)
	// Crash kills the agent with SIGKILL, and waits until it is ready again.
	Crash(t rig.T)
}

// Setup is what an agent is given. Settings are lines of TOML with dotted keys.
type Setup struct {
	Schema   string
	Settings []string
}

func (s Setup) config(more ...string) string {
	// The suite's own commands keep a small board busy.
	lines := []string{`gateway = "hwtest"`, `sql = ["schema.sql"]`, `power.poll = "1s"`, `power.busy_above = 100`, `store.max_size = "64MiB"`}
	return fmt.Sprintln(strings.Join(append(append(lines, s.Settings...), more...), "\n"))
}

// Wait returns once done does, and fails if it never does.
func Wait(t rig.T, what string, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Finish runs a slow program here, which must succeed, and returns its output.
func Finish(t rig.T, argv ...string) string {
	t.Helper()
	p := rig.Start(t, argv...)
	Wait(t, argv[0]+" to end", p.Ended)
	return p.Output()
}

// Quote makes one word for a shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
