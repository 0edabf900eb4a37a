package core_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/mqtt"
)

const lastDays = "SELECT time_bucket(INTERVAL '1 hour', ts), avg(temp) FROM readings WHERE room = 'a' AND ts > now() - INTERVAL '2 days' GROUP BY 1"

// newCachingGateway has three days of readings from three rooms.
func newCachingGateway(t *testing.T, schema string, settings ...string) *gateway {
	g := newGateway(t, schema, append([]string{"upstream.url=", "memory.cache=1MiB"}, settings...)...)
	g.wait(7 * time.Minute)
	g.fill(3*row.Day, 3000)
	return g
}

// fill sends readings whose times lie evenly in a span up to now.
func (g *gateway) fill(span int64, count int) {
	for room := range 3 {
		var readings []string
		for i := room; i < count; i += 3 {
			readings = append(readings, fmt.Sprintf(`{"ts":%d,"temp":%d.%d}`, g.wall-span*int64(count-1-i)/int64(count), 15+i%7, i%100))
		}
		g.deliver(mqtt.Message{Topic: "s/" + "abc"[room:room+1], Payload: []byte("[" + strings.Join(readings, ",") + "]")})
	}
}

func (g *gateway) repeat(query string, times int) {
	for range times {
		g.rows(query)
	}
}

// reads returns what EXPLAIN says of the cache.
func (g *gateway) reads(query string) string {
	_, lines, _ := strings.Cut(g.rows("EXPLAIN "+query), "cache: ")
	return lines
}

func wantPart(t *testing.T, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s: got %q, want %q in it", what, text, part)
	}
}

func TestARepeatedQueryLeavesAResultThatServesItsKin(t *testing.T) {
	g := newCachingGateway(t, readings+"CREATE TABLE rooms (room TEXT, zone TEXT);")
	g.repeat(lastDays, 1)
	want(t, "kept after one query", g.status().Cache.Bytes, 0)
	g.repeat(lastDays, 5)
	for what, query := range map[string]string{
		"another constant": strings.Replace(lastDays, "'a'", "'b'", 1),
		"a shorter range":  strings.Replace(lastDays, "2 days", "5 hours", 1),
		"a coarser bucket": strings.Replace(lastDays, "1 hour", "1 day", 1),
		"a join":           "SELECT zone, sum(temp) FROM readings JOIN rooms USING (room) WHERE ts >= today() GROUP BY zone",
	} {
		wantPart(t, what, g.reads(query), "reads roll-up of readings by time_bucket(INTERVAL '1 hour', ts), room from 2026-02-27T00:00:00Z")
	}
	want(t, "a finer bucket", g.reads(strings.Replace(lastDays, "1 hour", "1 minute", 1)), "")

	before := g.status().Cache
	g.wait(time.Minute)
	g.measure("a", 1000)
	wantPart(t, "after a new row", g.rows(lastDays), " 508.")
	if after := g.status().Cache; after.Hits != before.Hits+1 || after.Misses != before.Misses {
		t.Errorf("catching up took the cache from %+v to %+v", before, after)
	}
	g.reload(g.schema + "CREATE TABLE other (n BIGINT);")
	wantPart(t, "after a reload", g.reads(lastDays), "roll-up")
	g.reload(strings.Replace(g.schema, "temp DOUBLE", "spare TEXT, temp DOUBLE", 1))
	want(t, "after the stream has changed", g.reads(lastDays), "")
	g.restart()
	want(t, "hits after a restart", g.status().Cache.Hits, before.Hits+1)
}

func TestASlidingRangeLetsGoOfOldRows(t *testing.T) {
	const query = "SELECT time_bucket(INTERVAL '1 minute', ts), count(*) FROM readings WHERE ts >= today() - 3 GROUP BY 1"
	g, plain := newCachingGateway(t, readings, "cache.policy=lru"), newCachingGateway(t, readings, "memory.cache=0")
	g.repeat(query, 2)
	before := g.status().Cache.Bytes
	g.wait(2 * aDay)
	plain.wait(2 * aDay)
	for range 130 {
		g.rows(strings.Replace(query, "time_bucket(INTERVAL '1 minute', ts)", "hour(ts)", 1))
	}
	wantPart(t, "what is left", g.reads(query), "from 2026-02-28")
	want(t, "it has shrunk", g.status().Cache.Bytes < before, true)
	want(t, "the answer", g.rows(query) == plain.rows(query), true)
}

