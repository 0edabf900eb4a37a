package core_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/sync/sink"
)

// tryReload returns the steps that change something.
func (g *gateway) tryReload(schema string, drop bool) (string, error) {
	settings := must(config.Load(config.Sources{File: "/dev/null", Data: filepath.Join(g.dir, "data"), Set: g.settingsInForce()}))
	sources := []sql.Source{{Name: "schema", Text: schema}}
	r := core.Renewal{Config: settings, Catalog: must(sql.Load(sources)), Sources: sources, Drop: drop}
	if url := settings.Upstream.URL; url != "" {
		r.Sink = must(sink.Open(sink.Config{URL: url}))
	}
	steps, err := g.Core.Vet(r)
	if err == nil {
		g.Core.Stop()
		err = g.Core.Reload(r)
	}
	if err == nil {
		g.schema = schema
	}
	if err == nil && drop {
		g.Core.DropRetired(g.check)
	}
	g.settle()
	var changes []string
	for _, step := range steps {
		if step.Action != "keep" {
			changes = append(changes, step.String())
		}
	}
	return strings.Join(changes, "; "), err
}

func (g *gateway) reload(schema string) string {
	g.t.Helper()
	changes, err := g.tryReload(schema, false)
	g.check(err)
	return changes
}

const (
	peaksView = `CREATE MATERIALIZED VIEW v AS ` + peaks + ` REFRESH WHEN INTERVAL '10 minutes' PUBLISH TO 'v/{room}';`
	timers    = `CREATE ALERT hot ON readings PER room WHEN temp > 30 FOR INTERVAL '2 minutes' PUBLISH TO 'hot/{room}';
		CREATE ALERT quiet ON readings PER room WHEN SILENT FOR INTERVAL '5 minutes' PUBLISH TO 'quiet/{room}';`
	countView = `CREATE MATERIALIZED VIEW n AS SELECT count(*) AS n FROM readings;`
)

func TestReloadKeepsStateAndTimers(t *testing.T) {
	g := newGateway(t, readings+peaksView+timers)
	g.measure("a", 35)
	c := g.stand(`INTERMITTENT CHANGES SELECT count(*) FROM readings INTERVAL '1 minute'`)
	var heard []string
	for minute := 1; minute <= 12; minute++ {
		g.notices("hints")
		g.reload(readings + peaksView + timers + []string{"", countView}[minute%2])
		want(t, "hints that are unchanged", g.notices("hints"), "")
		if g.wait(time.Minute + time.Millisecond); len(g.alerts) > 0 {
			heard = append(heard, fmt.Sprint(minute, " ", g.takeAlerts()))
		}
	}
	want(t, "published", strings.Join(heard, "; "), "2 hot/a firing; 5 quiet/a firing; 10 v/a ")
	want(t, "the standing query", c.take(), "{1 insert}"+strings.Repeat(" {}", 12))

	wider := strings.Replace(readings, "temp DOUBLE", "hum DOUBLE, temp DOUBLE", 1)
	want(t, "steps", g.reload(wider+countView+peaksView), "change stream readings: the rows in the store stay (1); add view n; "+
		"drop alert hot: keys that are firing will never be resolved (1); drop alert quiet: keys that are firing will never be resolved (1)")
	g.measure("a", 36)
	want(t, "the view", g.rows("SELECT * FROM v"), "a 36")
	want(t, "the new view", g.rows("SELECT * FROM n"), "2")
	g.reload(wider + peaksView)
	want(t, "without a refresh", show(g.query("SELECT * FROM v", core.Stale).Rows), "a 36")
}

func TestFailedReloadChangesNothing(t *testing.T) {
	const table = `CREATE TABLE t (a BIGINT, b BIGINT);`
	g := newGateway(t, readings+peaksView+timers+table)
	g.query("INSERT INTO t VALUES (1, 1), (1, 2)", core.Fresh)
	g.measure("a", 35)
	g.wait(3 * time.Minute)
	g.rows("SELECT * FROM v")
	g.settle()
	g.takeAlerts()
	for schema, cause := range map[string]string{
		readings + `CREATE TABLE t (a BIGINT PRIMARY KEY, b BIGINT);`: "delete all but one",
		readings + `CREATE TABLE t (a BIGINT);`:                       "lose the column b",
	} {
		_, err := g.tryReload(schema, false)
		want(t, fmt.Sprint(err), errors.Is(err, core.ErrRefused) && strings.Contains(err.Error(), cause), true)
	}
	g.measure("a", 34)
	g.crash()
	want(t, "published again", g.takeAlerts(), "")
	want(t, "firing", g.status().Alerts["hot"].Firing, 1)
	want(t, "table", g.rows("SELECT * FROM t ORDER BY b"), "1 1; 1 2")
}

