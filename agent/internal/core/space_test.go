package core_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/mqtt"
)

var budgetSeeds = flag.Int("budget-seeds", 2, "how many histories TestAnyHistoryKeepsToTheBudget tries")

const (
	expiring = `CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 's/+', retention = '3 days');`
	// notes has rows that no compression shrinks, so that a few thousand fill a small store.
	notes = `CREATE STREAM notes (ts TIMESTAMP EVENT TIME, n BIGINT, noise TEXT) WITH (topic = 'notes');
		CREATE MATERIALIZED VIEW tally AS SELECT count(*) AS c, sum(n) AS s FROM notes;
		CREATE ALERT negative ON notes WHEN n < 0 PUBLISH TO 'negative';`
	perDayView = `CREATE MATERIALIZED VIEW per_day AS SELECT time_bucket(INTERVAL '1 day', ts) AS day, %s AS n FROM readings GROUP BY day;`
	oneRowView = `CREATE MATERIALIZED VIEW overall AS SELECT %s AS n FROM readings;`
)

func (g *gateway) measureDaily(days int) {
	for range days {
		g.measure("a", 1)
		g.wait(24 * time.Hour)
	}
}

// sendNotes sends up to count notes of 1 kB for as long as the core takes them, and returns how many it did.
func (g *gateway) sendNotes(random *rand.Rand, count int) (sent int) {
	for ; sent < count && !g.Core.Full(); sent++ {
		noise := make([]byte, 1000)
		for i := range noise {
			noise[i] = byte('#' + random.IntN(56))
		}
		g.deliver(mqtt.Message{Topic: "notes", Payload: fmt.Appendf(nil, `{"ts":%d,"n":2,"noise":"%s"}`, g.wall, noise)})
		if sent%16 == 15 {
			g.wait(time.Second)
		}
	}
	return sent
}

// cutLink puts a file where the upstream directory should be.
func (g *gateway) cutLink() (mend func()) {
	up := filepath.Join(g.dir, "up")
	g.check(os.MkdirAll(up, 0o755))
	g.check(os.Rename(up, up+"-away"))
	g.check(os.WriteFile(up, nil, 0o644))
	return func() {
		g.check(os.Remove(up))
		g.check(os.Rename(up+"-away", up))
	}
}

// upstreamTotal adds up the column n of a relation's files.
func (g *gateway) upstreamTotal(relation string) (total int64) {
	for _, path := range g.upstreamFiles(relation) {
		for _, r := range must(parquet.ReadFile[struct {
			N *int64 `parquet:"n,optional"`
		}](path)) {
			total += *r.N
		}
	}
	return total
}

func (g *gateway) bytesOnDisk() (bytes int64) {
	g.check(filepath.WalkDir(filepath.Join(g.dir, "data"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			bytes += must(entry.Info()).Size()
		}
		return err
	}))
	return bytes
}

var droppedCount = regexp.MustCompile(`^(\d+) rows of stream notes from \S+ up to \S+ were dropped to make room(.*)`)

// reportedDrops adds up the notes that status says were dropped: all, and those that were not upstream.
func (g *gateway) reportedDrops() (all, unsent int) {
	for _, text := range g.status().Store.Lost {
		if found := droppedCount.FindStringSubmatch(text); found != nil {
			rows := must(strconv.Atoi(found[1]))
			if all += rows; strings.Contains(found[2], "without") {
				unsent += rows
			}
		}
	}
	return all, unsent
}

func TestRetentionDropsWholeDaysRowByRow(t *testing.T) {
	g := newGateway(t, expiring+fmt.Sprintf(oneRowView, "count(*)"), "upstream.url=")
	g.measureAt("future", g.wall+20*row.Hour, 1)
	g.measureDaily(4) // It is noon on 5 March, so the 2nd is the first day kept.
	want(t, "held", g.rows(`SELECT day(ts), room FROM readings ORDER BY ts`), "2 future; 2 a; 3 a; 4 a")
	g.measureAt("late", noon, 1)
	g.wait(24 * time.Hour)
	want(t, "held a day later", g.rows(`SELECT day(ts), room FROM readings ORDER BY ts`), "3 a; 4 a")
	g.crash()
	want(t, "the view", g.rows(`FROM overall`), "6")
	status := g.status()
	want(t, "losses", len(status.Store.Lost), 0)
	want(t, "what the view lacks", status.Views["overall"].Incomplete, "")
}

func TestRetentionWaitsForUploadAndForBelief(t *testing.T) {
	g := newGateway(t, expiring)
	mend := g.cutLink()
	g.measureDaily(6)
	want(t, "held while offline", g.rows(`SELECT count(*) FROM readings`), "6")
	mend()
	g.check(g.Sync(t.Context()))
	want(t, "held once uploaded", g.rows(`SELECT count(*) FROM readings`), "3")
	g.check(g.Core.Close())
	g.wall += 400 * row.Day
	g.crash()
	g.wait(time.Hour)
	want(t, "held after a leap", g.rows(`SELECT count(*) FROM readings`), "3")
	g.wait(48 * time.Hour)
	want(t, "held once it is believed", g.rows(`SELECT count(*) FROM readings`), "0")
}

