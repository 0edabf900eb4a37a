package examples_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/agent"
)

var coldStore = agent.Options{ConfigFile: "cold-store/crocoedge.toml"}

func TestColdStoreAlerts(t *testing.T) {
	published, _ := replay(t, coldStore, read(t, "cold-store/capture.jsonl"), "")
	// The fish are warm for 10 of their 30 minutes, and their door is open for one. The vaccines' sensor dies after one warm reading.
	requireLines(t, published,
		`08:06 alerts/door/ice-cream firing {"state":"open"}`,
		`08:12 alerts/warm/clinic/vaccines firing {"temp":9,"max_temp":8,"hold_minutes":2}`,
		`08:15 alerts/silent/spare firing {}`,
		`08:15 alerts/warm/shop/ice-cream firing {"temp":-17,"max_temp":-20,"hold_minutes":10}`,
		`08:21 alerts/door/ice-cream resolved {"state":"closed"}`,
		`08:25 alerts/silent/vaccines firing {}`,
		`08:30 alerts/warm/shop/ice-cream resolved {"temp":-23,"max_temp":-20,"hold_minutes":10}`,
	)
}

func TestColdStoreReportsInLocalTime(t *testing.T) {
	// Berlin's day ends at 22:00 UTC in summer, and at 23:00 in winter.
	for _, c := range []struct{ day, next, before, after string }{
		{"2026-06-01", "2026-06-02", "21", "22"},
		{"2026-12-01", "2026-12-02", "22", "23"},
	} {
		var capture string
		for i, at := range []string{c.before + ":50", c.before + ":59", c.after + ":01", c.after + ":10"} {
			capture += fmt.Sprintf(`{"tst":"%sT%s:00Z","topic":"freezers/fish","payload":{"temp":%d}}`+"\n", c.day, at, -21+2*i)
		}
		published, _ := replay(t, coldStore, capture, "")
		const report = `%s:05 reports/shop/fish/%s upsert {"site":"shop","freezer":"fish","day":"%[2]s",%s}`
		requireLines(t, slices.DeleteFunc(published, func(line string) bool { return strings.Contains(line, " alerts/") }),
			fmt.Sprintf(report, c.after, c.day, `"readings":2,"low":-21,"high":-19,"kept_cold":true`),
			fmt.Sprintf(report, c.after, c.next, `"readings":1,"low":-17,"high":-17,"kept_cold":false`),
		)
	}
}
