package payload_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

const everyType = `ts TIMESTAMP FROM '$.v' EVENT TIME, at TIMESTAMP FROM '$.v', v DOUBLE, n BIGINT FROM '$.v', ok BOOLEAN FROM '$.v', word TEXT FROM '$.v'`

func held(whole string) string { return string(must(clientpush.SummaryOnly([]byte(whole), 0))) }

// requireSummaryHolds is requireEncloses for bounds that need not be attained.
func requireSummaryHolds(t *testing.T, s row.ColumnSummary, v *row.Vector) {
	t.Helper()
	if s.Known && !s.Attained && !s.Min.IsNull() {
		least, greatest := s.Max, s.Min
		for i := range v.Len() {
			if x := v.Value(i); !x.IsNull() {
				least = slices.MinFunc([]row.Value{least, x}, row.Compare)
				greatest = slices.MaxFunc([]row.Value{greatest, x}, row.Compare)
			}
		}
		if row.Compare(least, s.Min) >= 0 && row.Compare(greatest, s.Max) <= 0 {
			s.Min, s.Max = least, greatest
		}
	}
	if s.Known {
		requireEncloses(t, s, v)
	}
}

func TestCompactBlocksEqualPlainOnes(t *testing.T) {
	s, r := stream(everyType), rand.New(rand.NewPCG(9, 10))
	d, known := must(payload.NewDecoder(s.Payload, nil)), make([]int, len(s.Columns))
	sources := []func(i int) any{
		func(int) any { return r.IntN(2) },
		func(int) any { return r.Int64() - r.Int64() },
		func(i int) any { return arrival.Add(time.Duration(i) * time.Millisecond) },
		func(i int) any { return arrival.Unix() + int64(i)*200 },
		func(i int) any { return int64(1e11) - 300 + int64(i) },
		func(i int) any { return float64(i+r.IntN(9)) / 100 },
		func(int) any { return r.Float32() },
		func(int) any { return r.NormFloat64() },
		func(int) any { return r.IntN(2) == 0 },
		func(int) any { return []string{"on", "7", "é", ""}[r.IntN(4)] },
	}
	for range 150 {
		batches := [2]*row.Batch{row.NewBatch(s.Columns), row.NewBatch(s.Columns)}
		for range 2 {
			encoders := [2]*clientpush.Encoder{must(clientpush.NewEncoder(1, "v")), must(clientpush.NewEncoder(1, "v"))}
			encoders[1].Plain = true
			source, nullOdds := sources[r.IntN(len(sources))], []int{3, 300, 1e9}[r.IntN(3)]
			for i := range 1 + r.IntN(600) {
				v := []any{nil, source(i)}[min(r.IntN(nullOdds), 1)]
				must(0, encoders[0].Add(v))
				must(0, encoders[1].Add(v))
			}
			var notes [2]payload.Notes
			for i, e := range encoders {
				whole := string(e.Flush())
				notes[i] = must(d.Decode(message(whole), batches[i]))
				alone, _, _ := decode(s, message(whole))
				for _, data := range []string{whole, held(whole)} {
					for c, summary := range must(d.Summarize(message(data))).Summary.Cols {
						if requireSummaryHolds(t, summary, &alone.Cols[c]); summary.Known && data != whole {
							known[c]++
						}
					}
				}
			}
			if notes[0] != notes[1] || notes[0].FalseSummary {
				t.Fatalf("got %+v", notes)
			}
		}
		if !slices.Equal(lines(batches[0]), lines(batches[1])) {
			t.Fatalf("got %q\nwant %q", lines(batches[0]), lines(batches[1]))
		}
	}
	if slices.Min(known) < 10 {
		t.Errorf("too few held summaries were known: %v", known)
	}
}

func packed(name string, least, greatest any, nulls int, sum any, encoding int, data string) []any {
	return []any{name, least, greatest, nulls, sum, encoding, []byte(unhex(data))}
}

