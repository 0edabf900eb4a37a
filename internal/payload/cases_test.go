package payload_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// deviceCase is a line of testdata/payloads.jsonl, whose rows are model-labelled.
type deviceCase struct {
	Name, SQL string
	Messages  []struct {
		Tst            time.Time
		Topic, Payload string
		Hex            string `json:"payload_hex"`
	}
	Expect   []map[string]json.RawMessage
	Rejected int
}

func deviceCases() (cases []deviceCase) {
	for line := range bytes.Lines(must(os.ReadFile("testdata/payloads.jsonl"))) {
		cases = append(cases, unmarshal[deviceCase](line))
	}
	return cases
}

func TestDeviceCases(t *testing.T) {
	cases := deviceCases()
	if len(cases) < 79 {
		t.Fatalf("only %d cases", len(cases))
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			s := load(c.SQL)
			d, batch, rejected := must(payload.NewDecoder(s.Payload, nil)), row.NewBatch(s.Columns), 0
			filter := strings.NewReplacer(`\+`, "[^/]*", "/#", "(/.*)?").Replace(regexp.QuoteMeta(s.Topic))
			for _, m := range c.Messages {
				if !must(regexp.MatchString("^"+filter+"$", m.Topic)) {
					continue
				}
				sent := payload.Message{Topic: m.Topic, Payload: []byte(m.Payload + unhex(m.Hex)), Arrival: m.Tst.UnixMicro(), ClockTrusted: true}
				if _, err := d.Decode(sent, batch); err != nil {
					rejected++
				}
			}
			var want []string
			for _, r := range c.Expect {
				var cells []string
				for _, col := range s.Columns[:len(s.Columns)-1] {
					cells = append(cells, expectedValue(col.Type, r[col.Name]).String())
				}
				want = append(want, strings.Join(cells, "|"))
			}
			got := lines(batch)
			slices.Sort(got)
			slices.Sort(want)
			if !slices.Equal(got, want) || rejected != c.Rejected {
				t.Errorf("got %q and %d rejected\nwant %q and %d", got, rejected, want, c.Rejected)
			}
		})
	}
}

func expectedValue(t row.Type, raw []byte) row.Value {
	switch {
	case string(raw) == "null":
		return row.Value{}
	case t == row.Bool:
		return row.BoolValue(unmarshal[bool](raw))
	case t == row.Int:
		return row.IntValue(unmarshal[int64](raw))
	case t == row.Float:
		return row.FloatValue(unmarshal[float64](raw))
	case t == row.Timestamp:
		return row.TimestampValue(unmarshal[time.Time](raw).UnixMicro())
	}
	return row.TextValue(unmarshal[string](raw))
}

const noon = "2026-03-01T12:00:00Z"

var arrival = must(time.Parse(time.RFC3339, noon))

func message(data string) payload.Message {
	return payload.Message{Topic: "a/7/c", Payload: []byte(data), Arrival: arrival.UnixMicro(), ClockTrusted: true}
}

func load(statement string) *catalog.Stream {
	return must(sql.Load([]sql.Source{{Name: "test.sql", Text: statement}})).Streams[0]
}

func stream(columns string, options ...string) *catalog.Stream {
	options = slices.DeleteFunc(append(options, "topic = 'a/+/c'"), func(o string) bool { return o == "" })
	return load(fmt.Sprintf("CREATE STREAM s (%s) WITH (%s)", columns, strings.Join(options, ", ")))
}

func decode(s *catalog.Stream, m payload.Message) (*row.Batch, payload.Notes, error) {
	batch := row.NewBatch(s.Columns)
	notes, err := must(payload.NewDecoder(s.Payload, nil)).Decode(m, batch)
	return batch, notes, err
}

// lines spells each row without the hidden arrival column.
func lines(b *row.Batch) (all []string) {
	for i := range b.Len() {
		var cells []string
		for _, v := range b.Row(i, nil)[:len(b.Cols)-1] {
			cells = append(cells, v.String())
		}
		all = append(all, strings.Join(cells, "|"))
	}
	return all
}

func unhex(s string) string { return string(must(hex.DecodeString(strings.ReplaceAll(s, " ", "")))) }

func unmarshal[T any](raw []byte) (v T) { return *must(&v, json.Unmarshal(raw, &v)) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
