package examples_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/doctest"
)

// hwtest checks that the alerts reach a second broker.
func TestRiverGaugeAlertsOnAFlatBattery(t *testing.T) {
	battery := filepath.Join(t.TempDir(), "battery")
	if err := os.WriteFile(battery, []byte("5"), 0o600); err != nil {
		t.Fatal(err)
	}
	options := agent.Options{ConfigFile: "river-gauge/crocoedge.toml", Set: []string{"upstream.url=" + t.TempDir(), "power.source=file:" + battery}}
	published, replayed := replay(t, options, read(t, "river-gauge/capture.jsonl"), "")
	requireLines(t, published,
		`07:15 alerts/weir/rising/mill-bridge firing {"rise_m":0.38}`,
		`07:45 alerts/weir/flood/mill-bridge firing {"distance_mm":1950,"height_m":4,"flood_m":2}`,
		`08:30 alerts/weir/rising/mill-bridge resolved {"rise_m":0}`,
		`09:00 alerts/weir/flood/mill-bridge resolved {"distance_mm":2250,"height_m":4,"flood_m":2}`,
	)
	if status := replayed.Status; status.Power.Tier != "critical" || status.Views["hourly"].Refreshes != 0 {
		t.Errorf("the tier is %s, and hourly was refreshed %d times", status.Power.Tier, status.Views["hourly"].Refreshes)
	}
}

func TestRiverGaugeStreamForTheThingsStack(t *testing.T) {
	blocks, _ := doctest.Parse(read(t, "river-gauge/README.md"))
	const uplink = `{"tst":"2026-03-01T06:01:00Z","topic":"v3/rivers@ttn/devices/mill-bridge/up","payload":{` +
		`"end_device_ids":{"device_id":"mill-bridge","application_ids":{"application_id":"rivers"}},"received_at":"2026-03-01T06:00:00.412345678Z",` +
		`"uplink_message":{"f_port":2,"decoded_payload":{"battery":3.58,"distance":3000},"rx_metadata":[{"rssi":-97,"snr":6.5}]}}}`
	_, replayed := replay(t, agent.Options{ConfigFile: os.DevNull, SQL: blocks[len(blocks)-1].Text}, uplink, "SELECT * FROM uplinks")
	requireLines(t, spellRows(replayed.Results[0]), "mill-bridge 06:00 3000 3.58 -97")
}
