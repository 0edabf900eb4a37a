//go:build integration

package conformance

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/capture"
)

var shortest = must(cbor.EncOptions{ShortestFloat: cbor.ShortestFloat16, Sort: cbor.SortCanonical}.EncMode())

func hintsOf(name string, low, high any) []byte {
	return must(shortest.Marshal(map[any]any{
		"columns": []string{name}, "ranges": map[string][]any{name: {low, high}, "other": {0, 0}},
		"later": []any{map[int]any{1: cbor.Tag{Number: 99, Content: []byte{1}}}, 1.5}, 5: nil,
	}))
}

func flag(b bool) string { return map[bool]string{false: "0", true: "1"}[b] }

// testHints puts limits at, and one step either side of, each value.
func (d Driver) testHints(t *testing.T) {
	r, s := rand.New(rand.NewPCG(4, 2)), d.Script(t)
	for range d.rounds(1500) {
		f := field{name: "Temp", kind: intKind + r.IntN(4)}
		if f.kind == decimalKind {
			f.scale = r.IntN(10)
		}
		v := source(r, f.kind)()
		x, present := d.decoded(f, v).(float64)
		if n, ok := v.(int64); ok && f.kind == intKind {
			v, x, present = n%(1<<53), float64(n%(1<<53)), true
		}
		limit := func() (any, float64) {
			near := pick(r, x, x, math.Nextafter(x, math.Inf(1)), math.Nextafter(x, math.Inf(-1)), -x, 0x1p-24, 21.5, math.Inf(1))
			n := r.IntN(41) - 20
			i := pick(r, 0, 0, 1, 2)
			return []any{near, n, nil}[i], []float64{near, float64(n), math.NaN()}[i]
		}
		sentLow, low := limit()
		sentHigh, high := limit()
		s.start(1, field{"unread", textKind, 0}, f)
		s.Want(fmt.Sprintf("H x%x", hintsOf("temp", sentLow, sentHigh)), "01")
		s.Want(s.reading("U", "a", v), flag(present && (x < low || x > high)))
	}
	s.start(1, field{"n", intKind, 0})
	s.Want(fmt.Sprintf("H x%x", hintsOf("n", nil, 0x1p53)), "1")
	s.Want(s.reading("U", int64(1<<53)), "0")
	s.Want(s.reading("U", int64(1<<53+1)), "1")
	s.Want("H x", "1")
	s.Want(s.reading("U", int64(1<<53+1)), "0")
	s.Run()
}

// testMessages gives the parsers damaged messages. One that is refused must leave the hints as they were.
func (d Driver) testMessages(t *testing.T) {
	r, s, good := rand.New(rand.NewPCG(4, 3)), d.Script(t), hintsOf("n", -5, 30.1)
	bad := [][]byte{append(slices.Clone(good), 0), hintsOf("n", math.NaN(), 1), hintsOf("n", "a", 1), hintsOf("n", 1, true)}
	for _, text := range []string{"bfff", "bbffffffffffffffff", "a1009bffffffffffffffff", "a1007b8000000000000000", "a100" + strings.Repeat("81", 300)} {
		bad = append(bad, must(hex.DecodeString(text)))
	}
	for end := 1; end < len(good); end++ {
		bad = append(bad, good[:end])
	}
	s.start(1, field{"n", intKind, 0})
	s.Want("H xa100"+strings.Repeat("81", 300)+"00", "1")
	s.Want(fmt.Sprintf("H x%x", good), "1")
	for _, m := range bad {
		s.Want(fmt.Sprintf("H x%x", m), "!")
		s.Want("U 1e", "0")
		s.Want("U 1f", "1")
	}
	for _, m := range []string{"", "82", "8201", "8101", "820120", "82010203", "83010203", "8201f6", "82011b00"} {
		s.Want("P x"+m, "!")
	}
	for range d.rounds(1500) {
		boot, seq := r.Uint64()>>r.IntN(64), r.Uint64()>>r.IntN(64)
		pull := must(cbor.Marshal([]uint64{boot, seq}))
		s.start(1, field{"n", intKind, 0})
		s.Want(fmt.Sprintf("P x%x", pull), fmt.Sprintf("%016x%016x", boot, seq))
		for i, m := range [][]byte{pull, slices.Clone(good)} {
			m[r.IntN(len(m))] = byte(r.Uint32())
			s.ask(fmt.Sprintf("%c x%x", "PH"[i], m), func(answer string) {
				if err := cbor.Wellformed(m); err != nil && !strings.HasPrefix(answer, "!") && !strings.Contains(err.Error(), "simple value") {
					t.Errorf("%x was accepted: %v", m, err)
				}
			})
		}
	}
	s.Run()
}

