package row

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var ascending = [][]Value{
	{IntValue(math.MinInt64), IntValue(-1), IntValue(0), IntValue(math.MaxInt64), {}},
	{FloatValue(math.Inf(-1)), FloatValue(-2), FloatValue(0), FloatValue(1e-300), FloatValue(math.Inf(1)), FloatValue(math.NaN()), {}},
	{TextValue(""), TextValue("\x00"), TextValue("a"), TextValue("a\x00"), TextValue("ab"), {}},
	{IntervalValue(Span{Micros: -1}), IntervalValue(Span{Days: 1}), IntervalValue(Span{Micros: Day + 1}), IntervalValue(Span{Months: 1}), {}},
}

func TestKeysSortAsValuesDo(t *testing.T) {
	for _, values := range ascending {
		for i, a := range values {
			for j, b := range values {
				want := max(-1, min(1, i-j))
				if Compare(a, b) != want || bytes.Compare(AppendKey(nil, a), AppendKey(nil, b)) != want {
					t.Errorf("%q against %q: want order %d", a, b, want)
				}
			}
		}
	}
	if !bytes.Equal(AppendKey(nil, FloatValue(0)), AppendKey(nil, FloatValue(math.Copysign(0, -1)))) {
		t.Error("0 and -0 have different keys")
	}
}

func TestStoredValuesReadBackOrFail(t *testing.T) {
	values := slices.Concat(ascending...)
	stored := AppendValues(nil, values)
	if got := (&Reader{Rest: stored}).Values(); !slices.Equal(got, values) {
		t.Errorf("read %v, want %v", got, values)
	}
	for cut := range stored {
		r := Reader{Rest: stored[:cut]}
		if r.Values(); r.Err == nil {
			t.Errorf("no error when cut at byte %d", cut)
		}
	}
}

func TestVectorKeepsNullsAligned(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		v, want := Vector{Type: Int}, []Value{}
		for range 4 {
			part, picks, picked, all := Vector{Type: Int}, []int32{}, []Value{}, []Value{}
			for i := range random.Int32N(4) {
				x := IntValue(random.Int64())
				if random.IntN(5) == 0 {
					x = Value{}
				}
				part.Append(x)
				all = append(all, x)
				if random.IntN(2) == 0 {
					picks, picked = append(picks, i), append(picked, x)
				}
			}
			v.AppendPicked(&part, picks)
			v.AppendVector(&part)
			want = slices.Concat(want, picked, all)
			want = want[:len(want)-random.IntN(len(want)/2+1)]
			v.Truncate(len(want))
		}
		for i, x := range want {
			if v.Value(i) != x {
				t.Fatalf("value %d is %v, want %v", i, v.Value(i), x)
			}
		}
	}
}

func TestJSONSpelling(t *testing.T) {
	for want, v := range map[string]Value{
		`21.5`:                         FloatValue(21.5),
		`1e+100`:                       FloatValue(1e100),
		`"NaN"`:                        FloatValue(math.NaN()),
		`"-Infinity"`:                  FloatValue(math.Inf(-1)),
		`"1970-01-01T00:00:01.5Z"`:     TimestampValue(1_500_000),
		`"1969-12-31"`:                 DateValue(-1),
		`"1 year 2 days -01:00:00.25"`: IntervalValue(Span{12, 2, -Hour - 250_000}),
		`"00:00:10"`:                   IntervalValue(Span{Micros: 10 * Second}),
		`"a\"\u000a"`:                  TextValue("a\"\n"),
	} {
		if got := string(AppendJSON(nil, v)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
