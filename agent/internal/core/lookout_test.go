package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

const (
	roomMeans = readings + `CREATE MATERIALIZED VIEW v AS SELECT room, avg(temp) AS mean FROM readings GROUP BY room;`
	warmRooms = `CREATE ALERT warm ON v PER room WHEN mean > 30 PUBLISH TO 'w/{room}';`
)

func TestASteadySignalCausesNoRefresh(t *testing.T) {
	for _, view := range []string{
		"SELECT room, avg(temp) AS mean FROM readings GROUP BY room",
		"SELECT room, time_bucket(INTERVAL '1 minute', ts) AS m, avg(temp) AS mean FROM readings GROUP BY ALL",
		"SELECT room, max(temp) AS mean FROM readings WHERE temp > 1 GROUP BY room; CREATE MATERIALIZED VIEW twin AS SELECT count(*) FROM readings WHERE temp > 2",
	} {
		g := newGateway(t, readings+"CREATE MATERIALIZED VIEW v AS "+view+";"+warmRooms)
		g.charge(2)
		g.measure("hot", 40)
		want(t, "in the lowest tier", g.takeAlerts(), "w/hot firing")
		before := g.status().Views["v"].Refreshes
		for i := range 300 {
			g.wait(7 * time.Second)
			g.measure("x", 20+i%5)
			g.send("y", g.block(uint64(i), 19, 29, 24))
		}
		status := g.status()
		want(t, view+": refreshes", status.Views["v"].Refreshes, before)
		want(t, "blocks decoded", status.Streams["readings"].BlocksDecoded, 0)
		want(t, "waiting for", strings.Contains(status.Views["v"].WaitingFor, "may change an alert (warm)"), true)
		want(t, "EXPLAIN", strings.Contains(g.rows("EXPLAIN v"), "may change an alert (warm)"), true)
		g.measure("x", 9000)
		g.measure("z", 31)
		want(t, "after a long backlog", g.takeAlerts(), "w/x firing; w/z firing")
		want(t, "firing", g.status().Alerts["warm"].Firing, 3)
	}
}

func TestARollingViewIsRefreshedOnlyWhenItsAlertMayChange(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW v AS SELECT room, avg(temp) AS mean FROM readings
		WHERE ts > now() - INTERVAL '1 minute' GROUP BY room;`+warmRooms)
	for i := range 100 {
		g.wait(7 * time.Second)
		g.measure("x", 20+i%5)
	}
	want(t, "at most a refresh for each window's length", g.status().Views["v"].Refreshes <= 12, true)
	g.measure("y", 10)
	g.wait(30 * time.Second)
	g.measure("y", 40)
	want(t, "with both rows", g.takeAlerts(), "")
	g.wait(31 * time.Second)
	want(t, "once the first has left", g.takeAlerts(), "w/y firing")
}

func TestANewOrEditedAlertJudgesTheRowsThatAreThere(t *testing.T) {
	g := newGateway(t, roomMeans)
	g.measure("x", 35)
	g.measure("y", 45)
	for _, c := range [][2]string{
		{warmRooms, "w/x firing; w/y firing"}, {warmRooms, ""}, {strings.Replace(warmRooms, "30", "40", 1), "w/x resolved"},
		{"", ""}, {warmRooms, "w/x firing; w/y firing"},
	} {
		g.schema = roomMeans + c[0]
		g.restart()
		want(t, c[0], g.takeAlerts(), c[1])
	}
}

func TestHeldBlocksArePulledWhenAViewsAlertIsInDoubt(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW first AS SELECT max(temp) AS high FROM readings WHERE room = 'z';
		CREATE ALERT high ON first WHEN high > 30 PUBLISH TO 'high';`+strings.TrimPrefix(roomMeans, readings)+warmRooms)
	calm, hot := g.claim(0, 10, 12), g.claim(0, 50, 60)
	g.send("y", hot.encode(false))
	want(t, "pulls in doubt", g.notices("pull"), "s/y [9, 0]")
	g.send("y", hot.encode(true))
	want(t, "its rows", g.takeAlerts(), "w/y firing")

	g.send("x", calm.encode(false))
	want(t, "pulls when calm", g.notices("pull"), "")
	g.measure("x", 40) // Alone it would fire, but not with the rows that came before it.
	g.measure("z", 40)
	want(t, "pulls of earlier rows", g.notices("pull"), "s/x [9, 0]")
	g.send("x", calm.encode(true))
	want(t, "with them", g.takeAlerts(), "high firing; w/z firing")

	g.send("before", calm.encode(false))
	g.Core.Query(sql.Split(sql.Source{Text: "SELECT * FROM v"})[0], core.Fresh, func(*report.Result, error) {})
	g.Core.Work()
	for _, payload := range []string{calm.encode(false), `{"temp":40}`} {
		g.Core.Receive(&mqtt.Message{Topic: "s/during", QoS: 1, Payload: []byte(payload)})
	}
	g.send("before", calm.encode(true))
	g.send("during", calm.encode(true))
	want(t, "after a query", g.takeAlerts(), "")

	g.send("asleep", calm.encode(false))
	g.measure("q", 40)
	g.wait(2 * time.Second)
	want(t, "without them", g.takeAlerts(), "w/q firing")
}

