package ivm_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// textCodes codes a column as a scan of the base tables would.
type textCodes struct {
	dictionary row.Dictionary
	codes      map[row.Value]int32
}

func (c *textCodes) code(v *row.Vector) {
	if c.codes == nil {
		*c = textCodes{row.NewDictionary(), map[row.Value]int32{}}
	}
	for i := range v.Len() {
		if _, known := c.codes[v.Value(i)]; !known {
			c.codes[v.Value(i)] = int32(len(c.codes))
		}
		v.Codes, v.Dictionary = append(v.Codes, c.codes[v.Value(i)]), c.dictionary
	}
}

// longChange returns rows enough for the paths that take whole batches: in runs of one key or not, and tame or with NULLs and extremes.
func longChange(rng *rand.Rand) (rows []tuple) {
	run, wild := pick(rng, 1, 25, 60), rng.IntN(3) == 0
	for range 60 / run {
		keys := randomRow(rng)
		if rng.IntN(4) == 0 {
			keys[0] = row.TextValue(pick(rng, "seven b", "eight by", "eight bz", "\x01a"))
		}
		for range run {
			r := randomRow(rng)
			for !wild && (r[3].IsNull() || r[4].IsNull() || rng.IntN(20) > 0 && !(r[3].Float() >= -10 && r[3].Float() <= 30)) {
				r = randomRow(rng)
			}
			if copy(r, keys[:3]); wild && rng.IntN(40) == 0 {
				r[3] = row.FloatValue(math.Copysign(math.NaN(), -1))
			}
			rows = append(rows, r)
		}
	}
	return rows
}

func TestLongBatchesGroupAsSingleRowsDo(t *testing.T) {
	seeds := uint64(100)
	if testing.Short() {
		seeds = 20
	}
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 9))
		keys := pick(rng, "", "room,", "room, kind,", "room, ts,", "n, room,", "x,", "ts - ts, kind, x > 0,", "upper(room) || '!', room,", "length(kind),")
		where := pick(rng, "", "", "WHERE room <> 'b'", "WHERE (room IS NULL OR room LIKE 'a%') AND kind < 'x'", "WHERE kind IN ('1', 'x') OR n > 0")
		text := fmt.Sprintf("SELECT %s count(*), count(x), sum(x), avg(x), avg(n), min(x), max(x), min(n), max(n), max(room) FROM s %s GROUP BY ALL", keys, where)
		root := bind(t, text).Root
		plan.Scans(root)[0].AppendOnly = seed%3 > 0
		v, table := newView(t, root), []tuple(nil)
		var coders [2]textCodes
		for step := range 8 {
			rows, weight := longChange(rng), int64(1)
			if seed%3 == 0 && step%3 == 2 {
				rows, table, weight = table[:70], table[70:], -1
			} else {
				table = append(table, rows...)
			}
			b := batchOf(stream, rows, weight)
			for c := range coders {
				if rng.IntN(10) == 0 {
					coders[c] = textCodes{}
				}
				if seed%4 > 0 && rng.IntN(10) > 0 {
					coders[c].code(&b.Cols[c])
				}
			}
			if v.Push("s", b); step == 7 || rng.IntN(4) == 0 {
				v.Commit(0, nil)
			}
		}
		want := bag{}
		for _, r := range (&naive{table: table}).eval(root) {
			want.add(r, 1)
		}
		requireSame(t, fmt.Sprintf("seed %d, %s", seed, text), contents(v), want)
	}
}

func TestATextAndItsFunctionDoNotShareCodes(t *testing.T) {
	q := newQuery(t, "SELECT r, count(*) FROM (SELECT room AS r FROM s UNION ALL SELECT upper(room) FROM s) GROUP BY r", 0)
	b := batchOf(stream, slices.Repeat([]tuple{reading("hall", "", 0, 0, 0)}, 50), 1)
	new(textCodes).code(&b.Cols[0])
	must(t, q.Push("s", b))
	result, err := q.Finish(0)
	must(t, err)
	if got := fmt.Sprint(result.Cols[0].Texts, result.Cols[1].Ints); got != "[HALL hall] [50 50]" {
		t.Errorf("got %s", got)
	}
}

func TestGroupingKnownKeysAllocatesNothing(t *testing.T) {
	for _, text := range []string{
		"SELECT count(*), sum(x), sum(n), min(x), max(n) FROM s",
		"SELECT room, count(*), avg(x), min(x), max(x) FROM s GROUP BY 1",
		"SELECT room, kind, time_bucket(INTERVAL '1 hour', ts), sum(x) FROM s WHERE room LIKE '%1' AND x > 0 GROUP BY ALL",
		"SELECT upper(room), count(*) FROM s GROUP BY 1",
	} {
		for _, run := range []int{1, 128} {
			var rows []tuple
			for i := range row.BatchRows {
				rows = append(rows, reading(fmt.Sprint("a room's long name ", i/run%50), "k", int64(i/256)*row.Hour, float64(i)/10, int64(i)))
			}
			q, b := newQuery(t, text, 0), batchOf(stream, rows, 1)
			new(textCodes).code(&b.Cols[0])
			if n := testing.AllocsPerRun(5, func() { must(t, q.Push("s", b)) }); n > 0 {
				t.Errorf("%s, in runs of %d: %v allocations a batch", text, run, n)
			}
			if result, err := q.Finish(0); err != nil || result.Len() == 0 || slices.Max(result.Weights) != 1 {
				t.Fatalf("%s: %v", text, err)
			}
		}
	}
}
