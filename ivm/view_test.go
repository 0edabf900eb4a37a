package ivm_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

const hourly = "SELECT room, kind, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*), sum(x), avg(x), min(x), max(x) FROM s GROUP BY room, kind, hour"

var views = []string{
	hourly,
	"SELECT count(*), count(x), sum(x), avg(n), min(room), max(ts) FROM s",
	"SELECT room, sum(n), min(n), max(kind) FROM s WHERE x > 0 GROUP BY room HAVING count(*) > 1",
	"SELECT x, count(*) FROM s GROUP BY x",
	"SELECT room, x, n + 1, ts - _arrival FROM s WHERE n <> 2 OR x < 5",
	"SELECT count(*) * max(n) FROM s WHERE CAST(kind AS BIGINT) > 0 GROUP BY room",
	"SELECT ts - _arrival AS age, max(_arrival - ts) FROM s GROUP BY age",
	"SELECT kind FROM s GROUP BY kind",
	"SELECT count(*), min(NULL), 1 FROM s WHERE NULL",
	"SELECT 1 + 1, 'two'",
	"nested",
}

func viewPlan(t *testing.T, text string, appendOnly bool) plan.Node {
	if text == "nested" {
		inner := bind(t, "SELECT room, count(*) AS c, 1, sum(x) FROM s GROUP BY room, kind").Root
		plan.Scans(inner)[0].AppendOnly = appendOnly
		outer := *bind(t, "SELECT room, min(x), max(x) FROM s GROUP BY room").Root.Inputs()[0].(*plan.Aggregate)
		outer.Input = inner
		return &outer
	}
	root := bind(t, text).Root
	for _, scan := range plan.Scans(root) {
		scan.AppendOnly = appendOnly
	}
	return root
}

// randomChange applies some inserts and deletes to table, and returns them.
func randomChange(rng *rand.Rand, table *[]tuple, deletes bool) *row.Batch {
	b := row.NewBatch(stream)
	for range rng.IntN(8) {
		if deletes && len(*table) > 0 && rng.IntN(2) == 0 {
			i := rng.IntN(len(*table))
			b.AppendRow((*table)[i], -1)
			*table = slices.Delete(*table, i, i+1)
		} else {
			r, copies := randomRow(rng), pick(rng, 1, 1, 1, 3)
			b.AppendRow(r, int64(copies))
			*table = append(*table, slices.Repeat([]tuple{r}, copies)...)
		}
	}
	return b
}

func TestViewEqualsNaive(t *testing.T) {
	for _, text := range views {
		t.Run(text, func(t *testing.T) {
			for seed := range uint64(30) {
				checkHistory(t, seed, viewPlan(t, text, seed%3 == 0), seed%3 != 0)
			}
		})
	}
}

func checkHistory(t *testing.T, seed uint64, root plan.Node, deletes bool) {
	rng, v := rand.New(rand.NewPCG(seed, 1)), newView(t, root)
	var table []tuple
	empty, mirror := saved(t, v), contents(v)
	for step := range 10 {
		for range rng.IntN(3) {
			v.Push("S", pruned(randomChange(rng, &table, deletes), v.Inputs()))
		}
		v.Commit(0, mirror.addBatch)
		if rng.IntN(3) == 0 {
			state := saved(t, v)
			v = newView(t, root)
			must(t, v.Load(bytes.NewReader(state)))
		}
		oracle, want := naive{table: table}, bag{}
		for _, r := range oracle.eval(root) {
			want.add(r, 1)
		}
		place := fmt.Sprintf("seed %d, step %d", seed, step)
		requireSame(t, place+", contents", contents(v), want)
		requireSame(t, place+", sum of changes", mirror, want)
		if failed, cause := v.Failures(); failed != oracle.failed || (cause == "") != (failed == 0) {
			t.Fatalf("%s: %d rows failed (%q), want %d", place, failed, cause, oracle.failed)
		}
	}
	if deletes {
		v.Push("s", batchOf(stream, table, -1))
		if v.Commit(0, nil); !bytes.Equal(saved(t, v), empty) {
			t.Fatalf("seed %d: state is left after every row was retracted", seed)
		}
	}
}

func TestManyValuesComeAndGo(t *testing.T) {
	rng, table := rand.New(rand.NewPCG(2, 2)), []tuple(nil)
	for i := range int64(3000) {
		table = append(table, reading("a", "b", 0, rng.NormFloat64(), i))
	}
	for _, text := range []string{"SELECT min(x), max(x), sum(x) FROM s", "SELECT n, x FROM s"} {
		root := viewPlan(t, text, false)
		v := newView(t, root)
		v.Push("s", batchOf(stream, table, 1))
		v.Commit(0, nil)
		slices.SortFunc(table, func(a, b tuple) int { return row.Compare(a[3], b[3]) })
		for left := table; len(left) > 0; left = left[500:] {
			must(t, v.Load(bytes.NewReader(saved(t, v))))
			v.Push("s", batchOf(stream, left[:500], -1))
			v.Commit(0, nil)
			want := bag{}
			for _, r := range (&naive{table: left[500:]}).eval(root) {
				want.add(r, 1)
			}
			requireSame(t, text, contents(v), want)
		}
	}
}

