package core_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// client takes each result of a standing query as it comes, unless it is stalled.
type client struct {
	*core.Standing
	results []*report.Result
	ended   error
	stalled bool
}

func statement(text string) sql.Statement { return sql.Split(sql.Source{Name: "query", Text: text})[0] }

func (g *gateway) stand(text string) *client { return g.watch(core.Watch{Statement: statement(text)}) }

func (g *gateway) watch(w core.Watch) *client {
	g.t.Helper()
	standing, err := g.Core.Stand(w)
	g.check(err)
	c := &client{Standing: standing}
	c.Next(c.hear)
	g.settle()
	return c
}

func (c *client) hear(r *report.Result, err error) {
	if c.ended = err; err == nil {
		if c.results = append(c.results, r); !c.stalled {
			c.Next(c.hear)
		}
	}
}

func (c *client) take() string {
	var all []string
	for _, r := range c.results {
		text := "{" + show(r.Rows) + "}"
		if !r.Exact {
			text += fmt.Sprint(r.Bounds)
		}
		all = append(all, text)
	}
	c.results = nil
	return strings.Join(all, " ")
}

const peaks = `SELECT room, max(temp) AS peak FROM readings GROUP BY room`

func TestChangesSayWhichRowsCameAndWent(t *testing.T) {
	g := newGateway(t, readings, "query.timeout=1s")
	g.measure("a", 20)
	c := g.stand(`INTERMITTENT CHANGES ` + peaks + ` INTERVAL '5 minutes' TERMINATE ON peak > 40`)
	want(t, "at once", c.take(), "{a 20 insert}")
	g.measure("a", 25)
	g.measure("b", 10)
	g.wait(4 * time.Minute)
	want(t, "within the interval", c.take(), "")
	g.wait(7 * time.Minute)
	want(t, "after two", c.take(), "{a 20 delete; a 25 insert; b 10 insert} {}")
	g.measure("b", 41)
	g.wait(time.Hour)
	want(t, "the last", c.take(), "{b 10 delete; b 41 insert}")
	want(t, "end", c.ended, io.EOF)
	want(t, "left open", len(g.status().Standing), 0)
}

func TestEachWayToTerminate(t *testing.T) {
	for clause, results := range map[string]string{
		`INTERVAL '1 minute' TERMINATE ON REFRESHES 3`:                "{0} {1} {1}",
		`INTERVAL '1 minute' TERMINATE ON AFTER INTERVAL '2 minutes'`: "{0} {1} {1}",
		`INTERVAL '1 day' TERMINATE ON AFTER INTERVAL '2 minutes'`:    "{0} {1}",
		`INTERVAL '1 minute' TERMINATE ON n = 0`:                      "{0}",
		`TERMINATE ON AFTER INTERVAL '2 minutes'`:                     "{0} {1}",
	} {
		g := newGateway(t, readings)
		c := g.stand(`INTERMITTENT SNAPSHOT SELECT count(*) AS n FROM readings ` + clause)
		g.measure("a", 1)
		g.wait(time.Hour)
		want(t, clause, c.take(), results)
		want(t, clause, c.ended, io.EOF)
	}
}

