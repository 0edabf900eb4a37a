package core_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/mqtt"
)

func alertOn(t *testing.T, clauses string) *gateway {
	return newGateway(t, readings+"CREATE ALERT a ON readings "+clauses+" PUBLISH TO 'a/{room}';")
}

func TestOnlyEvidenceResolves(t *testing.T) {
	g := alertOn(t, "PER room WHEN temp > 30 CLEAR WHEN temp <= 28")
	g.charge(5)
	g.measure("x", "null")
	g.measure("x", 31)
	g.measure("x", 32)
	want(t, "in the critical tier", g.takeAlerts(), "a/x firing")
	g.crash()
	g.measure("x", 29)
	g.measure("x", "null")
	g.measureAt("x", g.wall-row.Minute, 20)
	g.measure("y", 20)
	want(t, "after a dip, a NULL, a late row and another key", g.takeAlerts(), "")
	want(t, "firing", g.status().Alerts["a"].Firing, 1)
	g.measure("x", 28)
	want(t, "once cool", g.takeAlerts(), "a/x resolved")
}

func TestAlertPayloadAndTopic(t *testing.T) {
	g := newGateway(t, `CREATE STREAM s (id TEXT, ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = '#');
		CREATE ALERT hot ON s PER id WHEN temp > 30 PUBLISH TO 'a/{gateway}/{id}' RETAINED;`)
	g.Core.Receive(&mqtt.Message{Topic: "t", Payload: []byte(`{"id":"a/+#\n%é","ts":"2026-03-01T11:59:00Z","temp":30.4}`)})
	want(t, "published before the commit", len(g.Core.Outbox(0, 10)), 0)
	g.check(g.Core.Commit())
	m := g.Core.Outbox(0, 10)[0]
	want(t, "topic", m.Topic, "a/gw/a%2F%2B%23%0A%25é")
	want(t, "retain", m.Retain, true)
	want(t, "payload", string(m.Payload), `{"id":"`+g.store.ID()+`-1","gateway":"gw","alert":"hot","state":"firing",`+
		`"key":{"id":"a/+#\u000a%é"},"row":{"temp":30.4},"at":"2026-03-01T11:59:00Z"}`)

	g.kill()
	g.published = 1
	g.start()
	want(t, "resent after a crash", string(g.Core.Outbox(0, 10)[0].Payload), string(m.Payload))
	g.deliver(mqtt.Message{Topic: m.Topic, Payload: m.Payload})
	want(t, "rows, after its own alert came back", g.rows("SELECT count(*) FROM s"), "1")
}

func TestHold(t *testing.T) {
	g := alertOn(t, "PER room WHEN temp > 30 FOR INTERVAL '10 minutes'")
	g.measure("spike", 31)
	g.measure("timer", 31)
	g.wait(6 * time.Minute)
	g.measure("spike", 20)
	g.wait(2 * time.Second)
	g.crash()
	g.wait(3 * time.Minute)
	want(t, "before the hold ends", g.takeAlerts(), "")
	g.wait(time.Minute)
	want(t, "with no further row", g.takeAlerts(), "a/timer firing")

	g.measureAt("history", g.wall-20*row.Minute, 31)
	g.measureAt("history", g.wall-11*row.Minute, 31)
	want(t, "after nine minutes of event time", g.takeAlerts(), "")
	g.measureAt("history", g.wall-10*row.Minute, 31)
	want(t, "after ten", g.takeAlerts(), "a/history firing")

	stuck := g.wall
	for range 11 {
		g.measureAt("stuck", stuck, 31)
		g.wait(time.Minute)
	}
	want(t, "with a device clock that stands still", g.takeAlerts(), "a/stuck firing")
}

func TestSilenceCountsOnlyTimeSubscribed(t *testing.T) {
	g := alertOn(t, "PER room WHEN SILENT FOR INTERVAL '15 minutes'")
	g.measure("x", 1)
	g.wait(10 * time.Minute)
	g.Core.SetSubscribed(false, nil)
	g.wait(time.Hour)
	g.check(g.Core.Close())
	g.wall += row.Day
	g.crash()
	g.wait(4 * time.Minute)
	want(t, "after 14 minutes of listening", g.takeAlerts(), "")
	g.deliver(mqtt.Message{Topic: "s/x", Payload: []byte(`{"temp":2}`), Retained: true})
	g.wait(time.Minute + time.Second)
	want(t, "after 15, and a retained message", g.takeAlerts(), "a/x firing")
	g.crash()
	g.measure("x", 1)
	want(t, "on a sign of life", g.takeAlerts(), "a/x resolved")
}

func TestSilenceOfAStreamThatNeverSpoke(t *testing.T) {
	g := newGateway(t, readings+"CREATE ALERT a ON readings WHEN SILENT FOR INTERVAL '1 minute' PUBLISH TO 'a';")
	g.wait(61 * time.Second)
	want(t, "alerts", g.takeAlerts(), "a firing")
}

func TestEditingAThresholdKeepsWhatIsFiring(t *testing.T) {
	g := alertOn(t, "PER room WHEN temp > 30")
	g.measure("x", 35)
	g.schema = readings + "CREATE ALERT a ON readings PER room WHEN temp > 40 PUBLISH TO 'a/{room}';"
	g.restart()
	g.measure("x", 35)
	want(t, "alerts", g.takeAlerts(), "a/x firing; a/x resolved")
}

func TestBlocksAlertAsTheirReadingsDo(t *testing.T) {
	for _, clauses := range []string{
		"PER room WHEN temp > 30",
		"PER room WHEN temp > 30 CLEAR WHEN temp < 25",
		"WHERE temp > 22 PER room WHEN temp > 30 FOR INTERVAL '4 seconds'",
	} {
		random := rand.New(rand.NewPCG(7, 7))
		single, blocks := alertOn(t, clauses), alertOn(t, clauses)
		for seq := range uint64(300) {
			room, level := string(rune('a'+random.IntN(2))), 18+random.IntN(16)
			temps := make([]float64, 1+random.IntN(6))
			single.wait(10 * time.Second)
			blocks.wait(10 * time.Second)
			for i := range temps {
				temps[i] = float64(level + random.IntN(4))
				single.measureAt(room, single.wall-int64(len(temps)-1-i)*row.Second, temps[i])
			}
			blocks.send(room, blocks.block(seq, temps...))
		}
		stream := blocks.status().Streams["readings"]
		if len(single.alerts) < 10 || stream.BlocksDecoded == stream.Blocks {
			t.Errorf("%s: %d alerts, and %d of %d blocks decoded", clauses, len(single.alerts), stream.BlocksDecoded, stream.Blocks)
		}
		want(t, clauses, blocks.takeAlerts(), single.takeAlerts())
	}
}
