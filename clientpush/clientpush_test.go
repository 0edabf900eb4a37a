package clientpush

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func unhex(listing string) []byte {
	return must(hex.DecodeString(regexp.MustCompile(`#.*|\s`).ReplaceAllString(listing, "")))
}

func documentedBlock(index int) []byte {
	return unhex(regexp.MustCompile("(?s)```hex\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../docs/blocks.md"))), -1)[index][1])
}

func TestDocumentedVector(t *testing.T) {
	e := must(NewEncoder(7, "ts", "temp"))
	e.Plain = true
	for i, temp := range []any{21.5, nil, 22.25} {
		must(0, e.Add(time.Unix(1772366400+60*int64(i), 0), temp))
	}
	if got := e.Flush(); !bytes.Equal(got, documentedBlock(0)) {
		t.Errorf("got %x", got)
	}
}

func TestSummaries(t *testing.T) {
	type celsius float32
	e := must(NewEncoder(math.MaxUint64, "v"))
	for seq, c := range []struct {
		values []any
		want   string
	}{
		{[]any{uint8(3), -4, nil}, "-4 3 -1 1 [3 -4 <nil>]"},
		{[]any{celsius(1.5), 1, math.NaN(), math.Inf(1)}, "1 1.5 2.5 2 [1.5 1 <nil> <nil>]"},
		{[]any{int64(math.MaxInt64), 1}, "1 9223372036854775807 9.223372036854776e+18 0 [9223372036854775807 1]"},
		{[]any{1e308, 1e308}, "1e+308 1e+308 <nil> 0 [1e+308 1e+308]"},
		{[]any{"b", "a"}, "a b <nil> 0 [b a]"},
		{[]any{true, false}, "false true <nil> 0 [true false]"},
		{[]any{nil, time.Time{}}, "<nil> <nil> <nil> 2 [<nil> <nil>]"},
	} {
		for _, v := range c.values {
			must(0, e.Add(v))
		}
		b := must(Parse(e.Flush()))
		col := b.Columns[0]
		got := fmt.Sprintf("%v %v %v %v %v", col.Min, col.Max, col.Sum, col.Nulls, must(col.Values()))
		if got != c.want || b.Seq != uint64(seq) || b.Boot != math.MaxUint64 || e.Flush() != nil {
			t.Errorf("block %d: got %s, want %s", b.Seq, got, c.want)
		}
	}
}

func TestRefusedReadingsAddNothing(t *testing.T) {
	e := must(NewEncoder(1, "a", "b"))
	must(0, e.Add(nil, 1))
	for _, bad := range [][]any{{1}, {1, "x"}, {1, []int{}}, {1, uint64(1 << 63)}, {"\xff", 1}, {time.Unix(1e12, 0), 1}} {
		if e.Add(bad...) == nil || e.Len() != 1 {
			t.Errorf("%v was added", bad)
		}
	}
	for e.Len() < MaxRows {
		must(0, e.Add(true, 1))
	}
	if err := e.Add(true, 1); !errors.Is(err, ErrFull) || must(Parse(e.Flush())).Count != MaxRows {
		t.Errorf("got %v", err)
	}
	for _, fields := range [][]string{nil, {"a", "a"}, {"\xff"}} {
		if _, err := NewEncoder(1, fields...); err == nil {
			t.Errorf("%q passed", fields)
		}
	}
}

func TestParseLeavesDataUnread(t *testing.T) {
	for _, data := range [][]byte{nil, {0xff}} {
		column := []any{"v", 1, 2, 0, 3, 0, data}
		b := must(Parse(marshal(cbor.Tag{Number: 55799, Content: []any{"cb", 1, 1, 1, 2, []any{column}, map[string]any{"hold": 90, "x": []int{1}}}})))
		if _, err := b.Columns[0].Values(); err == nil || errors.Is(err, ErrNoData) != (data == nil) || b.Hold != 90*time.Second {
			t.Errorf("data %x: got %v and hold %v", data, err, b.Hold)
		}
	}
}

func TestEveryHalfFloat(t *testing.T) {
	data := []byte{0x9a, 0, 1, 0, 0}
	for bits := range 1 << 16 {
		data = append(data, 0xf9, byte(bits>>8), byte(bits))
	}
	var want []float64
	must(0, cbor.Unmarshal(data, &want))
	b := must(Parse(marshal(cbor.Tag{Number: 55799, Content: []any{"cb", 1, 1, 1, 1 << 16, []any{[]any{"v", nil, nil, 0, nil, 0, data}}}})))
	for i, v := range must(b.Columns[0].Values()) {
		if got := v.(float64); math.IsNaN(got) != math.IsNaN(want[i]) || got != want[i] && !math.IsNaN(got) {
			t.Fatalf("%04x: got %v, want %v", i, got, want[i])
		}
	}
}

func FuzzParse(f *testing.F) {
	for i := range 3 {
		f.Add(documentedBlock(i))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		b, err := Parse(payload)
		if err != nil {
			return
		}
		for _, c := range b.Columns {
			if values, err := c.Values(); err == nil && len(values) != b.Count || c.Nulls > b.Count {
				t.Fatalf("%d values and %d nulls for a count of %d", len(values), c.Nulls, b.Count)
			}
		}
	})
}

// marshal encodes as another implementation does.
func marshal(v any) []byte {
	return must(must(cbor.EncOptions{ShortestFloat: cbor.ShortestFloat16}.EncMode()).Marshal(v))
}
