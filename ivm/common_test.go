package ivm_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

func randomBatch(rng *rand.Rand, size int) *row.Batch {
	rows := make([]tuple, size)
	for i := range rows {
		rows[i] = randomRow(rng)
	}
	return batchOf(stream, rows, 1)
}

func TestCommonPartsChangeNoView(t *testing.T) {
	queries := []string{
		"SELECT room, sum(x * 2) FROM s WHERE x > 2 GROUP BY ALL", "SELECT kind, max(x * 2) FROM s WHERE x > 2 GROUP BY ALL",
		"SELECT kind, max(x * 2) FROM s WHERE x > 3 GROUP BY ALL", "SELECT max(x * 2), sum(n * 2) FROM s", "SELECT n * 2 FROM s",
		"SELECT room FROM s WHERE x > 2 AND n < 3", "SELECT ts FROM s WHERE x > 2 AND n < 3",
		"SELECT room FROM s WHERE kind::BIGINT > 5", "SELECT count(*) FROM s WHERE kind::BIGINT > 5",
		"SELECT time_bucket(INTERVAL '1 hour', ts), count(*) FROM s GROUP BY ALL", "SELECT time_bucket(INTERVAL '1 hour', ts), room FROM s",
	}
	var shared, alone []*ivm.View
	for _, query := range queries {
		shared, alone = append(shared, newView(t, bind(t, query).Root)), append(alone, newView(t, bind(t, query).Root))
	}
	var common ivm.Common
	rng := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		b := randomBatch(rng, pick(rng, 1, 1, 3, 3, 40, 40, row.BatchRows+5))
		common.Begin()
		for _, i := range rng.Perm(len(queries))[rng.IntN(4):] {
			common.Push(shared[i], "s", b)
			alone[i].Push("s", b)
			shared[i].Commit(0, nil)
			alone[i].Commit(0, nil)
		}
	}
	for i, query := range queries {
		if !bytes.Equal(saved(t, shared[i]), saved(t, alone[i])) {
			t.Errorf("sharing changed the state of %s", query)
		}
	}
	if common.Reused() < 60 {
		t.Errorf("only %d results were reused", common.Reused())
	}
}

func TestRowsOnListsOnlyThoseDays(t *testing.T) {
	dayOf := func(v row.Value) int64 { return row.FloorDiv(v.I, 20*row.Minute) } // Short days, for short test data.
	for _, query := range []string{
		"SELECT count(*), time_bucket(INTERVAL '5 minutes', ts), room FROM s GROUP BY ALL HAVING count(*) % 3 > 0",
		"SELECT room, ts FROM s WHERE ts > now() - INTERVAL '1 hour'",
		"SELECT room, ts, count(*) FROM s WHERE ts > now() - INTERVAL '1 hour' GROUP BY ALL",
	} {
		v, rng := newView(t, bind(t, query).Root), rand.New(rand.NewPCG(3, 4))
		for round := range int64(80) {
			v.Push("s", randomBatch(rng, 20))
			v.Commit(round*3*row.Minute, nil)
			days, got, want := []int64{rng.Int64N(5) - 3, 2 + rng.Int64N(8)}, bag{}, bag{}
			for b := range v.RowsOn(1, dayOf, days) {
				got.addBatch(b)
			}
			for b := range v.Rows() {
				for i, weight := range b.Weights {
					if slices.Contains(days, dayOf(b.Cols[1].Value(i))) {
						want.add(b.Row(i, nil), weight)
					}
				}
			}
			requireSame(t, query, got, want)
		}
	}
}
