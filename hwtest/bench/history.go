//go:build linux

package main

import (
	"flag"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

var (
	historyRows = flag.Int("history.rows", 50_000_000, "the rows that the history scenario records")
	historyFlat = flag.Bool("history.flat", false, "record the history on a flat battery, so that it all stays in the log")
)

const (
	historyDays, historyDevices, historyBlockRows = 90, 100, 250
	drainTargetMB, restartTargetMillis            = 40, 1000

	// The view has no REFRESH, so nothing refreshes it before the drain.
	historySchema = `
CREATE STREAM readings (device TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, seq BIGINT, temp DOUBLE, humidity DOUBLE)
  WITH (topic = 'sensors/+/env');
CREATE TABLE limits (device TEXT PRIMARY KEY, high DOUBLE);
CREATE MATERIALIZED VIEW daily AS ` + historyDaily + `readings GROUP BY 1, 2;
CREATE ALERT hot ON readings PER device WHEN temp > 80 PUBLISH TO 'alerts/{device}';`
	historyDaily = `SELECT device, time_bucket(INTERVAL '1 day', ts) AS day, count(*) AS n, sum(seq) AS seqs,
  sum(seq * seq) AS squares, avg(temp) AS temp, avg(humidity) AS humidity FROM `
)

// history is readings that follow from their numbers, so that DuckDB can make them again.
type history struct {
	rows                     int
	startMillis, everyMillis int64
}

func newHistory(rows int) history {
	const span = historyDays * 24 * time.Hour
	each := max(1, rows/historyDevices)
	return history{each * historyDevices, time.Now().Add(-span - time.Minute).UnixMilli(), span.Milliseconds() / int64(each)}
}

func (h history) blocks(b *bench) iter.Seq[rig.Message] {
	return func(yield func(rig.Message) bool) {
		var encoders [historyDevices]*clientpush.Encoder
		for n := range int64(h.rows) {
			device, seq, noise := n%historyDevices, n/historyDevices, n*n%1000003
			at, e := time.UnixMilli(h.startMillis+seq*h.everyMillis), encoders[device]
			if e == nil {
				var err error
				e, err = clientpush.NewEncoder(1, "ts", "seq", "temp", "humidity")
				rig.Must(b, err)
				encoders[device] = e
			}
			rig.Must(b, e.Add(at, seq, float64(1500+noise%1500)/100, float64(300+noise%401)/10))
			if full := e.Len() == historyBlockRows || n >= int64(h.rows-historyDevices); full &&
				!yield(rig.Message{Topic: fmt.Sprintf("sensors/dev%d/env", device), At: at, Payload: e.Flush()}) {
				return
			}
		}
	}
}

// table is the same readings in DuckDB.
func (h history) table() string {
	return fmt.Sprintf(`(SELECT 'dev' || (i %% %[1]d) AS device, i // %[1]d AS seq, epoch_ms(%[2]d + seq * %[3]d) AS ts,
		(1500 + i * i %% 1000003 %% 1500) / 100 AS temp, (300 + i * i %% 1000003 %% 401) / 10 AS humidity FROM range(%[4]d) r(i))`,
		historyDevices, h.startMillis, h.everyMillis, h.rows)
}

func benchHistory(b *bench) {
	h := newHistory(*historyRows)
	agent := rig.NewAgent(b, historySchema, "store.max_size=20GB", "upstream.interval=1d")
	if *historyFlat {
		agent.SetBattery(5)
	}
	offline := *agent
	replay := offline.Set("upstream.url=").Command("replay", "--input", rig.WriteCapture(b, h.blocks(b)))
	outlast(replay)
	b.figure("rows", float64(h.rows), fmt.Sprintf("over %d days", historyDays))
	b.figure("CPU to record them", replay.CPU().Seconds(), "s")
	b.figure("store", folderBytes(agent.Data)/megabyte, "MB")

	// A plain file where the upstream directory should be makes every upload fail.
	rig.Must(b, os.WriteFile(agent.Upstream, nil, 0o600))
	reportRestart(b, "restart after a clean stop", agent)
	if status := agent.Status(); status.Streams["readings"].Rows != h.rows || status.Upstream.Uploads > 0 {
		b.Fatalf("before the drain: %+v", status)
	}
	agent.Kill()
	reportRestart(b, "restart after kill -9", agent)
	agent.Stop()

	rig.Must(b, os.Remove(agent.Upstream))
	if *historyFlat {
		agent.SetBattery(90)
	}
	agent.Start()
	outlast(agent.Command("sync"))
	b.under("peak resident, draining", float64(agent.PeakResidentBytes())/megabyte, drainTargetMB, "MB")
	b.figure("CPU for the drain", agent.CPUSoFar().Seconds(), "s")
	b.figure("upstream", folderBytes(agent.Upstream)/megabyte, fmt.Sprintf("MB in %d files", len(rig.Files(agent.Upstream))))
	h.check(b, agent)
}

// outlast waits for a program to succeed, for longer than the rig would.
func outlast(p *rig.Process) {
	for giveUp := time.Now().Add(time.Hour); !p.Ended() && time.Now().Before(giveUp); {
		time.Sleep(100 * time.Millisecond)
	}
	p.Output()
}

func reportRestart(b *bench, name string, agent *rig.Agent) {
	began := time.Now()
	agent.Start()
	b.under(name, float64(time.Since(began).Microseconds())/1000, restartTargetMillis, "ms")
	b.figure("  CPU", float64(agent.CPUSoFar().Microseconds())/1000, "ms")
	b.figure("  peak resident", float64(agent.PeakResidentBytes())/megabyte, "MB")
}

func folderBytes(dir string) (bytes float64) {
	_ = filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			bytes += float64(info.Size())
		}
		return nil
	})
	return bytes
}

func (h history) check(b *bench, agent *rig.Agent) {
	daily := func(rows string) string { return "(" + historyDaily + rows + " GROUP BY 1, 2)" }
	expected := filepath.Join(b.TempDir(), "expected.parquet")
	rig.DuckDB(b, "COPY "+daily(h.table())+" TO "+rig.Quote(expected))
	same := func(what, got, want string) {
		rig.SameGroups(b, what, []string{"device", "day"}, []string{"n", "seqs", "squares"}, []string{"temp", "humidity"}, got, want)
	}
	// DuckDB takes ts to have a time zone, which would make its buckets take minutes.
	same("synced rows", daily("(SELECT * REPLACE (make_timestamp(epoch_us(ts)) AS ts) FROM "+agent.Synced("readings")+")"), rig.Quote(expected))
	same("synced view", agent.Synced("daily"), rig.Quote(expected))

	day := time.UnixMilli(h.startMillis).UTC().AddDate(0, 0, historyDays/2).Format(time.DateOnly)
	query := strings.Trim(daily("readings WHERE ts::DATE = '"+day+"'"), "()")
	before := agent.CPUSoFar()
	same("a query on one day", agent.Table("--fresh", query), "(FROM "+rig.Quote(expected)+" WHERE day::DATE = '"+day+"')")
	b.figure("CPU for a query on one day", float64((agent.CPUSoFar()-before).Microseconds())/1000, "ms")
	agent.Stop()
}
