package core_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

func TestNearlyDueViewsShareAWakeUp(t *testing.T) {
	g := newGateway(t, readings+meanView("first", "REFRESH WHEN INTERVAL '28 minutes' WITH (priority = 'high')")+
		meanView("near", "REFRESH WHEN INTERVAL '30 minutes' OR CHANGE(mean) > 100")+meanView("far", "REFRESH WHEN INTERVAL '40 minutes'")+
		meanView("limited", "REFRESH WHEN INTERVAL '30 minutes' AND PENDING > 0")+meanView("tolerant", "REFRESH WHEN CHANGE(mean) > 100"), "upstream.url=")
	round := func() string {
		for _, view := range []string{"first", "near", "far", "limited", "tolerant"} {
			g.rows("SELECT * FROM " + view)
		}
		g.measure("x", 1)
		g.wait(28 * time.Minute)
		return fmt.Sprint(g.pending("first"), g.pending("near"), g.pending("far"), g.pending("limited"), g.pending("tolerant"))
	}
	g.measure("x", 1)
	want(t, "pending", round(), "0 0 1 1 1")
	g.charge(20)
	want(t, "pending in the low tier", round(), "0 1 1 1 1")
}

func TestRefreshAndUploadShareAWakeUp(t *testing.T) {
	g := newGateway(t, readings+meanView("v", "REFRESH WHEN INTERVAL '63 minutes' WITH (sync = false)"))
	g.measure("x", 1)
	g.wait(time.Hour)
	want(t, "pending after an upload", g.pending("v"), 0)

	g = newGateway(t, readings+meanView("v", "REFRESH WHEN INTERVAL '3570 seconds' WITH (sync = false)"))
	g.measure("x", 1)
	g.wait(3570 * time.Second)
	want(t, "files sent with a refresh", g.status().Upstream.Uploads, 1)
}

// Views with different cuts refresh together, among neighbours that come and go, and must equal their queries.
func TestSharedRefreshEqualsUnshared(t *testing.T) {
	queries := []string{
		"SELECT room, time_bucket(INTERVAL '1 hour', ts) AS hour, sum(temp) AS x FROM readings WHERE temp > 2 GROUP BY ALL",
		"SELECT time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS x FROM readings WHERE temp > 2 GROUP BY ALL",
		"SELECT time_bucket(INTERVAL '1 hour', ts) AS hour, max(temp * 2) AS x FROM readings GROUP BY ALL",
		"SELECT room, temp * 2 AS x FROM readings WHERE temp > 2 AND room <> 'r0'",
		"SELECT ts, temp * 2 AS x FROM readings WHERE temp > 2 AND room <> 'r0'",
		"SELECT floor, sum(temp * 2) AS x FROM readings JOIN rooms USING (room) WHERE temp > 2 GROUP BY ALL",
		"SELECT room, count(*) AS x FROM readings WHERE temp > (SELECT avg(temp) FROM readings) GROUP BY ALL",
		"SELECT room, count(*) AS x FROM readings WHERE ts > now() - INTERVAL '2 hours' GROUP BY ALL",
	}
	for limit := range 12 {
		queries = append(queries, fmt.Sprintf("SELECT room, min(temp) AS x FROM readings WHERE temp > %d GROUP BY ALL", limit))
	}
	for seed, mode := range []string{"deferred", "eager", "recompute"} {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		const base = readings + "CREATE TABLE rooms (room TEXT PRIMARY KEY, floor BIGINT);"
		g := newGateway(t, base, "upstream.url=", "maintenance.mode="+mode)
		for range 3 {
			var present []int
			g.schema = base
			for i, query := range queries {
				if random.IntN(6) > 0 {
					present = append(present, i)
					g.schema += fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s REFRESH WHEN AT '00:00' OR INTERVAL '%d minutes';", i, query, 60+random.IntN(4))
				}
			}
			g.restart()
			for range 40 {
				room := fmt.Sprint("r", random.IntN(4))
				g.measure(room, random.IntN(14))
				g.wait(time.Duration(random.IntN(300)) * time.Second)
				if random.IntN(8) == 0 {
					g.query("DELETE FROM rooms WHERE room = '"+room+"'", core.Fresh)
					g.query(fmt.Sprintf("INSERT INTO rooms VALUES ('%s', %d)", room, random.IntN(2)), core.Fresh)
				}
				g.rows(fmt.Sprint("SELECT * FROM v", present[random.IntN(len(present))]))
			}
			g.wait(time.Duration(row.Day-g.wall%row.Day) * time.Microsecond)
			for _, i := range present {
				view := fmt.Sprint("v", i)
				want(t, mode+": pending in "+view, g.pending(view), 0)
				want(t, mode+": "+queries[i], g.rows("SELECT * FROM "+view+" ORDER BY ALL"), g.rows(queries[i]+" ORDER BY ALL"))
			}
		}
	}
}

