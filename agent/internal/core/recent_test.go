package core_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
)

// Views stop at different cuts, in rows that memory has, that it has dropped, and that it never had.
func TestRefreshesFromMemoryAndFromTheLogAgree(t *testing.T) {
	const query = "SELECT room, count(*) AS n, count(temp) AS known, sum(temp) AS total FROM readings GROUP BY room"
	schema := readings
	for i, pending := range []int{7, 1500, 30_000} {
		schema += fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s REFRESH WHEN PENDING > %d ROWS;", i, query, pending)
	}
	g, random := newGateway(t, schema, "upstream.url="), rand.New(rand.NewPCG(6, 1))
	for step := range 300 {
		payload := "["
		for range random.IntN(200) {
			payload += fmt.Sprintf(`{"temp":%d},`, random.IntN(40))
		}
		g.send(fmt.Sprint("r", random.IntN(5)), payload+`{"temp":null}]`)
		if step == 20 || step == 40 {
			g.send("r0", g.block(uint64(step/20), 1, 2, 3))
		}
	}
	for i := range 3 {
		want(t, fmt.Sprint("v", i), g.rows(fmt.Sprintf("SELECT * FROM v%d ORDER BY room", i)), g.rows(query+" ORDER BY room"))
	}
}

func TestBoundsThatNothingWatchesAreBuiltForARead(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM readings REFRESH WHEN INTERVAL '1 minute';`)
	for round := 1; round <= 12; round++ {
		g.measure("a", 20)
		if round%6 < 3 {
			bound := g.query("SELECT n FROM v", core.Stale).Bounds[0][0]
			want(t, "bounds", fmt.Sprint(bound.Low, bound.High), fmt.Sprint(round, round))
		}
		g.wait(time.Minute + time.Second)
	}
}
