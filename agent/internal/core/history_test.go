package core_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/row"
)

const dailyView = `CREATE MATERIALIZED VIEW daily AS
	SELECT room, time_bucket(INTERVAL '1 day', ts) AS day, count(*) AS n, sum(temp) AS total, max(temp) AS high
	FROM readings GROUP BY room, day HAVING count(*) % 7 <> 0
	REFRESH WHEN INTERVAL '3 hours' OR CHANGE(high) > 5;`

type dayOfRoom struct {
	room string
	day  int64
}

// model keeps the view by hand. Temperatures are whole, so its sums are exact.
type model map[dayOfRoom][3]float64

func (m model) add(room string, at int64, temp float64) {
	key := dayOfRoom{room, at / row.Day * row.Day}
	g := m[key]
	m[key] = [3]float64{g[0] + 1, g[1] + temp, math.Max(g[2], temp)}
}

func (m model) rows() (rows []string) {
	for key, g := range m {
		if int(g[0])%7 != 0 {
			rows = append(rows, fmt.Sprint(key.room, " ", row.TimestampValue(key.day), " ", g[0], g[1], g[2]))
		}
	}
	slices.Sort(rows)
	return rows
}

// Whatever the mode, power history, restarts and crashes, the view is right, its
// bounds hold, and upstream ends with each row once.
func TestAnyHistoryGivesTheSameAnswer(t *testing.T) {
	for seed := range uint64(6) {
		mode := []string{"deferred", "eager", "recompute"}[seed%3]
		t.Run(fmt.Sprint(mode, seed), func(t *testing.T) {
			t.Parallel()
			g, truth := newGateway(t, readings+dailyView, "maintenance.mode="+mode, "upstream.interval=12h"), model{}
			random := rand.New(rand.NewPCG(seed, 1))
			for step := range uint64(1200) {
				g.step(random, step, truth)
			}
			want(t, "view", g.rows("SELECT * FROM daily ORDER BY room, day"), strings.Join(truth.rows(), "; "))
			g.check(g.Sync(t.Context()))
			g.requireUpstream(truth)
			if compacted, _ := os.ReadDir(filepath.Join(g.dir, "data", "base")); len(compacted) == 0 {
				t.Error("the history never reached the base tables")
			}
		})
	}
}

func (g *gateway) step(random *rand.Rand, seq uint64, truth model) {
	room, temp := string(rune('a'+random.IntN(3))), float64(random.IntN(40))
	switch choice := random.IntN(100); {
	case choice < 50:
		at := g.wall - random.Int64N(30*row.Hour)
		truth.add(room, at, temp)
		g.measureAt(room, at, temp)
	case choice < 70:
		truth.add(room, g.wall-row.Second, temp)
		truth.add(room, g.wall, temp+1)
		g.send(room, g.block(seq, temp, temp+1))
	case choice < 88:
		g.wait(time.Duration(random.Int64N(int64(time.Hour))))
	case choice < 91:
		g.charge(float64(random.IntN(101)))
	case choice < 93:
		g.crash()
	case choice < 94:
		g.restart()
	default:
		g.requireBoundsHold(truth)
	}
}

func (g *gateway) requireBoundsHold(truth model) {
	stale := g.query("SELECT * FROM daily ORDER BY room, day", core.Stale)
	if !stale.RowsMayChange {
		want(g.t, "rows that cannot change", stale.Rows.Len(), len(truth.rows()))
	}
	if stale.Exact {
		want(g.t, "an exact answer", show(stale.Rows), strings.Join(truth.rows(), "; "))
	}
	for i, bounds := range stale.Bounds {
		values := stale.Rows.Row(i, nil)
		for k, real := range truth[dayOfRoom{values[0].S, values[1].I}] {
			if b := bounds[k]; b.Low.IsNull() || b.High.IsNull() || real < b.Low.Float() || real > b.High.Float() {
				g.t.Fatalf("row %v: %v is not within %v", values, real, b)
			}
		}
	}
}

