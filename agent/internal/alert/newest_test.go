package alert_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/row"
)

func TestLateRowsAndWrongClocks(t *testing.T) {
	const hold, years = "FOR INTERVAL '2 minutes'", 2_000_000_000
	// A reading is its arrival, its event time and its value. In want, each gives F, R or -, and so does a last timer.
	for _, c := range []struct {
		name, clause, want string
		readings           [][3]int64
	}{
		{"one reading ahead", "", "-FRFR-", [][3]int64{{0, 3000, 20}, {1, 0, 35}, {1, 0, 20}, {2, 1, 35}, {3, 2, 20}}},
		{"one ahead of a device that lags", "", "-FR-", [][3]int64{{0, 3000, 20}, {70, 10, 35}, {80, 20, 20}}},
		{"years ahead of a clock that is itself ahead", "", "--FR-", [][3]int64{{0, years, 20}, {1, years + 1, 20}, {2, 62, 35}, {3, 63, 20}}},
		{"the clock steps back", "", "FRFR-", [][3]int64{{900, 900, 35}, {10, 10, 20}, {11, 11, 35}, {9, 9, 20}}},
		{"an ordinary late row", "", "F-R-", [][3]int64{{100, 100, 35}, {101, 99, 20}, {102, 101, 20}}},
		{"steadily ahead", "", "-F---R-", [][3]int64{{0, 600, 20}, {300, 900, 35}, {590, 800, 20}, {591, 400, 20}, {592, 0, 20}, {600, 1200, 20}}},
		{"FOR in the future", hold, "--F-R-", [][3]int64{{0, 60, 35}, {0, 120, 35}, {0, 180, 35}, {0, 90, 20}, {0, 240, 20}}},
		{"a wait begun ahead ends", hold, "---", [][3]int64{{0, 3000, 35}, {10, 9, 20}}},
		{"a wait begun ahead completes", hold, "--F-", [][3]int64{{0, 3000, 35}, {10, 10, 35}, {11, 120, 35}}},
		{"a late row starts no wait", hold, "---", [][3]int64{{9000, 9000, 20}, {9001, 1800, 35}}},
		{"a late row fires without FOR", "", "-F-", [][3]int64{{9000, 9000, 20}, {9001, 1800, 35}}},
	} {
		for _, restarts := range []bool{false, true} {
			schema, s, got := load(t, "CREATE ALERT a ON s PER id WHEN temp > 30 "+c.clause+" PUBLISH TO 'a';"), newSite(), ""
			note := func() {
				all := strings.Join(s.published["a"], "")
				got += map[bool]string{true: "F"}[strings.Contains(all, "true")] + map[bool]string{true: "R"}[strings.Contains(all, "false")]
				got += map[bool]string{true: "-"}[all == ""]
				clear(s.published)
			}
			must(t, s.open(schema.Alerts, at(c.readings[0][0])))
			for _, r := range c.readings {
				b, _ := oneRow(schema, r[1], float64(r[2]))
				now := at(r[0])
				now.Trusted = true
				s.Stream("s").Observe(b, []alert.Arrival{{Moment: now}})
				if note(); restarts {
					s.Save(now)
					must(t, s.open(schema.Alerts, now))
				}
			}
			s.Tick(at(100_000))
			if note(); got != c.want {
				t.Errorf("%s, restarts %t: got %s, want %s", c.name, restarts, got, c.want)
			}
		}
	}
}

func TestKeysThatMeetWhenHaveALimitToo(t *testing.T) {
	schema, fired, warnings := load(t, "CREATE ALERT a ON s PER n WHEN temp > 30 PUBLISH TO 'a';"), 0, []string{}
	s, err := alert.Open(alert.Env{
		Store: store{}, GroupPrefix: "alert/", KeyPrefix: "k/", TallyPrefix: "r/",
		Emit: func(*alert.Alert, alert.Change) { fired++ },
		Warn: func(name, problem string) { warnings = append(warnings, name+": "+problem) },
	}, schema.Alerts, at(0))
	must(t, err)
	b := row.NewBatch(schema.Streams[0].Columns)
	for n := range int64(2*alert.MaxKeys + 10) {
		b.AppendRow([]row.Value{{}, row.TimestampValue(0), {}, row.FloatValue(35), row.IntValue(n), {}}, 1)
	}
	s.Stream("s").Observe(b, make([]alert.Arrival, b.Len()))
	for _, status := range s.Status {
		if fired != 100_000 || status.Keys != 100_000 || !strings.Contains(status.Problem, "limit of 100000") || fmt.Sprint(warnings) != "[a: "+status.Problem+"]" {
			t.Errorf("%d fired, with status %v and warnings %q", fired, status, warnings)
		}
	}
}