func TestMessagesDuringALongRefreshAreJudgedOneByOne(t *testing.T) {
	g := newGateway(t, roomMeans+warmRooms)
	g.send("calm", g.block(0, make([]float64, 5000)...))
	for i, temp := range []string{"40", "0", "80", "-40"} {
		g.Core.Receive(&mqtt.Message{Topic: "s/x", QoS: 1, Payload: []byte(`{"temp":` + temp + "}")})
		if i == 0 {
			g.Core.Work()
		}
	}
	want(t, "before the crash", g.status().Alerts["warm"].Firing, 0)
	g.crash()
	want(t, "after it", g.takeAlerts(), "w/x firing; w/x resolved; w/x firing; w/x resolved")
}

func TestForOfATablesRowsAndTheRowShown(t *testing.T) {
	g := newGateway(t, `CREATE TABLE t (id BIGINT PRIMARY KEY, level BIGINT, minutes BIGINT);
		CREATE ALERT low ON t WHEN level < 5 FOR to_minutes(minutes) PUBLISH TO 'low';`)
	var last string
	g.onPublished = func(_ string, payload []byte) { _, last, _ = strings.Cut(string(payload), `"state":`) }
	g.query("INSERT INTO t VALUES (1, 2, 10), (2, 3, 4), (3, 1, NULL)", 0)
	g.wait(3 * time.Minute)
	g.crash()
	g.wait(time.Hour)
	want(t, "the shortest FOR", last, `"firing","key":{},"row":{"level":3,"minutes":4},"at":"2026-03-01T12:04:00Z"}`)
	g.query("UPDATE t SET level = CASE WHEN id > 1 THEN 9 END", 0)
	g.settle()
	want(t, "a NULL", g.takeAlerts(), "low firing")
	g.query("DELETE FROM t WHERE id = 1", 0)
	g.settle()
	want(t, "evidence", g.takeAlerts(), "low resolved")
}

func TestRowsThatOutliveTheRetentionAreMissing(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW v WITH (retention = '1 day') AS
		SELECT room, time_bucket(INTERVAL '1 hour', ts) AS h, avg(temp) AS mean FROM readings GROUP BY ALL;
		CREATE ALERT warm ON v PER room WHEN mean > 30 ON MISSING RESOLVE PUBLISH TO 'w/{room}';`)
	g.measure("x", 40)
	g.wait(72 * time.Hour)
	g.measure("y", 20)
	want(t, "alerts", g.takeAlerts(), "w/x firing; w/x resolved")
}

func BenchmarkCalmMessageUnderAViewsAlert(b *testing.B) {
	for _, rooms := range []int{10, 5000} {
		for _, mode := range []string{"deferred", "eager"} {
			b.Run(fmt.Sprint(mode, "/rooms=", rooms), func(b *testing.B) {
				g := &gateway{t: b, dir: b.TempDir(), schema: roomMeans + warmRooms, wall: noon, percent: 100, settings: []string{"maintenance.mode=" + mode}}
				g.start()
				defer g.kill()
				for i := 0; b.Loop(); i++ {
					g.check(g.Receive(b.Context(), noon, &mqtt.Message{Topic: fmt.Sprint("s/", i%rooms), QoS: 1, Payload: fmt.Appendf(nil, `{"temp":20,"n":%d}`, i)}))
				}
			})
		}
	}
}
