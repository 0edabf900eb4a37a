package examples_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/crocoedge/crocoedge/agent"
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
