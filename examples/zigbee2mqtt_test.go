package examples_test

import (
	"testing"

	"github.com/crocoedge/crocoedge/agent"
)

func TestZigbee2MQTTHome(t *testing.T) {
	published, replayed := replay(t, agent.Options{ConfigFile: "zigbee2mqtt/crocoedge.toml"}, read(t, "zigbee2mqtt/capture.jsonl"),
		"SELECT * FROM climate ORDER BY ALL; SELECT device, seen FROM last_seen ORDER BY ALL")
	// The shower is over in 25 minutes, and the door's first opening in one.
	requireLines(t, published,
		`07:32 alerts/damp/cellar firing {"humidity":78.3}`,
		`07:45 alerts/leak/washer_leak firing {"water_leak":true}`,
		`07:50 alerts/open/front_door firing {"contact":false}`,
		`07:55 alerts/open/front_door resolved {"contact":true}`,
		`08:05 alerts/battery/cellar firing {"battery":18}`,
		`08:10 alerts/leak/washer_leak resolved {"water_leak":false}`,
	)
	requireLines(t, spellRows(replayed.Results[0]),
		"bathroom 07:00 22 88.1", "cellar 07:00 11.5 78.3", "cellar 08:00 11.75 79", "kitchen 07:00 20 51.7", "kitchen 08:00 21.25 50.3")
	// The bridge is no device.
	requireLines(t, spellRows(replayed.Results[1]),
		"bathroom 07:35", "cellar 08:05", "front_door 07:55", "kitchen 08:00", "washer_leak 08:10", "washer_plug 07:05")
}