func TestStandingQueryRespectsTheTier(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM readings;`)
	g.measure("a", 20)
	g.rows("SELECT * FROM v")
	g.charge(20)
	const count = ` SELECT count(*) AS n FROM readings INTERVAL '1 minute'`
	snapshots, changes := g.stand(`INTERMITTENT SNAPSHOT`+count), g.stand(`INTERMITTENT CHANGES`+count)
	ofView := g.stand(`INTERMITTENT SNAPSHOT SELECT * FROM v INTERVAL '1 minute'`)
	fresh := g.watch(core.Watch{Statement: statement(`INTERMITTENT SNAPSHOT` + count), Freshness: core.Fresh})
	stale := g.watch(core.Watch{Statement: statement(`INTERMITTENT SNAPSHOT` + count), Freshness: core.Stale})
	g.measure("a", 21)
	g.wait(121 * time.Second)
	g.charge(100)
	g.wait(time.Minute)
	want(t, "snapshots", snapshots.take(), "{1} {1}[[{2 2}]] {1}[[{2 2}]] {2}")
	want(t, "of a view", ofView.take(), "{1} {1}[[{2 2}]] {1}[[{2 2}]] {2}")
	want(t, "changes", changes.take(), "{1 insert} {1 bounds}[[{2 2}]] {}[] {1 delete; 2 insert}")
	want(t, "fresh", fresh.take(), "{1} {2} {2} {2}")
	want(t, "stale", stale.take(), "{1} {1}[[{2 2}]] {1}[[{2 2}]] {1}[[{2 2}]]")
}

func TestSlowClientGetsOneMergedResult(t *testing.T) {
	g := newGateway(t, readings)
	c := g.stand(`INTERMITTENT CHANGES ` + peaks + ` INTERVAL '1 second'`)
	c.stalled = true
	for temp := range 50 {
		g.measure("a", temp)
		g.wait(time.Second)
	}
	c.Next(c.hear)
	g.settle()
	want(t, "results", c.take(), "{} {a 0 insert} {a 0 delete; a 49 insert}")
	c.Close()
	want(t, "left open", len(g.status().Standing), 0)
}

// The changes of any query add up to its snapshot, and that equals the SELECT run from scratch.
func TestStandingQueriesEqualTheirSelect(t *testing.T) {
	g := newGateway(t, readings+`CREATE TABLE rooms (room TEXT PRIMARY KEY, floor BIGINT);
		CREATE MATERIALIZED VIEW v AS `+peaks+`;`)
	selects := []string{
		peaks + ` ORDER BY sum(temp) DESC, room LIMIT 3`,
		`SELECT temp, temp FROM readings WHERE temp > 7 ORDER BY 1`,
		`SELECT floor, count(*) FROM readings JOIN rooms USING (room) GROUP BY floor ORDER BY floor`,
		`SELECT count(*) FROM readings WHERE ts > now() - INTERVAL '3 minutes'`,
		`SELECT peak, floor FROM v JOIN rooms USING (room) ORDER BY ALL`,
		`SELECT room, count(*) FROM v JOIN readings USING (room) WHERE temp = peak GROUP BY room ORDER BY room`,
		`SELECT * FROM rooms ORDER BY room`,
	}
	var snapshots, changes []*client
	sums := make([]map[string]int, len(selects))
	for i, text := range selects {
		snapshots = append(snapshots, g.stand(`INTERMITTENT SNAPSHOT `+text+` INTERVAL '1 minute'`))
		changes, sums[i] = append(changes, g.stand(`INTERMITTENT CHANGES MEMORY '0' `+text+` INTERVAL '1 minute'`)), map[string]int{}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 25 {
		for range random.IntN(5) {
			g.measure(fmt.Sprint("r", random.IntN(6)), random.IntN(10))
		}
		g.query(fmt.Sprintf("INSERT OR REPLACE INTO rooms VALUES ('r%d', %d)", random.IntN(6), random.IntN(3)), core.Fresh)
		g.wait(time.Minute)
		for i, text := range selects {
			g.check(snapshots[i].ended)
			g.check(changes[i].ended)
			expected := g.rows(text)
			want(t, fmt.Sprint(round, text), show(snapshots[i].results[round+1].Rows), expected)
			for _, r := range changes[i].results {
				for change := range strings.SplitSeq(show(r.Rows), "; ") {
					if values, came := strings.CutSuffix(change, " insert"); came {
						sums[i][values]++
					} else if change != "" {
						sums[i][strings.TrimSuffix(change, " delete")]--
					}
				}
			}
			changes[i].results = nil
			var summed []string
			for values, count := range sums[i] {
				summed = append(summed, slices.Repeat([]string{values}, count)...)
			}
			slices.Sort(summed)
			want(t, fmt.Sprint(round, text), strings.Join(summed, "; "), strings.Join(slices.Sorted(strings.SplitSeq(expected, "; ")), "; "))
		}
	}
}

func TestStandingQueryPastItsLimitEnds(t *testing.T) {
	g := newGateway(t, readings, "memory.query=20kB")
	c := g.stand(`INTERMITTENT CHANGES SELECT * FROM readings INTERVAL '1 minute'`)
	for temp := range 2000 {
		g.measure("a", temp)
	}
	g.wait(time.Minute)
	want(t, fmt.Sprint(c.ended), strings.Contains(fmt.Sprint(c.ended), "20000 bytes"), true)
	want(t, "left open", len(g.status().Standing), 0)
}

func TestBadStandingQueries(t *testing.T) {
	g := newGateway(t, readings)
	for text, cause := range map[string]string{
		`CHANGES MEMORY 'lots' ` + peaks:                 "1:29: MEMORY is not a size",
		`CHANGES ` + peaks + ` TERMINATE ON peek > 1`:    `did you mean "peak"`,
		`CHANGES ` + peaks + ` TERMINATE ON REFRESHES 0`: "at least 1",
		`CHANGES ` + peaks + ` INTERVAL '1 millisecond'`: "at least 10ms",
		`CHANGES SELECT 1 AS _op`:                        "rename",
	} {
		_, err := g.Core.Stand(core.Watch{Statement: statement("INTERMITTENT " + text)})
		want(t, fmt.Sprint(text, ": ", err), strings.Contains(fmt.Sprint(err), cause), true)
	}
}