func TestAViewAnswersWithoutBeingRefreshed(t *testing.T) {
	const view = "CREATE MATERIALIZED VIEW daily AS SELECT ts::DATE AS day, room, avg(temp) AS mean FROM readings GROUP BY ALL;"
	const query = "SELECT room, sum(temp), avg(temp) FROM readings WHERE room <> 'b' GROUP BY room"
	g, plain := newCachingGateway(t, readings+view), newCachingGateway(t, readings, "memory.cache=0")
	g.rows("FROM daily")
	g.measure("a", 0.1)
	plain.measure("a", 0.1)
	want(t, "EXPLAIN", g.reads(query), "reads the view daily, and the 1 rows pending for it")
	want(t, "the answer", g.rows(query), plain.rows(query))
	status := g.status()
	want(t, "hits", status.Cache.Hits, 1)
	want(t, "rows still pending", status.Views["daily"].PendingRows, 1)
}

func TestAViewThatOutlivesRowsAnswersOnlyForTimesThatAreWhole(t *testing.T) {
	const view = "CREATE MATERIALIZED VIEW daily AS SELECT date_trunc('day', ts) AS day, count(*) AS n FROM readings GROUP BY ALL"
	const recent, all = "SELECT count(*) FROM readings WHERE ts >= today() - 1", "SELECT count(*) FROM readings"
	for name, schema := range map[string]string{
		"the view's retention":   readings + view + " WITH (retention = '2 days');",
		"the stream's retention": strings.Replace(readings, "'s/+'", "'s/+', retention = '2 days'", 1) + view + ";",
	} {
		g, plain := newCachingGateway(t, schema), newCachingGateway(t, schema, "memory.cache=0")
		for _, g := range []*gateway{g, plain} {
			g.wait(aDay)
			g.rows("FROM daily")
		}
		wantPart(t, name, g.reads(recent), "reads the view daily")
		want(t, name+", for all times", g.reads(all), "")
		want(t, name+", recent rows", g.rows(recent), plain.rows(recent))
		want(t, name+", all rows", g.rows(all), plain.rows(all))
	}
}

func TestRowsThatLeaveTakeTheirResultsAlong(t *testing.T) {
	const count = "SELECT count(*) FROM readings"
	g := newCachingGateway(t, strings.Replace(readings, "'s/+'", "'s/+', retention = '4 days'", 1))
	g.repeat(count, 3)
	wantPart(t, "before", g.reads(count), "roll-up")
	g.wait(10 * aDay)
	g.measure("a", 1)
	want(t, "after the retention", g.rows(count), "1")
}

func TestCorrectedTimesReachCachedResults(t *testing.T) {
	const years = "SELECT year(ts), count(*) FROM readings GROUP BY 1"
	b := newBoard(t, readings, 0, false, "cache.policy=lru")
	b.report("x", 1)
	b.repeat(years, 3)
	wantPart(t, "before", b.reads(years), "roll-up")
	b.synchronise()
	want(t, "once the clock is set", b.rows(years), "2026 1")
}

func TestAResultIsEvictedWhenCatchingUpCostsMoreThanItSaves(t *testing.T) {
	const query = "SELECT max(temp) FROM readings"
	g := newCachingGateway(t, readings)
	g.repeat(query, 3)
	before := g.status().Cache
	g.fill(row.Hour, 30_000)
	g.rows(query)
	want(t, "hits", g.status().Cache.Hits, before.Hits)
	want(t, "kept before", before.Bytes > 0, true)
}

func TestOldResultsGoAfterTheWorkloadShifts(t *testing.T) {
	const old, shifted = "SELECT room, max(temp) FROM readings GROUP BY 1", "SELECT hour(ts), min(temp) FROM readings GROUP BY 1"
	g := newCachingGateway(t, readings, "memory.cache=4KiB")
	g.repeat(old, 10)
	g.repeat(shifted, 3)
	wantPart(t, "after a few others", g.reads(old), "roll-up")
	g.repeat(shifted, 30)
	wantPart(t, "the new one", g.reads(shifted), "roll-up")
	want(t, "the old one", g.reads(old), "")
}

