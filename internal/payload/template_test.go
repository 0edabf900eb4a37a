package payload_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

var layouts = []string{
	`{"ts":"2026-03-01T11:59:58.412Z","temp":21.53,"n":-167,"ok":true,"id":"küche 7","acc":[0.5,1e3],"values":{"temp":10}}`,
	`{ "Temp" : 10, "n": null, 'id': 'a"1', "ts": 1772366400123, "n": 20, "k1": {}, "x": "" }`,
	`{"n":1}`,
}

// checkLearned requires that a decoder which has just seen one message reads another as a new decoder does.
func checkLearned(t *testing.T, spec payload.Spec, schema row.Schema, first, second string, mask uint16) {
	needs := make([]bool, len(schema))
	for i := range needs {
		needs[i] = mask>>i&1 == 1
	}
	regular := false
	outcome := func(d *payload.Decoder, data string) string {
		batch, m := row.NewBatch(schema), message(data)
		m.Regular = regular
		notes, err := d.Decode(m, batch)
		return fmt.Sprint(batch, notes, err, d.Problem())
	}
	fresh := must(payload.NewDecoder(spec, needs))
	want := outcome(fresh, second)
	outcome(fresh, second)
	for _, vouched := range []bool{false, fresh.Regular()} {
		used := must(payload.NewDecoder(spec, needs))
		outcome(used, first)
		regular = vouched
		if got := outcome(used, second); got != want {
			t.Fatalf("%q after %q, regular %v:\ngot  %s\nwant %s", second, first, regular, got, want)
		}
	}
}

const layoutColumns = `ts TIMESTAMP EVENT TIME, temp DOUBLE, n BIGINT, ok BOOLEAN, id TEXT, x DOUBLE FROM '$.acc[0]', y TEXT FROM '$.values.temp',
	exact DOUBLE FROM '$.temp', level BIGINT FROM TOPIC(2), k1 TEXT`

func TestLearnedLayoutsChangeNothing(t *testing.T) {
	r, s := rand.New(rand.NewPCG(9, 10)), stream(layoutColumns)
	pieces := []string{"", "", "0", "0", "1", "9", "35", ".", "-", "e", `"`, "'", `\`, ",", ":", " ", "\n", "{", "}", "[", "]", "a", "é", "\x7f", "\xff", "\x00", "null", "Z",
		`,"temp":7`, `,'n':8`, `,"values":0`, "}\n{"}
	for range 8000 {
		first := layouts[r.IntN(len(layouts))]
		second := first
		for range 1 + r.IntN(3) {
			at := r.IntN(len(second))
			second = second[:at] + pieces[r.IntN(len(pieces))] + second[at+r.IntN(2):]
		}
		checkLearned(t, s.Payload, s.Columns, first, second, uint16(r.Uint32()&r.Uint32()))
	}
}

func TestLayoutsComeAndGo(t *testing.T) {
	r, s := rand.New(rand.NewPCG(11, 12)), stream("n BIGINT, id TEXT")
	d, batch := must(payload.NewDecoder(s.Payload, nil)), row.NewBatch(s.Columns)
	for i := range 30_000 {
		n, id := r.Int64()>>r.IntN(63), fmt.Sprintf("%x", r.Uint64()>>r.IntN(63))
		batch.Truncate(0)
		must(d.Decode(message(fmt.Sprintf(`{"id":%q,"k%d":0,"n":%d}`, id, r.IntN(1+i/3000), n)), batch))
		if batch.Cols[0].Ints[0] != n || batch.Cols[1].Texts[0] != id {
			t.Fatalf("got %v, want %d and %s", lines(batch), n, id)
		}
	}
}

func FuzzLearnedLayout(f *testing.F) {
	for _, layout := range layouts {
		f.Add(layout, layout, uint16(0x1ff))
	}
	s := stream(layoutColumns)
	f.Fuzz(func(t *testing.T, first, second string, mask uint16) {
		checkLearned(t, s.Payload, s.Columns, first, second, mask)
	})
}
