package core_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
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

func TestBlocksAlertGroupsAsTheirReadingsDo(t *testing.T) {
	for _, clauses := range []string{
		"PER room WHEN temp > %[2]d CLEAR WHEN temp < 5%[1]d / 2",
		"PER room WHEN room = '%[3]c' AND temp < %[2]d",
		"WHERE room = '%[3]c' PER room WHEN temp < 1%[1]d OR temp > %[2]d",
	} {
		schema, random := readings, rand.New(rand.NewPCG(8, 8))
		for i := range 6 {
			schema += fmt.Sprintf("CREATE ALERT a%[1]d ON readings "+clauses+" PUBLISH TO '%[1]d/{room}';", i, 30+i, 'a'+i%2)
		}
		single, blocks := newGateway(t, schema), newGateway(t, schema)
		for seq := range uint64(150) {
			room, level := string(rune('a'+random.IntN(2))), float64(18+random.IntN(25))
			single.wait(10 * time.Second)
			blocks.wait(10 * time.Second)
			single.measureAt(room, single.wall-row.Second, level)
			single.measure(room, level+1)
			blocks.send(room, blocks.block(seq, level, level+1))
		}
		stream := blocks.status().Streams["readings"]
		if len(single.alerts) < 10 || stream.BlocksDecoded == stream.Blocks {
			t.Errorf("%s: %d alerts, and %d of %d blocks decoded", clauses, len(single.alerts), stream.BlocksDecoded, stream.Blocks)
		}
		for _, g := range []*gateway{single, blocks} {
			slices.SortStableFunc(g.alerts, func(a, b string) int { return strings.Compare(a[:3], b[:3]) })
		}
		want(t, clauses, blocks.takeAlerts(), single.takeAlerts())
	}
}

const roomLimits = readings + `CREATE TABLE limits (room TEXT PRIMARY KEY, high DOUBLE, minutes BIGINT);
	CREATE TABLE zones (name TEXT, zone TEXT);`

func (g *gateway) change(statement string) {
	g.t.Helper()
	g.query(statement, core.Fresh)
	g.settle()
}

func TestRowsMeetTablesAsTheyStand(t *testing.T) {
	g := newGateway(t, roomLimits+`CREATE VIEW zoned AS SELECT name, max(zone) AS zone FROM zones GROUP BY name;
		CREATE ALERT a ON readings r LEFT JOIN limits USING (room) JOIN zoned z ON z.name = r.room WHERE zone <> 'off'
		PER zone, room WHEN temp > coalesce(high, 50) PUBLISH TO '{zone}/{room}';`)
	g.measure("x", 99)
	g.change("INSERT INTO zones VALUES ('x', 'north'), ('y', 'off')")
	g.measure("x", 40)
	g.measure("y", 99)
	g.change("INSERT INTO limits VALUES ('x', 30, 0)")
	want(t, "rows are not kept", g.takeAlerts(), "")
	g.crash()
	g.send("x", g.block(0, 10, 40))
	want(t, "under the new limit", g.takeAlerts(), "north/x firing")
	g.change("DELETE FROM limits")
	g.measure("x", 40)
	want(t, "with no limit of its own", g.takeAlerts(), "north/x resolved")
}

func TestATableChangeJudgesAWaitAgain(t *testing.T) {
	g := newGateway(t, roomLimits+`CREATE ALERT a ON readings JOIN limits USING (room) PER room
		WHEN temp > high FOR minutes * INTERVAL '1 minute' PUBLISH TO '{room}';`)
	rooms := []string{"kept", "raised", "gone", "longer", "shorter", "eased"}
	for _, room := range rooms {
		g.change("INSERT INTO limits VALUES ('" + room + "', 5, 10)")
		g.measure(room, 9)
		g.wait(time.Second)
	}
	g.wait(5 * time.Minute)
	g.schema += "CREATE ALERT b ON readings JOIN limits USING (room) WHEN _arrival IS NULL PUBLISH TO 'b';"
	g.crash()
	g.change("UPDATE limits SET high = 9 WHERE room = 'raised'")
	g.change("UPDATE limits SET high = 8 WHERE room = 'eased'")
	g.change("DELETE FROM limits WHERE room = 'gone'")
	g.change("UPDATE limits SET minutes = if(room = 'longer', 20, 1) WHERE room IN ('longer', 'shorter')")
	g.wait(3 * time.Second)
	want(t, "at once", g.takeAlerts(), "shorter firing")
	want(t, "holding", g.status().Alerts["a"].Holding, 3)
	g.wait(5 * time.Minute)
	want(t, "after ten minutes", g.takeAlerts(), "kept firing; eased firing")
	g.wait(time.Hour)
	want(t, "later", g.takeAlerts(), "longer firing")
}

