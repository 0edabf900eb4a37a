package payload_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

// A decoder passes over the columns that it did not need in the last block, which the next may give another use.
func TestEarlierLayoutsChangeNothing(t *testing.T) {
	r, s := rand.New(rand.NewPCG(5, 6)), stream("temp DOUBLE, whole DOUBLE FROM '$', n BIGINT")
	needs, layout := []bool{true, true, false}, []string{"n"}
	layouts := [][]string{{"Temp", "temp", "n"}, {"Temp", "n"}, {"Temp", "x", "n"}, {"x", "y", "temp"}, {"x", "n", "temp"}, {"x"}}
	outcome := func(d *payload.Decoder, data []byte) string {
		batch := row.NewBatch(s.Columns)
		notes, err := d.Decode(message(string(data)), batch)
		summary, summaryErr := d.Summarize(message(string(data)))
		return fmt.Sprint(batch, notes, err, summary, summaryErr)
	}
	used := must(payload.NewDecoder(s.Payload, needs))
	for range 1000 {
		if r.IntN(2) == 0 {
			layout = layouts[r.IntN(len(layouts))]
		}
		e := must(clientpush.NewEncoder(1, layout...))
		for range 20 {
			if err := e.Add([]any{r.IntN(99), r.IntN(999), -r.IntN(9)}[:len(layout)]...); err != nil {
				t.Fatal(err)
			}
		}
		data := e.Flush()
		if r.IntN(3) == 0 {
			data[8+r.IntN(len(data)-8)] = byte(r.IntN(256))
		}
		if got, want := outcome(used, data), outcome(must(payload.NewDecoder(s.Payload, needs)), data); got != want {
			t.Fatalf("%x: got %s, want %s", data, got, want)
		}
	}
}
