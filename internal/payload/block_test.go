package payload_test

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

var shortest = must(cbor.EncOptions{ShortestFloat: cbor.ShortestFloat16}.EncMode())

// block and column write blocks as another encoder would, true or not.
func block(count any, columns ...any) string {
	return "\xd9\xd9\xf7" + string(must(shortest.Marshal([]any{"cb", 1, 7, 8, count, columns})))
}

func column(name string, least, greatest any, nulls int, sum any, values ...any) []any {
	return []any{name, least, greatest, nulls, sum, 0, must(shortest.Marshal(values))}
}

func requireEncloses(t *testing.T, s row.ColumnSummary, v *row.Vector) {
	t.Helper()
	var least, greatest row.Value
	nulls, sum := int64(0), new(big.Float).SetPrec(2200)
	for i := range v.Len() {
		x := v.Value(i)
		if x.IsNull() {
			nulls++
			continue
		}
		if row.Compare(x, least) < 0 {
			least = x
		}
		if greatest.IsNull() || row.Compare(x, greatest) > 0 {
			greatest = x
		}
		if x.Type == row.Float {
			sum.Add(sum, big.NewFloat(x.Float()))
		} else {
			sum.Add(sum, new(big.Float).SetInt64(x.I))
		}
	}
	off := sum.Abs(sum.Sub(sum, big.NewFloat(s.Sum)))
	if nulls != s.Nulls || row.Compare(least, s.Min) != 0 || row.Compare(greatest, s.Max) != 0 || s.HasSum && off.Cmp(big.NewFloat(s.SumError)) > 0 {
		t.Fatalf("%+v does not describe %+v", s, v)
	}
}

func TestBlocksEqualJSONAndSummariesHold(t *testing.T) {
	s := stream(`ts TIMESTAMP FROM '$.v' EVENT TIME, at TIMESTAMP FROM '$.v', v DOUBLE, n BIGINT FROM '$.v', ok BOOLEAN FROM '$.v',
		word TEXT FROM '$.env.w', lacking DOUBLE, id BIGINT FROM TOPIC(2)`)
	r, d := rand.New(rand.NewPCG(3, 4)), must(payload.NewDecoder(s.Payload, nil))
	sources := []func() any{
		func() any { return r.IntN(2) },
		func() any { return r.Int64()>>r.IntN(63) - 1000 },
		func() any { return r.NormFloat64() * math.Pow10(r.IntN(15)) },
		func() any { return float64(r.IntN(400)) / 4 },
		func() any { return arrival.UnixMilli() - r.Int64N(1e6) },
		func() any { return float64(arrival.Unix()) + r.Float64()*9e4 },
	}
	known := make([]int, len(s.Columns))
	for range 1500 {
		e, readings := must(clientpush.NewEncoder(1, "v", "env.w")), []any{}
		usual, rare := sources[r.IntN(len(sources))], sources[r.IntN(len(sources))]
		for range 1 + r.IntN(12) {
			v, word := []any{nil, rare(), usual()}[min(r.IntN(20), 2)], []any{nil, "", "é\"", "z"}[r.IntN(4)]
			must(0, e.Add(v, word))
			readings = append(readings, map[string]any{"v": v, "env": map[string]any{"w": word}})
		}
		m := message(string(e.Flush()))
		got, notes, err := decode(s, m)
		want, wantNotes, _ := decode(s, message(string(must(json.Marshal(readings)))))
		// Whole bounds around a fraction would have misled a BIGINT, had the block been held.
		if notes.FalseSummary && slices.Contains(got.Cols[3].Nulls, true) {
			must(d.Decode(m, row.NewBatch(s.Columns)))
			wantNotes.FalseSummary = strings.HasPrefix(d.Problem(), `column "n"`)
		}
		if err != nil || notes != wantNotes || !slices.Equal(lines(got), lines(want)) {
			t.Fatalf("got %q, %v, %v\nwant %q, %v", lines(got), notes, err, lines(want), wantNotes)
		}
		for i, c := range must(d.Summarize(m)).Summary.Cols {
			if c.Known {
				known[i]++
				requireEncloses(t, c, &got.Cols[i])
			}
		}
	}
	if slices.Min(known) < 100 || known[2] != 1500 {
		t.Errorf("too few summaries were known: %v", known)
	}
}

func TestSinglePrecisionSums(t *testing.T) {
	r, s := rand.New(rand.NewPCG(5, 6)), stream("v DOUBLE")
	for round := range 200 {
		var values []any
		least, greatest, sum := float32(math.MaxFloat32), float32(0), float32(0)
		for range 1 + r.IntN(1000) {
			v := []float32{20 + r.Float32(), float32(r.IntN(2000)+1) / float32(int(1)<<r.IntN(1+round%12))}[round%2]
			values, least, greatest, sum = append(values, v), min(least, v), max(greatest, v), sum+v
		}
		m := message(block(len(values), column("v", least, greatest, 0, sum, values...)))
		batch, _, _ := decode(s, m)
		got := must(must(payload.NewDecoder(s.Payload, nil)).Summarize(m)).Summary.Cols[0]
		if requireEncloses(t, got, &batch.Cols[0]); !got.HasSum {
			t.Fatalf("no sum in %+v", got)
		}
	}
}

