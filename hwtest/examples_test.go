//go:build integration && linux

package hwtest

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// exampleAgent runs one of examples/ from its own configuration, but with the rig's broker, upstream and battery.
func exampleAgent(t *testing.T, config string, settings ...string) *rig.Agent {
	t.Helper()
	return rig.NewAgentFrom(t, rig.Checkout(t, "examples/"+config), "store.commit_interval=100ms").Set(settings...)
}

func exampleCapture(t *testing.T, name string) (messages []rig.Message) {
	t.Helper()
	for text := range strings.Lines(rig.Read(t, rig.Checkout(t, "examples/"+name))) {
		var line struct {
			Topic, Payload string
			Hex            string `json:"payload_hex"`
		}
		rig.Must(t, json.Unmarshal([]byte(text), &line))
		binary, err := hex.DecodeString(line.Hex)
		rig.Must(t, err)
		messages = append(messages, rig.Message{Topic: line.Topic, Payload: append(binary, line.Payload...)})
	}
	return messages
}

func TestRiverGaugeAlertsReachTheCloud(t *testing.T) {
	t.Parallel()
	local, cloud := rig.StartBroker(t), rig.StartBroker(t)
	alerts := rig.Dial(t, cloud.URL()).WatchAlerts()
	agent := exampleAgent(t, "river-gauge/crocoedge.toml", "outputs.cloud.url="+cloud.URL()).On(local).SetBattery(5).Start()

	// The capture up to the flood, as if within the last minutes, since the rise is over a rolling hour.
	uplinks, sent := exampleCapture(t, "river-gauge/capture.jsonl")[:8], regexp.MustCompile(`"time":"[^"]*"`)
	for i := range uplinks {
		at := time.Now().Add(time.Duration(i-len(uplinks)) * time.Minute)
		uplinks[i].Payload = sent.ReplaceAll(uplinks[i].Payload, fmt.Appendf(nil, `"time":%q`, at.Format(time.RFC3339)))
	}
	send(t, rig.Dial(t, local.URL()), uplinks)
	waitAlerts(t, alerts, "rising_fast", "firing", 1)
	waitAlerts(t, alerts, "flood", "firing", 1)
	equal(t, "the gauge", alerts.Of("flood", "firing")[0].Key["gauge"], "mill-bridge")

	status := agent.WaitFor("the flood's upload", func(s rig.Status) bool {
		files, _ := filepath.Glob(filepath.Join(agent.Upstream, "uplinks/*/*.parquet"))
		return len(files) > 0
	})
	equal(t, "tier", status.Power.Tier, "critical")
	var budget struct {
		Upstream struct{ Budget struct{ Bytes int64 } }
	}
	rig.Must(t, json.Unmarshal([]byte(agent.Command("status", "--format", "json").Output()), &budget))
	equal(t, "the budget", budget.Upstream.Budget.Bytes, 40_000_000)
}

func TestVibrationMonitorSendsBlocks(t *testing.T) {
	t.Parallel()
	port := rig.ReservePort(t)
	// On a flat battery no refresh decodes a block, so only the alert does.
	agent := exampleAgent(t, "vibration/crocoedge.toml", "mqtt.broker="+rig.URL("embedded", port)).SetBattery(5).Start()
	alerts := rig.Dial(t, rig.URL("tcp", port)).WatchAlerts()
	sensor := filepath.Join(t.TempDir(), "sensor")
	rig.Start(t, "go", "build", "-buildvcs=false", "-o", sensor, rig.Checkout(t, "examples/vibration/sensor")).Output()
	rig.Start(t, sensor, "-broker", rig.URL("tcp", port)).Output()

	waitAlerts(t, alerts, "shaking", "firing", 1)
	stream := agent.WaitRows("vibration", 3050).Streams["vibration"]
	// 30 blocks are steady, and each of the 50 readings over the limit may come at once.
	if stream.Blocks != stream.Messages || stream.Blocks > 80 || stream.BlocksDecoded > 2 {
		t.Errorf("%d messages, %d blocks and %d decoded", stream.Messages, stream.Blocks, stream.BlocksDecoded)
	}
	equal(t, "the view", fmt.Sprint(agent.Query("--fresh", "SELECT sum(n), max(peak) FROM hourly").Rows), "[[3050 9.3]]")
}

func TestMeterFleetMerges(t *testing.T) {
	t.Parallel()
	port := rig.ReservePort(t)
	for site, rows := range map[string]int{"north": 12, "south": 4} {
		broker := rig.StartBroker(t)
		agent := exampleAgent(t, "meter-fleet/site.toml", "gateway="+site, "outputs.hq.url="+rig.URL("tcp", port)).On(broker).Start()
		send(t, rig.Dial(t, broker.URL()), exampleCapture(t, "meter-fleet/"+site+".jsonl"))
		agent.WaitRows("metrics", rows)
	}
	// The head office starts last, or a site could refresh midway, and then wait five minutes with a small change.
	hq := exampleAgent(t, "meter-fleet/hq.toml", "gateway=hq", "mqtt.broker="+rig.URL("embedded", port)).Start()
	alerts := rig.Dial(t, rig.URL("tcp", port)).WatchAlerts()
	// The mean of the sites' means would be 226.
	hq.WaitUntil("the merged views", func() bool {
		return fmt.Sprint(hq.Query("--fresh", "SELECT n, mean, low, kw FROM voltage, demand").Rows) == "[[8 228 220 550]]"
	})
	waitAlerts(t, alerts, "over_contract", "firing", 1)
	equal(t, "readings at the head office", hq.Status().Streams["metrics"].Rows, 0)
}

func TestExampleReadmesRunAsWritten(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"zigbee2mqtt", "river-gauge", "cold-store", "meter-fleet"} {
		dir := t.TempDir()
		rig.Must(t, os.CopyFS(dir, os.DirFS(rig.Checkout(t, "examples/"+name))))
		openTerminal(t, dir).follow(filepath.Join(dir, "README.md"), nil)
	}
}
