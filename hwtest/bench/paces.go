//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const (
	// paceGoal is the views' latency, as a percentage of one batch.
	paceGoal = 10

	pacedStream = `CREATE STREAM readings (room TEXT FROM TOPIC(2), metric TEXT FROM TOPIC(3), ts TIMESTAMP EVENT TIME, value DOUBLE)
		WITH (topic = 'home/+/+', sync = false);`
)

var pacedViews = []struct{ name, columns, query string }{
	{"above_ten", "n, total", `SELECT count(*) AS n, round(sum(value), 2) AS total FROM readings WHERE value > 10`},
	{"above_mean", "n, total", `SELECT count(*) AS n, round(sum(value), 2) AS total FROM readings WHERE value > (SELECT avg(value) FROM readings)`},
	{"shares", "room, metric, hour, share", `WITH hourly AS (SELECT room, metric, hour(ts) AS hour, count(*) AS n FROM readings GROUP BY ALL)
		SELECT room, metric, hour, n * 1000000 // (SELECT count(*) FROM readings) AS share FROM hourly`},
	{"busiest", "room, metric, n", `WITH totals AS (SELECT room, metric, count(*) AS n FROM readings GROUP BY ALL)
		SELECT room, metric, n FROM totals WHERE n = (SELECT max(n) FROM totals)`},
}

// pacedWork is what status says of a view's pace.
type pacedWork struct {
	EarlyRuns float64 `json:"early_runs"`
	Work      float64
	MostFinal float64 `json:"most_final_work"`
	CPU       float64 `json:"cpu_seconds"`
}

// benchPaces holds the planner against the cheapest fixed pace whose largest refresh meets the same goal.
func benchPaces(b *bench) {
	capture := rig.WriteCapture(b, slices.Values(rig.AsJSON(rig.SmartHome(b))))
	paces := []string{"1", "4", "8", "12", "16", "64", "auto"}
	runs := map[string]map[string]pacedWork{}
	for _, pace := range paces {
		runs[pace] = replayAtPace(b, capture, pace)
	}
	for _, v := range pacedViews {
		batch, planned := runs["1"][v.name], runs["auto"][v.name]
		fmt.Printf("  %s: one batch a week is %.0f operator rows and %.3f s of CPU in all\n", v.name, batch.Work, batch.CPU)
		var best pacedWork
		for _, pace := range paces {
			w := runs[pace][v.name]
			left := 100 * w.MostFinal / batch.MostFinal
			fmt.Printf("    pace %-5s%5.0f early runs, %5.2f× the work, %5.2f× the CPU, at most %5.1f%% left\n", pace, w.EarlyRuns, w.Work/batch.Work, w.CPU/batch.CPU, left)
			if pace != "auto" && left <= paceGoal && (best.Work == 0 || w.Work < best.Work) {
				best = w
			}
		}
		if best.Work == 0 {
			b.Fatalf("no fixed pace meets the goal for %s", v.name)
		}
		b.under("left by the planner", 100*planned.MostFinal/batch.MostFinal, paceGoal, "%")
		b.under("its work, of the best fixed pace's", 100*planned.Work/best.Work, 120, "%")
		b.figure("its CPU, of that pace's", 100*planned.CPU/best.CPU, "%")
	}
}

// replayAtPace checks the answers too.
func replayAtPace(b *bench, capture, pace string) map[string]pacedWork {
	schema := pacedStream
	for _, v := range pacedViews {
		schema += fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s REFRESH WHEN INTERVAL '7 days' WITH (latency = '%d%%', sync = false);", v.name, v.query, paceGoal)
	}
	agent, file := rig.NewAgent(b, schema, "maintenance.pace="+pace), filepath.Join(b.TempDir(), "status.json")
	replayOnOneCore(b, agent, "--input", capture, "--status", file)
	var status struct {
		Views map[string]struct{ Pace pacedWork }
	}
	rig.Must(b, json.Unmarshal([]byte(rig.Read(b, file)), &status))
	work := map[string]pacedWork{}
	for _, v := range pacedViews {
		work[v.name] = status.Views[v.name].Pace
		if pace == "auto" {
			truth := "(" + strings.ReplaceAll(v.query, "readings", rig.SmartHomeSource(b)) + ")"
			rig.SameRows(b, v.name, v.columns, agent.Table("--fresh", "SELECT * FROM "+v.name), truth)
		}
	}
	return work
}
