//go:build integration && linux

package hwtest

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// The alert `later` fires after both intervals have run out on the agent's own clock.
const batterySchema = `
CREATE STREAM readings (room TEXT FROM TOPIC(2), metric TEXT FROM TOPIC(3), ts TIMESTAMP EVENT TIME, value DOUBLE)
  WITH (topic = 'home/+/+');
CREATE MATERIALIZED VIEW totals AS ` + totalsSelect + ` REFRESH WHEN INTERVAL '1 second' OR PENDING > 100;
CREATE ALERT damp ON readings WHERE metric = 'Humidity' PER room WHEN value > 60 PUBLISH TO 'alerts/damp/{room}';
CREATE STREAM marks (n BIGINT) WITH (topic = 'mark', sync = false);
CREATE ALERT later ON marks WHEN n = 1 FOR INTERVAL '3 seconds' PUBLISH TO 'alerts/later';`

func TestFlatBatteryDefersAllButAlerts(t *testing.T) {
	t.Parallel()
	readings := rig.SmartHome(t)
	early, all := readingsBefore(readings, "2017-03-14"), readingsBefore(readings, "2017-03-20")
	source := fmt.Sprintf("(FROM %s WHERE ts < '2017-03-20')", rig.SmartHomeSource(t))
	broker := rig.StartBroker(t)
	device := rig.Dial(t, broker.URL())
	alerts := device.WatchAlerts()
	agent := newAgent(t, batterySchema, "upstream.interval=1s").On(broker).SetBattery(90).Start()
	send(t, device, rig.AsJSON(early))
	agent.WaitRows("readings", len(early))
	agent.Sync()

	agent.SetBattery(5)
	before := agent.WaitFor("the critical tier", func(s rig.Status) bool { return s.Power.Tier == "critical" })
	filesBefore := modificationTimes(t, agent.Upstream)
	send(t, device, rig.AsJSON(all[len(early):]))
	agent.WaitRows("readings", len(all))
	device.Publish("mark", numbered(1))
	waitAlerts(t, alerts, "later", "firing", 1)
	if dampSpells(all) == dampSpells(early) {
		t.Fatal("the readings raise no alert at 5%")
	}
	equal(t, "alerts", alerts.Count("damp", "firing"), dampSpells(all))
	requireBoundsHold(t, agent.Query("--stale", "SELECT * FROM totals"), source)

	flat := agent.Status()
	equal(t, "refreshes at 5%", flat.Views["totals"].Refreshes, before.Views["totals"].Refreshes)
	equal(t, "pending rows at 5%", flat.Views["totals"].PendingRows, len(all)-len(early))
	equal(t, "the view waits for power", strings.Contains(flat.Views["totals"].WaitingFor, "power"), true)
	equal(t, "uploads at 5%", flat.Upstream.Uploads, before.Upstream.Uploads)
	equal(t, "upstream is untouched at 5%", maps.Equal(modificationTimes(t, agent.Upstream), filesBefore), true)

	// From here on, no command may ask for a refresh or an upload.
	agent.SetBattery(90)
	agent.WaitFor("the agent to catch up", func(s rig.Status) bool {
		return s.Views["totals"].PendingRows == 0 && s.Upstream.PendingBytes == 0 && s.Upstream.Uploads > flat.Upstream.Uploads
	})
	equal(t, "exact at 90%", agent.Query("--stale", "SELECT * FROM totals").Exact, true)
	rig.SameRows(t, "synced rows", "room, metric, ts, value", agent.Synced("readings"), source)
	for _, got := range []string{agent.Table("--stale", "SELECT * FROM totals"), agent.Synced("totals")} {
		rig.SameGroups(t, got, []string{"room", "metric"}, []string{"n", "low", "high"}, []string{"total", "mean"},
			got, "(WITH readings AS "+source+" "+totalsSelect+")")
	}
}

func readingsBefore(readings []rig.Reading, day string) []rig.Reading {
	for i, r := range readings {
		if time.Unix(r.Unix, 0).UTC().Format(time.DateOnly) >= day {
			return readings[:i]
		}
	}
	return readings
}

// dampSpells is how often the alert `damp` must fire.
func dampSpells(readings []rig.Reading) (spells int) {
	damp := map[string]bool{}
	for _, r := range readings {
		if r.Metric == "Humidity" {
			if r.Value > 60 && !damp[r.Room] {
				spells++
			}
			damp[r.Room] = r.Value > 60
		}
	}
	return spells
}

func modificationTimes(t *testing.T, dir string) map[string]int64 {
	times := map[string]int64{}
	for _, path := range rig.Files(dir) {
		info, err := os.Stat(path)
		rig.Must(t, err)
		times[path] = info.ModTime().UnixNano()
	}
	return times
}
