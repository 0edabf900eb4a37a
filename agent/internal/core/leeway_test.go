package core_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/agent/internal/core"
)

// Rooms drift slowly past each other, so that a tolerance is decided both within a leeway and beyond it.
func TestSlowDriftNeverPassesATolerance(t *testing.T) {
	for _, query := range []string{
		"SELECT room, avg(temp) AS x FROM readings GROUP BY room ORDER BY x DESC LIMIT 2",
		"SELECT room, avg(temp) / (SELECT avg(temp) FROM readings) AS x FROM readings GROUP BY room",
	} {
		g := newGateway(t, readings+"CREATE MATERIALIZED VIEW v AS "+query+" REFRESH WHEN CHANGE(x) > 8 PERCENT;", "upstream.url=")
		random := rand.New(rand.NewPCG(1, 1))
		const steps = 400
		for step := range steps {
			room := step % 4
			g.measure(fmt.Sprint("r", room), 20+float64(room)*(4-float64(step)/25)+random.Float64())
			stale, truth := g.query("SELECT * FROM v ORDER BY room", core.Stale).Rows, g.query("SELECT * FROM ("+query+") ORDER BY room", core.Fresh).Rows
			want(t, "rooms", fmt.Sprint(stale.Cols[0].Texts), fmt.Sprint(truth.Cols[0].Texts))
			for i, shown := range stale.Cols[1].Floats {
				if math.Abs(truth.Cols[1].Floats[i]-shown) > 0.08*math.Abs(shown) {
					t.Fatalf("step %d of %s: the view has %s, and the truth is %s", step, query, show(stale), show(truth))
				}
			}
		}
		if refreshes := g.status().Views["v"].Refreshes; refreshes > steps/10 {
			t.Errorf("%d refreshes of %s", refreshes, query)
		}
	}
}

func TestAStatisticBesideAToleranceDoesNotMakeItDue(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW v AS SELECT room, avg(temp) AS mean, stddev(temp) AS spread
		FROM readings GROUP BY room REFRESH WHEN CHANGE(mean) > 10 PERCENT;`, "upstream.url=")
	for step := range 50 {
		g.measure("a", 20+step%2)
	}
	want(t, "refreshes", g.status().Views["v"].Refreshes, 1)
}

// A variance that overflows takes its row away, whichever side of a refresh the huge number is on.
func TestAStatisticThatMayFailIsAChange(t *testing.T) {
	for _, temps := range [][2]float64{{1, 1e300}, {1e300, 1}} {
		g := newGateway(t, readings+`CREATE MATERIALIZED VIEW v AS SELECT room, count(*) AS n, stddev(temp) AS spread
			FROM readings GROUP BY room REFRESH WHEN CHANGE(n) > 100;`, "upstream.url=")
		g.measure("a", temps[0])
		want(t, "rows at first", g.query("SELECT * FROM v", core.Stale).Rows.Len(), 1)
		g.measure("a", temps[1])
		want(t, "rows after the overflow", g.query("SELECT * FROM v", core.Stale).Rows.Len(), 0)
	}
}
