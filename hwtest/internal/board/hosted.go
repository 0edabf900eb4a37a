//go:build linux

package board

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// Hosted is the Target for a machine that has a life of its own: this one, or a board over SSH.
//
// It runs a second agent from a new temporary directory, with its own store, port and battery file, and no hooks.
// It signals no other process, and removes the directory even if the connection drops.
type Hosted struct {
	*Shell
	ssh  []string
	port int
}

// prologue makes the session's shell clean up when its input ends.
const prologue = `for name in $(env | sed -n 's/^\(CROCOEDGE_[A-Za-z0-9_]*\)=.*/\1/p'); do unset "$name"; done
SCRATCH=$(mktemp -d "${TMPDIR:-/var/tmp}/crocoedge-hwtest.XXXXXX") && cd "$SCRATCH" || exit
trap '[ -z "$agent" ] || { kill -9 "$agent"; wait "$agent"; } 2>/dev/null; cd /; rm -rf "$SCRATCH"' EXIT
trap exit HUP INT TERM PIPE
agent=
export SCRATCH PATH="$SCRATCH:$PATH" CROCOEDGE_CONFIG="$SCRATCH/crocoedge.toml" UPSTREAM="$SCRATCH/upstream"
`

// binaries maps `uname -m` to the suffix in dist/.
var binaries = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "armv6l": "armv6", "armv7l": "armv7", "armv8l": "armv7", "riscv64": "riscv64",
}

// Local starts an agent on this machine.
func Local(t rig.T, setup Setup) *Hosted {
	t.Helper()
	h := &Hosted{port: rig.ReservePort(t)}
	h.open(t, exec.Command("sh"))
	h.Run(t, "cp "+Quote(rig.Checkout(t, "bin/crocoedge"))+" crocoedge")
	h.deploy(t, setup, h.port)
	return h
}

// SSH starts an agent on the machine that `ssh arguments...` logs in to, without a password.
func SSH(t rig.T, setup Setup, arguments ...string) *Hosted {
	t.Helper()
	h := &Hosted{port: rig.ReservePort(t), ssh: slices.Concat([]string{"-T", "-o", "BatchMode=yes"}, arguments)}
	// If this port is taken there, the agent does not get ready, and nothing is sent to it.
	remotePort := 20000 + rand.IntN(10000)
	forward := []string{"-o", "ExitOnForwardFailure=yes", "-L", fmt.Sprintf("127.0.0.1:%d:127.0.0.1:%d", h.port, remotePort)}
	h.open(t, exec.Command("ssh", slices.Concat(forward, h.ssh, []string{"sh"})...))

	machine := strings.TrimSpace(h.Run(t, "uname -m"))
	if binaries[machine] == "" {
		t.Fatalf("`make dist` builds nothing for %s", machine)
	}
	binary, err := os.Open(rig.Checkout(t, "dist/crocoedge-linux-"+binaries[machine]))
	rig.Must(t, err)
	defer binary.Close()
	upload := exec.Command("ssh", append(h.ssh, "cat >"+Quote(h.Run(t, `printf %s "$SCRATCH/crocoedge"`)))...)
	upload.Stdin = binary
	if out, err := upload.CombinedOutput(); err != nil {
		t.Fatalf("copying the binary: %v\n%s", err, out)
	}
	h.deploy(t, setup, remotePort)
	return h
}

func (h *Hosted) open(t rig.T, shell *exec.Cmd) {
	t.Helper()
	out, written, err := os.Pipe()
	rig.Must(t, err)
	defer written.Close()
	var stderr bytes.Buffer
	shell.Stdout, shell.Stderr = written, &stderr
	in, err := shell.StdinPipe()
	rig.Must(t, err)
	rig.Must(t, shell.Start())
	h.Shell = newShell(in, out)
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := h.Try(`tail -n 40 "$SCRATCH/log"`)
			t.Logf("the agent's log:\n%s", log)
		}
		in.Close()
		_ = shell.Wait() // What it wrote tells more.
		out.Close()
		if t.Failed() {
			t.Logf("%s:\n%s", shell, &stderr)
		}
	})
	_, err = io.WriteString(in, prologue)
	rig.Must(t, err)
}

func (h *Hosted) deploy(t rig.T, setup Setup, port int) {
	t.Helper()
	config := setup.config(`data = "data"`, `upstream.url = "upstream"`, `power.source = "file:battery"`,
		"mqtt.broker = "+strconv.Quote(rig.URL("embedded", port)))
	h.Run(t, fmt.Sprintf("chmod +x crocoedge; printf %%s %s >crocoedge.toml; printf %%s %s >schema.sql", Quote(config), Quote(setup.Schema)))
	h.SetBattery(t, 100, true)
	h.start(t)
}

// start runs the agent as a child of the session's own shell.
func (h *Hosted) start(t rig.T) {
	t.Helper()
	_, err := io.WriteString(h.in, ": >log; ./crocoedge run </dev/null >>log 2>&1 & agent=$!\n")
	rig.Must(t, err)
	ready := regexp.MustCompile(readyLine)
	Wait(t, "the agent to be ready", func() bool { return ready.MatchString(h.Run(t, `kill -0 "$agent"; cat log`)) })
}

// Broker implements Target.
func (h *Hosted) Broker() string { return rig.URL("tcp", h.port) }

// SetBattery implements Target, with a file.
func (h *Hosted) SetBattery(t rig.T, percent int, externalPower bool) {
	t.Helper()
	h.Run(t, fmt.Sprintf(`echo '{"percent":%d,"external_power":%t}' >battery.new; mv battery.new battery`, percent, externalPower))
}

// Crash implements Target.
func (h *Hosted) Crash(t rig.T) {
	t.Helper()
	_, err := io.WriteString(h.in, `kill -9 "$agent"; wait "$agent"; agent=`+"\n")
	rig.Must(t, err)
	h.start(t)
}
