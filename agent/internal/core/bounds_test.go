package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
)

const boundsSchema = `
CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 's/+');
CREATE TABLE rooms (room TEXT PRIMARY KEY, floor BIGINT);
CREATE MATERIALIZED VIEW v AS `

func (g *gateway) staleBounds(text string) string {
	var rows []string
	for _, bounds := range g.query(text, core.Stale).Bounds {
		for _, b := range bounds {
			if b.Low.IsNull() || b.High.IsNull() {
				rows = append(rows, "none")
			} else {
				rows = append(rows, fmt.Sprintf("%.6g..%.6g", b.Low.Float(), b.High.Float()))
			}
		}
	}
	return strings.Join(rows, " ")
}

func TestAJoinWithATableIsBounded(t *testing.T) {
	g := newGateway(t, boundsSchema+"SELECT floor, max(temp) AS high FROM readings JOIN rooms USING (room) GROUP BY floor")
	g.exec("INSERT INTO rooms VALUES ('a', 1), ('b', 2), ('c', 3)")
	for _, room := range []string{"a", "b", "c"} {
		g.measure(room, 10)
	}
	g.rows("SELECT * FROM v")
	g.restart()
	g.measure("a", 20)
	g.send("b", g.block(0, 5, 30))
	want(t, "rows and a block", g.staleBounds("SELECT * FROM v"), "20..20 30..30 10..10")
	want(t, "joined again", g.staleBounds("SELECT room, high FROM v JOIN rooms USING (floor) ORDER BY room DESC"), "10..10 30..30 20..20")
	want(t, "with the stream", g.staleBounds("SELECT sum(high - temp) FROM v, readings WHERE floor = 1 AND room = 'a'"), "10..10")

	g.exec("UPDATE rooms SET floor = 4 WHERE room = 'c'")
	want(t, "after an update", g.staleBounds("SELECT * FROM v WHERE floor < 3"), "20..20 30..30")
	g.restart()
	want(t, "from the log", g.staleBounds("SELECT * FROM v WHERE floor < 3"), "20..20 30..30")
	want(t, "the room that moved", g.query("SELECT * FROM v", core.Stale).RowsMayChange, true)
	want(t, "the truth", g.rows("SELECT * FROM v"), "1 20; 2 30; 4 10")
	g.measure("c", 40)
	want(t, "after the refresh", g.staleBounds("SELECT * FROM v"), "20..20 30..30 40..40")
}

func TestARollingMeanIsRefreshedOnlyWhenItMoves(t *testing.T) {
	g := newGateway(t, boundsSchema+`SELECT room, avg(temp) AS mean FROM readings WHERE ts > now() - INTERVAL '1 minute'
		GROUP BY room REFRESH WHEN CHANGE(mean) > 1`)
	for second := range 240 {
		g.measure("a", 20+float64(second%2)/10)
		g.wait(time.Second)
	}
	if refreshes := g.status().Views["v"].Refreshes; refreshes > 8 {
		t.Errorf("%d refreshes", refreshes)
	}
	g.wait(2 * time.Minute)
	want(t, "rows once all have left", g.query("SELECT * FROM v", core.Stale).Rows.Len(), 0)
}

func TestAViewWithARetentionIsBounded(t *testing.T) {
	g := newGateway(t, boundsSchema+`SELECT time_bucket(INTERVAL '1 day', ts) AS day, avg(temp) AS mean FROM readings GROUP BY day
		WITH (retention = '2 days') REFRESH WHEN CHANGE(mean) > 1`)
	g.measure("a", 20)
	g.measure("a", 21)
	g.measureAt("a", g.wall-(240*time.Hour).Microseconds(), 99)
	want(t, "bounds", g.staleBounds("SELECT * FROM v"), "20.5..20.5")
	want(t, "refreshes", g.status().Views["v"].Refreshes, 1)
}
