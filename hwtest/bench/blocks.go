//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// intake is what a way of sending costs, for each reading.
type intake struct{ gatewayNanos, brokerNanos, parquetNanos, bytes float64 }

func benchBlocks(b *bench) {
	const devices = 100
	start := time.Now().Add(-12 * time.Hour).Truncate(time.Second)
	measure := func(name string, each, blockRows int, plain bool) intake {
		cost := measureIntake(b, nineMessages(b, start, devices, each, blockRows, plain), devices*each)
		b.figure(name+": gateway", cost.gatewayNanos, "ns of CPU a reading")
		b.figure("  broker", cost.brokerNanos, "ns of CPU a reading")
		b.figure("  later Parquet pass and upload", cost.parquetNanos, "ns of CPU a reading")
		b.figure("  network", cost.bytes, "bytes a reading")
		return cost
	}
	// Blocks carry more readings, so that each run has enough messages to measure.
	single, blocks := measure("JSON", 1000, 0, false), measure("blocks", 10_000, 100, false)
	measure("blocks, encoding 0", 10_000, 100, true)
	b.atLeast("gateway CPU, JSON over blocks", single.gatewayNanos/blocks.gatewayNanos, 30, "times")
	b.figure("  with the Parquet pass", (single.gatewayNanos+single.parquetNanos)/(blocks.gatewayNanos+blocks.parquetNanos), "times")
	b.atLeast("bytes, JSON over blocks", single.bytes/blocks.bytes, 10, "times")
}

// measureIntake publishes as fast as the broker takes it, which suits single messages best.
func measureIntake(b *bench, messages []rig.Message, readings int) intake {
	broker := rig.StartBroker(b)
	device := rig.Dial(b, broker.URL())
	// In the low tier the Parquet pass waits, so it can be measured apart. The view's priority keeps it refreshed.
	agent := rig.NewAgent(b, nineSchema, "upstream.interval=1d").On(broker).SetBattery(20).Start()
	// The first reading of each device makes the view due. That is not what is measured.
	const settled = 200
	rig.Must(b, device.Send(slices.Values(messages[:settled])))
	early := readings / len(messages) * settled
	agent.WaitRows("readings", early)
	agent.Query("--fresh", "SELECT * FROM summary")

	before, brokerBefore := agent.CPUSoFar(), broker.CPUSoFar()
	rig.Must(b, device.Send(slices.Values(messages[settled:])))
	// Asking for the status costs the agent CPU too, so wait for it to fall idle first.
	for last := time.Duration(0); agent.CPUSoFar()-last > time.Millisecond; time.Sleep(300 * time.Millisecond) {
		last = agent.CPUSoFar()
	}
	agent.WaitRows("readings", readings)
	taken, brokerAfter := agent.CPUSoFar(), broker.CPUSoFar()
	if compacted(agent) {
		b.Fatalf("the Parquet pass did not wait")
	}
	agent.Sync()
	synced := agent.CPUSoFar()
	rig.SameRows(b, "synced rows", "*", "(SELECT count(*), count(DISTINCT (device, seq)) FROM "+agent.Synced("readings")+")",
		fmt.Sprintf("(SELECT %d, %d)", readings, readings))
	agent.Stop()
	measured, bytes := float64(readings-early), 0
	for _, m := range messages {
		bytes += mqttBytes(m)
	}
	return intake{float64(taken-before) / measured, float64(brokerAfter-brokerBefore) / measured,
		float64(synced-taken) / float64(readings), float64(bytes) / float64(readings)}
}

// mqttBytes sizes a PUBLISH at QoS 1 and its PUBACK. TCP and TLS would add more for each message.
func mqttBytes(m rig.Message) int {
	const acknowledgement = 4
	body := 2 + len(m.Topic) + 2 + len(m.Payload)
	return 1 + len(binary.AppendUvarint(nil, uint64(body))) + body + acknowledgement
}
