//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// benchOverload offers a second's worth of ten times what the agent can take. The default window
// of 20 messages makes that a rate which this machine can offer.
func benchOverload(b *bench) {
	mosquittos := rig.Mosquittos()
	broker := rig.NewBroker(b, mosquittos[len(mosquittos)-1], "allow_anonymous true", "max_inflight_messages 20").Start()
	overload(b, "mosquitto", rig.NewAgent(b, telemetrySchema, "mqtt.broker="+broker.URL()), broker.Port)
	port := rig.ReservePort(b)
	overload(b, "own broker", rig.NewAgent(b, telemetrySchema, "mqtt.broker="+rig.URL("embedded", port)), port)
}

func overload(b *bench, name string, agent *rig.Agent, port int) {
	const probe = 20_000
	agent.Start()
	w, feed := newTelemetry(), rig.NewFeed(b, port)
	messages, began := slices.Collect(w.next(probe)), time.Now()
	feed.Send(messages, 0, nil)
	agent.WaitRows("readings", w.count)
	capacity := int(probe / time.Since(began).Seconds())
	agent.WaitFor("the agent to be calm", func(s rig.Status) bool { return !s.MQTT.Overloaded })

	messages, sent := slices.Collect(w.next(10*capacity)), make(chan struct{})
	began = time.Now()
	go func() {
		defer close(sent)
		feed.Send(messages, 10*capacity, nil)
	}()
	time.Sleep(3 * time.Second)
	during := agent.Status()
	<-sent
	agent.WaitRows("readings", w.count)
	b.figure(name+": taken", float64(len(messages))/time.Since(began).Seconds(), fmt.Sprintf("messages/s, of %d offered", 10*capacity))
	if b.figure(name+": senders held back", 100*during.MQTT.HeldBack, "% of the time"); !during.MQTT.Overloaded {
		b.Fatalf("status does not say that the agent is overloaded")
	}
	reportResident(b, name+": peak resident", agent)
	agent.Crash()
	agent.Sync()
	w.check(b, agent)
	agent.Stop()
}
