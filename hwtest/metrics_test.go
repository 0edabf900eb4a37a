//go:build integration && linux

package hwtest

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.Command("promtool", args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("promtool %v: %v\n%s", args, err, out)
	}
}

func TestMetrics(t *testing.T) {
	broker, port := rig.StartBroker(t), rig.ReservePort(t)
	agent := newAgent(t, `
CREATE STREAM readings (job TEXT, ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 's');
CREATE MATERIALIZED VIEW hourly AS SELECT job, time_bucket(INTERVAL '1 hour', ts) AS hour, max(temp) AS peak, count(*) AS n FROM readings GROUP BY job, hour;
CREATE MATERIALIZED VIEW hidden AS SELECT count(*) AS n FROM readings;
CREATE ALERT hot ON readings PER job WHEN temp > 30 PUBLISH TO 'alerts/hot';`,
		fmt.Sprintf("http.listen=127.0.0.1:%d", port), "metrics.views=Hourly", "metrics.max_series=6", "upstream.budget=30MB/month").SetBattery(80).On(broker).Start()
	var text string
	scrape := func(lines ...string) {
		t.Helper()
		answer, err := http.Get(rig.URL("http", port) + "/metrics")
		rig.Must(t, err)
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		rig.Must(t, err)
		text = string(body)
		promtool(t, text, "check", "metrics")
		for _, line := range lines {
			if !strings.Contains(text, "\ncrocoedge_"+line+"\n") {
				t.Fatalf("no %s in:\n%s", line, text)
			}
		}
	}
	scrape(`battery_ratio 0.8`, `power_tier{tier="full"} 1`, `broker_subscribed 1`)
	device := rig.Dial(t, broker.URL())
	measure := func(job string, hour, temp int) {
		device.Publish("s", fmt.Sprintf(`{"job":%q,"ts":"2026-03-01T%02d:10:00Z","temp":%d}`, job, hour, temp))
	}
	measure("a\"\\\n}", 9, 7)
	measure("b", 11, 20)
	measure("b", 10, 99)
	agent.WaitRows("readings", 3)
	agent.Query("--fresh", "SELECT * FROM hourly")
	measure("b", 11, 35)
	agent.WaitRows("readings", 4)
	scrape(`view_value{view="hourly",key_job="b",column="peak"} 20`, `view_value_high{view="hourly",key_job="b",column="peak"} 35`,
		`view_value_low{view="hourly",key_job="b",column="n"} 2`, `view_value{view="hourly",key_job="a\"\\\n}",column="peak"} 7`,
		`view_bucket_timestamp_seconds{view="hourly",key_job="b"} 1772362800`, `view_keys_truncated{view="hourly"} 0`,
		`stream_rows_total{stream="readings"} 4`, `alert_firing_keys{alert="hot"} 1`)
	scrape(`view_pending_rows{view="hourly"} 1`, `view_refreshes_total{view="hourly"} 1`)
	equal(t, "values", strings.Count(text, "\ncrocoedge_view_value{"), 4)
	equal(t, "no age", strings.Contains(text, "view_age_seconds{view=\"hourly\"} 0\n"), false)

	measure("c", 11, 1)
	measure("d", 11, 1)
	agent.WaitRows("readings", 6)
	agent.Query("--fresh", "SELECT * FROM hourly")
	scrape(`view_keys_truncated{view="hourly"} 1`, `view_value_low{view="hourly",key_job="b",column="peak"} 35`, `view_age_seconds{view="hourly"} 0`)
	equal(t, "values", strings.Count(text, "\ncrocoedge_view_value{"), 6)

	rules := rig.Checkout(t, "examples/prometheus/rules.yml")
	promtool(t, "", "check", "rules", rules)
	promtool(t, "", "test", "rules", rig.Checkout(t, "examples/prometheus/rules_test.yml"))
	for _, name := range append(regexp.MustCompile(`crocoedge_\w+`).FindAllString(rig.Read(t, rules), -1), "process_resident_memory_bytes") {
		equal(t, "the scrape has "+name, strings.Contains(text, "# TYPE "+name+" "), true)
	}
	equal(t, "check with an unknown view", agent.Set("metrics.views=hourli").Command("check").ExitStatus(), 2)
}
