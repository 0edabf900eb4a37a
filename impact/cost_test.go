package impact_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Allocations stand for the cost of deciding, as they grow with the items that are visited.
func TestNothingGrowsWithTheBacklog(t *testing.T) {
	for _, view := range []string{
		"SELECT room, max(x), avg(x) FROM s GROUP BY room",
		"SELECT ts, max(x), avg(x) FROM s GROUP BY ts",
		"SELECT floor, max(x), avg(x) FROM s LEFT JOIN rooms USING (room) GROUP BY floor",
		"SELECT room, max(x), avg(x) FROM s WHERE ts > now() - INTERVAL '1 hour' GROUP BY room",
		"SELECT 1, max(m), avg(m) FROM (SELECT room, avg(x) AS m FROM s GROUP BY room)",
		"SELECT room, x FROM s ORDER BY x LIMIT 3",
		"SELECT s.room, s.x FROM s JOIN s e USING (room)",
		"SELECT room, max(x) FROM t GROUP BY room",
	} {
		w, sent := newWorld(t, view), int64(0)
		w.edit("rooms", -1, tuple{row.TextValue("a"), row.IntValue(1), row.FloatValue(1)})
		w.refresh()
		arrive := func() {
			sent++
			b := w.batch(reading("a", sent, float64(sent), 0), reading("a", sent, -float64(sent), 0))
			w.pending.AddRows("s", b)
			w.pending.AddSummary("s", &row.Summary{Rows: 2, Cols: make([]row.ColumnSummary, 5)})
			update := w.tableBatch("t", reading("a", 0, float64(sent), 0), reading("a", 0, float64(sent-1), 0))
			update.Weights[1] = -1
			w.pending.AddRows("t", update)
		}
		measure := func(messages int) (int64, float64) {
			for range messages {
				arrive()
			}
			return liveBytes(), testing.AllocsPerRun(3, func() { arrive(); w.pending.Exceeds(1, 1, false) })
		}
		measure(2000)
		early, cheap := measure(0)
		if late, cost := measure(10_000); late-early > 20_000 || cost > cheap+2 {
			t.Errorf("%s: 10,000 more messages took %d bytes, and a decision went from %v to %v allocations", view, late-early, cheap, cost)
		}
		runtime.KeepAlive(w)
	}
}

func TestUnneededColumnsAreNotAskedFor(t *testing.T) {
	w := newWorld(t, "SELECT floor, avg(x) FROM (SELECT * FROM s) JOIN rooms USING (room) GROUP BY floor")
	if got := fmt.Sprint(w.pending.Needs("s"), w.pending.Needs("rooms")); got != "[true false true false false] [true true false]" {
		t.Error(got)
	}
}

func manyGroups(t testing.TB, groups int) (w *world, rows []tuple) {
	w = newWorld(t, "SELECT room, count(*) AS c, avg(x) AS mean FROM s GROUP BY room")
	for i := range groups {
		rows = append(rows, reading(fmt.Sprint("room ", i), 0, float64(i), 0))
	}
	w.addRows(rows...)
	w.refresh()
	return w, rows
}

func TestRowsThatArriveInAPauseWait(t *testing.T) {
	w, rows := manyGroups(t, 20_000)
	w.addRows(rows[0])
	pauses := 0
	w.pause = func() {
		pauses++
		w.addRows(rows[0])
	}
	if w.expect("SELECT sum(c) FROM v", "[[{20001 20001}]]", false); pauses < 5 {
		t.Errorf("%d pauses", pauses)
	}
	w.pause = nil
	w.expect("SELECT sum(c) FROM v", fmt.Sprintf("[[{%d %[1]d}]]", 20_001+pauses), false)
}

func TestAKeyLimitMakesNewGroupsDoubtful(t *testing.T) {
	w := newWorld(t, perRoom)
	w.stale.LimitKeys(2)
	w.addRows(values("a", 1)...)
	w.refresh()
	w.addRows(slices.Concat(values("a", 1), values("b", 1))...)
	w.expect("SELECT count(*) FROM v", "[[{2 2}]]", false)
	w.addRows(values("c", 1)...)
	w.expect("SELECT count(*), max(c) FROM v", "[[{1 3} {2 2}]]", false)
}

func TestExtremesFallByTheStoredOrder(t *testing.T) {
	w := newWorld(t, "SELECT min(x), max(x) FROM t")
	for x := range 300 {
		w.edit("t", -1, values("a", float64(x))...)
	}
	w.refresh()
	for left := 299; left > 100; left-- {
		if w.edit("t", left); left == 290 {
			w.expect("SELECT * FROM v", "[[{0 0} {289 289}]]", false)
		}
		if bounded, cells := w.checkBounds("deletes", "SELECT 1, * FROM v", ""); bounded != cells {
			t.Fatalf("no bounds with %d rows left", left)
		}
	}
}

// BenchmarkStaleQuery reports the longest stretch without a pause.
func BenchmarkStaleQuery(b *testing.B) {
	w, rows := manyGroups(b, 140_000)
	w.addRows(rows...)
	for name, text := range map[string]string{
		"all": "SELECT * FROM v", "top": "SELECT * FROM v ORDER BY mean DESC LIMIT 10", "sum": "SELECT sum(c), max(mean) FROM v",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			q := w.bind(text)
			stale, _ := w.run(q, w.stale)
			var last time.Time
			var longest time.Duration
			pause := func() { longest, last = max(longest, time.Since(last)), time.Now() }
			for b.Loop() {
				last = time.Now()
				impact.Annotate(q, impact.Sources{Views: map[string]*impact.Pending{"v": w.pending}, Pause: pause}, &report.Result{Rows: stale}, 0)
				pause()
			}
			b.ReportMetric(float64(longest.Microseconds())/1000, "ms/slice")
		})
	}
}
