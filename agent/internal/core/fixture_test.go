package core_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/mqtt"
)

var writeFixture = flag.Bool("write-fixture", false, "write the store of the current format to testdata; never for a released format")

const fixtureSchema = `
CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 's/+', lateness = '1 hour');
CREATE STREAM events (id BIGINT) WITH (topic = 'events', unique = 'id');
CREATE TABLE rooms (room TEXT PRIMARY KEY, floor BIGINT);
CREATE MATERIALIZED VIEW totals AS SELECT room, count(*) AS n, sum(temp) AS total, max(temp) AS high, median(temp) AS middle,
  var_pop(temp) AS spread, arg_max(temp, ts) AS latest, count(DISTINCT temp) AS kinds FROM readings GROUP BY room PUBLISH TO 'v/{room}';
CREATE MATERIALIZED VIEW floors AS SELECT floor, sum(temp) AS total FROM readings JOIN rooms USING (room) GROUP BY floor;
CREATE MATERIALIZED VIEW rises AS SELECT count(*) AS n FROM
  (SELECT temp - lag(temp) OVER (PARTITION BY room ORDER BY ts) AS step FROM readings) WHERE step > 0;
CREATE MATERIALIZED VIEW warmest AS SELECT room, ts, temp FROM readings WHERE temp > (SELECT avg(temp) FROM readings) ORDER BY temp DESC, ts LIMIT 2;
CREATE MATERIALIZED VIEW recent AS SELECT count(*) AS n FROM readings WHERE ts > now() - INTERVAL '10 minutes';
CREATE ALERT hot ON readings PER room WHEN temp > 30 PUBLISH TO 'hot/{room}';
CREATE ALERT warm ON readings PER room WHEN temp > 30 FOR INTERVAL '1 hour' PUBLISH TO 'warm/{room}';`

const fixtureMinutes = 240

// makeFixture leaves a crashed store with base tables, a checkpoint, rows after it, files and alerts that wait, and a held block.
func makeFixture(t *testing.T, to string) {
	g := newGateway(t, fixtureSchema, "upstream.url=/dev/null/unreachable", "upstream.interval=24h")
	g.exec("INSERT INTO rooms VALUES ('a', 1), ('b', 1)")
	for minute := range fixtureMinutes {
		g.measure(string(rune('a'+minute%2)), minute%7)
		g.wait(time.Minute)
	}
	g.deliver(mqtt.Message{Topic: "events", Payload: []byte(`{"id":7}`)})
	want(t, "sync fails", g.Sync(t.Context()) != nil, true)
	g.restart()
	g.exec("UPDATE rooms SET floor = 2 WHERE room = 'b'")
	g.send("b", g.block(0, 1, 2))
	g.send("b", g.claim(0, 3, 4).encode(false))
	g.Core.Receive(&mqtt.Message{Topic: "s/a", Payload: []byte(`{"temp":35}`)})
	g.check(g.Core.Commit())
	g.kill()
	g.check(os.RemoveAll(to))
	g.check(os.CopyFS(to, os.DirFS(filepath.Join(g.dir, "data"))))
}

func TestStoresOfEveryFormatOpenWhole(t *testing.T) {
	if *writeFixture {
		makeFixture(t, fmt.Sprint("testdata/store-v", deltastore.FormatVersion))
	}
	for format := 1; format <= deltastore.FormatVersion; format++ {
		g := &gateway{t: t, dir: t.TempDir(), schema: fixtureSchema, wall: noon + fixtureMinutes*row.Minute, percent: 5}
		g.settings = []string{"gateway=gw", "upstream.url=" + filepath.Join(g.dir, "up")}
		g.check(os.CopyFS(filepath.Join(g.dir, "data"), os.DirFS(fmt.Sprint("testdata/store-v", format))))
		g.start()
		t.Cleanup(g.kill)
		checkFixture(t, g)
	}
}

func checkFixture(t *testing.T, g *gateway) {
	status := g.status()
	want(t, "losses", len(status.Store.Lost), 0)
	want(t, "rows and held rows", fmt.Sprint(status.Streams["readings"].Rows, status.Streams["readings"].HeldRows), "243 2")
	want(t, "the alert that waited", g.takeAlerts(), "hot/a firing")
	want(t, "the checkpoint", show(g.query("SELECT room, n FROM totals", core.Stale).Rows), "a 120; b 120")

	g.send("b", g.claim(0, 3, 4).encode(true))
	g.deliver(mqtt.Message{Topic: "events", Payload: []byte(`{"id":7}`)})
	for query, rows := range map[string]string{
		"SELECT count(*), sum(temp) FROM readings":               "245 760",
		"SELECT * FROM events":                                   "7",
		"SELECT * FROM rooms":                                    "a 1; b 2",
		"SELECT room, n, total, high, middle, kinds FROM totals": "a 121 392 35 3 8; b 124 368 6 3 7",
		"SELECT * FROM floors":                                   "1 392; 2 368",
		"SELECT temp FROM warmest ORDER BY temp":                 "6; 35",
		"SELECT * FROM recent":                                   "14",
		"SELECT n - (SELECT count(*) FROM (SELECT temp - lag(temp) OVER (PARTITION BY room ORDER BY ts) AS step FROM readings) WHERE step > 0) FROM rises": "0",
	} {
		want(t, query, g.rows(query), rows)
	}
	g.settle()
	want(t, "changes announced since", g.takeAlerts(), "v/a ; v/b ")
	g.wait(time.Hour)
	want(t, "the hold that was running", g.takeAlerts(), "warm/a firing")
	g.check(g.Sync(t.Context()))
	want(t, "files of readings: the one that waited, and the rest", len(g.upstreamFiles("readings")), 2)
}
