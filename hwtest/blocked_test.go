//go:build integration && linux

package hwtest

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func TestABlockedAgentStillPublishesAndThenTakesWhatWaited(t *testing.T) {
	t.Parallel()
	const notes = 1500
	broker := rig.StartBroker(t)
	device := rig.Dial(t, broker.URL())
	states := device.Listen("crocoedge/rig/store")
	agent := newAgent(t, `CREATE STREAM readings (n BIGINT, noise TEXT) WITH (topic = 'notes');`,
		"store.max_size=1MiB", "store.when_full=block", "mqtt.broker="+broker.URL())
	rig.Must(t, os.WriteFile(agent.Upstream, nil, 0o600))
	agent.Start()
	var messages []rig.Message
	for n := range notes {
		noise := make([]byte, 400)
		_, _ = rand.Read(noise)
		messages = append(messages, rig.Message{Topic: "notes", Payload: fmt.Appendf(nil, `{"n":%d,"noise":"%x"}`, n, noise)})
	}
	// Less than the inbox holds is left waiting. With more, the agent would stop reading altogether.
	blocked := func() bool { return strings.Contains(fmt.Sprint(states()), `"blocked"`) }
	sent := 0
	for ; !blocked(); sent += 100 {
		send(t, device, messages[sent:sent+100])
		agent.WaitFor("rows, or word that the store is blocked", func(s rig.Status) bool { return s.Streams["readings"].Rows == sent+100 || blocked() })
	}
	agent.WaitFor("the broker's confirmation of that", func(s rig.Status) bool { return s.Outputs["local"].Pending == 0 })
	broker.Stop()
	agent.WaitFor("the broker to be missed", func(s rig.Status) bool { return !s.MQTT.Subscribed })
	broker.Start()
	agent.WaitReady(2)
	send(t, rig.Dial(t, broker.URL()), messages[sent:])
	equal(t, "intake has stopped", agent.Status().Streams["readings"].Rows <= sent, true)

	rig.Must(t, os.Remove(agent.Upstream))
	agent.WaitUntil("the rows that waited", func() bool {
		agent.Sync()
		return rig.DuckDB(t, "SELECT count(*) AS n FROM "+agent.Synced("readings"))[0]["n"].(float64) >= notes
	})
	rig.SameRows(t, "synced rows", "n", agent.Synced("readings"), fmt.Sprintf("(SELECT range AS n FROM range(%d))", notes))
	agent.Stop()
}
