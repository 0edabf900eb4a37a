//go:build integration && linux

package hwtest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// counterSchema is for tests that number their messages.
const counterSchema = `
CREATE STREAM readings (device TEXT FROM TOPIC(2), n BIGINT) WITH (topic = 'count/+');
CREATE ALERT negative ON readings PER device WHEN n < 0 PUBLISH TO 'alerts/negative/{device}';`

// newAgent commits early, so that no test waits a second for its last rows.
func newAgent(t *testing.T, schema string, settings ...string) *rig.Agent {
	t.Helper()
	return rig.NewAgent(t, schema, "store.commit_interval=100ms").Set(settings...)
}

func equal[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func send(t *testing.T, device *rig.Client, messages []rig.Message) {
	t.Helper()
	rig.Must(t, device.Send(slices.Values(messages)))
}

func numbered(n int) string { return fmt.Sprintf(`{"n":%d}`, n) }

// storedNumbers returns the n of every row of counterSchema, in order.
func storedNumbers(agent *rig.Agent) (numbers []int) {
	for _, row := range agent.Query("--fresh", "SELECT n FROM readings ORDER BY n").Rows {
		numbers = append(numbers, int(row[0].(float64)))
	}
	return numbers
}

func requireNumbers(t *testing.T, agent *rig.Agent, want ...int) {
	t.Helper()
	agent.WaitRows("readings", len(want))
	if got := storedNumbers(agent); !slices.Equal(got, want) {
		t.Fatalf("the stream holds %v, want %v", got, want)
	}
}

func waitAlerts(t *testing.T, alerts *rig.Alerts, name, state string, count int) {
	t.Helper()
	rig.Wait(t, fmt.Sprintf("%s to be %s %d times", name, state, count), func() bool { return alerts.Count(name, state) >= count })
}

// totalsSelect has a row for each sensor, so later readings change rows and add none.
const totalsSelect = `SELECT room, metric, count(*) AS n, sum(value) AS total, avg(value) AS mean, min(value) AS low, max(value) AS high
	FROM readings GROUP BY room, metric`

// requireBoundsHold checks a stale answer to totalsSelect against DuckDB over the true readings.
func requireBoundsHold(t *testing.T, stale rig.Result, readings string) {
	t.Helper()
	equal(t, "exact", stale.Exact, false)
	equal(t, "rows with bounds", len(stale.Bounds), len(stale.Rows))
	truth := map[[2]any]map[string]any{}
	for _, row := range rig.DuckDB(t, "WITH readings AS "+readings+" "+totalsSelect) {
		truth[[2]any{row["room"], row["metric"]}] = row
	}
	if len(truth) != len(stale.Rows) && !stale.RowsMayChange {
		t.Fatalf("the answer has %d rows of %d, and says that none may appear", len(stale.Rows), len(truth))
	}
	outdated := 0
	for i, row := range stale.Rows {
		for c := 2; c < len(stale.Columns); c++ {
			column := stale.Columns[c]
			want, bounds := truth[[2]any{row[0], row[1]}][column].(float64), stale.Bounds[i][column]
			if bounds[0] == nil || bounds[1] == nil {
				t.Fatalf("%v: %s is unbounded", row, column)
			}
			// DuckDB's sums are rounded as they go.
			slack := 1e-9 * max(1, want, -want)
			if want < *bounds[0]-slack || want > *bounds[1]+slack {
				t.Fatalf("%v: %s is truly %v, outside [%v, %v]", row, column, want, *bounds[0], *bounds[1])
			}
			if column == "n" && row[c] != want {
				outdated++
			}
		}
	}
	if outdated == 0 {
		t.Fatal("no row was out of date, so the bounds were not tested")
	}
}
