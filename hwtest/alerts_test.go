//go:build integration && linux

package hwtest

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func TestMachineAlertsFire239And21Times(t *testing.T) {
	t.Parallel()
	schema, messages := rig.Example(t, "machine"), rig.Machine(t)
	check := func(t *testing.T, alerts *rig.Alerts) {
		for _, state := range []string{"firing", "resolved"} {
			equal(t, "WHEN value > 100, "+state, alerts.Count("hot", state), 239)
			equal(t, "CLEAR WHEN value <= 95, "+state, alerts.Count("hot_until_cool", state), 21)
		}
	}
	t.Run("live", func(t *testing.T) {
		broker := rig.StartBroker(t)
		device := rig.Dial(t, broker.URL())
		alerts := device.WatchAlerts()
		// Alerts go out in order, so this one marks the end.
		newAgent(t, schema+counterSchema).On(broker).Start()
		send(t, device, messages)
		device.Publish("count/end", numbered(-1))
		waitAlerts(t, alerts, "negative", "firing", 1)
		check(t, alerts)
	})
	t.Run("replay", func(t *testing.T) {
		published := filepath.Join(t.TempDir(), "published.jsonl")
		newAgent(t, schema).Command("replay", "--input", rig.WriteCapture(t, slices.Values(messages)), "--published", published).Output()
		check(t, rig.ReadAlerts(t, published))
	})
}

func TestHoldTimeSurvivesKill(t *testing.T) {
	t.Parallel()
	broker := rig.StartBroker(t)
	device := rig.Dial(t, broker.URL())
	alerts := device.WatchAlerts()
	agent := newAgent(t, `
		CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 'temp/+');
		CREATE ALERT hot ON readings PER room WHEN temp > 30 FOR INTERVAL '1 hour' PUBLISH TO 'alerts/hot/{room}';
		CREATE ALERT cold ON readings PER room WHEN temp < 0 FOR INTERVAL '3 seconds' PUBLISH TO 'alerts/cold/{room}';`).On(broker).Start()

	device.Publish("temp/attic", `{"ts":"2025-06-01T12:00:00Z","temp":31}`)
	device.Publish("temp/cellar", `{"ts":"2025-06-01T12:00:00Z","temp":-1}`)
	agent.WaitRows("readings", 2)
	agent.Crash()
	equal(t, "keys holding after the kill", agent.Status().Alerts["hot"].Holding, 1)
	waitAlerts(t, alerts, "cold", "firing", 1) // Only a restored timer can fire it.

	device.Publish("temp/attic", `{"ts":"2025-06-01T12:30:00Z","temp":32}`)
	equal(t, "keys firing after half of the hour", agent.WaitRows("readings", 3).Alerts["hot"].Firing, 0)
	agent.Crash()
	device.Publish("temp/attic", `{"ts":"2025-06-01T13:00:01Z","temp":33}`)
	waitAlerts(t, alerts, "hot", "firing", 1)

	agent.Crash()
	equal(t, "keys firing after the kill", agent.Status().Alerts["hot"].Firing, 1)
	device.Publish("temp/attic", `{"ts":"2025-06-01T15:00:00Z","temp":34}`)
	device.Publish("temp/attic", `{"ts":"2025-06-01T15:10:00Z","temp":20}`)
	waitAlerts(t, alerts, "hot", "resolved", 1)
	equal(t, "firings of hot", alerts.Count("hot", "firing"), 1)
	equal(t, "firings of cold", alerts.Count("cold", "firing"), 1)
}

func TestSilenceSurvivesKill(t *testing.T) {
	t.Parallel()
	broker := rig.StartBroker(t)
	device := rig.Dial(t, broker.URL())
	alerts := device.WatchAlerts()
	agent := newAgent(t, counterSchema+`
		CREATE ALERT quiet ON readings PER device WHEN SILENT FOR INTERVAL '3 seconds' PUBLISH TO 'alerts/quiet/{device}';`).On(broker).Start()

	device.Publish("count/pump", numbered(1))
	agent.WaitRows("readings", 1)
	agent.Crash()
	waitAlerts(t, alerts, "quiet", "firing", 1)
	equal(t, "the silent key", alerts.Of("quiet", "firing")[0].Key["device"], any("pump"))

	// Had the pump's firing been forgotten, it would fire again before the fan does.
	agent.Crash()
	equal(t, "keys firing after the kill", agent.Status().Alerts["quiet"].Firing, 1)
	device.Publish("count/fan", numbered(2))
	waitAlerts(t, alerts, "quiet", "firing", 2)
	equal(t, "the next silent key", alerts.Of("quiet", "firing")[1].Key["device"], any("fan"))

	device.Publish("count/pump", numbered(3))
	waitAlerts(t, alerts, "quiet", "resolved", 1)
	equal(t, "the key that came back", alerts.Of("quiet", "resolved")[0].Key["device"], any("pump"))
}
