package core_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/crocoedge/crocoedge/internal/httpclient"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/sink"
)

const (
	countsByDay  = `CREATE MATERIALIZED VIEW by_day AS SELECT time_bucket(INTERVAL '1 day', ts) AS day, count(*) AS n FROM readings GROUP BY ALL;`
	countsByRoom = `CREATE MATERIALIZED VIEW by_room AS SELECT room, count(*) AS n FROM readings GROUP BY ALL;`
)

// uplink is a directory behind a link that can fail, and that counts.
type uplink struct {
	sink.Sink
	g *gateway
	// down fails a put before it is stored, and deaf after.
	down, deaf bool
	// forbidden, if set, starts the names that it refuses.
	forbidden string
	// tries has the time of each put, and wakeUps the relations put before each hang-up.
	tries         []int64
	wakeUps       []string
	current       []string
	wire, allWire int64
}

func newLinked(t *testing.T, schema string, settings ...string) (*gateway, *uplink) {
	g := newGateway(t, schema, settings...)
	l := &uplink{g: g}
	g.through = func(to sink.Sink) sink.Sink {
		l.Sink, l.wire = to, 0
		return l
	}
	g.restart()
	return g, l
}

func (l *uplink) Put(ctx context.Context, name string, body io.ReadSeeker, size int64) error {
	l.tries, l.wire, l.allWire = append(l.tries, l.g.Now().Wall), l.wire+size, l.allWire+size
	if l.down {
		return errors.New("no carrier")
	}
	if l.forbidden != "" && strings.HasPrefix(name, l.forbidden) {
		return httpclient.Permanent(errors.New("forbidden"))
	}
	relation, _, _ := strings.Cut(name, "/")
	l.current = append(l.current, relation)
	before, _ := os.ReadFile(filepath.Join(l.g.dir, "up", name))
	l.g.check(l.Sink.Put(ctx, name, body, size))
	if relation == "readings" && before != nil && !slices.Equal(tempsIn(before), tempsIn(must(os.ReadFile(filepath.Join(l.g.dir, "up", name))))) {
		l.g.t.Errorf("%s was overwritten with other rows", name)
	}
	if l.deaf {
		return errors.New("no reply")
	}
	return nil
}

func (l *uplink) WireBytes() int64 { return l.wire }

func (l *uplink) Hangup() {
	l.wakeUps, l.current = append(l.wakeUps, strings.Join(slices.Compact(l.current), " ")), nil
}

func tempsIn(file []byte) (all []float64) {
	for _, r := range must(parquet.Read[struct {
		Temp float64 `parquet:"temp,optional"`
	}](bytes.NewReader(file), int64(len(file)))) {
		all = append(all, r.Temp)
	}
	return all
}

// sentTemps returns how many readings are upstream, and how many of those differ.
func (g *gateway) sentTemps() [2]int {
	var all []float64
	for _, path := range g.upstreamFiles("readings") {
		all = append(all, tempsIn(must(os.ReadFile(path)))...)
	}
	slices.Sort(all)
	return [2]int{len(all), len(slices.Compact(all))}
}

// sentCount adds up a relation's column n upstream.
func (g *gateway) sentCount(relation string) (total int64) {
	for _, path := range g.upstreamFiles(relation) {
		for _, r := range must(parquet.ReadFile[struct {
			N int64 `parquet:"n,optional"`
		}](path)) {
			total += r.N
		}
	}
	return total
}

func (g *gateway) spooled(pattern string) []string {
	return must(filepath.Glob(filepath.Join(g.dir, "data/outgoing/v1", pattern, "*.parquet")))
}

// noise sends a block of readings that all differ, and do not compress.
func (g *gateway) noise(random *rand.Rand, seq, rows int) {
	values := make([]float64, rows)
	for i := range values {
		values[i] = random.Float64()
	}
	g.send("a", g.block(uint64(seq), values...))
}

