//go:build integration && linux

package hwtest

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func TestAParentMergesTwoChildrenThroughAKill(t *testing.T) {
	t.Parallel()
	const stream = `CREATE STREAM counts (n BIGINT) WITH (topic = 'at/{gateway}');`
	parentPort, farPort := rig.ReservePort(t), rig.ReservePort(t)
	parentURL := rig.URL("tcp", parentPort)
	parent := rig.NewAgent(t, stream+`
		CREATE MATERIALIZED VIEW totals AS SELECT n % 2 AS odd, count(*) AS readings, sum(n) AS total, avg(n) AS mean, var_pop(n) AS variance
		FROM counts GROUP BY odd HAVING count(*) > 20 REFRESH WHEN INTERVAL '100 milliseconds' WITH (fleet = true);`,
		"gateway=hq", "mqtt.broker="+rig.URL("embedded", parentPort), `fleet.children=["near", "far", "lost"]`).Start()
	// One child shares its parent's broker. The other has its own, and calls when it has something to say.
	near := rig.NewAgent(t, stream, "gateway=near", "mqtt.broker="+parentURL, "fleet.parent=hq").Start()
	far := rig.NewAgent(t, stream, "gateway=far", "mqtt.broker="+rig.URL("embedded", farPort), "fleet.parent=hq",
		"fleet.via=up", "outputs.up.url="+parentURL, "outputs.up.connect=on_demand").Start()

	sent := 0
	publish := func(url, gateway string, count int) {
		var messages []rig.Message
		for range count {
			messages, sent = append(messages, rig.Message{Topic: "at/" + gateway, Payload: []byte(numbered(sent))}), sent+1
		}
		send(t, rig.Dial(t, url), messages)
	}
	// The readings are 0 to sent-1, so the even ones and the odd ones are each evenly spaced.
	awaitAll := func() {
		t.Helper()
		n := float64(sent / 2)
		want := [][]float64{{0, n, n * (n - 1), n - 1, (n*n - 1) / 3}, {1, n, n * n, n, (n*n - 1) / 3}}
		parent.WaitUntil(fmt.Sprint("the parent to have ", want), func() bool {
			got := parent.Query("--fresh", "SELECT * FROM totals ORDER BY odd").Rows
			for i := range min(len(got), len(want)) {
				for c, value := range want[i] {
					if !sameAnswer(got[i][c], value) {
						return false
					}
				}
			}
			return len(got) == len(want)
		})
	}
	publish(parentURL, "hq", 10)
	publish(parentURL, "near", 31)
	publish(rig.URL("tcp", farPort), "far", 19)
	awaitAll()

	publish(rig.URL("tcp", farPort), "far", 25)
	far.Kill()
	publish(parentURL, "near", 7)
	far.Start()
	publish(rig.URL("tcp", farPort), "far", 8)
	awaitAll()
	near.Stop()

	var status struct {
		Fleet struct {
			Children []struct{ Gateway, State string }
		}
	}
	rig.Must(t, json.Unmarshal([]byte(parent.Command("status", "--format", "json").Output()), &status))
	equal(t, "children", fmt.Sprint(status.Fleet.Children), "[{far ok} {lost missing} {near ok}]")

	parent.Sync()
	script := parent.Command("upstream-sql").Output()
	equal(t, "readings upstream", fmt.Sprint(rig.DuckDB(t, script+"SELECT sum(n)::INT AS n FROM counts")), "[map[n:45]]")
	equal(t, "the view upstream", fmt.Sprint(rig.DuckDB(t, script+"SELECT sum(readings)::INT AS n FROM totals")), "[map[n:100]]")
}
