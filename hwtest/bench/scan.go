//go:build linux

package main

import (
	"flag"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

var (
	scanRows = flag.Int("scan.rows", 10_000_000, "the rows that the scan scenario records")
	scanKeep = flag.String("scan.keep", "", "a folder in which the scan scenario leaves its stores, or finds them from an earlier run")
)

const (
	scanDevices, scanBlockRows, scanEvery = 200, 250, 30 * time.Second
	scanRuns                              = 3
	scanTargetRatio, scanTargetMB         = 3, 64

	scanSchema = `
CREATE STREAM readings (
  device TEXT, ts TIMESTAMP EVENT TIME, seq BIGINT, temp DOUBLE, humidity DOUBLE,
  pressure DOUBLE, battery_volts DOUBLE, rssi BIGINT, status TEXT, fw TEXT
) WITH (topic = 'sensors/+/env');
CREATE STREAM filler (noise TEXT) WITH (topic = 'filler');`
	scanCalls = "count(*) AS n, avg(temp) AS mean, min(temp) AS low, max(temp) AS high FROM readings"
)

// A scanQuery's first columns are its keys.
type scanQuery struct {
	name, sql string
	keys      []string
}

var scanQueries = []scanQuery{
	{"by device", "SELECT device, " + scanCalls + " GROUP BY 1", []string{"device"}},
	{"by device and hour", "SELECT device, time_bucket(INTERVAL '1 hour', ts) AS hour, " + scanCalls + " GROUP BY 1, 2", []string{"device", "hour"}},
	{"filtered by text", "SELECT device, " + scanCalls + " WHERE status <> 'ok' OR device LIKE '%7' GROUP BY 1", []string{"device"}},
}

// The order of the rows decides how well grouping and compression do, so both extremes are measured.
func benchScan(b *bench) {
	for _, order := range []struct {
		name    string
		senders int
	}{{"interleaved", 1}, {"in-blocks", scanDevices}} {
		agent := scanStore(b, order.name, order.senders)
		files := filepath.Join(agent.Data, "base", "readings")
		fmt.Printf("  %d rows %s, in %.0f MB of Parquet\n", *scanRows, order.name, folderBytes(files)/megabyte)
		readings := "read_parquet(" + rig.Quote(filepath.Join(files, "*.parquet")) + ")"
		rig.SameRows(b, "the rows in Parquet", "*", "(SELECT count(*) FROM "+readings+")", fmt.Sprintf("(SELECT %d)", *scanRows))
		answers := make([]string, len(scanQueries))
		for i, q := range scanQueries {
			answers[i] = q.compare(b, agent, readings)
		}
		agent.Start()
		for i, q := range scanQueries {
			q.askRunning(b, agent, answers[i])
		}
		b.under("    peak resident", float64(agent.PeakResidentBytes())/megabyte, scanTargetMB, "MB")
		agent.Stop()
	}
}

func scanStore(b *bench, name string, senders int) *rig.Agent {
	agent := rig.NewAgent(b, scanSchema, "store.max_size=20GB", "upstream.url=", "memory.cache=0")
	if *scanKeep != "" {
		kept := filepath.Join(*scanKeep, name)
		rig.Must(b, os.MkdirAll(kept, 0o700))
		rig.Must(b, os.Symlink(kept, agent.Data))
	}
	if _, err := os.Stat(filepath.Join(agent.Data, "base")); err != nil {
		outlast(agent.Command("replay", "--input", rig.WriteCapture(b, scanBlocks(b, senders))))
	}
	return agent
}

// scanBlocks has each device read every 30 seconds. With one sender the devices take turns row by row, as
// messages of one reading would leave them. Filler follows, so that every reading moves from the log into Parquet.
func scanBlocks(b *bench, senders int) iter.Seq[rig.Message] {
	return func(yield func(rig.Message) bool) {
		random, rows := rand.New(rand.NewPCG(10, 0)), *scanRows
		at := time.Now().Add(-time.Duration(rows/scanDevices)*scanEvery - time.Hour).Truncate(time.Hour)
		encoders := make([]*clientpush.Encoder, senders)
		for i := range encoders {
			var err error
			encoders[i], err = clientpush.NewEncoder(1, "device", "ts", "seq", "temp", "humidity", "pressure", "battery_volts", "rssi", "status", "fw")
			rig.Must(b, err)
		}
		noisy := func(mean, spread, scale float64) float64 {
			return math.Round((mean+spread*random.NormFloat64())*scale) / scale
		}
		for n := range rows {
			device, seq, status := n%scanDevices, n/scanDevices, "ok"
			if at = at.Add(scanEvery / scanDevices); random.IntN(100) == 0 {
				status = "degraded"
			}
			sun := math.Sin(2 * math.Pi * float64(at.Unix()%86400) / 86400)
			e := encoders[device%senders]
			rig.Must(b, e.Add("sensor-"+strconv.Itoa(1000+device), at.Add(time.Duration(random.IntN(100))*time.Millisecond), seq,
				noisy(15+float64(device%13)+4*sun, 0.3, 100), noisy(55-10*sun, 2, 10), noisy(1013, 1, 10),
				noisy(3.9, 0.01, 1000), -60-random.IntN(20), status, "2.4.1"))
			if full := e.Len() == scanBlockRows || n >= rows-senders; full &&
				!yield(rig.Message{Topic: fmt.Sprintf("sensors/%d/env", device%senders), At: at.Add(time.Second), Payload: e.Flush()}) {
				return
			}
		}
		for range 1500 {
			noise := []byte(`{"noise":"`)
			for range 500 {
				noise = strconv.AppendUint(noise, random.Uint64(), 36)
			}
			if !yield(rig.Message{Topic: "filler", At: at.Add(time.Second), Payload: append(noise, `"}`...)}) {
				return
			}
		}
	}
}

// compare takes the best of several runs in turn, each a whole process that prints CSV.
func (q scanQuery) compare(b *bench, agent *rig.Agent, readings string) (got string) {
	pinned := *agent
	pinned.Program = slices.Concat(onOneCore(b), agent.Program)
	ask := func(a *rig.Agent) *rig.Process { return a.Command("query", "--format", "csv", q.sql) }
	// DuckDB takes ts to have a time zone, which would make its buckets several times slower.
	sql := "COPY (WITH readings AS (SELECT * REPLACE (make_timestamp(epoch_us(ts)) AS ts) FROM " + readings + ") " + q.sql + ") TO '/dev/stdout' (HEADER)"
	var ours, theirs, alone, paired []float64
	var want, gotPaired string
	for range scanRuns {
		p := ask(&pinned)
		got = p.Output()
		ours, alone = append(ours, p.CPU().Seconds()), append(alone, p.Wall.Seconds())
		p = ask(agent)
		gotPaired = p.Output()
		paired = append(paired, p.Wall.Seconds())
		p = rig.Start(b, append(onOneCore(b), "duckdb", "-init", os.DevNull, "-bail", "-c", "SET autoinstall_known_extensions = false; SET threads = 1; "+sql)...)
		want = p.Output()
		theirs = append(theirs, p.CPU().Seconds())
	}
	table := func(csv string) string {
		return "read_csv(" + rig.Quote(rig.Write(b, "answer.csv", csv)) + ", header = true)"
	}
	rig.SameGroups(b, q.name, q.keys, []string{"n", "low", "high"}, []string{"mean"}, table(got), table(want))
	if gotPaired != got {
		b.Fatalf("%s: a second core changes the answer", q.name)
	}
	b.figure("  "+q.name, 1000*slices.Min(ours), fmt.Sprintf("ms of CPU for %d groups; DuckDB %.0f ms", strings.Count(got, "\n")-1, 1000*slices.Min(theirs)))
	b.under("    against DuckDB", 100*slices.Min(ours)/slices.Min(theirs), 100*scanTargetRatio, "%")
	b.under("    peak resident", float64(ask(&pinned).WatchPeak())/megabyte, scanTargetMB, "MB")
	if runtime.NumCPU() > 1 {
		b.figure("    with a second core", 1000*slices.Min(paired), fmt.Sprintf("ms by the clock, against %.0f ms", 1000*slices.Min(alone)))
		b.under("      peak resident", float64(ask(agent).WatchPeak())/megabyte, scanTargetMB, "MB")
	}
	return got
}

func (q scanQuery) askRunning(b *bench, agent *rig.Agent, want string) {
	before := agent.CPUSoFar()
	if agent.Command("query", "--format", "csv", q.sql).Output() != want {
		b.Fatalf("%s: a running agent gives another answer", q.name)
	}
	b.figure("  running agent, "+q.name, 1000*(agent.CPUSoFar()-before).Seconds(), "ms of its CPU")
}