func TestWhichSummariesAreKnown(t *testing.T) {
	for _, c := range []struct {
		columns, block, rows string
		known                bool
	}{
		{"v DOUBLE", block(2, column("V", 1, 2.5, 0, 3.5, 1, 2.5)), "1;2.5", true},
		{"v DOUBLE FROM '$.a[0]'", block(1, column("a.0", 1, 1, 0, nil, 1)), "1", true},
		{"v DOUBLE FROM '$', b BIGINT", block(1, column("x", 1, 1, 0, 1, 1), column("b", 2, 2, 0, 2, 2)), "1|2", true},
		{"v DOUBLE FROM '$'", block(1, column("x", 1, 1, 0, 1, 1), column("value", 2, 2, 0, 2, 2)), "2", true},
		{"v DOUBLE FROM '$'", block(1, column("x", 1, 1, 0, 1, 1), column("y", 2, 2, 0, 2, 2)), "NULL", true},
		{"v TIMESTAMP EVENT TIME", block(1, column("x", 1, 1, 0, 1, 1)), noon, true},
		{"v DOUBLE", unhex("d9d9f7 9f 626362 01 07 08 02 9f 9f 6176 01 02 00 03 00 5f 429f01 4202ff ff ff ff bf 64686f6c64 05 ff ff"), "1;2", true},
		{"v DOUBLE", block(5, column("v", 1, 1, 0, 4, math.NaN(), 1, 1, 1, 1)), "NULL;1;1;1;1", false},
		{"v DOUBLE", block(2, column("v", "10", "9", 0, nil, "9", "10")), "9;10", false},
		{"v DOUBLE", block(2, column("v", 1, 1, 0, 1, 1, nil)), "1;NULL", false},
		{"v DOUBLE", block(2, column("v", 1, 2, 0, 30, 1, 2)), "1;2", false},
		{"v DOUBLE", block(1, column("v", nil, nil, 0, nil, 1)), "1", false},
		{"v BIGINT", block(3, column("v", 1, 2, 0, nil, 1, 1.5, 2)), "1;NULL;2", false},
		{"v TEXT", block(3, column("v", "a", "c", 0, nil, "a", "b\xff", "c")), "a;b\uFFFD;c", false},
		{"v TEXT", block(2, column("v", "a", "d", 0, nil, "b\xff", strings.Repeat("c", 30))), "b\uFFFD;" + strings.Repeat("c", 30), false},
		{"v TIMESTAMP", block(2, column("v", 1772366400, int64(1772366400000), 0, nil, 1772366400, int64(1772366400000))), noon + ";" + noon, false},
	} {
		s := stream(c.columns)
		batch, _, err := decode(s, message(c.block))
		b := must(must(payload.NewDecoder(s.Payload, nil)).Summarize(message(c.block)))
		if got := strings.Join(lines(batch), ";"); err != nil || got != c.rows || b.Summary.Cols[0].Known != c.known || b.Boot != 7 || b.Seq != 8 {
			t.Errorf("%s, %x: got %q, %v, %+v", c.columns, c.block, got, err, b)
		} else if c.known {
			requireEncloses(t, b.Summary.Cols[0], &batch.Cols[0])
		}
	}
}

func TestEncodedTimesComeBack(t *testing.T) {
	s := stream("t TIMESTAMP")
	for _, at := range []time.Time{arrival, arrival.Add(123 * time.Millisecond), arrival.Add(1999), time.Unix(1772, 5000), time.Unix(2e11, 0), time.Unix(-5, 0)} {
		e := must(clientpush.NewEncoder(1, "t"))
		must(0, e.Add(at))
		must(0, e.Add(arrival))
		if batch, _, err := decode(s, message(string(e.Flush()))); err != nil || !slices.Equal(batch.Cols[0].Ints, []int64{at.UnixMicro(), arrival.UnixMicro()}) {
			t.Errorf("%v came back as %v, %v", at, lines(batch), err)
		}
	}
}

func TestBadBlocks(t *testing.T) {
	good, held := column("x", 1, 2, 0, 3, 1, 2), []any{"x", 1, 2, 0, 3, 0, nil}
	s := stream("v DOUBLE", "format = 'json'")
	for want, data := range map[string]string{
		"count is 3 but the data has 2": block(3, good),
		"does not end there":            block(1, []any{"x", 1, 1, 0, 1, 0, []byte{0x9f, 1, 1, 0xff}}),
		"above its limit of 100000":     block(uint64(math.MaxUint64), good),
		`column "x": min is above max`:  block(2, column("x", 2, 1, 0, 3, 1, 2)),
		"nulls is 3":                    block(2, column("x", 1, 2, 3, 3, 1, 2)),
		"encoding 9 is not supported":   block(2, []any{"x", 1, 2, 0, 3, 9, []byte{0}}),
		"every column or in none":       block(2, good, held),
		"data is missing":               block(2, good[:6]),
		"more than 1024 columns":        block(2, slices.Repeat([]any{good}, 1025)...),
		"after the block's last field":  block(2, good) + "\x00",
		"version 2 is not supported":    strings.Replace(block(2, good), "cb\x01", "cb\x02", 1),
	} {
		batch, _, err := decode(s, message(data))
		_, same := must(payload.NewDecoder(s.Payload, nil)).Summarize(message(data))
		if err == nil || same == nil || err.Error() != same.Error() || !strings.Contains(err.Error(), want) || batch.Len() > 0 {
			t.Errorf("got %v and %v, want %q", err, same, want)
		}
	}
}