func TestAllThatIsNearlyDueSharesAWakeUp(t *testing.T) {
	g, l := newLinked(t, readings+strings.Replace(countsByRoom, ";", " WITH (sync_interval = '70 minutes');", 1))
	for i := range 19 {
		g.measure("a", i)
		g.wait(10 * time.Minute)
	}
	want(t, "wake-ups", strings.Join(l.wakeUps, "; "), "by_room readings; by_room readings; by_room readings")
}

func TestALocalStreamsViewsGoUp(t *testing.T) {
	g := newGateway(t, strings.Replace(readings, "'s/+'", "'s/+', sync = false", 1)+countsByRoom)
	g.measure("a", 1)
	g.wait(2 * time.Hour)
	want(t, "files of the stream", len(g.upstreamFiles("readings")), 0)
	want(t, "the view", g.sentCount("by_room"), 1)
}

func TestDailyUploadsGiveOneFileADay(t *testing.T) {
	g := newGateway(t, readings, "upstream.interval=24h")
	for i := range 13 {
		g.wait(6*time.Hour + time.Minute)
		g.measure("a", i)
	}
	want(t, "files", len(g.upstreamFiles("readings")), 3)
	want(t, "rows", g.sentTemps(), [2]int{9, 9})
}

func TestAnOutageLeavesRowsBehindTheirCursor(t *testing.T) {
	g, l := newLinked(t, readings+countsByDay)
	l.down = true
	for i := range 48 {
		g.measure("a", i)
		g.wait(time.Hour)
	}
	want(t, "files that wait", len(g.spooled("*")), 2)
	if len(l.tries) > 48*8+20 {
		t.Errorf("%d tries", len(l.tries))
	}
	l.down, l.wakeUps = false, nil
	g.measureAt("a", noon-row.Day, 99)
	g.wait(20 * time.Minute)
	want(t, "wake-ups", strings.Join(l.wakeUps, "; "), "by_day readings")
	want(t, "rows", g.sentTemps(), [2]int{49, 49})
	want(t, "the late row's files", len(g.upstreamFiles("readings/dt=2026-02-28"))+len(g.upstreamFiles("by_day/dt=2026-02-28")), 2)
	want(t, "files: the one tried, and one for each day", len(g.upstreamFiles("readings")), 5)
	want(t, "the view", g.sentCount("by_day"), 49)
}

func TestABacklogGoesInBoundedPieces(t *testing.T) {
	g, l := newLinked(t, readings, "upstream.budget=400KB/hour", "upstream.interval=1m")
	g.charge(5)
	random := rand.New(rand.NewPCG(1, 1))
	for seq := range 40 {
		g.noise(random, seq, 300)
	}
	g.charge(100)
	for range 30 {
		g.wait(time.Minute)
		if waiting := g.spooled("*"); len(waiting) > 1 {
			t.Fatalf("%d files wait", len(waiting))
		}
	}
	want(t, "rows", g.sentTemps(), [2]int{12000, 12000})
	if mean := l.allWire / int64(len(l.tries)); mean < 3000 || mean > 14000 {
		t.Errorf("files have %d bytes on average", mean)
	}
}

