//go:build integration && linux

package hwtest

import (
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func TestBadMessagesDoNotBlockTheStream(t *testing.T) {
	t.Parallel()
	t.Run("mosquitto", func(t *testing.T) {
		broker := rig.StartBroker(t)
		sendBadMessages(t, newAgent(t, counterSchema).On(broker).Start(), broker.URL())
	})
	t.Run("embedded", func(t *testing.T) {
		port := rig.ReservePort(t)
		sendBadMessages(t, newAgent(t, counterSchema, "mqtt.broker="+rig.URL("embedded", port)).Start(), rig.URL("tcp", port))
	})
}

func sendBadMessages(t *testing.T, agent *rig.Agent, url string) {
	// More than the broker's window, which would fill if they went unacknowledged.
	const garbled, oversize = 2500, 48 << 20
	device := rig.Dial(t, url)
	device.Publish("count/good", numbered(1))
	send(t, device, slices.Repeat([]rig.Message{{Topic: "count/garbled", Payload: []byte(`{"n":`)}}, garbled))
	device.Publish("count/huge", `{"n":99,"pad":"`+strings.Repeat("x", oversize)+`"}`)
	device.Publish("count/good", numbered(2))
	requireNumbers(t, agent, 1, 2)
	if peak := agent.PeakResidentBytes(); peak >= oversize {
		t.Fatalf("the agent grew to %d bytes, so it may have buffered the oversize message", peak)
	}
	if lines := strings.Count(agent.Log(), "rejected"); lines == 0 || lines > garbled/20 {
		t.Fatalf("%d rejects were logged in %d lines", garbled+1, lines)
	}

	agent.Crash()
	rig.Dial(t, url).Publish("count/good", numbered(3))
	requireNumbers(t, agent, 1, 2, 3)
	status := agent.Status()
	equal(t, "rejected", status.Streams["readings"].Rejected, garbled+1)
	if kept := len(status.Rejects); kept < 2 || kept > 100 {
		t.Fatalf("status keeps %d rejects", kept)
	}
	for i, topic := range []string{"count/garbled", "count/huge"} {
		reject := status.Rejects[len(status.Rejects)-2+i]
		equal(t, "the reject's topic", reject.Topic, topic)
		equal(t, "the reject has a cause", reject.Cause != "", true)
	}
}

func TestSecondAgentIsRefused(t *testing.T) {
	t.Parallel()
	broker := rig.StartBroker(t)
	agent := newAgent(t, counterSchema).On(broker).Start()
	second := agent.Command("run")
	equal(t, "the second agent's exit status", second.ExitStatus(), 1)
	if !strings.Contains(second.Log(), agent.Data) {
		t.Fatalf("the refusal does not name the store: %s", second.Log())
	}

	rig.Dial(t, broker.URL()).Publish("count/a", numbered(1))
	requireNumbers(t, agent, 1)
	equal(t, "the first agent still has its socket", agent.Status().Running, true)
	equal(t, "connections by agents", strings.Count(broker.Log(), " as crocoedge-"), 1)
}
