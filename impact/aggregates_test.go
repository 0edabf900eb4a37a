package impact_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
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