func TestTheCacheGivesWay(t *testing.T) {
	t.Run("to operator state", func(t *testing.T) {
		g := newCachingGateway(t, readings+"CREATE MATERIALIZED VIEW all_rows AS FROM readings;", "memory.state=0", "memory.cache=32KiB")
		g.repeat(lastDays, 5)
		want(t, "kept", g.status().Cache.Bytes > 0, true)
		g.rows("FROM all_rows LIMIT 1")
		want(t, "kept beside state that is over its budget", g.status().Cache.Bytes, 0)
	})
	t.Run("to pressure", func(t *testing.T) {
		g, machine := newCachingGateway(t, readings, "cache.policy=lru"), core.Pressure{Total: 100 << 20, Available: 60 << 20}
		g.Core.FeelPressure(func() core.Pressure { return machine })
		const large = "SELECT ts, median(temp) FROM readings GROUP BY 1"
		g.repeat(large, 2)
		want(t, "kept", g.status().Cache.Bytes > 256<<10, true)
		machine.Available = 5 << 20
		g.wait(2 * time.Minute)
		want(t, "under pressure", g.status().Cache.Bytes, 0)
		machine.Available = 60 << 20
		g.wait(2 * time.Minute)
		g.repeat(large, 2)
		want(t, "kept afterwards", g.status().Cache.Bytes > 256<<10, true)
	})
}

func TestPairedRunsNeedSparePowerAndSurviveARestart(t *testing.T) {
	g := newCachingGateway(t, readings, "cache.policy=learned")
	g.charge(50)
	g.repeat(lastDays, 8)
	want(t, "in the saving tier", g.status().Cache.PairedRuns, 0)
	g.charge(100)
	runs := g.status().Cache.PairedRuns
	want(t, "some in the full tier", runs > 0, true)
	g.restart()
	want(t, "after a restart", g.status().Cache.PairedRuns, runs)

	path := filepath.Join(g.dir, "data", "cache-model")
	saved := must(os.ReadFile(path))
	saved[len(saved)/2] ^= 1
	g.check(os.WriteFile(path, saved, 0o600))
	g.restart()
	want(t, "after damage", g.status().Cache.PairedRuns, 0)
	_, err := os.Stat(path)
	want(t, "the damaged file is gone", os.IsNotExist(err), true)
}

func TestAdviceIsAViewThatTheQueriesThenUse(t *testing.T) {
	const query = "SELECT time_bucket(INTERVAL '1 day', ts), avg(temp), last(temp ORDER BY ts) FROM readings WHERE room = 'a' AND temp > 0 AND ts >= today() - 2 GROUP BY 1"
	g := newCachingGateway(t, readings+"CREATE TABLE readings_by_day_room (n BIGINT);")
	g.repeat(query, 2)
	want(t, "after two queries", g.rows("SHOW ADVICE"), "")
	g.repeat(query, 20)
	g.restart()
	advice := g.query("SHOW ADVICE", core.Fresh).Rows
	if advice.Len() != 1 {
		t.Fatalf("the advice is %q", show(advice))
	}
	g.reload(g.schema + advice.Cols[0].Texts[0])
	g.wait(2 * time.Hour)
	wantPart(t, "with the view", g.reads(query), "reads the view readings_by_day_room_2")
	want(t, "once it is taken", g.rows("SHOW ADVICE"), "")
}

func TestTheOrderOfReadingIsTheSameWithTheCache(t *testing.T) {
	const schema = readings + "CREATE TABLE rooms (room TEXT PRIMARY KEY);"
	g, plain := newCachingGateway(t, schema, "cache.policy=lru"), newCachingGateway(t, schema, "memory.cache=0")
	for _, g := range []*gateway{g, plain} {
		g.query("INSERT INTO rooms VALUES ('z'), ('b'), ('y')", core.Fresh)
	}
	for _, query := range []string{
		"SELECT sum(temp) FROM (FROM readings LIMIT 100)",
		"SELECT sum(temp) FROM (SELECT DISTINCT ON (room) * FROM readings)",
		"SELECT sum(temp * place) FROM (SELECT temp, row_number() OVER () AS place FROM readings)",
		"SELECT max(room) FROM readings UNION ALL FROM rooms UNION ALL SELECT room FROM readings WHERE temp = 15",
		"SELECT min(room) FROM rooms UNION ALL SELECT room FROM readings WHERE temp = 15 UNION ALL FROM rooms",
		"SELECT max(room) FROM (SELECT room FROM readings WHERE temp > 20 UNION ALL SELECT room FROM readings WHERE temp < 16 LIMIT 300)",
		"SELECT room, (SELECT count(*) FROM readings) FROM rooms WHERE room IN ('y', 'z', 'b')",
	} {
		wanted := plain.rows(query)
		for range 3 {
			want(t, query, g.rows(query), wanted)
		}
	}
}