func TestFalseSummaries(t *testing.T) {
	const oneTwoThree = "03 02 01 40 24"
	for _, c := range []struct {
		columns string
		column  []any
		cause   string
	}{
		{"v DOUBLE", column("v", 1, 2, 0, nil, 1, 2, 3), `its max is "3", not "2"`},
		{"v BIGINT", column("v", 2, 3, 0, nil, 1, 2, 3), `its min is "1", not "2"`},
		{"v TEXT", column("v", "a", "b", 0, nil, "a", "b", "c\n"), `its max is "c\n", not "b"`},
		{"v DOUBLE", column("v", 1, 3, 0, 7, 1, 2, 3), "its sum is 6, not 7"},
		{"v DOUBLE", column("v", 1, 3, 0, 70, 1, 2, 3), "its sum is 6, not 70"},
		{"v DOUBLE", column("v", 0.1, 0.3, 0, 0.6000001, 0.1, 0.2, 0.3), "its sum is 0.6, not 0.6000001"},
		{"v DOUBLE", column("v", 1, 3, 0, 4, 1, nil, 3), "it has 1 nulls, not 0"},
		{"v DOUBLE", column("v", nil, nil, 3, nil, 1, 2, 3), "it has 0 nulls, not 3"},
		{"v DOUBLE", column("v", 1, 3, 0, 4, 1, math.NaN(), 3), "1 of its values are null or unusable, not 0"},
		{"v TIMESTAMP EVENT TIME", column("v", 1772366399, 1772366401, 0, nil, 1772366399, 5, 1772366401), "1 of its values are null or unusable"},
		{"v BIGINT", packed("v", 0, 3, 0, 6, 1, oneTwoThree), `its min is "1", not "0"`},
		{"v BIGINT", packed("v", nil, nil, 3, nil, 1, oneTwoThree), "0 of its values are null or unusable, not 3"},
		{"v TEXT", packed("v", "a", "a", 0, nil, 8, "03 01 420161 40 02"), "1 of its values are null"},
		// These are ordinary.
		{"v DOUBLE", column("v", 1, 3, 1, 4, 1, math.NaN(), 3), ""},
		{"v DOUBLE", column("v", nil, nil, 0, nil, 1, 2, 3), ""},
		{"v DOUBLE", column("v", float32(0.1), float32(0.7), 0, float32(1.1), 0.1, 0.3, 0.7), ""},
		{"v DOUBLE", column("v", 0.1, 0.3, 0, 0.6, 0.1, 0.2, 0.3), ""},
		{"v DOUBLE", packed("v", float32(0.1), float32(0.3), 0, nil, 3, "03 02 01 01 40 24"), ""},
		{"v BIGINT", column("v", 1, 3, 0, 5.5, 1, 1.5, 3), ""},
	} {
		s, whole := stream(c.columns), block(3, c.column)
		d, batch := must(payload.NewDecoder(s.Payload, nil)), row.NewBatch(s.Columns)
		notes := must(d.Decode(message(whole), batch))
		if batch.Len() != 3 || notes.FalseSummary != (c.cause != "") ||
			notes.FalseSummary && !strings.Contains(d.Problem(), `column "v": the block's summary is false: `+c.cause) {
			t.Errorf("%v: got %+v and %q, want %q", c.column, notes, d.Problem(), c.cause)
		}
		for _, data := range []string{whole, held(whole)} {
			if c.cause == "" {
				requireSummaryHolds(t, must(d.Summarize(message(data))).Summary.Cols[0], &batch.Cols[0])
			}
		}
	}
}

func TestBoundsRoundedOutwardOnlyEncloseTheData(t *testing.T) {
	s, whole := stream("v DOUBLE"), block(3, column("v", 0, 10, 0, 6, 1, 2, 3))
	d, batch := must(payload.NewDecoder(s.Payload, nil)), row.NewBatch(s.Columns)
	if notes := must(d.Decode(message(whole), batch)); notes.FalseSummary {
		t.Error(d.Problem())
	}
	requireSummaryHolds(t, must(d.Summarize(message(whole))).Summary.Cols[0], &batch.Cols[0])
	if !must(d.Summarize(message(held(whole)))).Summary.Cols[0].Attained {
		t.Error("a summary with no data is not taken at its word")
	}
}

func TestHeldBlocks(t *testing.T) {
	s, whole := stream("v DOUBLE"), block(3, packed("v", 1, 3, 0, 6, 1, "03 02 01 40 24"))
	d := must(payload.NewDecoder(s.Payload, nil))
	for given, want := range map[time.Duration]time.Duration{0: 24 * time.Hour, 1500 * time.Millisecond: 1500 * time.Millisecond} {
		summary := must(clientpush.SummaryOnly([]byte(whole), given))
		b := must(d.Summarize(message(string(summary))))
		if c := b.Summary.Cols[0]; !b.Held || b.Hold != want || b.Summary.Rows != 3 || !c.Attained || c.Sum != 6 || !payload.SameSummary(summary, []byte(whole)) {
			t.Errorf("got %+v", b)
		}
		if batch, _, err := decode(s, message(string(summary))); err == nil || batch.Len() > 0 {
			t.Errorf("a held block decoded")
		}
	}
	for _, other := range []string{"", block(3, column("v", 1, 3, 0, 6, 1, 2, 3)), block(3, packed("v", 1, 4, 0, 6, 1, "")), block(4, packed("v", 1, 3, 0, 6, 1, ""))} {
		if payload.SameSummary([]byte(held(whole)), []byte(other)) {
			t.Errorf("%x passed as the same", other)
		}
	}
}

