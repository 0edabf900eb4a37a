//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const stateSources = `
CREATE STREAM readings (room TEXT FROM TOPIC(2), metric TEXT FROM TOPIC(3), ts TIMESTAMP EVENT TIME, value DOUBLE) WITH (topic = 'home/+/+');
CREATE TABLE limits (metric TEXT FROM TOPIC(2) PRIMARY KEY, most DOUBLE) WITH (topic = 'limits/+');`

// stateViews has each kind of join. In them, DAY(x), HOUR(x) and SLOT(x) are buckets of x.ts.
var stateViews = [][2]string{
	{"dew_point", `SELECT t.room, DAY(t) AS day, max(t.value - (100 - h.value) / 5) AS x FROM readings t JOIN readings h
		ON t.room = h.room AND SLOT(t) = SLOT(h) WHERE t.metric = 'Temperature' AND h.metric = 'Humidity' GROUP BY ALL`},
	{"thermostat_error", `SELECT t.room, DAY(t) AS day, max(abs(t.value - v.value)) AS x FROM readings t JOIN readings v
		ON t.room = v.room AND v.ts BETWEEN t.ts - INTERVAL '10 minutes' AND t.ts
		WHERE t.metric = 'Temperature' AND v.metric = 'ThermostatTemperature' GROUP BY ALL`},
	{"muggy", `SELECT t.room, DAY(t) AS day, max(t.value * h.value / (1 + b.value)) AS x FROM readings t
		JOIN readings h ON t.room = h.room AND SLOT(t) = SLOT(h) JOIN readings b ON h.room = b.room AND SLOT(h) = SLOT(b)
		WHERE t.metric = 'Temperature' AND h.metric = 'Humidity' AND b.metric = 'Brightness' GROUP BY ALL`},
	{"outdoors", `SELECT t.room, count(*) AS x FROM readings t JOIN readings o ON HOUR(t) = HOUR(o)
		WHERE t.metric = 'Temperature' AND o.metric = 'OutdoorTemperature' GROUP BY ALL`},
	{"breaches", `SELECT r.room, DAY(r) AS day, count(*) AS x FROM readings r JOIN limits l ON r.metric = l.metric AND r.value > l.most GROUP BY ALL`},
	{"too_cold", `SELECT t.room, DAY(t) AS day, max(s.value - t.value) AS x FROM (SELECT * FROM readings WHERE metric = 'Temperature') t
		ASOF JOIN (SELECT * FROM readings WHERE metric = 'SetpointHistory') s ON t.room = s.room AND t.ts >= s.ts GROUP BY ALL`},
}

func spellBuckets(query string) string {
	for name, width := range map[string]string{"DAY": "1 day", "HOUR": "1 hour", "SLOT": "30 minutes"} {
		for _, alias := range "thbor" {
			query = strings.ReplaceAll(query, fmt.Sprintf("%s(%c)", name, alias), fmt.Sprintf("time_bucket(INTERVAL '%s', %c.ts)", width, alias))
		}
	}
	return query
}

// stateRun is a replay of the views. Its CPU time is what it took above one without them.
type stateRun struct {
	agent  *rig.Agent
	cpu    float64
	memory struct {
		State   float64 `json:"state_bytes"`
		Spilled float64 `json:"spilled_bytes"`
	}
}

// stateReplayer returns a function that replays the readings under some settings.
func stateReplayer(b *bench, readings []rig.Reading) func(settings ...string) stateRun {
	schema, start := stateSources, time.Unix(readings[0].Unix, 0)
	for _, v := range stateViews {
		schema += fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s REFRESH WHEN INTERVAL '30 minutes';", v[0], spellBuckets(v[1]))
	}
	capture := rig.WriteCapture(b, slices.Values(append([]rig.Message{
		{Topic: "limits/Humidity", Payload: []byte(`{"most":70}`), At: start},
		{Topic: "limits/Temperature", Payload: []byte(`{"most":22}`), At: start},
	}, rig.AsJSON(readings)...)))
	replay := func(schema string, settings ...string) (run stateRun) {
		run.agent = rig.NewAgent(b, schema, append(settings, "upstream.url=")...)
		run.cpu = replayOnOneCore(b, run.agent, "--input", capture).CPU().Seconds()
		status := struct{ Memory any }{&run.memory}
		rig.Must(b, json.Unmarshal([]byte(run.agent.Command("status", "--format", "json").Output()), &status))
		return run
	}
	idle := replay(stateSources).cpu
	b.figure(fmt.Sprint(len(readings), " rows, no views, CPU"), idle*1000, "ms")
	return func(settings ...string) stateRun {
		run := replay(schema, settings...)
		run.cpu -= idle
		return run
	}
}

func benchState(b *bench) {
	const unlimited = "memory.state=4GiB"
	readings := rig.SmartHome(b)
	replay := stateReplayer(b, readings)
	all := replay(unlimited)
	quarter := replay(fmt.Sprintf("memory.state=%.0f", all.memory.State/4))
	b.figure("keeping all, state", all.memory.State/megabyte, "MB")
	b.figure("keeping all, refresh CPU", all.cpu*1000, "ms")
	b.figure("a quarter, state", quarter.memory.State/megabyte, "MB")
	b.figure("a quarter, spilled", quarter.memory.Spilled/megabyte, "MB")
	b.under("a quarter, refresh CPU", quarter.cpu/all.cpu, 2, "× keep-all")
	b.figure("keeping all, resident", residentAtRest(b, all.agent)/megabyte, "MB")
	b.figure("a quarter, resident", residentAtRest(b, quarter.agent)/megabyte, "MB")
	checkStateViews(b, quarter.agent)
	b.under("a quarter, state", 100*quarter.memory.State/replay("maintenance.mode=eager").memory.State, 25, "% of eager")

	// The cost of recompute grows with the square of the time.
	replay = stateReplayer(b, readings[:len(readings)/20])
	quarter = replay(fmt.Sprintf("memory.state=%.0f", replay(unlimited).memory.State/4))
	b.figure("recompute, refresh CPU", replay("maintenance.mode=recompute").cpu/quarter.cpu, "× a quarter")
}

// residentAtRest starts the agent on its store, and returns its resident memory once that has stopped falling.
func residentAtRest(b *bench, agent *rig.Agent) (resident float64) {
	defer agent.Start().Stop()
	for last := 0.0; last == 0 || resident < last; {
		time.Sleep(2 * time.Second)
		last = resident
		_, rest, _ := strings.Cut(rig.Read(b, fmt.Sprintf("/proc/%d/status", agent.PID())), "VmRSS:")
		_, err := fmt.Sscan(rest, &resident)
		rig.Must(b, err)
	}
	return resident * 1024
}

func checkStateViews(b *bench, agent *rig.Agent) {
	with := "(WITH readings AS " + rig.SmartHomeSource(b) + ", limits(metric, most) AS (VALUES ('Humidity', 70), ('Temperature', 22)) "
	for _, v := range stateViews {
		rig.SameRows(b, v[0], "room, round(x::DOUBLE + 1e-7, 4)", agent.Table("--fresh", "SELECT * FROM "+v[0]), with+spellBuckets(v[1])+")")
	}
}