func TestTiesAreBrokenByTheQuerysOwnColumns(t *testing.T) {
	for _, ranked := range []string{
		"(FROM readings ORDER BY ts LIMIT 1)",
		"(SELECT *, row_number() OVER (ORDER BY ts) AS place FROM readings) WHERE place + 0 = 1",
		"(SELECT max(ts) AS newest FROM readings) ASOF JOIN readings ON newest >= ts",
	} {
		var answers []string
		for _, budget := range []string{"memory.cache=1MiB", "memory.cache=0"} {
			g := newGateway(t, readings, "upstream.url=", "cache.policy=lru", budget)
			for i, room := range []string{"a", "b"} {
				g.deliver(mqtt.Message{Topic: "s/" + room, Payload: fmt.Appendf(nil, `{"ts":%d,"temp":%d}`, noon, 2-i)})
			}
			g.repeat("SELECT sum(temp), min(room) FROM "+ranked, 3)
			answers = append(answers, g.rows("SELECT sum(temp) FROM "+ranked))
		}
		want(t, ranked, answers[0], answers[1])
	}
}

func TestATableIsReadByItsKeyBesideACachedResult(t *testing.T) {
	g := newCachingGateway(t, readings+"CREATE TABLE parts (id BIGINT PRIMARY KEY, code TEXT);", "cache.policy=lru")
	g.query("INSERT INTO parts VALUES (1, '7'), (2, 'none')", core.Fresh)
	// The cast fails on the row that the key passes over, and a failure would evict the result.
	const query = "SELECT code, (SELECT count(*) FROM readings) FROM parts WHERE code::BIGINT > 0 AND id = 1"
	g.repeat(query, 3)
	want(t, "hits", g.status().Cache.Hits, 1)
	want(t, "the answer", g.rows(query), "7 3000")

	g.repeat("SELECT max(code) FROM parts WHERE id = 1", 3)
	want(t, "groups kept for one key serve another", g.rows("SELECT max(code) FROM parts WHERE id = 2"), "none")
}

func TestHugeQueriesLeaveNoCandidates(t *testing.T) {
	numbers := make([]string, 2000)
	for i := range numbers {
		numbers[i] = fmt.Sprint(i)
	}
	g := newCachingGateway(t, readings, "cache.policy=lru")
	for _, query := range []string{
		"SELECT count(*) FILTER (WHERE temp IN (" + strings.Join(numbers, ",") + ")) FROM readings",
		"SELECT median(temp) FROM readings JOIN (VALUES (" + strings.Join(numbers, "),(") + ")) v(n) ON temp = n",
	} {
		g.repeat(query, 3)
		if reads := g.reads(query); strings.Contains(reads, "roll-up") || strings.Contains(reads, "groups of") {
			t.Errorf("%.60s is remembered, and %.60s", query, reads)
		}
	}
}

func TestRetentionByAnEarlierEventTimeReachesCachedResults(t *testing.T) {
	const stream = "CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, due TIMESTAMP) WITH (topic = 's/+', retention = '4 days');"
	const query = "SELECT count(*) FROM readings WHERE due >= TIMESTAMP '2026-04-01'"
	for name, view := range map[string]string{
		"a result": "",
		"a view":   "CREATE MATERIALIZED VIEW daily AS SELECT date_trunc('day', due) AS day, count(*) AS n FROM readings GROUP BY ALL;",
	} {
		g := newGateway(t, stream+view, "upstream.url=", "memory.cache=1MiB", "cache.policy=lru")
		reading := fmt.Sprintf(`{"ts":%d,"due":"2026-05-01T00:00:00Z"}`, g.wall)
		g.deliver(mqtt.Message{Topic: "s/a", Payload: []byte("[" + strings.Repeat(reading+",", 99) + reading + "]")})
		g.reload(strings.Replace(stream, " EVENT TIME, due TIMESTAMP", ", due TIMESTAMP EVENT TIME", 1) + view)
		if view == "" {
			g.repeat(query, 3)
			wantPart(t, name, g.reads(query), "roll-up")
		}
		g.wait(10 * aDay)
		got := g.rows(query)
		want(t, name, got+" "+g.rows("FROM readings LIMIT 1"), "0 ")
	}
}
