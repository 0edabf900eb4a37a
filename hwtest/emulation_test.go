//go:build integration && linux

package hwtest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// emulators name the oldest core that each binary is for, so that a newer instruction is a SIGILL.
var emulators = map[string][]string{
	"armv6":   {"qemu-arm-static", "-cpu", "arm1176"},
	"armv7":   {"qemu-arm-static", "-cpu", "cortex-a8"},
	"arm64":   {"qemu-aarch64-static", "-cpu", "cortex-a53"},
	"riscv64": {"qemu-riscv64-static", "-cpu", "sifive-u54"},
}

type replayed struct {
	*rig.Agent
	answer, alerts string
}

func TestEveryArchitectureReplaysAlike(t *testing.T) {
	t.Parallel()
	// Five days of JSON and five of blocks, after the machine's first alerts.
	readings := rig.SmartHome(t)
	first, all := readingsBefore(readings, "2017-03-14"), readingsBefore(readings, "2017-03-19")
	capture := rig.WriteCapture(t, slices.Values(slices.Concat(
		rig.Machine(t)[:5000], rig.AsJSON(first), encoders{}.blocks(t, all[len(first):]))))

	want := replayOn(t, "amd64", capture)
	rig.SameHourly(t, "amd64 against the source files", want.Synced("hourly"),
		rig.Hourly("(FROM "+rig.SmartHomeSource(t)+" WHERE ts < '2017-03-19')"))
	equal(t, "amd64 published alerts", strings.Contains(want.alerts, "alerts/hot"), true)
	equal(t, "amd64 printed the view", strings.Contains(want.answer, "Kitchen"), true)
	for arch := range emulators {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			got := replayOn(t, arch, capture)
			sameText(t, "the query's output", got.answer, want.answer)
			sameText(t, "the alerts", got.alerts, want.alerts)
			for _, relation := range []string{"readings", "hourly", "machine"} {
				rig.SameRows(t, relation+" upstream", "* EXCLUDE (_store)", got.Synced(relation), want.Synced(relation))
			}
		})
	}
}

func replayOn(t *testing.T, arch, capture string) replayed {
	agent := newAgent(t, rig.Example(t, "smart-home")+rig.Example(t, "machine"))
	agent.Program = slices.Concat(emulators[arch], []string{rig.Checkout(t, "dist/crocoedge-linux-"+arch)})
	published := filepath.Join(t.TempDir(), "published.jsonl")
	answer := agent.Command("replay", "--input", capture, "--published", published, "--format", "csv",
		"--query", "SELECT * FROM hourly ORDER BY ALL; SELECT count(*), sum(value), avg(value) FROM machine").Output()
	// This machine's binary reads the store, whose random id is all that may differ.
	agent.Program = []string{rig.Checkout(t, "bin/crocoedge")}
	return replayed{agent, answer, strings.ReplaceAll(rig.Read(t, published), agent.Status().Store.ID, "STORE")}
}

func sameText(t *testing.T, what, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		equal(t, what, gotLines[i], wantLines[i])
	}
	equal(t, "lines of "+what, len(gotLines), len(wantLines))
}
