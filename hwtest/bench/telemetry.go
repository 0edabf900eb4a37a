//go:build linux

package main

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const (
	devices      = 200
	perSecond    = 2000
	payloadBytes = 199
	// hotEvery makes five readings a second fire the alert.
	hotEvery = perSecond / 5

	telemetryStream = `
CREATE STREAM readings (
  device TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, seq BIGINT, temp DOUBLE, humidity DOUBLE,
  pressure DOUBLE, battery_volts DOUBLE, rssi BIGINT, status TEXT, fw TEXT
) WITH (topic = 'sensors/+/env');
CREATE ALERT hot ON readings PER device WHEN temp > 80 PUBLISH TO 'alerts/{device}';`
	telemetryView = ` AS
  SELECT device, time_bucket(INTERVAL '10 seconds', ts) AS bucket, count(*) AS n, avg(temp) AS mean, min(temp) AS low, max(temp) AS high
  FROM readings GROUP BY device, bucket
  REFRESH WHEN INTERVAL '10 seconds'`
	telemetrySchema = telemetryStream + "\nCREATE MATERIALIZED VIEW summary" + telemetryView + ";"
)

// telemetry makes the workload's messages, and remembers enough of them to check the answers.
type telemetry struct {
	devices, perSecond, hotEvery int

	random *rand.Rand
	start  time.Time
	count  int
	hot    int
	// centidegrees is the sum of every temperature.
	centidegrees int64
}

func newTelemetry() *telemetry {
	return &telemetry{
		devices: devices, perSecond: perSecond, hotEvery: hotEvery,
		random: rand.New(rand.NewPCG(2, 0)), start: time.Now().UTC().Add(-time.Hour).Truncate(time.Minute),
	}
}

// next yields the next n messages.
func (w *telemetry) next(n int) iter.Seq[rig.Message] {
	return func(yield func(rig.Message) bool) {
		for range n {
			if !yield(w.message()) {
				return
			}
		}
	}
}

func (w *telemetry) message() rig.Message {
	at, temp := w.start.Add(time.Duration(w.count)*time.Second/time.Duration(w.perSecond)), 1500+w.random.IntN(1500)
	// Each round of the devices is shifted by one, so that none is hot twice running, and each hot reading starts an alert.
	if (w.count+w.count/w.devices+1)%w.hotEvery == 0 {
		temp += 7000
		w.hot++
	}
	payload := fmt.Appendf(make([]byte, 0, payloadBytes),
		`{"ts":%q,"seq":%d,"temp":%.2f,"humidity":%.2f,"pressure":%.2f,"battery_volts":%.3f,"rssi":%d,"status":"ok","fw":"2.4.1+`,
		at.Format("2006-01-02T15:04:05.000Z"), w.count, float64(temp)/100, 30+40*w.random.Float64(),
		1000+30*w.random.Float64(), 3.3+0.9*w.random.Float64(), -40-w.random.IntN(50))
	payload = append(payload, strings.Repeat("f", payloadBytes-len(payload)-2)+`"}`...)
	topic := fmt.Sprintf("sensors/dev%03d/env", w.count%w.devices)
	w.count, w.centidegrees = w.count+1, w.centidegrees+int64(temp)
	return rig.Message{Topic: topic, Payload: payload, At: at}
}

// check requires every message upstream once, and DuckDB's view of them both there and on the gateway.
func (w *telemetry) check(b *bench, agent *rig.Agent) {
	readings := agent.Synced("readings")
	w.checkReadings(b, readings)
	want := `(SELECT device, time_bucket(INTERVAL '10 seconds', ts) AS bucket, count(*) AS n, avg(temp) AS mean,
		min(temp) AS low, max(temp) AS high FROM ` + readings + " GROUP BY ALL)"
	for _, got := range []string{agent.Synced("summary"), agent.Table("--fresh", "SELECT * FROM summary")} {
		rig.SameGroups(b, "the view", []string{"device", "bucket"}, []string{"n", "low", "high"}, []string{"mean"}, got, want)
	}
}

// checkReadings requires each reading once, with every field.
func (w *telemetry) checkReadings(b *bench, readings string) {
	rig.SameRows(b, "synced rows", "*",
		`(SELECT count(*), count(DISTINCT seq), sum(round(temp * 100))::BIGINT,
		count(ts::TEXT || humidity || pressure || battery_volts || rssi || status || fw) FROM `+readings+")",
		fmt.Sprintf("(SELECT %d, %[1]d, %d, %[1]d)", w.count, w.centidegrees))
}

func (w *telemetry) checkAlerts(b *bench, alerts *rig.Alerts) {
	if got := alerts.Count("hot", "firing"); got != w.hot {
		b.Fatalf("the alert fired %d times, not %d", got, w.hot)
	}
}

// checkLive syncs a running agent, and checks it.
func (w *telemetry) checkLive(b *bench, agent *rig.Agent, alerts *rig.Alerts) {
	agent.WaitUntil("every alert", func() bool { return alerts.Count("hot", "firing") >= w.hot })
	w.checkAlerts(b, alerts)
	agent.Sync()
	w.check(b, agent)
}
