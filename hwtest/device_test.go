//go:build integration && linux

package hwtest

import (
	"fmt"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/crocoedge/crocoedge/clientpush/device"
	"github.com/crocoedge/crocoedge/clientpush/device/pahotransport"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const deviceSchema = `
CREATE STREAM readings (device TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 'sensors/+');
CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n, sum(temp) AS total FROM readings REFRESH WHEN INTERVAL '1 day';
CREATE ALERT hot ON readings PER device WHEN temp > 30 PUBLISH TO 'alerts/hot/{device}';`

func TestADeviceHoldsRowsUntilTheyMatter(t *testing.T) {
	t.Parallel()
	broker := rig.StartBroker(t)
	alerts := rig.Dial(t, broker.URL()).WatchAlerts()
	agent := newAgent(t, deviceSchema).On(broker).Start()
	link, err := pahotransport.Dial(t.Context(), paho.NewClientOptions().AddBroker(broker.URL()).SetMaxReconnectInterval(time.Second))
	rig.Must(t, err)
	defer link.Close()
	start := func(name string, streams ...string) *device.Device {
		d, err := device.New(t.Context(), link, device.Config{
			Topic: "sensors/" + name, Fields: []string{"ts", "temp"}, Streams: streams, Rows: 3, Age: time.Hour, Hold: time.Hour,
		})
		rig.Must(t, err)
		return d
	}
	add := func(d *device.Device, temps ...float64) {
		for _, temp := range temps {
			rig.Must(t, d.Add(time.Now(), temp))
		}
	}
	waitHeld := func(rows int) rig.Status {
		return agent.WaitFor(fmt.Sprint(rows, " held rows"), func(s rig.Status) bool { return s.Streams["readings"].HeldRows == rows })
	}
	totals := func() string { return fmt.Sprint(agent.Query("--fresh", "SELECT n, total FROM totals").Rows) }

	// A calm summary leaves the rows on the device. One that could fire an alert has them pulled.
	cellar := start("cellar")
	add(cellar, 10, 11.5, 12)
	equal(t, "pending rows", waitHeld(3).Views["totals"].PendingRows, 3)
	add(cellar, 13, 35, 14)
	waitAlerts(t, alerts, "hot", "firing", 1)
	waitAlerts(t, alerts, "hot", "resolved", 1)
	rig.Wait(t, "the pulled block to leave the device", func() bool { return cellar.Pending() <= 3 })

	add(cellar, 1, 2, 3)
	agent.WaitFor("the summary", func(s rig.Status) bool { return s.Streams["readings"].Blocks >= 3 })
	equal(t, "a fresh answer", totals(), "[[9 101.5]]")
	rig.Wait(t, "the device to hold nothing", func() bool { return cellar.Pending() == 0 })

	// Neither of these blocks is full or old, so only the hint can send them.
	attic := start("attic", "readings")
	add(attic, 40)
	waitAlerts(t, alerts, "hot", "firing", 2)
	add(attic, 20)
	waitAlerts(t, alerts, "hot", "resolved", 2)

	// Pulls still reach a device whose broker has lost its subscriptions.
	broker.Stop()
	add(cellar, 4, 5, 6)
	broker.Start()
	agent.WaitReady(2)
	waitHeld(3)
	equal(t, "a fresh answer after an outage", totals(), "[[14 176.5]]")

	add(attic, 0.5)
	rig.Must(t, attic.Close(t.Context()))
	rig.Must(t, cellar.Close(t.Context()))
	equal(t, "rejected", agent.WaitRows("readings", 15).Streams["readings"].Rejected, 0)
	equal(t, "the last answer", totals(), "[[15 177]]")
}
