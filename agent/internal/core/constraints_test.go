package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
)

const (
	cellarClaim = `CREATE CONSTRAINT cellar ON readings WHERE room = 'cellar' CHECK (temp BETWEEN 2 AND 16) AT MOST 60 ROWS PER INTERVAL '1 hour';`
	roomTotals  = `CREATE MATERIALIZED VIEW v AS SELECT room, count(*) AS n, min(temp) AS low, max(temp) AS high FROM readings GROUP BY room;`
)

// unseen spells a query's unseen bounds to six digits, with _ for no bound.
func (g *gateway) unseen(text string, freshness core.Freshness) string {
	g.t.Helper()
	end := func(v row.Value) string {
		if v.IsNull() {
			return "_"
		}
		return fmt.Sprintf("%.6g", v.Float())
	}
	var rows []string
	for _, bounds := range g.query(text, freshness).Unseen {
		var cells []string
		for _, b := range bounds {
			cells = append(cells, end(b.Low)+".."+end(b.High))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return strings.Join(rows, "; ")
}

func (g *gateway) violations(name string) int64 { return g.status().Constraints[name].Violations }

func TestUnseenBoundsOfTheCellar(t *testing.T) {
	for _, options := range []string{" WITH (sync = false)", " WITH (sync = false, retention = '1 year')"} {
		g := newGateway(t, readings+cellarClaim+`CREATE MATERIALIZED VIEW hourly AS
			SELECT room, time_bucket(INTERVAL '1 hour', ts) AS hour, avg(temp) AS mean, count(*) AS n FROM readings GROUP BY room, hour`+options)
		const all = "SELECT * FROM hourly ORDER BY room, hour"
		g.measure("cellar", 10)
		g.measure("kitchen", 20)
		g.wait(70 * time.Minute)
		g.measure("cellar", 12)
		want(t, "with no silence", g.unseen(all, core.Fresh), "10..10 1..1; 12..12 1..1; _.._ 1.._")
		g.wait(10 * time.Minute)
		// (12 + 60×2) / 61 and (12 + 60×16) / 61
		want(t, "in silence", g.unseen(all, core.Fresh), "10..10 1..1; 2.16393..15.9344 1..61; _.._ 1.._")
		g.measure("cellar", 4)
		g.wait(5 * time.Hour)
		g.restart()
		want(t, "with a row pending", g.unseen(all, core.Stale), "10..10 1..1; 2.19355..15.7419 2..62; _.._ 1.._")
		want(t, "bounds", fmt.Sprint(g.query("SELECT n FROM hourly ORDER BY room, hour", core.Stale).Bounds), "[[{1 1}] [{2 2}] [{1 1}]]")
	}
}

func TestUnseenBoundsGrowAndMakeNothingDue(t *testing.T) {
	g := newGateway(t, readings+cellarClaim+strings.TrimSuffix(roomTotals, ";")+" REFRESH WHEN CHANGE(high) > 1")
	g.measure("cellar", 10)
	refreshes := g.status().Views["v"].Refreshes
	for _, n := range []int{61, 121, 181} {
		g.wait(59 * time.Minute)
		want(t, "view", g.unseen("SELECT * FROM v", core.Stale), fmt.Sprintf("1..%d 2..10 10..16", n))
		want(t, "over the view", g.unseen("SELECT sum(n) FROM v WHERE room = 'cellar'", core.Stale), fmt.Sprintf("1..%d", n))
		want(t, "ad hoc", g.unseen("SELECT count(*), sum(temp) FROM readings WHERE room = 'cellar'", core.Stale), fmt.Sprintf("1..%d 10..%d", n, 10+16*(n-1)))
	}
	want(t, "refreshes", g.status().Views["v"].Refreshes, refreshes)
	want(t, "plain rows", g.query("SELECT temp FROM readings", core.Fresh).Unseen == nil, true)
}

func TestOverlappingConstraints(t *testing.T) {
	g := newGateway(t, readings+`
		CREATE CONSTRAINT house ON readings CHECK (temp BETWEEN 0 AND 30) AT MOST 100 ROWS PER INTERVAL '1 hour';
		CREATE CONSTRAINT below ON readings WHERE room IN ('cellar', 'vault') CHECK (temp BETWEEN -5 AND 16) AT MOST 10 ROWS PER INTERVAL '1 hour';
		CREATE MATERIALIZED VIEW v AS SELECT room, count(*) AS n, sum(temp) AS total, min(temp) AS low FROM readings GROUP BY room;
		CREATE MATERIALIZED VIEW whole AS SELECT count(*) AS n, sum(temp) AS total, sum(temp) FILTER (room = 'cellar') AS cellar FROM readings;`)
	g.measure("cellar", 10)
	g.measure("kitchen", 20)
	g.wait(time.Minute)
	// The cellar has at most 10 rows within 0..16. Those are among the house's 100, not beside them.
	want(t, "rooms", g.unseen("SELECT * FROM v ORDER BY room", core.Fresh), "1..11 10..170 0..10; 1..101 20..3020 0..20")
	want(t, "house", g.unseen("SELECT * FROM whole", core.Fresh), "2..102 30..3030 10..170")
	want(t, "ad hoc", g.unseen("SELECT room, count(*) FROM readings GROUP BY room", core.Fresh), "1..11; 1..101")
}

func TestUnseenBoundsThroughJoinsAndWindows(t *testing.T) {
	g := newGateway(t, readings+roomTotals+cellarClaim+`CREATE TABLE rooms (room TEXT PRIMARY KEY, floor BIGINT);
		CREATE MATERIALIZED VIEW floors AS SELECT floor, count(*) AS n, max(temp) AS high FROM readings JOIN rooms USING (room) GROUP BY floor;
		CREATE MATERIALIZED VIEW recent AS SELECT room, count(*) AS n FROM readings WHERE ts > now() - INTERVAL '1 hour' GROUP BY room;`)
	g.query("INSERT INTO rooms VALUES ('cellar', -1), ('kitchen', 0)", core.Fresh)
	g.measure("cellar", 10)
	g.measure("kitchen", 20)
	g.wait(time.Minute)
	want(t, "joined", g.unseen("SELECT * FROM floors ORDER BY floor", core.Fresh), "1..61 10..16; 1.._ 20.._")
	want(t, "rolling", g.unseen("SELECT * FROM recent ORDER BY room", core.Fresh), "1..61; 1.._")
	want(t, "joined in the query", g.unseen("SELECT room, n FROM v JOIN rooms USING (room) ORDER BY room", core.Fresh), "1..61; 1.._")
	g.measure("cellar", 12)
	g.wait(time.Minute)
	want(t, "with a row pending", g.unseen("SELECT * FROM floors ORDER BY floor", core.Stale), "2..62 12..16; 1.._ 20.._")
	want(t, "bounds afterwards", fmt.Sprint(g.query("SELECT n FROM floors ORDER BY floor", core.Stale).Bounds), "[[{2 2}] [{1 1}]]")
}

func TestOneDeviceDoesNotHideAnothersSilence(t *testing.T) {
	g := newGateway(t, readings+roomTotals+`CREATE CONSTRAINT rate ON readings AT MOST 10 ROWS PER INTERVAL '1 hour'`)
	g.measure("a", 1)
	g.wait(150 * time.Minute)
	g.measure("b", 1)
	g.restart()
	want(t, "by room", g.unseen("SELECT n FROM v ORDER BY room", core.Fresh), "1..31; 1..1")
	want(t, "in all", g.unseen("SELECT count(*) FROM readings", core.Fresh), "2..32")
	want(t, "never heard", g.unseen("SELECT count(*) FROM readings WHERE room = 'c'", core.Fresh), "0..30")
}

func TestDevicesPastTheLimitCountAsSilent(t *testing.T) {
	g := newGateway(t, readings+roomTotals+`CREATE CONSTRAINT rate ON readings AT MOST 5000 ROWS PER INTERVAL '1 hour'`)
	for range 2 {
		g.wait(time.Hour)
		for i := range 1025 {
			g.measure(fmt.Sprint(i), 1)
		}
	}
	g.restart()
	want(t, "tracked and not", g.unseen("SELECT n FROM v WHERE room IN ('0', '1024')", core.Fresh), "2..10002; 2..15002")
}

func TestCheckAloneBoundsValuesButNotCounts(t *testing.T) {
	g := newGateway(t, readings+`CREATE CONSTRAINT sane ON readings CHECK (temp BETWEEN 2 AND 16)`)
	g.measure("a", 10)
	g.wait(time.Minute)
	want(t, "bounds", g.unseen("SELECT count(*), max(temp), avg(temp) FROM readings", core.Fresh), "1.._ 10..16 2..16")
}

func TestViolationsAreKeptAndCountedOnce(t *testing.T) {
	schema := readings + roomTotals + strings.Replace(cellarClaim, "60", "3", 1)
	g := newGateway(t, schema)
	for _, temp := range []any{10, "null", 17} {
		g.measure("cellar", temp)
		g.measure("kitchen", 99)
	}
	status := g.status().Constraints["cellar"]
	want(t, "cause", status.LastCause, "CHECK fails for room = cellar, ts = 2026-03-01T12:00:00Z, temp = 17")
	want(t, "time", status.LastViolation.UnixMicro(), noon)
	g.restart()
	g.measure("cellar", 10) // One too many.
	g.measure("cellar", 1)  // Too many and too cold, but one row.
	g.crash()
	want(t, "violations", g.violations("cellar"), 3)
	g.wait(time.Hour)
	g.measure("cellar", 10)
	g.measureAt("cellar", noon, 10)
	want(t, "rows", g.rows("SELECT n, high FROM v WHERE room = 'cellar'"), "7 17")
	want(t, "violations after a late row", g.violations("cellar"), 4)

	g.wait(time.Hour)
	g.schema = readings + roomTotals + cellarClaim
	g.restart()
	want(t, "violations under a new text", g.violations("cellar"), 4)
	want(t, "silence under a new text", g.unseen("SELECT n FROM v WHERE room = 'cellar'", core.Fresh), "7..67")
}

func TestConstraintsDecodeOnlyDoubtfulBlocks(t *testing.T) {
	g := newGateway(t, readings+strings.Replace(cellarClaim, "60", "4", 1))
	g.wait(time.Minute)
	for seq, c := range []struct {
		room                string
		temps               []float64
		violations, decoded int64
	}{
		{"kitchen", []float64{1, 99}, 0, 0},
		{"cellar", []float64{2, 16}, 0, 0},
		{"cellar", []float64{5, 17}, 1, 1},
		{"cellar", []float64{5, 6, 7}, 4, 1},
	} {
		g.send(c.room, g.block(uint64(seq), c.temps...))
		want(t, "violations", g.violations("cellar"), c.violations)
		want(t, "decoded", g.status().Streams["readings"].BlocksDecoded, c.decoded)
	}
}

func TestConstraintsOnHeldBlocks(t *testing.T) {
	g := newGateway(t, readings+strings.Replace(cellarClaim, "60", "3", 1))
	g.wait(2 * time.Hour)
	calm, hot := g.claim(0, 5, 6), g.claim(1, 5, 20)
	g.send("cellar", calm.encode(false))
	want(t, "pulls", g.notices("pull"), "")
	want(t, "held rows", g.unseen("SELECT count(*) FROM readings WHERE room = 'cellar'", core.Stale), "2..2")
	g.send("cellar", hot.encode(false))
	want(t, "pulls in doubt", g.notices("pull"), "s/cellar [9, 1]")
	g.send("cellar", calm.encode(true))
	g.send("cellar", hot.encode(true))
	want(t, "violations", g.violations("cellar"), 1)
}

func TestRefusedConstraints(t *testing.T) {
	for text, cause := range map[string]string{
		"c ON v CHECK (n > 0)":                                         `the view "v" is not a stream`,
		"c ON reading CHECK (temp > 0)":                                `did you mean "readings"`,
		"c ON readings CHECK (tmp > 0)":                                `unknown column "tmp"`,
		"c ON readings CHECK (max(temp) > 0)":                          "a constraint",
		"c ON readings CHECK (ts < now())":                             "now",
		"c ON readings CHECK (temp IN (SELECT n FROM v))":              "subquer",
		"c ON readings WHERE temp > 0":                                 "CHECK or AT MOST",
		"c ON readings AT MOST 1.5 ROWS PER INTERVAL '1 hour'":         "AT MOST must be",
		"c ON readings AT MOST 1 ROW PER INTERVAL '0 hours'":           "longer than zero",
		"c ON readings AT MOST 1 ROW PER INTERVAL '1 month'":           "fixed length",
		"v ON readings CHECK (temp > 0)":                               "declared twice",
		"c ON readings CHECK (true); CREATE VIEW w AS SELECT * FROM c": "is a constraint",
	} {
		_, err := sql.Load([]sql.Source{{Name: "schema", Text: readings + roomTotals + "CREATE CONSTRAINT " + text}})
		if err == nil || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[0], cause) {
			t.Errorf("%s: got %v, want %s", text, err, cause)
		}
	}
}