const cellar = `CREATE STREAM cellar (ts TIMESTAMP EVENT TIME, temp DOUBLE, door TEXT) WITH (topic = 'sensors/cellar');
CREATE ALERT warm ON cellar WHEN temp > 30 PUBLISH TO 'alerts/warm';`

// testReplay sends an agent a block, a summary and then its block, and hands the agent's pull and hints back.
func (d Driver) testReplay(t *testing.T) {
	fields := []field{{"ts", timeKind, 0}, {"temp", decimalKind, 2}, {"door", textKind, 0}, {"spare", boolKind, 0}}
	s := d.Script(t)
	var traffic, published bytes.Buffer
	recorder, arrival := capture.NewWriter(&traffic), int64(noon+100)*1e6
	record := func(block []byte) {
		arrival += 1e6
		must(0, recorder.Write(capture.Message{Arrival: arrival, Topic: "sensors/cellar", Payload: block}))
	}
	s.start(77, fields...)
	for i := range int64(40) {
		if s.add(noon+i, 2000+50*i, []string{"shut", "open"}[i%2], nil); i == 19 {
			s.block("B", record)
			s.Want("N", "")
		}
	}
	s.block("S e10", record)
	s.block("B", record)
	s.Run()
	must(0, recorder.Flush())

	dir := t.TempDir()
	schema, config := filepath.Join(dir, "schema.sql"), filepath.Join(dir, "empty.toml")
	must(0, os.WriteFile(schema, []byte(cellar), 0o600))
	must(0, os.WriteFile(config, nil, 0o600))
	outcome, err := agent.Replay(t.Context(), agent.Options{ConfigFile: config, SQLFiles: []string{schema}}, agent.Capture{
		Input: &traffic, Name: "traffic", Published: &published,
		Query: "SELECT count(*), sum(temp), max(temp), min(door) FROM cellar",
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(slices.Collect(outcome.Results[0].Rows())); got != "[[40 1190 39.5 open]]" {
		t.Errorf("got %s", got)
	}
	if c := outcome.Status.Streams["cellar"]; c.Rows != 40 || c.FalseSummaries+c.Rejected+c.HeldRows+c.BlocksMissed+c.Repeats != 0 {
		t.Errorf("got %+v", c)
	}

	sent, reader := map[string][]byte{}, capture.NewReader(&published, "published", 1<<20)
	for m, err := reader.Next(); err == nil; m, err = reader.Next() {
		sent[m.Topic] = slices.Clone(m.Payload)
	}
	if sent["alerts/warm"] == nil {
		t.Error("the alert did not fire")
	}
	s.start(77, fields...)
	s.Want(fmt.Sprintf("P x%x", sent["crocoedge/pull/sensors/cellar"]), fmt.Sprintf("%016x%016x", 77, 1))
	s.Want(fmt.Sprintf("H x%x", sent["crocoedge/hints/cellar"]), "1110")
	s.Want(s.reading("U", int64(noon), int64(3000), "shut", nil), "0")
	s.Want(s.reading("U", int64(noon), int64(3001), "shut", nil), "1")
	s.Run()
}
