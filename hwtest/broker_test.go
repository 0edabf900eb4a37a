//go:build integration && linux

package hwtest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func TestEmbeddedBrokerKeepsWhatItAcknowledged(t *testing.T) {
	t.Parallel()
	port := rig.ReservePort(t)
	// With no commit by the clock, an acknowledgement that ran ahead of one would show.
	agent := newAgent(t, counterSchema, "mqtt.broker="+rig.URL("embedded", port), "store.commit_interval=1m").Start()
	random := rand.New(rand.NewPCG(2, 0))
	var acknowledged []func() bool
	for range 6 {
		device, first := rig.Dial(t, rig.URL("tcp", port)), len(acknowledged)
		// The device keeps sending up to the kill, 200 ahead of its acknowledgements.
		for range 500 + random.IntN(2000) {
			n := len(acknowledged)
			if n-200 >= first {
				agent.WaitUntil("an acknowledgement", acknowledged[n-200])
			}
			acknowledged = append(acknowledged, device.Offer("count/a", numbered(n)))
		}
		agent.Crash()
	}
	stored := storedNumbers(agent)
	equal(t, "distinct rows", len(slices.Compact(slices.Clone(stored))), len(stored))
	for n, wasAcknowledged := range acknowledged {
		if _, found := slices.BinarySearch(stored, n); wasAcknowledged() && !found {
			t.Fatalf("message %d was acknowledged, and is lost", n)
		}
	}
}

func TestStartsAndAnswersWhileTheBrokerIsDown(t *testing.T) {
	t.Parallel()
	broker := rig.StartBroker(t)
	agent := newAgent(t, counterSchema).On(broker).Start()
	device := rig.Dial(t, broker.URL())
	device.Publish("count/a", numbered(1))
	requireNumbers(t, agent, 1)
	agent.Stop()
	device.Publish("count/a", numbered(2)) // The broker keeps this across its restart.
	broker.Stop()

	down := agent.Launch().WaitFor("the cause in status", func(s rig.Status) bool { return s.MQTT.LastError != "" })
	equal(t, "running", down.Running, true)
	equal(t, "subscribed", down.MQTT.Subscribed, false)
	requireNumbers(t, agent, 1)

	broker.Start()
	agent.WaitReady(1)
	rig.Dial(t, broker.URL()).Publish("count/a", numbered(3))
	requireNumbers(t, agent, 1, 2, 3)
}

func TestSubscribesAgainWhenTheBrokerForgets(t *testing.T) {
	t.Parallel()
	broker := rig.StartBroker(t)
	agent := newAgent(t, counterSchema).On(broker).Start()
	rig.Dial(t, broker.URL()).Publish("count/a", numbered(1))
	requireNumbers(t, agent, 1)

	broker.Kill()
	agent.WaitFor("the loss of the broker", func(s rig.Status) bool { return !s.MQTT.Subscribed })
	broker.Forget()
	broker.Start()
	agent.WaitReady(2)
	device := rig.Dial(t, broker.URL())
	alerts := device.WatchAlerts()
	// The same packet id and payload as before, but a new message.
	device.Publish("count/a", numbered(1))
	device.Publish("count/a", numbered(-1))
	requireNumbers(t, agent, -1, 1, 1)
	waitAlerts(t, alerts, "negative", "firing", 1)
}

func TestRetainedMessageCountsOnce(t *testing.T) {
	t.Parallel()
	broker := rig.StartBroker(t)
	device := rig.Dial(t, broker.URL())
	device.Retain("count/before", numbered(1))
	agent := newAgent(t, counterSchema).On(broker).Start()
	device.Retain("count/during", numbered(2))
	want := []int{1, 2}
	requireNumbers(t, agent, want...)

	// A new client id makes a new session, to which the broker must replay both.
	for _, end := range []func(){
		func() { agent.Stop() },
		func() { agent.Kill() },
		func() { agent.Set("mqtt.client_id=second").Kill() },
		func() { agent.Set("mqtt.client_id=third").Stop() },
	} {
		end()
		agent.Start()
		want = append(want, len(want)+1)
		device.Publish("count/live", numbered(len(want)))
		requireNumbers(t, agent, want...)
	}
	if repeats := agent.Status().Streams["readings"].Repeats; repeats < 4 {
		t.Fatalf("%d repeats were dropped; the broker replayed at least 4", repeats)
	}
}