func (g *gateway) requireUpstream(truth model) {
	type reading struct {
		Room string  `parquet:"room,optional"`
		TS   int64   `parquet:"ts,optional,timestamp(microsecond)"`
		Temp float64 `parquet:"temp,optional"`
	}
	synced := model{}
	for _, path := range g.upstreamFiles("readings") {
		for _, r := range must(parquet.ReadFile[reading](path)) {
			synced.add(r.Room, r.TS, r.Temp)
		}
	}
	want(g.t, "synced readings equal those sent", maps.Equal(synced, truth), true)

	type summary struct {
		Room  string  `parquet:"room,optional"`
		Day   int64   `parquet:"day,optional,timestamp(microsecond)"`
		N     int64   `parquet:"n,optional"`
		Total float64 `parquet:"total,optional"`
		High  float64 `parquet:"high,optional"`
	}
	var rows []string
	for _, path := range g.upstreamFiles("daily") {
		for _, s := range must(parquet.ReadFile[summary](path)) {
			rows = append(rows, fmt.Sprint(s.Room, " ", row.TimestampValue(s.Day), " ", s.N, s.Total, s.High))
		}
	}
	slices.Sort(rows)
	want(g.t, "synced view", strings.Join(rows, "; "), strings.Join(truth.rows(), "; "))
}

// A row that was uploaded and then left the view must leave upstream too, even if a crash makes the view forget both.
func TestCrashLeavesNoStaleRowUpstream(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW daily AS
		SELECT room, time_bucket(INTERVAL '1 day', ts) AS day, count(*) AS n, sum(temp) AS total, max(temp) AS high
		FROM readings GROUP BY room, day HAVING count(*) % 7 <> 0;`)
	truth := model{}
	for i := range 7 {
		truth.add("a", g.wall, 1)
		g.measure("a", 1)
		if i == 3 {
			g.check(g.Sync(t.Context()))
		}
	}
	g.crash()
	g.check(g.Sync(t.Context()))
	g.requireUpstream(truth)
}

func TestEditedViewLeavesNoOldRowsUpstream(t *testing.T) {
	view := func(keys, where string) string {
		return readings + "CREATE MATERIALIZED VIEW v AS SELECT " + keys + ", count(*) AS n FROM readings WHERE " + where + " GROUP BY ALL;"
	}
	const day = "time_bucket(INTERVAL '1 day', ts) AS day"
	g := newGateway(t, view(day, "true"))
	for temp := range 3 {
		g.measure("a", temp)
		g.wait(24 * time.Hour)
	}
	for _, edit := range []struct {
		schema string
		total  int64
	}{{view(day, "temp > 0"), 2}, {view(day, "true"), 3}, {view("room", "true"), 3}, {view(day, "temp > 1"), 1}} {
		g.schema = edit.schema
		g.restart()
		g.check(g.Sync(t.Context()))
		var total int64
		for _, path := range g.upstreamFiles("v") {
			for _, r := range must(parquet.ReadFile[struct {
				N int64 `parquet:"n,optional"`
			}](path)) {
				total += r.N
			}
		}
		want(t, edit.schema, total, edit.total)
	}
}

func TestCancelledSyncStartsNoSecondTransfer(t *testing.T) {
	g := newGateway(t, readings)
	g.measure("a", 1)
	cancel := g.Core.Sync(func(error) {})
	for g.Core.Work() {
	}
	transfer := g.Core.TakeTransfer()
	cancel(core.ErrCancelled)
	for range 3 {
		g.Core.Settle()
		g.Core.Work()
	}
	want(t, "a second transfer", g.Core.TakeTransfer(), nil)
	transfer.Run(t.Context())
	g.Core.Transferred(transfer)
	g.settle()
	want(t, "files", len(g.upstreamFiles("readings")), 1)
}
