//go:build integration && linux

package hwtest

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func TestSmartHomeIsExactAcrossKills(t *testing.T) {
	t.Parallel()
	messages := rig.AsJSON(rig.SmartHome(t))
	for i, program := range rig.Mosquittos() {
		t.Run(fmt.Sprint("mosquitto", i+1), func(t *testing.T) {
			t.Parallel()
			broker := rig.NewBroker(t, program).Start()
			t.Log(program, regexp.MustCompile(`version \S+`).FindString(broker.Log()))
			agent := newAgent(t, rig.Example(t, "smart-home")).On(broker).Start()
			sendWithKills(t, rand.New(rand.NewPCG(2, uint64(i))), rig.Dial(t, broker.URL()), agent, messages)

			// The broker delivers in order, so no redelivery can come after this reject.
			rig.Dial(t, broker.URL()).Publish("home/end/end", "the end")
			agent.WaitFor("the last message", func(s rig.Status) bool { return s.Streams["readings"].Rejected > 0 })
			agent.Sync()
			equal(t, "rows", agent.Status().Streams["readings"].Rows, len(messages))
			requireWholeSmartHome(t, agent)
			agent.Stop()
		})
	}
}

// sendWithKills kills the agent once in each stretch of the messages: in turn while it receives,
// while it writes files for upstream, and while it sends them.
func sendWithKills(t *testing.T, random *rand.Rand, device *rig.Client, agent *rig.Agent, messages []rig.Message) {
	const kills = 9
	before, interrupted := 0, 0
	for i, stretch := range slices.Collect(slices.Chunk(messages, len(messages)/kills+1)) {
		sent := make(chan error, 1)
		go func() { sent <- device.Send(slices.Values(stretch)) }()
		status := agent.WaitRows("readings", before+1+random.IntN(len(stretch)*3/4))
		watched := []string{"", filepath.Join(agent.Data, "outgoing"), agent.Upstream}[i%3]
		inSync := watched != "" && killWhileSyncing(agent, watched, 1+random.IntN(4))
		if inSync {
			interrupted++
		}
		t.Logf("kill -9 after %d rows; during a sync: %t", status.Streams["readings"].Rows, inSync)
		agent.Crash()
		rig.Must(t, <-sent)
		before += len(stretch)
	}
	if interrupted == 0 {
		t.Fatal("no kill interrupted a sync")
	}
}

// killWhileSyncing kills the agent once a sync has added files to dir, and reports whether that cut it short.
func killWhileSyncing(agent *rig.Agent, dir string, files int) bool {
	files += len(rig.Files(dir))
	sync := agent.Command("sync")
	for giveUp := time.Now().Add(time.Minute); !sync.Ended() && len(rig.Files(dir)) < files && time.Now().Before(giveUp); {
		time.Sleep(500 * time.Microsecond)
	}
	if sync.Ended() {
		sync.Output()
	}
	agent.Kill()
	return sync.ExitStatus() != 0
}

// requireWholeSmartHome compares a synced agent with DuckDB in every way that must agree.
func requireWholeSmartHome(t *testing.T, agent *rig.Agent) {
	t.Helper()
	const columns = "room, metric, ts, value"
	source, view := rig.SmartHomeSource(t), agent.Table("--fresh", "SELECT * FROM hourly")
	rig.SameRows(t, "synced rows against the source files", columns, agent.Synced("readings"), source)
	rig.SameRows(t, "stored rows against the source files", columns, agent.Table("--fresh", "SELECT * FROM readings"), source)
	rig.SameHourly(t, "the view against the source files", view, rig.Hourly(source))
	rig.SameHourly(t, "the view against the synced rows", view, rig.Hourly(agent.Synced("readings")))
	rig.SameRows(t, "the synced view against the view", "room, metric, hour, n, total, mean, low, high", agent.Synced("hourly"), view)
}
