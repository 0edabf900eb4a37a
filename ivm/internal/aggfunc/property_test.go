package aggfunc_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

// others have no oracle here. They must still give the same from any history, and DuckDB checks their values.
const others = `sum(x), stddev(y), corr(y, x), regr_r2(y, x), regr_sxy(y, x), quantile_cont(ts, 0.3), avg(ts), bool_and(n > 0),
	count_if(x > 1), sum(to_minutes(n)), avg(to_months(n)), max(to_days(n)), count(DISTINCT to_hours(n)), regr_coef(3, y, x, n, epoch(ts))`

func TestAnyHistoryGivesTheOraclesAnswer(t *testing.T) {
	calls := slices.Sorted(maps.Keys(oracles))
	text := "SELECT g, " + strings.Join(calls, ", ") + ", " + others + " FROM s GROUP BY g"
	for seed := range uint64(24) {
		rng, appendOnly := rand.New(rand.NewPCG(seed, 1)), seed%4 == 0
		v := newView(t, text, appendOnly)
		var held []tuple
		for range 10 {
			var changes []*row.Batch
			for range rng.IntN(12) {
				if at := rng.IntN(len(held) + 1); !appendOnly && at < len(held) && rng.IntN(5) < 2 {
					changes, held = append(changes, batch(-1, held[at])), slices.Delete(held, at, at+1)
					continue
				}
				r, weight := randomRow(rng, 3, seed%3 == 0), pick(rng, 1, 1, 1, 2)
				changes, held = append(changes, batch(int64(weight), r)), append(held, slices.Repeat([]tuple{r}, weight)...)
			}
			for _, i := range rng.Perm(len(changes)) { // so a retraction may come before its row
				v.Push("s", changes[i])
			}
			if v.Commit(0, nil); rng.IntN(3) == 0 {
				restart(t, v)
			}
			fresh, err := ask(t, text, held)
			must(t, err)
			if got := contents(v); !slices.EqualFunc(got, fresh, slices.Equal) {
				t.Fatalf("seed %d: the view has\n%v\nand a query gives\n%v", seed, got, fresh)
			}
			for _, got := range fresh {
				for c, call := range calls {
					want := where(func(r tuple) bool { return r[colG] == got[0] }, oracles[call])(held)
					if !near(got[1+c], want, 1e-15) {
						t.Fatalf("seed %d: %s of group %v is %v, want %v", seed, call, got[0], got[1+c], want)
					}
				}
			}
		}
	}
}

func TestLargeGroupGrowsAndShrinks(t *testing.T) {
	const text = "SELECT approx_count_distinct(n), count(DISTINCT n), min(n), max(n), quantile_disc(n, 0.25) FROM s"
	rng, v, appended := rand.New(rand.NewPCG(1, 2)), newView(t, text, false), newView(t, text, true)
	empty := v.StateBytes()
	var held []tuple
	for _, size := range []int{100, 512, 513, 2000, 30_000, 12_000, 600, 400, 700, 200, 1} {
		if size < len(held) {
			v.Push("s", batch(-1, held[size:]...))
			held, appended = held[:size], nil
		}
		old := len(held)
		for len(held) < size {
			held = append(held, reading(0, 0, 0, 0, rng.Int64(), ""))
		}
		v.Push("s", batch(1, held[old:]...))
		v.Commit(0, nil)
		got := contents(v)[0]
		want := tuple{got[0], count(held), ranked(colN, head(colN))(held), slices.MaxFunc(held, by(colN))[colN],
			ranked(colN, func(rows []tuple) row.Value { return rows[(size+3)/4-1][colN] })(held)}
		fresh, err := ask(t, text, held)
		must(t, err)
		if !slices.Equal(got, want) || !slices.Equal(got, fresh[0]) || size <= 512 && got[0] != got[1] {
			t.Fatalf("%d rows: got %v, want %v, and a query gives %v", size, got, want, fresh)
		}
		if size < 1000 {
			restart(t, v)
		}
		if appended != nil {
			appended.Push("s", batch(1, held[old:]...))
			appended.Commit(0, nil)
			if restart(t, appended); !slices.Equal(contents(appended)[0], got) {
				t.Fatalf("%d rows: without retractions %v, with them %v", size, contents(appended), got)
			}
		}
	}
	if left := v.StateBytes() - empty; left > 1000 {
		t.Errorf("one row keeps %d bytes", left)
	}
}

func TestSketchIsCloseAndSmall(t *testing.T) {
	v, b := newView(t, "SELECT approx_count_distinct(n) FROM s", true), batch(1, slices.Repeat([]tuple{reading(0, 0, 0, 0, 0, "")}, 1000)...)
	var worst float64
	for n := int64(0); n < 1_000_000; {
		for i := range b.Weights {
			b.Cols[colN].Ints[i], n = n, n+1
		}
		v.Push("s", b)
		v.Commit(0, nil)
		worst = max(worst, math.Abs(contents(v)[0][0].Float()/float64(n)-1))
	}
	if t.Logf("the worst error is %.2f%%", 100*worst); worst > 0.025 || v.StateBytes() > 20_000 {
		t.Errorf("that is too much, or so is %d bytes", v.StateBytes())
	}
}

func TestHeavyAndHugeRowsLeaveNoTrace(t *testing.T) {
	const text = "SELECT var_pop(x), regr_slope(y, x), regr_avgy(y, x) FROM s"
	kept := []tuple{reading(0, 0, 1, 3, 0, ""), reading(0, 0, 2, 5, 0, "")}
	// Enough of these fill the fixed cells several times.
	huge := slices.Repeat([]tuple{reading(0, 0, 0x1.fffp83, -0x1.fffp83, 0, "")}, 5000)
	v := newView(t, text, false)
	v.Push("s", batch(1023, huge...))
	v.Commit(0, nil)
	if got := contents(v)[0]; got[0].Float() != 0 || got[2].Float() != -0x1.fffp83 {
		t.Errorf("the huge rows give %v", got)
	}
	odd := reading(0, 0, math.NaN(), math.Inf(1), 0, "")
	v.Push("s", batch(1, append(kept, odd)...))
	v.Commit(0, nil)
	if rows, _ := v.Failures(); rows != 1 {
		t.Errorf("a NaN makes %d rows fail", rows)
	}
	restart(t, v)
	v.Push("s", batch(-1023*5000, huge[0]))
	v.Push("s", batch(-1, odd))
	v.Commit(0, nil)
	if got, want := contents(v)[0], (tuple{row.FloatValue(0.25), row.FloatValue(2), row.FloatValue(4)}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
