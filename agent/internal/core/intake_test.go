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
