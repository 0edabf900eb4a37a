//go:build linux

package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const treeStream = `CREATE STREAM readings (room TEXT FROM TOPIC(2), metric TEXT FROM TOPIC(3), ts TIMESTAMP EVENT TIME, value DOUBLE)
	WITH (topic = 'home/+/+', sync = false);`

// benchTree counts the MQTT bytes that a child sends its parent, against those of forwarding its readings.
func benchTree(b *bench) {
	readings := rig.AsJSON(rig.SmartHome(b))
	forwarded := totalMQTTBytes(readings)
	b.figure("forwarding each reading", forwarded/megabyte, "MB")
	// The parent runs for a minute before the first reading, which is when it publishes its views.
	idle := []rig.Message{{At: readings[0].At.Add(-time.Minute), Topic: "idle", Payload: []byte("-")}, {At: readings[0].At, Topic: "idle", Payload: []byte("-")}}
	for _, unit := range []string{"hour", "day"} {
		query := fmt.Sprintf("SELECT room, metric, date_trunc('%s', ts) AS slot, count(*) AS n, avg(value) AS mean FROM readings GROUP BY ALL", unit)
		schema := fmt.Sprintf("%s CREATE MATERIALIZED VIEW means AS %s REFRESH WHEN INTERVAL '1 %s' WITH (fleet = true);", treeStream, query, unit)
		requests := replayInTree(b, rig.NewAgent(b, schema, "gateway=hq"), idle)
		states := replayInTree(b, rig.NewAgent(b, treeStream, "gateway=gw1", "fleet.parent=hq"), slices.Concat(requests, readings))
		b.figure("states by the "+unit, totalMQTTBytes(states)/megabyte, "MB")
		b.figure("times fewer", forwarded/totalMQTTBytes(states), "")

		parent := rig.NewAgent(b, schema, "gateway=hq")
		replayInTree(b, parent, states)
		rig.SameGroups(b, "the parent's view", []string{"room", "metric", "slot"}, []string{"n"}, []string{"mean"},
			parent.Synced("means"), "("+strings.Replace(query, "FROM readings", "FROM "+rig.SmartHomeSource(b), 1)+")")
	}
}

// replayInTree returns what an agent says to its parent or its children.
func replayInTree(b *bench, agent *rig.Agent, input []rig.Message) (said []rig.Message) {
	published := filepath.Join(b.TempDir(), "published.jsonl")
	agent.Command("replay", "--input", rig.WriteCapture(b, slices.Values(input)), "--published", published).Output()
	for line := range strings.Lines(rig.Read(b, published)) {
		var m rig.Message
		fields := struct {
			At      any    `json:"tst"`
			Topic   any    `json:"topic"`
			Payload string `json:"payload"`
			Hex     string `json:"payload_hex"`
		}{At: &m.At, Topic: &m.Topic}
		rig.Must(b, json.Unmarshal([]byte(line), &fields))
		binary, err := hex.DecodeString(fields.Hex)
		rig.Must(b, err)
		if m.Payload = append(binary, fields.Payload...); strings.HasPrefix(m.Topic, "crocoedge/fleet/") {
			said = append(said, m)
		}
	}
	return said
}

func totalMQTTBytes(messages []rig.Message) (total float64) {
	for _, m := range messages {
		total += float64(mqttBytes(m))
	}
	return total
}
