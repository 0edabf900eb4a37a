package payload_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

const fuzzColumns = `ts TIMESTAMP EVENT TIME, temp DOUBLE, n BIGINT, ok BOOLEAN, id TEXT, x DOUBLE FROM '$.acc[0]', y TEXT FROM '$.values.temp',
	whole TEXT FROM '$', number DOUBLE FROM '$', at TIMESTAMP FROM '$', level BIGINT FROM TOPIC(2)`

func fuzzStreams(format string) []*catalog.Stream {
	option := "format = '" + format + "'"
	if format == "text" {
		return []*catalog.Stream{stream("a TEXT FROM '$', b DOUBLE FROM '$', c BIGINT FROM '$', d BOOLEAN FROM '$', e TIMESTAMP FROM '$'", option)}
	}
	if format != "json" && format != "cbor" {
		const columns = "t TIMESTAMP EVENT TIME, v DOUBLE, n TEXT, vb BOOLEAN, temp BIGINT, time TIMESTAMP, line TEXT FROM '$'"
		return []*catalog.Stream{stream(columns, option), stream(columns, option, "on_bad_time = 'reject'", "decimal = ','")}
	}
	return []*catalog.Stream{
		stream(fuzzColumns, option, "timezone = 'Europe/Berlin'"),
		stream(fuzzColumns+", dev TEXT FROM ROOT '$.dev'", option, "rows = '$.r'"),
	}
}

func seeds() (all []string) {
	for _, c := range deviceCases() {
		for _, m := range c.Messages {
			all = append(all, m.Payload+unhex(m.Hex))
		}
	}
	return append(all, `{"r":[{"temp":1,"Temp":'2\x30',"id":"\ud83d\ude9a"},3],"dev":[1e5]}`)
}

func blockSeeds() []string {
	return []string{
		block(3, column("ts", 1772366400, 1772366402.5, 0, nil, 1772366400, 1772366401, 1772366402.5), column("temp", 1, 2.1, 1, 3.1, 1, nil, 2.1)),
		block(2, column("id", "a", "b", 0, nil, "a", "b"), column("value", nil, nil, 0, nil, []any{1}, map[int]any{1: true})),
	}
}

// checker holds decoders that have seen earlier messages, to compare with new ones.
type checker struct {
	streams []*catalog.Stream
	used    []*payload.Decoder
}

func newChecker(format string) *checker {
	c := &checker{streams: fuzzStreams(format)}
	for _, s := range c.streams {
		c.used = append(c.used, must(payload.NewDecoder(s.Payload, nil)))
	}
	return c
}

// check requires that neither the columns asked for nor earlier messages change an outcome.
func (c *checker) check(t *testing.T, data string, mask uint16) {
	for i, s := range c.streams {
		m, needs := message(data), make([]bool, len(s.Columns))
		for col := range needs {
			needs[col] = mask>>col&1 == 1
		}
		full, part, d := row.NewBatch(s.Columns), row.NewBatch(s.Columns), must(payload.NewDecoder(s.Payload, needs))
		_, err := c.used[i].Decode(m, full)
		clear(m.Payload)
		_, partErr := d.Decode(message(data), part)
		if payload.IsBlock([]byte(data)) {
			if _, summaryErr := d.Summarize(message(data)); fmt.Sprint(summaryErr) != fmt.Sprint(err) {
				t.Fatalf("%q: Decode says %v, Summarize %v", data, err, summaryErr)
			}
		}
		if fmt.Sprint(err) != fmt.Sprint(partErr) || full.Len() != part.Len() {
			t.Fatalf("%q: %d rows, %v in full; %d, %v in part", data, full.Len(), err, part.Len(), partErr)
		}
		for col, needed := range needs {
			got, want := &part.Cols[col], &full.Cols[col]
			if want.Len() != full.Len() || needed && fmt.Sprint(got) != fmt.Sprint(want) || !needed && got.Len() > 0 || !utf8.ValidString(strings.Join(want.Texts, " ")) {
				t.Fatalf("%q, column %d: %v in full, %v in part", data, col, want, got)
			}
		}
		checkVerdict(t, s.Payload.Format, data, err)
	}
}

var wellFormed = must(cbor.DecOptions{MaxNestedLevels: 200}.DecMode()).Wellformed

// checkVerdict compares acceptance with another parser's.
func checkVerdict(t *testing.T, format, data string, err error) {
	if err != nil && (strings.Contains(err.Error(), "deeper than") || strings.HasSuffix(err.Error(), "rows")) || data == "" {
		return
	}
	isBlock := payload.IsBlock([]byte(data))
	switch {
	case format == "json" && err != nil && json.Valid([]byte(data)),
		format == "json" && err == nil && !isBlock && !strings.ContainsAny(data, "'NnIiTF\n\x00\ufeff") && strings.TrimSpace(data) != "" && !json.Valid([]byte(data)),
		format == "cbor" && !isBlock && err != nil && wellFormed([]byte(data)) == nil,
		(format == "cbor" || isBlock) && err == nil && len(data) < 200 && wellFormed([]byte(data)) != nil:
		t.Fatalf("%q as %s: got %v, and the other parser disagrees", data, format, err)
	}
}

func fuzz(f *testing.F, format string, seeds []string) {
	for _, seed := range seeds {
		f.Add(seed, uint16(0x5555))
	}
	f.Fuzz(newChecker(format).check)
}

func FuzzJSON(f *testing.F)   { fuzz(f, "json", seeds()) }
func FuzzText(f *testing.F)   { fuzz(f, "text", seeds()) }
func FuzzCBOR(f *testing.F)   { fuzz(f, "cbor", seeds()) }
func FuzzCSV(f *testing.F)    { fuzz(f, "csv", seeds()) }
func FuzzSenML(f *testing.F)  { fuzz(f, "senml", seeds()) }
func FuzzInflux(f *testing.F) { fuzz(f, "influx", seeds()) }
func FuzzBlock(f *testing.F)  { fuzz(f, "json", blockSeeds()) }

func TestDamagedMessages(t *testing.T) {
	r, all := rand.New(rand.NewPCG(7, 8)), seeds()
	for range 30 {
		all = append(all, blockSeeds()...)
	}
	for _, format := range []string{"json", "text", "cbor", "csv", "senml", "influx"} {
		c := newChecker(format)
		for range 3000 {
			data, other := all[r.IntN(len(all))], all[r.IntN(len(all))]
			at, from := r.IntN(len(data)+1), r.IntN(len(other)+1)
			size := min(r.IntN(3), len(other)-from)
			c.check(t, data[:at]+other[from:from+size]+data[min(at+r.IntN(3), len(data)):], uint16(r.Uint32()))
		}
	}
}