func TestGatewaysWithOneClockRetryApart(t *testing.T) {
	var times [2][]int64
	for i := range times {
		g, l := newLinked(t, readings)
		l.down = true
		g.measure("a", 1)
		g.wait(2 * time.Hour)
		times[i] = l.tries
	}
	if times[0][0] != times[1][0] || times[0][5] == times[1][5] {
		t.Errorf("tries at %v", times)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	var puts atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		puts.Add(1)
		w.Header().Set("Retry-After", "7200")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	g := newGateway(t, readings, "upstream.url="+server.URL)
	g.measure("a", 1)
	g.wait(179 * time.Minute)
	want(t, "puts within the wait", puts.Load(), 1)
	g.wait(2 * time.Minute)
	want(t, "puts after it", puts.Load(), 2)
}

func TestLostRepliesAndCrashesDoubleNothing(t *testing.T) {
	g, l := newLinked(t, readings+countsByDay)
	random := rand.New(rand.NewPCG(2, 1))
	for i := range 60 {
		l.down, l.deaf = random.IntN(4) == 0, random.IntN(3) == 0
		g.measureAt("a", g.wall-random.Int64N(2)*row.Day, i)
		g.wait(time.Duration(random.IntN(40)) * time.Minute)
		switch waiting := g.spooled("*"); random.IntN(4) {
		case 0:
			g.crash()
		case 1:
			if len(waiting) > 0 {
				g.check(os.Truncate(waiting[random.IntN(len(waiting))], 100))
			}
		}
	}
	l.down, l.deaf = false, false
	g.check(g.Sync(t.Context()))
	want(t, "rows", g.sentTemps(), [2]int{60, 60})
	want(t, "the view", g.sentCount("by_day"), 60)
	want(t, "losses", len(g.status().Store.Lost), 0)
}

func TestADamagedFileWithoutItsRowsIsReported(t *testing.T) {
	g, l := newLinked(t, readings+countsByRoom)
	l.down = true
	g.measure("a", 1)
	want(t, "sync fails", g.Sync(t.Context()) != nil, true)
	g.check(os.Truncate(g.spooled("*by_room")[0], 100))
	l.down, g.schema = false, readings
	g.restart()
	want(t, "the error", strings.Contains(g.status().Upstream.LastError, "damaged"), true)
	want(t, "files", fmt.Sprint(len(g.upstreamFiles("by_room")), len(g.upstreamFiles("readings"))), "0 1")
	want(t, "the loss", strings.HasPrefix(strings.Join(g.status().Store.Lost, ""), "by_room/"), true)
	g.check(g.Sync(t.Context()))
}

func TestAShortBudgetSendsViewsAndHoldsRows(t *testing.T) {
	g, l := newLinked(t, readings+countsByRoom, "upstream.budget=60KB/day")
	random := rand.New(rand.NewPCG(3, 1))
	for hour := range 11 {
		g.noise(random, hour, 500)
		g.wait(time.Hour + time.Second)
		if hour%3 == 0 {
			g.wall -= 30 * row.Minute // A step back credits nothing twice.
			g.crash()
			g.wait(30 * time.Minute)
		}
		if most := int64(2000 + 2450*(hour+1)); l.allWire > most {
			t.Fatalf("after %d hours, %d bytes are spent of %d", hour+1, l.allWire, most)
		}
	}
	status := g.status().Upstream
	want(t, "used", status.Budget.UsedBytes, l.allWire)
	want(t, "the view", g.sentCount("by_room"), 5500)
	if sent := g.sentTemps()[0]; sent == 0 || sent == 5500 || !strings.Contains(status.WaitingFor, "budget") {
		t.Errorf("%d rows are sent, and the rest wait for %q", sent, status.WaitingFor)
	}
	g.check(g.Sync(t.Context()))
	want(t, "rows after a sync", g.sentTemps(), [2]int{5500, 5500})
	want(t, "used after a sync", g.status().Upstream.Budget.UsedBytes, l.allWire)
}

func TestAFileLargerThanTheBudgetGoesInTheEnd(t *testing.T) {
	g, _ := newLinked(t, readings, "upstream.budget=5KB/day")
	g.noise(rand.New(rand.NewPCG(4, 1)), 0, 1000)
	g.wait(3 * time.Hour)
	want(t, "rows at first", g.sentTemps()[0], 0)
	g.wait(24 * time.Hour)
	want(t, "rows after a day", g.sentTemps()[0], 1000)
}

func TestFailedTriesAreCharged(t *testing.T) {
	g, l := newLinked(t, readings, "upstream.budget=30KB/day")
	l.down = true
	g.measure("a", 1)
	g.wait(11 * time.Hour)
	if b := g.status().Upstream.Budget; b.UsedBytes != l.allWire || b.UsedBytes > b.AllowedBytes || len(l.tries) < 5 {
		t.Errorf("%d tries took %d bytes: %+v", len(l.tries), l.allWire, b)
	}
}

func TestARenamedGatewayDoublesNoRow(t *testing.T) {
	g := newGateway(t, readings+countsByDay+countsByRoom+"CREATE TABLE sizes (n BIGINT PRIMARY KEY);")
	for i, name := range []string{"gw", "barn", "shed", "gw"} {
		g.settings = append(g.settings, "gateway="+name)
		g.restart()
		g.measureAt("a", noon-int64(i%2)*row.Day, i)
		g.exec("INSERT INTO sizes VALUES (%d)", 1<<i)
		g.check(g.Sync(t.Context()))
		want(t, name, fmt.Sprint(g.sentCount("by_day"), g.sentCount("by_room"), g.sentCount("sizes")), fmt.Sprint(i+1, i+1, 2<<i-1))
	}
}

func TestCopiesOfAStoreOverwriteNoRows(t *testing.T) {
	for name, c := range map[string]struct {
		hardware  string
		wiped     bool
		viewFiles int
	}{"reflashed": {"board-1", true, 2}, "cloned": {"board-2", false, 2}, "restored": {"board-1", false, 1}} {
		g, _ := newLinked(t, readings+countsByRoom)
		g.hardware = []string{"board-1"}
		g.restart()
		data, image := filepath.Join(g.dir, "data"), t.TempDir()
		if !c.wiped {
			g.check(os.CopyFS(image, os.DirFS(data)))
		}
		g.measure("a", 1)
		g.check(g.Sync(t.Context()))
		g.kill()
		g.check(errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(image))))
		g.hardware = []string{c.hardware}
		g.start()
		g.wait(time.Second)
		g.measure("a", 2)
		g.check(g.Sync(t.Context()))
		want(t, name+": rows", g.sentTemps(), [2]int{2, 2})
		want(t, name+": the view's files", len(g.upstreamFiles("by_room")), c.viewFiles)
	}
}

