//go:build linux

package main

import (
	"fmt"
	"iter"
	"path/filepath"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const (
	alertMessages = 500_000
	alertDevices  = 200
)

// alertMix is a set of alerts, and how many of them, from the first on, fire on alertReadings.
type alertMix struct {
	name    string
	clauses func(i, alerts int) string
	firings func(alerts int) int
}

var alertMixes = []alertMix{
	{
		"thresholds, half firing",
		func(i, alerts int) string {
			limit := 40 + 120*float64(i)/float64(alerts)
			return fmt.Sprintf("PER device WHEN temp > %v FOR INTERVAL '%d seconds' CLEAR WHEN temp < %v", limit, i%60, limit-2)
		},
		func(alerts int) int { return alerts / 2 },
	},
	{
		"one for each device",
		func(i, _ int) string { return fmt.Sprintf("WHERE device = 'dev%d' WHEN temp > %d", i, 40+i%50) },
		func(int) int { return 1 },
	},
}

// alertReadings has one device stay at 100 degrees, while the others wander below 30.
func alertReadings(messages int) iter.Seq[rig.Message] {
	start := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	return func(yield func(rig.Message) bool) {
		for i := range messages {
			at, temp := start.Add(time.Duration(i)*time.Second/perSecond), 15+float64(i*37%1499)/100
			if i%alertDevices == 0 {
				temp = 100
			}
			payload := fmt.Appendf(nil, `{"ts":%d,"temp":%.2f}`, at.UnixMilli(), temp)
			if !yield(rig.Message{Topic: fmt.Sprint("sensors/dev", i%alertDevices), Payload: payload, At: at}) {
				return
			}
		}
	}
}

func benchAlerts(b *bench) {
	empty, full := rig.WriteCapture(b, alertReadings(0)), rig.WriteCapture(b, alertReadings(alertMessages))
	for _, mix := range alertMixes {
		fmt.Printf("  %s:\n", mix.name)
		var whole, perMessage [2]float64
		for i, alerts := range []int{10, 10_000} {
			startUp := mix.replay(b, alerts, empty, 0)
			whole[i] = mix.replay(b, alerts, full, mix.firings(alerts))
			perMessage[i] = (whole[i] - startUp) * 1e6 / alertMessages
			b.under(fmt.Sprintf("  %d alerts, start-up", alerts), startUp, 1000, "ms of CPU")
			b.figure(fmt.Sprintf("  %d alerts, whole replay", alerts), whole[i], "ms of CPU")
			b.figure(fmt.Sprintf("  %d alerts, a message", alerts), perMessage[i], "ns of CPU")
		}
		b.under("  10,000 against 10, a message", perMessage[1]/perMessage[0], 3, "times")
		b.figure("  10,000 against 10, whole replay", whole[1]/whole[0], "times")
	}
}

// replay returns the milliseconds of CPU that a capture takes, and checks how often the alerts fire.
func (mix alertMix) replay(b *bench, alerts int, capture string, firings int) float64 {
	var schema strings.Builder
	schema.WriteString("CREATE STREAM readings (device TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 'sensors/+');\n")
	for i := range alerts {
		fmt.Fprintf(&schema, "CREATE ALERT a%d ON readings %s PUBLISH TO 'alerts/%[1]d';\n", i, mix.clauses(i, alerts))
	}
	path := filepath.Join(b.TempDir(), "published.jsonl")
	replay := replayOnOneCore(b, rig.NewAgent(b, schema.String()), "--input", capture, "--published", path)
	published := rig.ReadAlerts(b, path)
	for i := range alerts {
		if got, want := published.Count(fmt.Sprint("a", i), "firing"), min(1, max(0, firings-i)); got != want {
			b.Fatalf("alert %d of %d fired %d times, not %d", i, alerts, got, want)
		}
	}
	return replay.CPU().Seconds() * 1000
}