func TestDroppingDataNeedsTheFlag(t *testing.T) {
	expiring := strings.Replace(readings, "'s/+'", "'s/+', retention = '1 day'", 1)
	g := newGateway(t, expiring+countView, "upstream.url=")
	g.reload(expiring + countView + "\n")
	g.measure("a", 1)
	g.wait(72 * time.Hour)
	g.measure("a", 2)
	want(t, "rows held", g.rows("SELECT count(*) FROM readings"), "1")
	changed := expiring + strings.Replace(countView, "count(*)", "sum(temp)", 1)
	for _, schema := range []string{expiring, changed} {
		_, err := g.tryReload(schema, false)
		want(t, fmt.Sprint(err), errors.Is(err, core.ErrRefused) && strings.Contains(err.Error(), "view n"), true)
	}
	want(t, "the view", g.rows("SELECT * FROM n"), "2")

	g.check(g.Core.Close())
	env := core.Env{Config: must(config.Load(config.Sources{File: "/dev/null", Data: filepath.Join(g.dir, "data")})), Store: g.store, Log: slog.New(slog.DiscardHandler)}
	env.Catalog = must(sql.Load([]sql.Source{{Text: changed}}))
	g.check(core.SaveDoomedViews(env, must(core.KeptSchema(g.store)), g.Now()))
	saved := must(filepath.Glob(filepath.Join(g.dir, "data", "dropped", "n-*.csv")))
	want(t, "saved before a start", string(must(os.ReadFile(saved[0]))), "n\n2\n")
	g.crash()

	must(g.tryReload(changed, true))
	want(t, "the rebuilt view", g.rows("SELECT * FROM n"), "2")
	const other = `CREATE TABLE t (a BIGINT);`
	must(g.tryReload(expiring+other, true))
	g.query("INSERT INTO t VALUES (1)", core.Fresh)
	g.reload(`CREATE TABLE u (a BIGINT);`)
	g.reload(expiring + other)
	const counts = "SELECT (SELECT count(*) FROM readings), (SELECT count(*) FROM t)"
	want(t, "rows after a removal", g.rows(counts), "1 1")
	must(g.tryReload(`CREATE TABLE u (a BIGINT);`, true))
	g.reload(expiring + other)
	want(t, "rows after a drop", g.rows(counts), "0 0")
	want(t, "reported as lost", len(g.status().Store.Lost), 0)
}

func TestViewsEqualTheirSelectAcrossReloads(t *testing.T) {
	selects := []string{
		peaks,
		`SELECT a.room, count(*) AS n FROM readings a JOIN readings b USING (temp) GROUP BY a.room`,
		`SELECT room, median(temp) AS m FROM readings WHERE temp > 3 GROUP BY room`,
		`SELECT room, median(temp) AS m FROM readings WHERE temp > 5 GROUP BY room`,
	}
	g := newGateway(t, readings, "memory.state=0")
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 40 {
		schema, declared := readings, map[string]string{}
		if random.IntN(3) == 0 {
			schema = strings.Replace(readings, "temp DOUBLE", "hum DOUBLE, temp DOUBLE", 1)
		}
		for i, text := range selects {
			if name := fmt.Sprint("v", i); random.IntN(5) > 0 {
				schema, declared[name] = schema+"CREATE MATERIALIZED VIEW "+name+" AS "+text+" REFRESH WHEN PENDING > 6;", text
			}
		}
		g.reload(schema)
		g.Core.MoveEvenSmallStates()
		for range random.IntN(10) {
			g.measure(fmt.Sprint("r", random.IntN(4)), random.IntN(10))
		}
		if random.IntN(8) == 0 {
			g.crash()
		}
		for name, text := range declared {
			if round%3 == 0 {
				want(t, fmt.Sprint(round, name), g.rows("SELECT * FROM "+name+" ORDER BY 1"), g.rows(text+" ORDER BY 1"))
			}
		}
	}
}

func TestMemoryBoundsAStandingQuery(t *testing.T) {
	g := newGateway(t, readings)
	g.query("INSERT INTO readings SELECT 'r' || i, now(), i FROM range(3000) t(i)", core.Fresh)
	const join = ` SELECT count(*) FROM readings a JOIN readings b USING (room) WHERE a.temp <= b.temp INTERVAL '1 minute'`
	free, bounded := g.stand(`INTERMITTENT SNAPSHOT`+join), g.stand(`INTERMITTENT SNAPSHOT MEMORY '32KiB'`+join)
	for range 2 {
		g.measure("r1", 5)
		g.wait(time.Minute)
		g.reload(readings)
		open := g.status().Standing
		want(t, fmt.Sprint(open), open[0].StateBytes > 100<<10 && open[1].StateBytes <= 32<<10, true)
	}
	want(t, "results", bounded.take(), free.take())
	bounded.Close()
	g.settle()
	want(t, "spill files left", len(must(filepath.Glob(filepath.Join(g.dir, "data", "spill", "*")))), 0)
}
