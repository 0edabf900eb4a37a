package ivm_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

func newQuery(t *testing.T, text string, limitBytes int64) *ivm.Query {
	q, err := ivm.NewQuery(bind(t, text), limitBytes)
	must(t, err)
	return q
}

func TestQueryEqualsNaive(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 4))
		text := pick(rng, "SELECT n, x, room FROM s", "SELECT room, x FROM s WHERE n > 0", "SELECT kind, max(x) FROM s GROUP BY kind, n") +
			pick(rng, "", " ORDER BY 1", " ORDER BY 2 DESC, 1 NULLS FIRST", " ORDER BY n DESC NULLS FIRST", " ORDER BY kind DESC, n") +
			pick(rng, "", " LIMIT 0", " LIMIT 3", " LIMIT 10 OFFSET 7", " OFFSET 5", " LIMIT 9223372036854775807 OFFSET 2")
		q, table := newQuery(t, text, 1<<20), []tuple(nil)
		for range rng.IntN(70) {
			must(t, q.Push("s", pruned(randomChange(rng, &table, false), q.Inputs())))
		}
		result, err := q.Finish(0)
		must(t, err)
		var got []tuple
		for i := range result.Len() {
			got = append(got, result.Row(i, nil))
		}
		want := (&naive{table: table}).query(bind(t, text))
		if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) || slices.ContainsFunc(result.Weights, func(w int64) bool { return w != 1 }) {
			t.Fatalf("seed %d, %s:\n got %v\nwant %v", seed, text, got, want)
		}
	}
}

func TestQueryMemoryLimit(t *testing.T) {
	rows := sensorRows(0, 20_000, row.Hour)
	for text, fits := range map[string]bool{
		"SELECT * FROM s ORDER BY ts DESC LIMIT 5": true,
		"SELECT count(*), max(x) FROM s":           true,
		"SELECT * FROM s":                          false,
		hourly + " LIMIT 1":                        false,
	} {
		q := newQuery(t, text, 64<<10)
		pushErr := q.Push("s", rows)
		if _, err := q.Finish(0); fits != (err == nil) || errors.Is(pushErr, ivm.ErrMemory) == fits {
			t.Errorf("%s: got %v, then %v", text, pushErr, err)
		}
	}
}

func TestLongTextMeetsTheMemoryLimitWithinABatch(t *testing.T) {
	rows := sensorRows(0, row.BatchRows, row.Hour)
	q := newQuery(t, "SELECT count(DISTINCT repeat('x', 100000) || ts) FROM s", 1<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := q.Push("s", rows)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ivm.ErrMemory) || allocated > 64<<20 {
		t.Errorf("got %v after allocating %d bytes", err, allocated)
	}
}

func TestQueryFailsOnAFaultedRow(t *testing.T) {
	for _, text := range []string{"SELECT n * 4 FROM s", "SELECT sum(n) FROM s", "SELECT 1 FROM s WHERE CAST(kind AS BIGINT) = 1"} {
		q := newQuery(t, text, 0)
		_ = q.Push("s", batchOf(stream, []tuple{reading("", "x", 0, 0, 1<<62)}, 2))
		if _, err := q.Finish(0); err == nil {
			t.Errorf("%s: no error", text)
		}
	}
}

func TestQuerySatisfied(t *testing.T) {
	for text, want := range map[string]bool{
		"SELECT x FROM s LIMIT 10":            true,
		"SELECT x FROM s LIMIT 10 OFFSET 1":   false,
		"SELECT x FROM s ORDER BY x LIMIT 10": false,
		"SELECT count(*) FROM s LIMIT 1":      false,
	} {
		q := newQuery(t, text, 0)
		if must(t, q.Push("s", sensorRows(0, 10, 0))); q.Satisfied() != want {
			t.Errorf("%s: satisfied is %t", text, !want)
		}
	}
}
