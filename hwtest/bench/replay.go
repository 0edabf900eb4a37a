//go:build linux

package main

import (
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const replayTarget = 200_000

func benchReplay(b *bench) {
	w := newTelemetry()
	capture := rig.WriteCapture(b, w.next(1_000_000))
	reportRate(b, w.count, replayTelemetry(b, w, capture))
}

func reportRate(b *bench, messages int, replay *rig.Process) {
	b.atLeast("by wall time", float64(messages)/replay.Wall.Seconds(), replayTarget, "messages/s")
	b.atLeast("by CPU time", float64(messages)/replay.CPU().Seconds(), replayTarget, "messages/s")
}

// replayTelemetry replays a capture of w, and checks the answers.
func replayTelemetry(b *bench, w *telemetry, capture string, settings ...string) *rig.Process {
	agent, published := rig.NewAgent(b, telemetrySchema, settings...), filepath.Join(b.TempDir(), "published.jsonl")
	replay := replayOnOneCore(b, agent, "--input", capture, "--published", published)
	w.check(b, agent)
	w.checkAlerts(b, rig.ReadAlerts(b, published))
	return replay
}

// replayOnOneCore returns a replay that has ended well.
func replayOnOneCore(b *bench, agent *rig.Agent, flags ...string) *rig.Process {
	pinned := *agent
	pinned.Program = slices.Concat([]string{"env", "GOMAXPROCS=1"}, onOneCore(b), agent.Program)
	replay := pinned.Command(append([]string{"replay"}, flags...)...)
	replay.Output()
	return replay
}

// onOneCore goes before a command, and pins it to the first core that this process may use.
func onOneCore(b *bench) []string {
	var allowed unix.CPUSet
	rig.Must(b, unix.SchedGetaffinity(0, &allowed))
	core := 0
	for !allowed.IsSet(core) {
		core++
	}
	return []string{"taskset", "--cpu-list", strconv.Itoa(core)}
}
