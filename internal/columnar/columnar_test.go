package columnar

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/columnar/sample"
	"github.com/crocoedge/crocoedge/internal/row"
)

func readAll(data []byte) (rows [][]row.Value, err error) {
	r, err := NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	schema, err := r.Schema()
	if err != nil {
		return nil, err
	}
	b := row.NewBatch(schema)
	for group := range r.Groups() {
		for c := range schema {
			if err := r.Read(group, c, &b.Cols[c]); err != nil {
				return nil, err
			}
		}
		b.Weights = make([]int64, r.Rows(group))
		rows = append(rows, sample.Rows(b)...)
	}
	return rows, nil
}

func TestLocalFilesKeepEveryValue(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		var file bytes.Buffer
		var want [][]row.Value
		w := NewWriter(&file, sample.EveryType, Options{Local: true})
		for range []int{0, 1, 2, 14, 15, 16}[seed%6] {
			b := sample.Batch(r, sample.EveryType, []int{1, 2, 7, 8, 9, 129, 257, 2049, 2050}[r.IntN(9)])
			rows, order := sample.Rows(b), []int32(nil)
			if seed%2 == 0 {
				want = append(want, rows...)
			} else {
				for _, i := range r.Perm(b.Len()) {
					order, want = append(order, int32(i)), append(want, rows[i])
				}
			}
			if err := w.WriteGroup(b, order); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if got, err := readAll(file.Bytes()); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("seed %d: %d rows came back for %d, or differ: %v", seed, len(got), len(want), err)
		}
	}
}

func TestEachEncodingKeepsTheValues(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for range 20 {
		b := sample.Batch(r, sample.EveryType, 1+r.IntN(3000))
		for _, e := range []encoding{plain, dictionary, byteWideDictionary, deltas, byteWideDeltas} {
			var file bytes.Buffer
			w := NewWriter(&file, sample.EveryType, Options{Local: true})
			err := w.WriteGroup(b, nil)
			for i, c := range sample.EveryType {
				if e.format() != deltas.format() || c.Type == row.Int || c.Type == row.Timestamp {
					w.encodings[i] = e
				}
			}
			err = errors.Join(err, w.WriteGroup(b, nil), w.Close())
			got, readErr := readAll(file.Bytes())
			if err != nil || readErr != nil || !slices.EqualFunc(got[b.Len():], sample.Rows(b), slices.Equal) {
				t.Fatalf("encoding %d: the rows differ: %v, %v", e, err, readErr)
			}
		}
	}
}

func TestAnyDamageIsAnError(t *testing.T) {
	var file bytes.Buffer
	w := NewWriter(&file, sample.EveryType, Options{Local: true})
	if err := errors.Join(w.WriteGroup(sample.Batch(rand.New(rand.NewPCG(3, 0)), sample.EveryType, 40), nil), w.Close()); err != nil {
		t.Fatal(err)
	}
	good := file.Bytes()
	for at := len(magic); at < len(good); at++ {
		flipped := slices.Clone(good)
		flipped[at] ^= 1 << (at % 8)
		for _, bad := range [][]byte{flipped, good[:at]} {
			if _, err := readAll(bad); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d of %d gave %v", at, len(good), err)
			}
		}
	}
}

func TestStatisticsDoNotMislead(t *testing.T) {
	f, negativeZero := row.FloatValue, math.Copysign(0, -1)
	bits := func(x float64) []byte { return appendPlainInts(nil, row.Float, f(x).I) }
	for _, c := range []struct {
		values    []row.Value
		low, high []byte
	}{
		{[]row.Value{f(2), {}, f(-1)}, bits(-1), bits(2)},
		{[]row.Value{f(2), f(math.NaN())}, nil, nil},
		{[]row.Value{f(0)}, bits(negativeZero), bits(0)},
		{[]row.Value{f(negativeZero)}, bits(negativeZero), bits(0)},
		{[]row.Value{row.TextValue("é"), row.TextValue("z")}, []byte("z"), []byte("é")},
		{[]row.Value{row.TextValue(strings.Repeat("a", 99))}, nil, nil},
		{[]row.Value{row.IntervalValue(row.Span{Days: 1})}, nil, nil},
	} {
		v := row.Vector{Type: c.values[0].Type}
		for _, value := range c.values {
			v.Append(value)
		}
		var ws workspace
		ws.gather(&v, nil)
		if s := ws.statistics(v.Type); !bytes.Equal(s.min, c.low) || !bytes.Equal(s.max, c.high) {
			t.Errorf("%v: from %x to %x", c.values, s.min, s.max)
		}
	}
}

func TestRowsThatDoNotFitAreRefused(t *testing.T) {
	for want, v := range map[string]row.Vector{
		"out of the range of DATE": {Type: row.Date, Ints: []int64{1 << 40}},
		"has 0 DATE values":        {Type: row.Date},
		"has 1 BIGINT values":      {Type: row.Int, Ints: []int64{1}},
	} {
		w := NewWriter(new(bytes.Buffer), row.Schema{{Name: "day", Type: row.Date}}, Options{})
		if err := w.WriteGroup(&row.Batch{Cols: []row.Vector{v}, Weights: []int64{1}}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestScratchMemoryIsGivenBack(t *testing.T) {
	w := NewWriter(new(bytes.Buffer), sample.Sensors, Options{})
	if err := errors.Join(w.WriteGroup(sample.Readings(1, row.Second)[0], nil), w.Close()); err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	if shared.workspace.Value() != nil {
		t.Error("a closed writer keeps the workspace")
	}
	runtime.KeepAlive(w)
}

func TestConvert(t *testing.T) {
	i, f, s, null := row.IntValue, row.FloatValue, row.TextValue, row.Value{}
	for _, c := range []struct {
		from row.Value
		to   row.Type
		want row.Value
	}{
		{i(3), row.Float, f(3)}, {i(1<<53 + 1), row.Float, null}, {i(math.MaxInt64), row.Float, null},
		{f(2), row.Int, i(2)}, {f(2.5), row.Int, null}, {f(math.NaN()), row.Int, null}, {f(1 << 63), row.Int, null},
		{row.BoolValue(true), row.Float, f(1)}, {i(1), row.Bool, row.BoolValue(true)}, {i(2), row.Bool, null},
		{i(7), row.Text, s("7")}, {s("7"), row.Int, i(7)}, {s("7.5"), row.Float, f(7.5)}, {s("warm"), row.Float, null},
		{row.DateValue(-2), row.Timestamp, row.TimestampValue(-2 * row.Day)}, {row.DateValue(1 << 30), row.Timestamp, null},
		{row.TimestampValue(row.Day), row.Date, row.DateValue(1)}, {row.TimestampValue(1), row.Date, null},
		{s("1970-01-01T02:00:00.5+02:00"), row.Timestamp, row.TimestampValue(500000)}, {s("1970-01-03"), row.Date, row.DateValue(2)},
		{i(5), row.Timestamp, null}, {f(5), row.Interval, null}, {i(5), row.Int, i(5)},
	} {
		from, to := row.Vector{Type: c.from.Type}, row.Vector{Type: c.to}
		from.Append(c.from)
		from.Append(null)
		to.Append(null) // must be replaced
		Convert(&from, &to)
		if got := []row.Value{to.Value(0), to.Value(1)}; to.Len() != 2 || !reflect.DeepEqual(got, []row.Value{c.want, null}) {
			t.Errorf("%v as %s is %v, want %v", c.from, c.to, got, c.want)
		}
	}
}
