//go:build integration && linux

package hwtest

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const mergedSchema = `
CREATE STREAM readings (room TEXT, ts TIMESTAMP EVENT TIME, temp DOUBLE, big DOUBLE, n BIGINT, "it's ""ok""" BOOLEAN %s) WITH (topic = 'r');
CREATE TABLE rooms (room TEXT PRIMARY KEY, floor BIGINT) WITH (topic = 'rooms');
`

// mergedViews are a name, the number of keys that start each row, and a SELECT.
var mergedViews = []struct {
	name  string
	keys  int
	query string
}{
	{"hourly", 2, `SELECT room, time_bucket(INTERVAL '6 hours', ts) AS slot, avg(temp) AS mean, count(*) AS n, sum(n) AS total FROM readings GROUP BY ALL`},
	{"spread", 1, `SELECT room, stddev(big) AS sd, var_pop(temp) AS v, round(avg(n), 3) AS mean, max(temp) - min(temp) AS span FROM readings GROUP BY room`},
	{"lines", 1, `SELECT room, regr_slope(temp, big) AS a, regr_intercept(temp, n) AS b, corr(temp, big) AS c, covar_samp(big, n) AS d, regr_r2(temp, n) AS e FROM readings GROUP BY room`},
	{"Picks-é", 1, `SELECT room, arg_max(temp, ts) AS a, first(temp ORDER BY n DESC, ts) FILTER (WHERE n > 97) AS b, last(n ORDER BY ts) AS c,
		bool_and("it's ""ok""") AS "all ok", avg(temp) FILTER (WHERE n > 98) AS d FROM readings GROUP BY room`},
	{"whole", 0, `SELECT var_samp(big) AS v, min(ts) AS since, count(temp) AS n FROM readings`},
	{"floors", 1, `SELECT floor, avg(temp) AS mean FROM readings JOIN rooms USING (room) GROUP BY floor`},
	{"middle", 2, `SELECT floor, date_trunc('day', ts) AS day, median(temp) AS m, count(DISTINCT n) AS kinds FROM readings JOIN rooms USING (room) GROUP BY ALL`},
	{"busy", 1, `SELECT n, count(*) AS c FROM readings WHERE room LIKE 'r%' GROUP BY n HAVING count(*) > 9`},
	{"top", 1, `SELECT room, sum(n) AS total FROM readings GROUP BY room ORDER BY total DESC LIMIT 2`},
}

func TestUpstreamSQLGivesTheCentralAnswerInDuckDB(t *testing.T) {
	t.Parallel()
	views := ""
	for _, view := range mergedViews {
		views += fmt.Sprintf("CREATE MATERIALIZED VIEW %q AS %s;\n", view.name, view.query)
	}
	upstream := filepath.Join(t.TempDir(), "it's [a] fleet*")
	var rooms, all []rig.Message
	start, random := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), rand.New(rand.NewPCG(5, 5))
	for room := range 5 {
		rooms = append(rooms, rig.Message{At: start, Topic: "rooms", Payload: fmt.Appendf(nil, `{"room":"r%d","floor":%d}`, room, room/2)})
	}
	replay := func(agent *rig.Agent, messages []rig.Message) *rig.Agent {
		agent.Command("replay", "--input", rig.WriteCapture(t, func(yield func(rig.Message) bool) {
			for _, m := range append(rooms[:len(rooms):len(rooms)], messages...) {
				yield(m)
			}
		})).Output()
		return agent
	}
	for gateway, rows := range []int{700, 200, 3} {
		var messages []rig.Message
		for i := range rows {
			at, temp := start.Add(time.Duration(i*240+gateway)*time.Second), fmt.Sprint(20+float64(gateway)*3+random.NormFloat64())
			if i%7 == 1 {
				temp = "null"
			}
			messages = append(messages, rig.Message{At: at, Topic: "r", Payload: fmt.Appendf(nil, `{"room":"r%d","ts":%d,"temp":%s,"big":%v,"n":%d,"it's \"ok\"":%t}`,
				random.IntN(5), at.Unix(), temp, 1e9+(float64(gateway)+random.NormFloat64())/100, random.IntN(100), random.IntN(300) > 0)})
		}
		// One gateway still has a column that the schema has since lost.
		schema := fmt.Sprintf(mergedSchema, []string{"", ", old TEXT", ""}[gateway]) + views
		replay(rig.NewAgent(t, schema, "upstream.url="+upstream), messages)
		all = append(all, messages...)
	}
	central := replay(rig.NewAgent(t, fmt.Sprintf(mergedSchema, ", fresh DOUBLE")+views), all)
	script := central.Command("upstream-sql", "--engine", "DuckDB", "--url", upstream).Output()
	equal(t, "views merged from states", strings.Count(script, "from the partial states"), 6)
	equal(t, "views from raw rows", strings.Count(script, "from the raw rows"), 3)
	equal(t, "rows with no value in a new column", fmt.Sprint(rig.DuckDB(t, script+"SELECT count(*) AS n FROM readings WHERE fresh IS NULL")), "[map[n:903]]")
	for _, view := range mergedViews {
		order := strings.Join([]string{"1", "2"}[:max(1, view.keys)], ", ")
		want := central.Query("--fresh", fmt.Sprintf("SELECT * FROM %q ORDER BY %s", view.name, order))
		got := rig.DuckDB(t, fmt.Sprintf("%sSELECT * FROM %q ORDER BY %s", script, view.name+"_fleet", order))
		if len(got) != len(want.Rows) || len(got) == 0 || len(got[0]) != len(want.Columns) {
			t.Fatalf("%s: got %v, want %v", view.name, got, want)
		}
		for i, values := range want.Rows {
			for c, value := range values {
				if column := want.Columns[c]; !sameAnswer(got[i][column], value) {
					t.Errorf("%s, row %d, %s: got %v, want %v", view.name, i, column, got[i][column], value)
				}
			}
		}
	}
}

// sameAnswer compares a value in DuckDB's JSON with one in ours: numbers to 1e-9 of their size.
func sameAnswer(got, want any) bool {
	if x, ok := want.(float64); ok {
		y, ok := got.(float64)
		return ok && max(x-y, y-x) <= 1e-9*max(x, -x)
	}
	if text, ok := got.(string); ok && strings.HasSuffix(text, "+00") {
		got = strings.NewReplacer(" ", "T", "+00", "Z").Replace(text)
	}
	return fmt.Sprint(got) == fmt.Sprint(want)
}
