//go:build integration && linux

package hwtest

import (
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func TestDoctorLeavesTheSessionAlone(t *testing.T) {
	broker := rig.StartBroker(t)
	agent := newAgent(t, counterSchema, "mqtt.client_id=fixed").On(broker)
	says := func(texts ...string) {
		t.Helper()
		out := agent.Command("doctor", "store", "broker", "--strict", "--format", "csv").Output()
		for _, text := range texts {
			equal(t, text+" in "+out, strings.Contains(out, text), true)
		}
	}
	says("none yet", "grants every subscription")
	agent.Start()
	says("with an agent running", "the agent is subscribed")
	agent.Stop()
	rig.Dial(t, broker.URL()).Publish("count/a", numbered(1))
	says("no agent is running", "grants every subscription")
	requireNumbers(t, agent.Start(), 1)
	agent.Stop()
	broker.Stop()
	equal(t, "with no broker", agent.Command("doctor", "broker").ExitStatus(), 1)
	equal(t, "with no such check", agent.Command("doctor", "modem").ExitStatus(), 2)
}
