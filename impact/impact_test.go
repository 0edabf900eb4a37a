package impact_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

const perRoom = "SELECT room, count(*) AS c, sum(x) AS total, avg(x) AS mean, min(x) AS low, max(x) AS high, sum(n) AS ns, avg(n) AS nmean FROM s GROUP BY room"

func values(room string, xs ...float64) (rows []tuple) {
	for _, x := range xs {
		rows = append(rows, reading(room, 0, x, int64(x)))
	}
	return rows
}

func (w *world) expect(query, bounds string, rowsMayChange bool) {
	w.t.Helper()
	if r := w.ask(query); fmt.Sprint(r.Bounds) != bounds || r.RowsMayChange != rowsMayChange {
		w.t.Errorf("%s:\n got %v, %t\nwant %s, %t", query, r.Bounds, r.RowsMayChange, bounds, rowsMayChange)
	}
}

func TestSureRowsGivePoints(t *testing.T) {
	for _, add := range []func(*world, ...tuple){(*world).addRows, (*world).addBlock} {
		w := newWorld(t, perRoom)
		w.addRows(append(values("a", 20.1, 21.7), values("b", 3.3)...)...)
		w.refresh()
		add(w, values("a", 19.3, 25.9, 22.2)...)
		result := w.ask("SELECT * FROM v")
		if result.RowsMayChange || !slices.Equal(result.Bounded, []int{1, 2, 3, 4, 5, 6, 7}) {
			t.Fatalf("got %+v", result)
		}
		for k := range result.Bounded {
			if touched := result.Bounds[0][k]; touched.Low.IsNull() || math.Abs(touched.High.Float()/touched.Low.Float()-1) > 1e-14 {
				t.Errorf("column %d has bounds %v", k+1, touched)
			}
			if b, v := result.Bounds[1][k], result.Rows.Cols[k+1].Value(1); b.Low != v || b.High != v {
				t.Errorf("the untouched %v has bounds %v", v, b)
			}
		}
		w.expect("SELECT count(*), sum(c), max(high) FROM v", "[[{2 2} {6 6} {25.9 25.9}]]", false)
	}
}

func TestSumAndConditionTightenAPossibleBlock(t *testing.T) {
	w := newWorld(t, "SELECT count(*) AS c, sum(n) AS total, min(n) AS low FROM s WHERE n > 4")
	w.addBlock(values("a", 0, 0, 0, 0, 10)...)
	w.expect("SELECT * FROM v", "[[{0 5} {0 10} {5 10}]]", false)
}

func TestBlockThatStraddlesBuckets(t *testing.T) {
	w := newWorld(t, "SELECT time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS c FROM s GROUP BY hour")
	at := func(minute int64) tuple { return reading("a", minute*row.Minute, 0, 0) }
	w.addRows(at(0), at(60), at(120))
	w.refresh()
	w.addBlock(at(50), at(70))
	w.expect("SELECT * FROM v", "[[{1 3}] [{1 3}] [{1 1}]]", false)
	w.addBlock(at(130), at(100_000))
	w.expect("SELECT * FROM v", "[[{1 3}] [{1 3}] [{1 3}]]", true)
}

func TestLimitKeepsItsMembers(t *testing.T) {
	w := newWorld(t, perRoom)
	w.addRows(slices.Concat(values("a", 30), values("b", 20), values("c", 10))...)
	w.refresh()
	const top = "SELECT high FROM v ORDER BY high DESC LIMIT 2"
	w.addRows(slices.Concat(values("b", 40), values("c", 15), values("new", 5))...)
	w.expect(top, "[[{30 30}] [{40 40}]]", false)
	w.addRows(values("c", 35)...)
	w.expect(top, "[[{30 30}] [{40 40}]]", true)
}

func TestLatestRowIsBoundedWithItsSuccessors(t *testing.T) {
	w := newWorld(t, "SELECT room, x FROM s QUALIFY row_number() OVER (PARTITION BY room ORDER BY ts DESC) = 1")
	w.addRows(reading("a", 1, 20, 0), reading("b", 1, 10, 0))
	w.refresh()
	w.addRows(reading("a", 2, 25, 0))
	w.expect("SELECT x FROM v ORDER BY room", "[[{20 25}] [{10 10}]]", true)
}

