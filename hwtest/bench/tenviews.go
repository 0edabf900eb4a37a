//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const homeStream = `CREATE STREAM readings (room TEXT FROM TOPIC(2), metric TEXT FROM TOPIC(3), ts TIMESTAMP EVENT TIME, value DOUBLE)
  WITH (topic = 'home/+/+', sync = false);
`

// homeView is a view whose SELECT DuckDB takes as it stands.
type homeView struct {
	name, query string
	// keys and numbers name its columns. CHANGE watches the first number.
	keys, numbers string
}

// homeViews are what a dashboard of the flat might show: running figures, buckets, HAVING, a top-k, joins and a subquery.
var homeViews = []homeView{
	{"means", `SELECT room, metric, avg(value) AS mean, count(*) AS n FROM readings GROUP BY room, metric`, "room metric", "mean n"},
	{"extremes", `SELECT room, metric, max(value) AS high, min(value) AS low FROM readings GROUP BY room, metric`, "room metric", "high low"},
	{"daily", `SELECT room, time_bucket(INTERVAL '1 day', ts) AS slot, avg(value) AS mean, min(value) AS low, max(value) AS high
		FROM readings WHERE metric = 'Temperature' GROUP BY room, slot`, "room slot", "mean low high"},
	{"hourly", `SELECT time_bucket(INTERVAL '1 hour', ts) AS slot, avg(value) AS mean
		FROM readings WHERE metric = 'Temperature' GROUP BY slot`, "slot", "mean"},
	{"weekly", `SELECT metric, date_trunc('week', ts) AS slot, avg(value) AS mean, sum(value) AS total
		FROM readings GROUP BY metric, slot`, "metric slot", "mean total"},
	{"damp", `SELECT room, count(*) AS n FROM readings WHERE metric = 'Humidity' AND value > 60
		GROUP BY room HAVING count(*) >= 10`, "room", "n"},
	{"brightest", `SELECT room, avg(value) AS mean FROM readings WHERE metric = 'Brightness'
		GROUP BY room ORDER BY mean DESC LIMIT 3`, "room", "mean"},
	{"zones", `SELECT zone, metric, avg(value) AS mean FROM readings JOIN (VALUES ('Bathroom', 'wet'), ('Toilet', 'wet'), ('Kitchen', 'wet'),
		('Room1', 'dry'), ('Room2', 'dry'), ('Room3', 'dry')) AS rooms(room, zone) USING (room) GROUP BY zone, metric`, "zone metric", "mean"},
	{"comfort", `SELECT room, avg(CASE WHEN value BETWEEN 18 AND 24 THEN 100 ELSE 0 END) AS share
		FROM readings WHERE metric = 'Temperature' GROUP BY room`, "room", "share"},
	{"relative", `SELECT room, avg(value) / (SELECT avg(value) FROM readings WHERE metric = 'Humidity') AS ratio
		FROM readings WHERE metric = 'Humidity' GROUP BY room`, "room", "ratio"},
}

func homeSchema(views []homeView) string {
	schema := homeStream
	for _, v := range views {
		schema += fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s\n  REFRESH WHEN INTERVAL '30 minutes' OR CHANGE(%s) > 10 PERCENT WITH (sync = false);\n",
			v.name, v.query, strings.Fields(v.numbers)[0])
	}
	return schema
}

// benchTenViews plays the flat on its own clock, with a message every 27 s, and then as fast as a busy gateway gets messages.
func benchTenViews(b *bench) {
	messages := rig.AsJSON(rig.SmartHome(b))
	compareModes(b, "own clock", messages, "eager", true)
	// The cost of recompute grows with the square of the length, so a part understates it.
	compareModes(b, "first week", messages[:len(messages)/13], "recompute", false)
	end := messages[len(messages)-1].At
	for i := range messages {
		messages[i].At = end.Add(time.Duration(i) * time.Millisecond)
	}
	compareModes(b, "1,000/s", messages, "eager", true)
}

// compareModes uploads nothing, since that costs the same in every mode.
func compareModes(b *bench, title string, messages []rig.Message, baseline string, whole bool) {
	capture := rig.WriteCapture(b, slices.Values(messages))
	source := rig.SmartHomeSource(b)
	if !whole {
		source = fmt.Sprintf("(FROM %s ORDER BY ts, room, metric LIMIT %d)", source, len(messages))
	}
	// The least of several runs is the one that other processes disturbed least.
	run := func(views []homeView, mode string) (seconds float64) {
		var agent *rig.Agent
		for i := 0; i < 3 && (i == 0 || mode != "recompute"); i++ {
			agent = rig.NewAgent(b, homeSchema(views), "maintenance.mode="+mode)
			if spent := replayOnOneCore(b, agent, "--input", capture).CPU().Seconds(); i == 0 || spent < seconds {
				seconds = spent
			}
		}
		checkHomeViews(b, agent, views, mode, source, len(messages))
		return seconds
	}
	bare, deferred, other := run(nil, "deferred"), run(homeViews, "deferred"), run(homeViews, baseline)
	b.figure(title+": no views, CPU", bare*1000, "ms")
	b.figure(title+": deferred, CPU", deferred*1000, "ms")
	b.figure(title+": "+baseline+", CPU", other*1000, "ms")
	b.figure(title+": whole process", other/deferred, "× deferred")
	b.atLeast(title+": above no views", (other-bare)/(deferred-bare), 10, "× deferred")
}

func checkHomeViews(b *bench, agent *rig.Agent, views []homeView, mode, source string, messages int) {
	status := agent.Status()
	for _, v := range views {
		if done := int64(status.Views[v.name].Refreshes); mode == "eager" && done < int64(messages) {
			b.Fatalf("eager refreshed %s %d times for %d messages", v.name, done, messages)
		}
		truth := "(WITH readings AS " + source + " " + v.query + ")"
		rig.SameGroups(b, mode+": "+v.name, strings.Fields(v.keys), nil, strings.Fields(v.numbers), agent.Table("--fresh", "SELECT * FROM "+v.name), truth)
	}
}
