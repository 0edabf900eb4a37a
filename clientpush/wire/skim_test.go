package wire_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/clientpush/wire"
)

var skimNames = []string{"ts", "n", "temp", "drift", "a name of 22 character", "on", "status", "a name that is too long to pass"}

// skimSeeds returns blocks in every compact encoding, with and without nulls and data.
func skimSeeds(t testing.TB) (seeds [][]byte) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, rows := range []int{1, 3, 9, 300} {
		e, err := clientpush.NewEncoder(r.Uint64(), skimNames...)
		for i := 0; i < rows && err == nil; i++ {
			values := []any{1772366400000 + 1000*int64(i), r.IntN(300) - 200, float64(r.IntN(900)) / 10, float64(-i) / 100,
				r.Float64(), i%2 == 0, []string{"ok", "low"}[r.IntN(2)], float32(r.Float64())}
			if rows == 9 {
				values[i%len(values)] = nil
			}
			err = e.Add(values...)
		}
		if err != nil {
			t.Fatal(err)
		}
		whole := e.Flush()
		var fields []any
		if err := cbor.Unmarshal(whole, &fields); err != nil {
			t.Fatal(err)
		}
		for _, c := range fields[5].([]any) {
			c.([]any)[6] = nil
		}
		seeds = append(seeds, whole, marked(t, append(fields, map[string]int{"hold": 60})))
	}
	return seeds
}

func marked(t testing.TB, fields []any) []byte {
	data, err := cbor.Marshal(cbor.Tag{Number: 55799, Content: fields})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// compareSkim requires that skimming changes neither the verdict nor what is kept, and counts the passed columns.
func compareSkim(t *testing.T, quick *wire.Block, data []byte, names []string) (passed int) {
	var careful wire.Block
	var unwanted []wire.Unwanted
	for _, name := range names {
		unwanted = append(unwanted, wire.Unwant([]byte(name)))
	}
	got, want := quick.Skim(data, unwanted), careful.Parse(data)
	if got == nil && want == nil {
		_, got = quick.Check(nil)
		_, want = careful.Check(nil)
	}
	if (got == nil) != (want == nil) {
		t.Fatalf("%x: Skim says %v, Parse %v", data, got, want)
	}
	if got != nil {
		return 0
	}
	kept := *quick
	kept.Columns = slices.Clone(kept.Columns)
	for i, c := range kept.Columns {
		if c.Passed && string(careful.Columns[i].Name) == names[i] {
			kept.Columns[i], passed = careful.Columns[i], passed+1
		}
	}
	if !kept.Delivers(&careful) || kept.SummaryOnly != careful.SummaryOnly || kept.Hold != careful.Hold {
		t.Fatalf("%x: got %+v, want %+v", data, kept, careful)
	}
	return passed
}

// nearName spares the codes of a long block, which nothing reads.
func nearName(block []byte, at int) bool {
	before := string(block[max(0, at-80):min(len(block), at+25)])
	return slices.ContainsFunc(skimNames, func(name string) bool { return strings.Contains(before, string(rune(0x60+len(name)))+name) })
}

func TestSkimAgreesWithParse(t *testing.T) {
	quick, passed := wire.Block{Columns: make([]wire.Column, 0, len(skimNames))}, 0
	for _, seed := range skimSeeds(t) {
		passed += compareSkim(t, &quick, seed, skimNames)
		for at, was := range seed {
			if len(seed) > 1000 && !nearName(seed, at) {
				continue
			}
			compareSkim(t, &quick, seed[:at:at], skimNames)
			for _, b := range []byte{0, 23, 24, 27, 0x41, 0x80, 0xf6, 0xff, was + 1, was - 1, was ^ 0x20, was ^ 0x80} {
				seed[at] = b
				compareSkim(t, &quick, seed, skimNames)
			}
			seed[at] = was
		}
	}
	if passed < 32 {
		t.Errorf("only %d of 64 sound columns were passed", passed)
	}
}

// TestSkimKeepsTheLimits tries both sides of the limits that damage to one byte does not reach.
func TestSkimKeepsTheLimits(t *testing.T) {
	entries := []byte(strings.Repeat("\x01a", 50))
	for _, c := range []struct {
		encoding, rows, columns int
		header                  []any
		sound                   bool
	}{
		{wire.Integer, 0, 1, []any{64, 0}, true},
		{wire.Integer, 0, 1, []any{65, 0}, false},
		{wire.Integer, 0, 1, []any{0, uint64(1 << 63)}, false},
		{wire.IntegerDelta, 0, 1, []any{0, 0, uint64(1 << 63)}, false},
		{wire.Decimal, 0, 1, []any{0, 0, wire.MaxScale}, true},
		{wire.Decimal, 0, 1, []any{0, 0, wire.MaxScale + 1}, false},
		{wire.Dictionary, 0, 1, []any{wire.MaxEntryWidth, entries}, true},
		{wire.Dictionary, 0, 1, []any{wire.MaxEntryWidth + 1, entries}, false},
		{wire.Dictionary, wire.MaxRows, 1, []any{0, entries}, true},
		{wire.Dictionary, wire.MaxRows, 2, []any{0, entries}, false},
	} {
		t.Run(fmt.Sprint(c.encoding, c.rows, c.columns, c.sound), func(t *testing.T) {
			items, _ := cbor.Marshal(append(append([]any{c.rows}, c.header...), []byte{}))
			column := []any{"v", 0, 0, 0, nil, c.encoding, items[1:]}
			data := marked(t, []any{"cb", 1, 0, 0, c.rows, slices.Repeat([]any{column}, c.columns)})
			quick := wire.Block{Columns: make([]wire.Column, 0, 2)}
			if passed := compareSkim(t, &quick, data, []string{"v", "v"}); (passed > 0) != c.sound {
				t.Errorf("%d columns were passed", passed)
			}
		})
	}
}

func FuzzSkim(f *testing.F) {
	for _, seed := range skimSeeds(f) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		compareSkim(t, &wire.Block{Columns: make([]wire.Column, 0, len(skimNames))}, data, skimNames)
	})
}