func TestSumIsExactInAnyOrder(t *testing.T) {
	for _, terms := range [][]float64{{1e100, 1, -1e100}, {1e100, -1e100, 1}, {1, 1e100, -1e100}, {1, -1e100, 1e100}, {-1e100, 1, 1e100}, {-1e100, 1e100, 1}} {
		v := newView(t, bind(t, "SELECT sum(x) FROM s").Root)
		for _, x := range terms {
			v.Push("s", batchOf(stream, []tuple{reading("", "", 0, x, 0)}, 1))
			v.Commit(0, nil)
		}
		requireSame(t, fmt.Sprint(terms), contents(v), bag{spell(tuple{row.FloatValue(1)}): 1})
	}
}

func TestFailuresAreBoundedAndRetractable(t *testing.T) {
	v, bad := newView(t, viewPlan(t, "SELECT sum(CAST(kind AS BIGINT)) FROM s", false)), []tuple(nil)
	for i := range 500 {
		bad = append(bad, reading("", fmt.Sprint("x", i), 0, 0, 0))
	}
	v.Push("s", batchOf(stream, bad, 1))
	v.Commit(0, nil)
	if n, cause := v.Failures(); n != 500 || !strings.Contains(cause, "x0") || len(saved(t, v)) > 4000 {
		t.Fatalf("%d failures (%q) in %d bytes", n, cause, len(saved(t, v)))
	}
	v.Push("s", batchOf(stream, bad, -1))
	v.Commit(0, nil)
	if n, cause := v.Failures(); n != 0 || cause != "" {
		t.Fatalf("%d failures are left (%q)", n, cause)
	}
}

// resealed gives a one-frame state the checksum that fits it, so that damage reaches the decoders.
func resealed(state []byte) []byte {
	binary.LittleEndian.PutUint32(state[4:], crc32.Checksum(state[8:len(state)-8], crc32.MakeTable(crc32.Castagnoli)))
	return state
}

func TestLoadRefusesDamage(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, text := range views {
		v, table := newView(t, viewPlan(t, text, false)), []tuple(nil)
		for range 3 {
			v.Push("s", randomChange(rng, &table, false))
		}
		v.Commit(0, nil)
		state, want := saved(t, v), contents(v)
		for range 100 {
			at, bad := rng.IntN(len(state)), slices.Clone(state)
			bad[at] ^= 1 << rng.IntN(8)
			if v.Load(bytes.NewReader(bad)) == nil || v.Load(bytes.NewReader(state[:at])) == nil {
				t.Fatalf("%s: damage at byte %d went unnoticed", text, at)
			}
			requireSame(t, "after a failed load", contents(v), want)
			if v.Load(bytes.NewReader(resealed(bad))) == nil {
				contents(v) // wrong, perhaps, but it must not panic
				must(t, v.Load(bytes.NewReader(state)))
			}
		}
	}
}

func TestLoadNamesWhatDoesNotFit(t *testing.T) {
	v := newView(t, bind(t, "SELECT min(x) FROM s").Root)
	newer := saved(t, v)
	newer[8] = 4
	for want, state := range map[string][]byte{
		"format 2":      resealed(newer),
		"another query": saved(t, newView(t, bind(t, "SELECT max(x) FROM s").Root)),
	} {
		if err := v.Load(bytes.NewReader(state)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestFingerprint(t *testing.T) {
	seen := map[string]string{}
	for _, text := range append([]string{"SELECT x FROM s WHERE x > 1", "SELECT x FROM s WHERE x > 2", "SELECT n FROM s WHERE x > 2"}, views...) {
		fingerprint := ivm.Fingerprint(viewPlan(t, text, true))
		if other, taken := seen[fingerprint]; taken {
			t.Errorf("%s and %s share a fingerprint", text, other)
		}
		seen[fingerprint] = text
	}
	if seen[ivm.Fingerprint(viewPlan(t, "select X as renamed from S where x > 1", true))] != "SELECT x FROM s WHERE x > 1" {
		t.Error("renaming a column changed the fingerprint")
	}
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func sensorRows(from, count int, step int64) *row.Batch {
	b := row.NewBatch(stream)
	for i := from; i < from+count; i++ {
		b.AppendRow(reading(fmt.Sprint("Bathroom", i%6), fmt.Sprint("Temperature", i/6%5), int64(i/30)*step, 20+math.Mod(float64(i)*0.37, 5), 1), 1)
	}
	return b
}

func TestHourlyViewIsCompact(t *testing.T) {
	before, v := heapBytes(), newView(t, bind(t, hourly).Root)
	for i := range 65 {
		v.Push("s", sensorRows(i*1000, 1000, row.Hour))
	}
	v.Commit(0, nil)
	groups := len(contents(v))
	used := heapBytes() - before
	t.Logf("%d groups: %d bytes of heap, %d estimated", groups, used, v.StateBytes())
	if groups != 65000 || used > 12<<20 || math.Abs(float64(v.StateBytes())/float64(used)-1) > 0.25 {
		t.Fail()
	}
}

func BenchmarkFold(b *testing.B) {
	v, rows := newView(b, bind(b, hourly).Root), sensorRows(0, 100_000, row.Minute)
	for b.Loop() {
		v.Push("s", rows)
		v.Commit(0, nil)
	}
	b.ReportMetric(float64(b.N*rows.Len())/b.Elapsed().Seconds(), "rows/s")
}

func BenchmarkPushOneAndCommit(b *testing.B) {
	v, one := newView(b, bind(b, hourly).Root), sensorRows(0, 1, 0)
	b.ReportAllocs()
	for b.Loop() {
		v.Push("s", one)
		v.Commit(0, nil)
	}
}
