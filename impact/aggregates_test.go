package impact_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

func TestFilteredAndUnruledCallsAreSound(t *testing.T) {
	var bounded, cells int
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 3))
		filtered := func(calls ...string) string {
			return fmt.Sprintf(pick(rng, calls...), randomNumber(rng, 1)) + " FILTER (WHERE " + randomCondition(rng, 1) + ")"
		}
		ruled := []string{"count(%s)", "sum(%s)", "avg(%s)", "min(%s)", "max(%s)", "count_if(%s > 1)"}
		b, hasRule := pick(rng, filtered(ruled...), "count(*) FILTER (WHERE "+randomCondition(rng, 1)+")"), seed%2 == 0
		if !hasRule {
			b = filtered("count(DISTINCT %s)", "sum(DISTINCT %s)", "avg(DISTINCT %s)", "stddev(%s)", "median(%s)", "arg_max(%s, ts)",
				"approx_count_distinct(%s)")
			b = pick(rng, b, "count(DISTINCT n)", "sum(DISTINCT x)", "regr_slope(x, n)", "epoch(avg(ts))", "bool_or(x > 3)::BIGINT", "bool_and(n > 0)::BIGINT")
		}
		view := fmt.Sprintf("SELECT room AS k, %s AS a, %s AS b, count(x) AS c FROM s GROUP BY k", filtered(ruled...), b)
		w := newWorld(t, view)
		for range rng.IntN(12) {
			w.addRandom(rng, seed%3 == 0)
		}
		w.refresh()
		for range 3 {
			w.addRandom(rng, seed%3 == 0)
			place := fmt.Sprintf("seed %d: %s", seed, view)
			w.checkSkip(place, 2, 1.5, false)
			w.checkBounds(place, pick(rng, queries...), "")
			if b, c := w.checkBounds(place, "SELECT k, a, b FROM v", ""); hasRule {
				bounded, cells = bounded+b, cells+c
			}
		}
	}
	if t.Logf("%d of %d filtered cells had both bounds", bounded, cells); bounded < cells*3/4 {
		t.Error("the bounds hold, but say too little")
	}
}

func TestOnlyTouchedGroupsAreUnbounded(t *testing.T) {
	w := newWorld(t, "SELECT room, count(DISTINCT n) AS a, median(x) AS b, sum(x) FILTER (WHERE n > 1) AS c FROM s GROUP BY room")
	w.addRows(reading("a", 0, 1, 2), reading("b", 0, 1, 2))
	w.refresh()
	w.addRows(reading("b", 0, 5, 1))
	if got, want := fmt.Sprint(w.ask("SELECT * FROM v").Bounds), "[[{1 1} {1 1} {1 1}] [{NULL NULL} {NULL NULL} {1 1}]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// The twin's conditions are always true, but keep it off the short cuts for whole blocks and single calls.
func TestShortCutsAgreeWithTheGeneralPath(t *testing.T) {
	for from, query := range map[string]string{
		"s": "SELECT room, count(x) AS c, sum(x) AS total, avg(x) AS mean, min(x) AS low, max(n) AS high FROM s",
		"t": "SELECT room, count(*) AS c, count(x) AS xs, sum(x) AS total, avg(x) AS mean, avg(n) AS nmean FROM t",
	} {
		r := rand.New(rand.NewPCG(8, 9))
		var quick, twin *world
		for step := range 1000 {
			if step%12 == 0 { // before the stored extremes are out of reach
				quick, twin = newWorld(t, query+" GROUP BY room"), newWorld(t, query+" WHERE ts IS NOT NULL GROUP BY room HAVING room IS NOT NULL")
			}
			seed := r.Uint64()
			changeAtRandom(quick, from, seed)
			changeAtRandom(twin, from, seed)
			for column := 1; column <= 5; column++ {
				amount := float64(r.IntN(4) * 20)
				if got, want := quick.pending.Exceeds(column, amount, false), twin.pending.Exceeds(column, amount, false); got != want {
					t.Fatalf("%s, step %d: column %d exceeds %v: got %t, want %t", from, step, column, amount, got, want)
				}
			}
			if got, want := fmt.Sprint(quick.ask("SELECT * FROM v").Bounds), fmt.Sprint(twin.ask("SELECT * FROM v").Bounds); got != want {
				t.Fatalf("%s, step %d:\n got %s\nwant %s", from, step, got, want)
			}
		}
	}
}

func changeAtRandom(w *world, relation string, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	rooms := []string{"a", "b"}
	rows := values(rooms[r.IntN(2)], float64(r.IntN(int(seed%500)+1)), float64(-r.IntN(int(seed%300)+1)), r.Float64())
	if r.IntN(4) == 0 {
		rows[0][2] = row.Value{}
	}
	if r.IntN(8) == 0 {
		rows[1][0] = row.TextValue(rooms[r.IntN(2)])
	}
	switch {
	case r.IntN(4) == 0:
		w.refresh()
	case relation == "t" && len(w.tables["t"]) > r.IntN(3):
		w.edit("t", r.IntN(len(w.tables["t"])))
	case relation == "t":
		w.edit("t", -1, rows[0][:4])
	default:
		s := summarise(w.arrive(rows...))
		s.Cols[2].Attained, s.Cols[3].Attained, s.Cols[2].HasSum = r.IntN(2) == 0, r.IntN(2) == 0, r.IntN(4) > 0
		w.pending.AddSummary("s", s)
	}
}
