//go:build fleet && linux

// Package fleet is the test behind `make fleet`: many gateways sync to one bucket, which DuckDB and Spark then read.
package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const (
	gateways = 100
	// abreast gateways share a stretch of time, and upload at once.
	abreast = 10
	prefix  = "fleet"
	stream  = `CREATE STREAM readings (room TEXT FROM TOPIC(2), metric TEXT FROM TOPIC(3), ts TIMESTAMP EVENT TIME, value DOUBLE) WITH (topic = 'home/+/+');`
)

// views have groups that span gateways, so that only a true merge gives the source's answer.
var views = []struct{ name, keys, exact, floats, query string }{
	{"hourly", "room metric hour", "n low high", "total mean", `SELECT room, metric, time_bucket(INTERVAL '1 hour', ts) AS hour,
		count(*) AS n, sum(value) AS total, avg(value) AS mean, min(value) AS low, max(value) AS high FROM readings GROUP BY ALL`},
	{"spread", "room metric", "since latest", "mean deviation variance", `SELECT room, metric, min(ts) AS since, arg_max(value, ts) AS latest,
		avg(value) AS mean, stddev(value) AS deviation, var_pop(value) AS variance FROM readings GROUP BY ALL`},
	{"drift", "room", "warm", "slope fit", `SELECT room, count(*) FILTER (WHERE value > 21) AS warm,
		regr_slope(value, epoch(ts) / 86400) AS slope, corr(value, epoch(ts)) AS fit FROM readings WHERE metric = 'Temperature' GROUP BY room`},
	{"middle", "metric", "rooms", "typical", `SELECT metric, count(DISTINCT room) AS rooms, median(value) AS typical FROM readings GROUP BY metric`},
}

func TestFleetGivesTheSourcesAnswer(t *testing.T) {
	schema := stream
	for _, view := range views {
		schema += fmt.Sprintf("\nCREATE MATERIALIZED VIEW %s AS %s;", view.name, view.query)
	}
	s3, reader := rig.StartS3(t), rig.NewAgent(t, schema)
	syncFleet(t, schema, s3)
	t.Logf("%d gateways put %d objects", gateways, s3.Download(prefix, reader.Upstream))
	s3.Kill()

	relations := []string{"readings"}
	for _, view := range views {
		relations = append(relations, view.name+"_fleet")
	}
	for _, engine := range []struct {
		name string
		// run writes each relation as Parquet into a folder of its name under out.
		run func(t *testing.T, script string, relations []string, out string)
	}{{"duckdb", runDuckDB}, {"spark", runSpark}} {
		t.Run(engine.name, func(t *testing.T) {
			out := t.TempDir()
			engine.run(t, reader.Command("upstream-sql", "--engine", engine.name).Output(), relations, out)
			requireSourcesAnswer(t, func(relation string) string {
				return "read_parquet(" + rig.Quote(filepath.Join(out, relation, "*.parquet")) + ")"
			})
		})
	}
}

func gatewayName(i int) string {
	if i%5 < 3 {
		return "raspberrypi"
	}
	return fmt.Sprintf("barn é=%d", i)
}

// syncFleet deals the readings out. The first gateway is reflashed half-way, in the middle of a day.
func syncFleet(t *testing.T, schema string, s3 *rig.S3) {
	messages := rig.AsJSON(rig.SmartHome(t))
	replay := func(agent *rig.Agent, share []rig.Message) *rig.Process {
		return agent.Command("replay", "--input", rig.WriteCapture(t, slices.Values(share)))
	}
	number := 0
	for stretch := range slices.Chunk(messages, len(messages)/(gateways/abreast)+1) {
		var shares [abreast][]rig.Message
		for i, m := range stretch {
			shares[i%abreast] = append(shares[i%abreast], m)
		}
		var running []*rig.Process
		for _, share := range shares {
			agent := rig.NewAgent(t, schema, s3.Settings(prefix)...).Set("gateway=" + gatewayName(number))
			if number++; number == 1 {
				replay(agent, share[:len(share)/2]).Output()
				rig.Must(t, os.RemoveAll(agent.Data))
				share = share[len(share)/2:]
			}
			running = append(running, replay(agent, share))
		}
		for _, process := range running {
			process.Output()
		}
	}
}

func requireSourcesAnswer(t *testing.T, table func(relation string) string) {
	source := rig.SmartHomeSource(t)
	rig.SameRows(t, "readings", "room, metric, ts, value", table("readings"), source)
	counts := rig.DuckDB(t, "SELECT count(*) AS n, count(DISTINCT _store) AS stores, count(DISTINCT _gateway) AS names FROM "+table("readings"))[0]
	if counts["stores"] != float64(gateways+1) || counts["names"] != float64(gateways*2/5+1) {
		t.Fatalf("got %v", counts)
	}
	t.Logf("%v readings from %v stores under %v names equal the source's", counts["n"], counts["stores"], counts["names"])
	for _, view := range views {
		got := table(view.name + "_fleet")
		rig.SameGroups(t, view.name, strings.Fields(view.keys), strings.Fields(view.exact), strings.Fields(view.floats),
			got, "(WITH readings AS "+source+" "+view.query+")")
		t.Logf("%s: %v groups equal the source's", view.name, rig.DuckDB(t, "SELECT count(*) AS n FROM "+got)[0]["n"])
	}
}

func runDuckDB(t *testing.T, script string, relations []string, out string) {
	for _, relation := range relations {
		script += fmt.Sprintf("COPY %s TO %s (FORMAT parquet, PER_THREAD_OUTPUT);\n", relation, rig.Quote(filepath.Join(out, relation)))
	}
	rig.DuckDB(t, script)
}
