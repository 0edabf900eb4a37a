package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/mqtt"
)

func TestAcknowledgementWaitsForTheCommit(t *testing.T) {
	g := newGateway(t, readings)
	g.measure("x", 1)
	g.wait(900 * time.Millisecond)
	want(t, "unacknowledged before the interval ends", len(g.unacked), 1)
	want(t, "rows in status", g.Core.Status().Streams["readings"].Rows, 0)
	g.wait(100 * time.Millisecond)
	want(t, "unacknowledged after", len(g.unacked), 0)
	g.wait(3 * time.Hour)
	want(t, "deadline when idle", g.Core.Deadline(), core.Never)
	want(t, "unwritten state when idle", g.store.Dirty(), false)
}

func TestRejectsAreAcknowledgedCountedAndBounded(t *testing.T) {
	g := newGateway(t, readings)
	for i := range 30 {
		g.send(fmt.Sprint("x", i), `{"temp": 2`)
	}
	g.deliver(mqtt.Message{Topic: "s/big", Oversize: 2 << 20})
	g.deliver(mqtt.Message{Topic: "elsewhere", Payload: []byte("1")})
	g.send("cleared", "")
	g.measure("x", `"warm"`)
	g.wait(time.Second)
	want(t, "unacknowledged", len(g.unacked), 0)
	g.crash()
	status := g.status()
	stream := status.Streams["readings"]
	want(t, "messages, rows, rejected, bad values, unmatched",
		fmt.Sprint(stream.Messages, stream.Rows, stream.Rejected, stream.BadValues, status.Broker.Unmatched), "33 1 31 1 1")
	want(t, "rejects kept", len(status.Rejects), 20)
	if last := status.Rejects[19]; last.Topic != "s/big" || !strings.Contains(last.Cause, "mqtt.max_message_size") {
		t.Errorf("latest reject: %+v", last)
	}
}

func TestRetainedMessageCountsOnce(t *testing.T) {
	g := newGateway(t, readings)
	retained := func(payload string) { g.deliver(mqtt.Message{Topic: "s/x", Payload: []byte(payload), Retained: true}) }
	retained(`{"temp":1}`)
	g.send("x", `{"temp":2}`)
	g.send("x", `{"temp":2}`)
	g.restart()
	retained(`{"temp":2}`)
	retained(`{"temp":3}`)
	g.restart()
	retained(`{"temp":3}`)
	want(t, "rows", g.rows("SELECT temp FROM readings"), "1; 2; 2; 3")
}

func TestBlockRepeatsAndGaps(t *testing.T) {
	g := newGateway(t, readings)
	for _, seq := range []uint64{5, 6, 6, 9, 5, 7} {
		g.send("x", g.block(seq, float64(seq)))
		g.restart()
	}
	g.send("y", g.block(5, 50))
	stream := g.status().Streams["readings"]
	want(t, "blocks, repeats, missed", fmt.Sprint(stream.Blocks, stream.Repeats, stream.BlocksMissed), "5 2 1")
	want(t, "rows", g.rows("SELECT temp FROM readings"), "5; 6; 9; 7; 50")
}

func TestStreamWhereAppliesToBlocksToo(t *testing.T) {
	g := newGateway(t, strings.TrimSuffix(readings, ";")+" WHERE temp > 10;")
	g.measure("x", 5)
	g.measure("x", 11)
	g.send("x", g.block(0, 1, 2))
	g.send("x", g.block(1, 12, 13))
	g.send("x", g.block(2, 3, 14))
	stream := g.status().Streams["readings"]
	want(t, "rows, blocks, decoded", fmt.Sprint(stream.Rows, stream.Blocks, stream.BlocksDecoded), "4 3 1")
	want(t, "rows", g.rows("SELECT temp FROM readings"), "11; 12; 13; 14")
}

func TestOldRowsKeepTheirOwnDefinition(t *testing.T) {
	g := newGateway(t, `CREATE STREAM s (a BIGINT, b TEXT) WITH (topic = 's/{gateway}');`)
	g.send("gw", `{"a":1,"b":"one","c":7}`)
	g.schema = `CREATE STREAM s (c DOUBLE, a DOUBLE FROM '$.z') WITH (topic = 's/+');
		CREATE MATERIALIZED VIEW v AS SELECT sum(a) AS total FROM s;`
	g.restart()
	g.send("gw", `{"z":2.5,"c":8}`)
	want(t, "rows", g.rows("SELECT * FROM s"), "NULL 1; 8 2.5")
	want(t, "view", g.rows("SELECT * FROM v"), "3.5")
	g.check(g.Sync(t.Context()))
	want(t, "files upstream, one for each definition", len(g.upstreamFiles("s")), 2)
}

func TestUniqueDropsRecentRepeats(t *testing.T) {
	g := newGateway(t, `CREATE STREAM s (id BIGINT, v DOUBLE) WITH (topic = 's/+', unique = 'id');`)
	g.send("x", `[{"id":1,"v":1},{"id":1,"v":2},{"v":3}]`)
	g.wait(time.Second)
	g.crash()
	g.send("x", `{"id":1,"v":4}`)
	g.send("x", `[{"id":1,"v":5},{"id":2,"v":6},{"v":7}]`)
	g.crash()
	want(t, "rows", g.rows("SELECT v FROM s"), "1; 3; 6; 7")
	want(t, "repeats", g.status().Streams["s"].Repeats, 3)
	for id := 3; id < 40_000; id += 1000 {
		g.exec("INSERT INTO s SELECT %d + range, 0 FROM range(1000)", id)
	}
	g.restart()
	g.send("x", `[{"id":1,"v":8},{"id":10000,"v":9}]`)
	want(t, "rows, once the first keys are forgotten", g.rows("SELECT v FROM s WHERE v > 7"), "8")
}

func TestEachBadValueIsCountedOnce(t *testing.T) {
	g := newGateway(t, `CREATE STREAM s (a DOUBLE, b DOUBLE) WITH (topic = 's/+'); CREATE ALERT hot ON s WHEN a > 9 PUBLISH TO 'a';`)
	for range 100 {
		g.send("x", `{"a":1,"b":"x"}`)
	}
	g.send("x", `{"a":"x","b":"x"}`)
	want(t, "on arrival: the first of the burst, and the message with a bad needed field", g.status().Streams["s"].BadValues, 66)
	g.check(g.Sync(t.Context()))
	want(t, "after the Parquet pass", g.status().Streams["s"].BadValues, 102)
}

func TestOneBrokenDeviceCannotAddKeysWithoutLimit(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW v AS SELECT room, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS n
		FROM readings GROUP BY ALL;`, "memory.max_keys=3")
	for hour := range 4 {
		g.measure("good", 1)
		g.measure(fmt.Sprint("broken", hour), 1)
		g.wait(time.Hour)
		g.restart()
	}
	want(t, "view", g.rows("SELECT room, sum(n) FROM v GROUP BY room ORDER BY room"), "broken0 1; broken1 1; good 4")
	view := g.status().Views["v"]
	want(t, "left out, and why", fmt.Sprint(view.FailedRows, strings.Contains(view.LastError, "memory.max_keys")), "2 true")
	want(t, "stored", g.rows("SELECT count(*) FROM readings"), "8")
}