func TestExpectedKeys(t *testing.T) {
	g := newGateway(t, roomLimits+`CREATE ALERT a ON readings PER room WHEN SILENT FOR INTERVAL '10 minutes'
		EXPECT (SELECT room FROM limits) PUBLISH TO '{room}';`)
	g.wait(time.Hour)
	g.change("INSERT INTO limits (room) VALUES ('mute'), ('alive'), ('left')")
	g.measure("stranger", 1)
	g.wait(9 * time.Minute)
	g.measure("alive", 1)
	g.change("UPDATE limits SET high = 1")
	g.change("DELETE FROM limits WHERE room = 'left'")
	g.crash()
	want(t, "after nine minutes in the set", g.takeAlerts(), "")
	g.wait(2 * time.Minute)
	want(t, "after eleven", g.takeAlerts(), "mute firing")
	g.change("DELETE FROM limits WHERE room = 'mute'")
	g.measure("mute", 1)
	g.wait(time.Hour)
	want(t, "after leaving the set", g.takeAlerts(), "mute resolved; alive firing")
}

func TestTablesThatChangedWhileTheAgentWasDown(t *testing.T) {
	path := filepath.Join(t.TempDir(), "limits.csv")
	must(0, os.WriteFile(path, []byte("room,high\nold,5\nwarm,5\n"), 0o600))
	g := newGateway(t, readings+`CREATE TABLE limits (room TEXT, high DOUBLE) WITH (file = '`+path+`');
		CREATE ALERT hot ON readings JOIN limits USING (room) PER room WHEN temp > high FOR INTERVAL '5 minutes' PUBLISH TO 'hot/{room}';
		CREATE ALERT quiet ON readings PER room WHEN SILENT FOR INTERVAL '1 hour'
		EXPECT (SELECT room FROM limits WHERE room <> 'warm' UNION VALUES ('fixed')) PUBLISH TO '{room}';`)
	g.wait(time.Minute)
	g.measure("fixed", 0)
	g.wait(time.Hour + time.Second)
	g.measure("warm", 9)
	want(t, "before", g.takeAlerts(), "old firing; fixed firing")
	g.check(os.WriteFile(path, []byte("room,high\nnew,5\nwarm,10\n"), 0o600))
	g.restart()
	g.wait(59 * time.Minute)
	want(t, "after the restart", g.takeAlerts(), "old resolved")
	g.wait(2 * time.Minute)
	want(t, "an hour after it", g.takeAlerts(), "new firing")
}

func TestAlertsOnTablesThatAreRefused(t *testing.T) {
	const silent = "readings PER room WHEN SILENT FOR INTERVAL '1 hour' EXPECT "
	for clauses, cause := range map[string]string{
		"readings RIGHT JOIN limits USING (room) WHEN temp > high":       "cannot have a RIGHT JOIN",
		"readings a JOIN readings b USING (room) WHEN a.temp > b.temp":   `reads the stream "readings"`,
		"readings JOIN (SELECT now() AS t) ON ts < t WHEN temp > 1":      "now()",
		"readings JOIN limits USING (room) WHEN temp > high FOR minutes": "FOR must be an INTERVAL",
		silent + "(SELECT room, high FROM limits)":                       "as many columns as PER has: 1, not 2",
		silent + "(SELECT high FROM limits)":                             `column 1 of EXPECT is DOUBLE, and "room" in PER is TEXT`,
		silent + "(SELECT room FROM readings)":                           "EXPECT can read only tables",
	} {
		_, err := sql.Load([]sql.Source{{Name: "schema", Text: roomLimits + "CREATE ALERT a ON " + clauses + " PUBLISH TO 'a'"}})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %s", clauses, err, cause)
		}
	}
}

func TestEachFormOfJoinInAnAlert(t *testing.T) {
	for join, low := range map[string]string{
		"JOIN bands b ON b.room = r.room AND temp >= low":                                      "b.low",
		"ASOF JOIN bands b ON b.room = r.room AND temp >= low":                                 "b.low",
		"CROSS JOIN (SELECT max(low) AS low, min(hold) AS hold FROM bands) b":                  "b.low",
		"JOIN bands a USING (room) JOIN bands b ON a.low = b.low":                              "a.low + b.low - 5",
		"JOIN bands b ON b.room = r.room AND r.room IN (SELECT room FROM bands WHERE low > 0)": "low",
		"JOIN bands USING (room) ANTI JOIN (VALUES ('y')) AS muted (room) USING (room)":        "low",
	} {
		hold := "hold"
		if strings.Contains(low, "b.") {
			hold = "b.hold"
		}
		g := newGateway(t, readings+fmt.Sprintf(`CREATE TABLE bands (room TEXT, low DOUBLE, hold INTERVAL);
			CREATE ALERT a ON readings r %s PER r.room WHEN temp > %s FOR %s PUBLISH TO '{room}';`, join, low, hold))
		g.change("INSERT INTO bands VALUES ('x', 5, '2 minutes')")
		g.measure("x", 5)
		g.wait(time.Hour)
		g.measure("x", 6)
		g.wait(time.Minute)
		g.change("INSERT INTO bands VALUES ('y', 1, '1 hour')")
		want(t, join+", early", g.takeAlerts(), "")
		g.wait(61 * time.Second)
		want(t, join, g.takeAlerts(), "x firing")
	}
}