func TestARebuiltViewSaysWhatItLacksAndShrinksNothing(t *testing.T) {
	schema := func(n string) string { return expiring + fmt.Sprintf(perDayView+oneRowView, n, n) }
	g := newGateway(t, schema("count(*)"))
	g.measureDaily(6)
	g.check(g.Sync(t.Context()))
	g.schema = schema("10 * count(*)")
	g.restart()
	view := g.status().Views["per_day"]
	want(t, "pending rows", view.PendingRows, 3)
	if view.CompleteFrom == nil || !view.CompleteFrom.After(time.UnixMicro(noon+2*row.Day)) || view.CompleteFrom.After(time.UnixMicro(noon+3*row.Day)) {
		t.Fatalf("the view is complete from %v", view.CompleteFrom)
	}
	for range 2 {
		result := g.query(`FROM overall`, core.Fresh)
		want(t, "rebuilt", show(result.Rows), "30")
		want(t, "warned", strings.Contains(fmt.Sprint(result.Warnings), "is complete from 2026-03-0"), true)
		g.check(g.Sync(t.Context()))
		want(t, "days upstream, three old and three new", g.upstreamTotal("per_day"), 33)
		want(t, "the one file upstream", g.upstreamTotal("overall"), 6)
		g.crash()
	}
}

func TestRecomputeKeepsStateOnceRowsHaveLeft(t *testing.T) {
	g := newGateway(t, expiring+fmt.Sprintf(oneRowView, "count(*)"), "maintenance.mode=recompute")
	g.measureDaily(6)
	g.measure("a", 1)
	want(t, "held", g.rows(`SELECT count(*) FROM readings`), "4")
	want(t, "the view", g.rows(`FROM overall`), "7")
}

func TestATablesHistoryStaysShort(t *testing.T) {
	const table = `CREATE TABLE levels (id TEXT FROM TOPIC(2) PRIMARY KEY, n BIGINT) WITH (topic = 's/+');
		CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM levels;`
	g := newGateway(t, table, "upstream.url=")
	for i := range 6000 {
		if g.send(fmt.Sprint(i%3), fmt.Sprintf(`{"n":%d}`, i)); i%200 == 0 {
			g.wait(time.Second)
		}
	}
	g.schema += `CREATE MATERIALIZED VIEW anew AS SELECT sum(n), count(*) FROM levels;`
	g.restart()
	status := g.status()
	if changes := status.Views["anew"].PendingRows; changes > 4000 {
		t.Errorf("%d of 11,997 changes are still held", changes)
	}
	want(t, "the old view", g.rows(`FROM total`), "17994")
	want(t, "the new view", g.rows(`FROM anew`), "17994 3")
	want(t, "what it lacks", status.Views["anew"].Incomplete, "")
}

func TestBlockStopsIntakeUntilRowsAreUpstream(t *testing.T) {
	g := newGateway(t, notes, "store.max_size=1MiB", "store.when_full=block")
	mend, random := g.cutLink(), rand.New(rand.NewPCG(1, 1))
	sent := g.sendNotes(random, 3000)
	want(t, "state", g.status().Store.State, "blocked")
	want(t, "held", g.rows(`SELECT count(*) FROM notes`), fmt.Sprint(sent))
	g.settle()
	want(t, "messages", g.takeAlerts(), "crocoedge/gw/store blocked")
	mend()
	g.wait(2 * time.Hour)
	want(t, "state once uploaded", g.status().Store.State, "ok")
	want(t, "taken then", g.sendNotes(random, 600), 600)
	_, unsent := g.reportedDrops()
	want(t, "rows lost", unsent, 0)
}

func TestAnyHistoryKeepsToTheBudget(t *testing.T) {
	for seed := range fewerIfShort(uint64(*budgetSeeds)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { keepsToTheBudget(t, rand.New(rand.NewPCG(seed, 5))) })
	}
}

func keepsToTheBudget(t *testing.T, random *rand.Rand) {
	budget, policy := int64(1024+random.IntN(512))<<10, []string{"drop_oldest", "drop_oldest", "block"}[random.IntN(3)]
	g := newGateway(t, notes, fmt.Sprint("store.max_size=", budget), "store.when_full="+policy)
	var accepted, announced int
	g.onPublished = func(_ string, payload []byte) {
		var message struct{ Dropped []struct{ Rows int } }
		g.check(json.Unmarshal(payload, &message))
		for _, dropped := range message.Dropped {
			announced += dropped.Rows
		}
	}
	mend := g.cutLink()
	for range 24 {
		accepted += g.sendNotes(random, random.IntN(200))
		switch random.IntN(8) {
		case 0:
			g.crash()
		case 1:
			g.restart()
		case 2:
			g.charge([]float64{5, 20, 100}[random.IntN(3)])
		case 3:
			g.wait(time.Duration(random.IntN(180)) * time.Minute)
		case 4:
			if mend != nil {
				mend()
				mend = nil
			} else {
				mend = g.cutLink()
			}
		}
		if bytes := g.bytesOnDisk() + g.status().Store.ReserveBytes; bytes > budget {
			t.Fatalf("the store has %d bytes of %d", bytes, budget)
		}
	}
	if mend != nil {
		mend()
	}
	g.check(g.Sync(t.Context()))
	g.crash()
	want(t, "the view", g.rows(`FROM tally`), fmt.Sprint(accepted, 2*accepted))
	dropped, unsent := g.reportedDrops()
	want(t, "rows held", g.rows(`SELECT count(*) FROM notes`), fmt.Sprint(accepted-dropped))
	want(t, "rows announced as dropped", announced, dropped)
	// Rows that were staged when they were dropped are reported as unsent, and still arrive.
	if upstream := int(g.upstreamTotal("notes") / 2); upstream < accepted-unsent || upstream > accepted {
		t.Errorf("%d rows are upstream, of %d accepted and %d reported as lost", upstream, accepted, unsent)
	}
	if policy == "block" && unsent > 0 || policy != "block" && dropped == 0 {
		t.Errorf("%s dropped %d rows of %d, %d of them unsent", policy, dropped, accepted, unsent)
	}
}