func TestBlockField(t *testing.T) {
	s := stream(`Temp DOUBLE, x DOUBLE FROM '$.acc[0].x', v DOUBLE FROM '$', id TEXT FROM TOPIC(1)`).Payload
	for i, want := range []string{"temp", "acc.0.x", "value", ""} {
		if got := s.BlockField(i); !strings.EqualFold(got, want) {
			t.Errorf("column %d reads %q, not %q", i, got, want)
		}
	}
}

func TestBadCompactBlocks(t *testing.T) {
	bomb := packed("x", "", "", 0, nil, 8, "1a000186a0 00 58ff fe"+strings.Repeat("61", 254)+"40")
	for want, data := range map[string]string{
		"count is 4 but the data has 3":    block(4, packed("x", 1, 3, 0, 6, 1, "03 02 01 40 24")),
		"take 1 bytes, but there are 2":    block(3, packed("x", 1, 3, 0, 6, 1, "03 02 01 40 2400")),
		"width is 65":                      block(3, packed("x", 1, 3, 0, 6, 1, "03 1841 01 40")),
		"width is 17":                      block(3, packed("x", 1, 3, 0, 6, 8, "03 11 40 40")),
		"scale is 23":                      block(3, packed("x", 1, 3, 0, 6, 3, "03 00 01 17 40")),
		"base must be an integer":          block(3, packed("x", 1, 3, 0, 6, 1, "03 00 1bffffffffffffffff 40")),
		"the null map has 2 bytes":         block(3, packed("x", 1, 3, 0, 6, 1, "03 00 01 420000")),
		"a declared length of 4294967295":  block(3, packed("x", 1, 3, 0, 6, 8, "03 00 5affffffff")),
		"cut short":                        block(3, packed("x", 1, 3, 0, 6, 2, "03 00 01")),
		"could expand to more than 16 MiB": block(100_000, bomb),
		"encoding 9 is not supported":      block(3, []any{"x", 1, 3, 0, 6, 9, nil}),
	} {
		s := stream("v DOUBLE")
		_, _, err := decode(s, message(data))
		_, same := must(payload.NewDecoder(s.Payload, nil)).Summarize(message(data))
		if err == nil || same == nil || err.Error() != same.Error() || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v and %v, want %q", err, same, want)
		}
	}
}

// FuzzBlockSummaries requires that a block that passes the check decodes, and that
// its summaries, with data or without, either hold or are reported as false.
func FuzzBlockSummaries(f *testing.F) {
	for encoding, data := range []string{"83 01 02 03", "03 02 01 40 24", "03 01 00 01 4102 04", "03 02 01 00 40 24", "03 00 00 01 00 40",
		"03 00 1a3f800000 40", "03 00 1b3ff0000000000000 40", "03 01 00 40 05", "03 01 4401610162 40 02"} {
		f.Add([]byte(block(3, packed("v", 1, 3, 0, 6, encoding, data))))
	}
	f.Add([]byte(block(3, packed("v", "a", "b", 0, nil, 8, "03 01 4401610162 40 02"))))
	f.Add([]byte(block(3, packed("v", 1772366400, 1772366402, 0, nil, 1, "03 02 1a69a42a40 40 24"))))
	s := stream(everyType)
	f.Fuzz(func(t *testing.T, data []byte) {
		for c := range s.Columns {
			needs := make([]bool, len(s.Columns))
			needs[c] = true
			d, batch := must(payload.NewDecoder(s.Payload, needs)), row.NewBatch(s.Columns)
			b, err := d.Summarize(message(string(data)))
			if err != nil || b.Held || b.Summary.Rows > 1000 {
				return
			}
			notes := must(d.Decode(message(string(data)), batch))
			if v := &batch.Cols[c]; int64(v.Len()) != b.Summary.Rows || v.Len() != batch.Len() || len(v.Nulls) > 0 && len(v.Nulls) != v.Len() {
				t.Fatalf("%+v for %d rows", v, b.Summary.Rows)
			}
			if notes.FalseSummary {
				continue
			}
			requireSummaryHolds(t, b.Summary.Cols[c], &batch.Cols[c])
			if summary, err := clientpush.SummaryOnly(data, 0); err == nil {
				requireSummaryHolds(t, must(d.Summarize(message(string(summary)))).Summary.Cols[c], &batch.Cols[c])
			}
		}
	})
}
