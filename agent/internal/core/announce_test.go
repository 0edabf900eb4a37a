package core_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
)

// A subscriber that applies a view's messages has the view, and gets each change once, whatever crashes come between.
func TestPublishedChangesMirrorTheView(t *testing.T) {
	for seed, mode := range []string{"deferred", "eager", "recompute"} {
		g := newGateway(t, readings+`CREATE MATERIALIZED VIEW v AS SELECT room, count(*) % 3 AS n FROM readings GROUP BY room
			HAVING count(*) % 5 <> 0 REFRESH WHEN PENDING > 6 PUBLISH TO 'views/{room}';`, "maintenance.mode="+mode)
		random, mirror := rand.New(rand.NewPCG(uint64(seed), 3)), map[string]string{}
		g.onPublished = func(topic string, payload []byte) {
			var m struct {
				View, Op string
				Row      struct {
					Room string
					N    int
				}
			}
			g.check(json.Unmarshal(payload, &m))
			text := fmt.Sprint(m.Row.Room, " ", m.Row.N)
			if m.View != "v" || topic != "views/"+m.Row.Room || (m.Op == "upsert") == (mirror[topic] == text) {
				t.Fatalf("%s: %s %s, when the subscriber has %q", mode, topic, payload, mirror[topic])
			}
			if mirror[topic] = text; m.Op == "delete" {
				delete(mirror, topic)
			}
		}
		for range 800 {
			switch choice := random.IntN(100); {
			case choice < 85:
				g.measure(string(rune('a'+random.IntN(3))), 1)
			case choice < 90:
				g.crash()
			case choice < 91:
				g.restart()
			default:
				rows := g.rows("SELECT * FROM v ORDER BY room")
				g.settle()
				want(t, mode, strings.Join(slices.Sorted(maps.Values(mirror)), "; "), rows)
			}
		}
	}
}

func TestViewsThatDifferInConstantsShareARead(t *testing.T) {
	schema := readings
	for limit := range 20 {
		schema += fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS SELECT count(*) AS n FROM readings WHERE temp > %d REFRESH WHEN INTERVAL '1 minute';", limit, limit)
	}
	g, random, above := newGateway(t, schema), rand.New(rand.NewPCG(4, 4)), make([]int, 20)
	for step := range 400 {
		temp, limit := random.IntN(22), random.IntN(20)
		for i := range min(temp, 20) {
			above[i]++
		}
		g.measure("x", temp)
		g.wait(5 * time.Second)
		query := fmt.Sprint("SELECT n FROM v", limit)
		if stale := g.query(query, core.Stale); step%7 == 0 || stale.Exact {
			want(t, query, g.rows(query), fmt.Sprint(above[limit]))
		} else {
			want(t, query+" bounds", fmt.Sprint(stale.Bounds), fmt.Sprintf("[[{%d %[1]d}]]", above[limit]))
		}
		if step%97 == 0 {
			g.crash()
		}
	}
	want(t, "EXPLAIN", strings.Contains(g.rows("EXPLAIN v3"), "this view and 19 like it"), true)
}

func TestExplainSaysWhyAViewIsNotDue(t *testing.T) {
	g := newGateway(t, readings+meanView("v", "REFRESH WHEN INTERVAL '1 hour' OR CHANGE(mean) > 1"))
	says := func(parts ...string) {
		t.Helper()
		for _, part := range parts {
			if plan := g.rows("EXPLAIN v"); !strings.Contains(plan, part) {
				t.Errorf("no %q in %s", part, plan)
			}
		}
	}
	g.measure("x", 20)
	says("not due: it is up to date")
	g.measure("x", 21)
	g.wait(time.Minute)
	says("not due: its condition does not hold", "has waited 1m0s", "CHANGE(mean) > 1 is false")
	g.charge(5)
	g.measure("x", 40)
	says("due: its condition holds, but it waits for power", "CHANGE(mean) > 1 is true")
}

// The schedule does not look at every member of a family in every round, and must decide as if it did.
func TestFamilyMembersFallDueAsLonersDo(t *testing.T) {
	conditions := []string{"INTERVAL '1 minute'", "INTERVAL '7 minutes' OR PENDING > 40", "PENDING > 3 AND INTERVAL '20 seconds'", "CHANGE(n) > 2", "PENDING > 9"}
	const view = "CREATE MATERIALIZED VIEW v%d AS SELECT count(*) AS n FROM readings WHERE %s = %d REFRESH WHEN %s WITH (sync = false);"
	together, apart := readings, readings
	for i, condition := range conditions {
		together += fmt.Sprintf(view, i, "temp", i, condition)
		apart += fmt.Sprintf(view, i, fmt.Sprint("temp + ", i), 2*i, condition)
	}
	loners := newGateway(t, apart)
	want(t, "loners share an index", strings.Contains(loners.rows("EXPLAIN v1"), "one index"), false)
	family, random := newGateway(t, together), rand.New(rand.NewPCG(5, 5))
	for step := range 600 {
		choice, n := random.IntN(100), random.IntN(100)
		for _, g := range []*gateway{loners, family} {
			switch {
			case choice < 60:
				g.measure("x", n%6)
			case choice < 63:
				g.send("x", g.block(uint64(step), float64(n%6)))
			case choice < 65:
				g.charge(float64(n))
			default:
				g.wait(time.Duration(n) * 300 * time.Millisecond)
			}
		}
		for i := range conditions {
			name := fmt.Sprint("v", i)
			if got, wanted := family.Core.Status().Views[name].Refreshes, loners.Core.Status().Views[name].Refreshes; got != wanted {
				t.Fatalf("step %d: %s has had %d refreshes in a family, and %d alone", step, name, got, wanted)
			}
		}
	}
}