func TestAnAlertsUploadWaitsForNothingButDoesNotSpin(t *testing.T) {
	g, l := newLinked(t, readings+countsByRoom+`CREATE ALERT hot ON readings WHEN temp > 0 PUBLISH TO 'hot' WITH (sync = true);`, "upstream.budget=1KB/month")
	g.charge(5)
	g.measure("a", 1)
	want(t, "wake-ups", strings.Join(l.wakeUps, "; "), "readings")
	for i := range 100 {
		g.measure("a", -2-i)
		g.measure("a", 2+i)
		g.wait(5 * time.Second)
	}
	l.down = true
	g.wait(10 * time.Minute)
	g.kill()
	l.down = false
	g.start()
	want(t, "rows", g.sentTemps(), [2]int{201, 201})
	if len(l.wakeUps) > 30 {
		t.Errorf("%d wake-ups", len(l.wakeUps))
	}
}

func TestAnotherEndpointIsAnotherDestination(t *testing.T) {
	g := newGateway(t, readings+countsByRoom, "upstream.url=s3://bucket", "upstream.endpoint=http://127.0.0.1:1")
	up := &uplink{g: g, Sink: must(sink.Open(sink.Config{URL: filepath.Join(g.dir, "up")}))}
	g.through = func(sink.Sink) sink.Sink { return up }
	g.restart()
	g.measure("a", 1)
	for _, endpoint := range []string{"http://127.0.0.1:1", "http://127.0.0.1:1/", "http://127.0.0.1:2"} {
		g.settings = append(g.settings, "upstream.endpoint="+endpoint)
		g.restart()
		g.check(g.Sync(t.Context()))
	}
	want(t, "wake-ups", strings.Join(up.wakeUps, "; "), "by_room readings; by_room")
}

func TestTheBudgetOutlivesAFalseLeap(t *testing.T) {
	for _, lasts := range []time.Duration{time.Hour, 2 * aDay} {
		b := newBoard(t, readings, noon, true, "upstream.budget=30MB/month")
		b.wait(time.Minute)
		b.step(390 * aDay)
		b.report("x", 1)
		b.wait(lasts)
		b.status()
		b.synchronise()
		b.wait(2 * aDay)
		budget := b.status().Upstream.Budget
		want(t, "the period's end", budget.PeriodEnds.Format(time.DateOnly), "2026-04-01")
		want(t, "no more than the days' share is allowed", budget.AllowedBytes < 6e6, true)
	}
}