func TestRefreshAtATimeOfDay(t *testing.T) {
	g := newGateway(t, readings+meanView("v", "REFRESH WHEN AT '14:00' TIME ZONE 'Europe/Berlin'")+
		meanView("busy", "REFRESH WHEN PENDING > 1 AND AT '13:00'"), "upstream.url=")
	pending := func() string { return fmt.Sprint(g.pending("v"), g.pending("busy")) }
	g.measure("x", 1)
	g.wait(time.Hour - time.Second)
	want(t, "just before", pending(), "1 1")
	g.wait(time.Second)
	want(t, "at the time", pending(), "0 1")
	g.wait(time.Minute)
	g.measure("x", 1)
	g.restart()
	g.wait(23 * time.Hour)
	want(t, "a time that has gone by does not count later", pending(), "1 2")
	g.wait(time.Hour)
	want(t, "the next day", pending(), "0 0")

	g.measure("x", 1)
	before := g.status().Views["v"].Refreshes
	g.check(g.Core.Close())
	g.wall += 3*row.Day + time.Hour.Microseconds()
	g.crash()
	g.measure("x", 1)
	want(t, "refreshes after three days switched off", g.status().Views["v"].Refreshes-before, 1)
	want(t, "pending after that", g.pending("v"), 1)
}

func TestMissedDeadlinesAreReportedOnceWithTheirCause(t *testing.T) {
	g := newGateway(t, readings+meanView("v", "REFRESH WHEN INTERVAL '10 minutes'"), "upstream.url=")
	missed := func() string {
		v := g.status().Views["v"]
		return fmt.Sprint(v.MissedDeadlines, " ", v.MissedBecause)
	}
	g.measure("x", 1)
	g.wait(time.Hour)
	want(t, "on time", missed(), "0 ")
	g.charge(20)
	g.measure("x", 1)
	g.wait(11 * time.Minute)
	want(t, "on a low battery", missed(), "1 the power tier")
	g.crash()
	g.wait(time.Hour)
	g.charge(100)
	want(t, "after a crash and the refresh", missed(), "1 the power tier")
	want(t, "pending", g.pending("v"), 0)

	g.load = func() powerpolicy.Load { return powerpolicy.Load{BusyPercent: 100} }
	g.restart()
	g.measure("x", 1)
	g.wait(time.Hour)
	want(t, "on a busy CPU", missed(), "2 a busy or hot CPU")
	if plan := g.rows("EXPLAIN v"); !strings.Contains(plan, "deadlines missed: 2") {
		t.Fatal(plan)
	}
}

func TestATimeOfDayOnAWrongClock(t *testing.T) {
	schema := readings + meanView("v", "REFRESH WHEN AT '13:00'")
	b := newBoard(t, schema, noon, true, "upstream.interval=2400h")
	b.report("x", 1)
	b.step(time.Hour + time.Minute)
	want(t, "pending after a step over the time", b.pending("v"), 0)
	b.step(-2 * time.Minute)
	b.report("x", 1)
	b.wait(time.Hour)
	want(t, "pending after a step back over it", b.pending("v"), 1)
	b.suspend(50 * time.Hour)
	want(t, "pending after a long sleep", b.pending("v"), 0)
	want(t, "the cause", b.status().Views["v"].MissedBecause, "the gateway being asleep or held up")

	b = newBoard(t, schema, 0, false, "upstream.interval=2400h")
	b.report("x", 1)
	b.wait(23 * time.Hour)
	want(t, "pending at a false 13:00", b.pending("v"), 1)
	b.wait(time.Hour)
	want(t, "pending after 24 hours", b.pending("v"), 0)
}

func TestHighPriorityGoesFirstAndNothingStarves(t *testing.T) {
	g := newGateway(t, readings+meanView("normal", "REFRESH WHEN PENDING > 0")+meanView("urgent", "REFRESH WHEN PENDING > 0 WITH (priority = 'high')"), "upstream.url=")
	g.charge(5)
	for seq := range uint64(40) {
		g.send("x", g.block(seq, make([]float64, row.BatchRows)...))
	}
	g.Core.SetPower(powerpolicy.Reading{Percent: new(100.0)}, nil)
	g.Core.Settle()
	for g.pending("urgent") > 0 && g.Core.Work() {
	}
	if left := g.pending("normal"); left == 0 || left == 40*row.BatchRows {
		t.Fatalf("the normal view has %d rows left, when it should have begun and not ended", left)
	}
	turns := 0
	for ; g.Core.Work(); turns++ {
	}
	if turns < 30 {
		t.Fatalf("the normal view needed only %d more turns, so it did not give way", turns)
	}
}