func TestSteadySignalIsSkipped(t *testing.T) {
	w, refreshes := newWorld(t, perRoom), 0
	for i := range 1000 {
		x := 20 + math.Sin(float64(i))
		if i%2 == 0 {
			w.addRows(values("a", x)...)
		} else {
			w.addBlock(values("a", x, 20)...)
		}
		if w.pending.Exceeds(3, 1, true) {
			w.refresh()
			refreshes++
		}
	}
	if refreshes > 5 {
		t.Errorf("%d refreshes", refreshes)
	}
	for _, step := range []struct {
		x    float64
		want bool
	}{{1020, true}, {20, true}, {-980, false}} {
		if w.addRows(values("a", step.x)...); w.pending.Exceeds(3, 1, true) != step.want {
			t.Errorf("after %v, exceeds is %t", step.x, !step.want)
		}
	}
}

func TestGroupsPastTheCapAreMerged(t *testing.T) {
	w := newWorld(t, "SELECT room, max(x) AS high, count(*) AS c FROM s GROUP BY room HAVING max(x) > 100")
	w.addRows(values("room 5", 200)...)
	w.refresh()
	var rows []tuple
	for i := range 5000 {
		rows = append(rows, reading(fmt.Sprint("room ", i), 0, 1, 0))
	}
	w.addRows(rows...)
	w.expect("SELECT * FROM v", "[[{200 200} {2 2}]]", false)
	if w.pending.Exceeds(1, 0, false) {
		t.Error("rows that HAVING hides made the view due")
	}
	w.addRows(values("room 4999", 101)...)
	if !w.pending.Exceeds(1, 0, false) {
		t.Error("a merged group appeared unnoticed")
	}
	w.checkBounds("past the cap", "SELECT 'all', sum(c), count(*), min(high) FROM v", "")
	fresh := w.batch(reading("", 0, 1, 0))
	names := 0
	if allocs := testing.AllocsPerRun(100, func() {
		names++
		fresh.Cols[0].Texts[0] = rows[2000+names][0].S
		w.pending.AddRows("s", fresh)
	}); allocs > 0 {
		t.Errorf("a group past the cap costs %v allocations", allocs)
	}
}

func TestRetractionIsUnbounded(t *testing.T) {
	w := newWorld(t, perRoom)
	w.addRows(values("a", 1)...)
	w.refresh()
	b := w.batch(values("a", 1)...)
	b.Weights[0] = -1
	w.pending.AddRows("s", b)
	w.expect("SELECT c FROM v", "[[{NULL NULL}]]", true)
	if !w.pending.Exceeds(1, 1e9, false) {
		t.Error("an unbounded view is not due")
	}
}

func steadyWorld(t testing.TB) (*world, *row.Batch) {
	w := newWorld(t, "SELECT room, count(*), avg(x), min(x), max(x) FROM s GROUP BY room")
	var rows []tuple
	for i := range 1000 {
		rows = append(rows, reading(fmt.Sprint("room ", i%40), 0, 20+float64(i%7)/100, 0))
	}
	w.addRows(rows...)
	w.refresh()
	return w, w.batch(rows...)
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	w, rows := steadyWorld(t)
	block := summarise(w.batch(values("room 1", 20, 20.1)...))
	if allocs := testing.AllocsPerRun(20, func() {
		w.pending.AddRows("s", rows)
		w.pending.AddSummary("s", block)
		w.pending.Exceeds(2, 1, true)
		w.pending.Reset()
	}); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func BenchmarkAddRows(b *testing.B) {
	w, rows := steadyWorld(b)
	for b.Loop() {
		w.pending.AddRows("s", rows)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows.Len()), "ns/row")
}

func BenchmarkDecide(b *testing.B) {
	w, _ := steadyWorld(b)
	one := w.batch(values("room 1", 20)...)
	block := summarise(w.batch(values("room 1", 20, 20.1)...))
	for name, add := range map[string]func(){"row": func() { w.pending.AddRows("s", one) }, "block": func() { w.pending.AddSummary("s", block) }} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if add(); w.pending.Exceeds(2, 1, true) {
					b.Fatal("a steady signal was not skipped")
				}
			}
		})
	}
}

func BenchmarkAnnotate(b *testing.B) {
	w, rows := newWorld(b, perRoom), []tuple(nil)
	for i := range 65_000 {
		rows = append(rows, reading(fmt.Sprint("room ", i), 0, float64(i), 0))
	}
	w.addRows(rows...)
	w.refresh()
	w.addRows(rows[:100]...)
	for b.Loop() {
		w.ask("SELECT room, mean FROM v ORDER BY mean DESC LIMIT 10")
	}
}
