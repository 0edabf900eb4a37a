package report

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func resultOf(columns row.Schema, rows ...[]row.Value) *Result {
	r := &Result{Columns: columns, Rows: row.NewBatch(columns), Exact: true, AsOf: noon.UnixMicro()}
	for _, values := range rows {
		r.Rows.AppendRow(values, 1)
	}
	return r
}

func staleResult() *Result {
	i, f := row.IntValue, row.FloatValue
	r := resultOf(row.Schema{{Name: "room", Type: row.Text}, {Name: "n", Type: row.Int}, {Name: "mean", Type: row.Float}},
		[]row.Value{row.TextValue("kitchen"), i(40), f(21.5)},
		[]row.Value{row.TextValue("台所\x1b"), i(1<<53 + 1), {}})
	r.Exact, r.RowsMayChange, r.Bounded, r.Warnings = false, true, []int{1, 2}, []string{"careful"}
	r.Bounds = [][]Bound{{{i(52), i(52)}, {f(21.3), f(21.9)}}, {{i(1<<53 + 1), i(1<<53 + 1)}, {f(-1.0 / 3), f(math.Inf(1))}}}
	return r
}

func printed(t *testing.T, r *Result, f Format) string {
	t.Helper()
	var out strings.Builder
	if err := r.Print(&out, f, noon.Add(90*time.Second).UnixMicro()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func sameText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestStaleResult(t *testing.T) {
	r := staleResult()
	sameText(t, printed(t, r, JSON), `{"columns":["room","n","mean"],"rows":[["kitchen",40,21.5],["台所\u001b",9007199254740993,null]],`+
		`"exact":false,"as_of":"2026-03-01T12:00:00Z","bounds":[{"n":[52,52],"mean":[21.3,21.9]},`+
		`{"n":[9007199254740993,9007199254740993],"mean":[-0.3333333333333333,null]}],"rows_may_change":true}`+"\n")
	sameText(t, printed(t, r, Table), `room      n                 mean
--------  ----------------  ---------------------
kitchen   40 [52, 52]       21.5 [21.3, 21.9]
台所\x1b  9007199254740993  NULL [-0.333334, inf]
(2 rows; not exact: 1m 30s old, as of 2026-03-01T12:00:00Z; rows may change)
`)
	r.Columns[2].Name = "n"
	sameText(t, strings.Join(r.boundKeys(), " "), "n n_1")
}

func TestExactResult(t *testing.T) {
	columns := row.Schema{{Name: "count", Type: row.Int}}
	r := resultOf(columns, []row.Value{row.IntValue(-7)}, []row.Value{{}})
	sameText(t, printed(t, r, Table), "count\n-----\n   -7\n NULL\n(2 rows)\n")
	sameText(t, printed(t, r, CSV), "count\n-7\n\"\"\n")
	sameText(t, printed(t, resultOf(columns), JSON), `{"columns":["count"],"rows":[],"exact":true,"as_of":"2026-03-01T12:00:00Z","rows_may_change":false}`+"\n")
}

func TestTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", " @x": "' @x", "-2+3": "'-2+3", "\tx": "'\tx", "-2.5": "-2.5", "": "", "a,\"b\"\nc": "a,\"b\"\nc",
	} {
		r := resultOf(row.Schema{{Name: text, Type: row.Text}, {Name: "null", Type: row.Text}}, []row.Value{row.TextValue(text), {}})
		got, err := csv.NewReader(strings.NewReader(printed(t, r, CSV))).ReadAll()
		if err != nil || !reflect.DeepEqual(got, [][]string{{want, "null"}, {want, ""}}) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	sameText(t, escape("é\n\x7f\u009b\u202e\xff\""), `é\n\x7f\u009b\u202e\xff"`)
}

func TestShortenedBoundsStillHold(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		f := random.NormFloat64() * math.Pow10(random.IntN(30)-10)
		if random.IntN(2) == 0 {
			f = math.Nextafter(math.Round(f), f)
		}
		low, _ := strconv.ParseFloat(shorten(row.FloatValue(f), -1), 64)
		high, _ := strconv.ParseFloat(shorten(row.FloatValue(f), +1), 64)
		if low > f || high < f || high-low > math.Abs(f)*2e-5 {
			t.Fatalf("%v became [%v, %v]", f, low, high)
		}
	}
}

func unseenResult() *Result {
	columns := row.Schema{{Name: "n", Type: row.Int}}
	r := resultOf(columns, []row.Value{row.IntValue(4)}, []row.Value{row.IntValue(5)}, []row.Value{row.IntValue(6)})
	r.Exact, r.Bounded = true, []int{0}
	r.Unseen = [][]Bound{{{row.IntValue(4), row.IntValue(4)}}, {{row.IntValue(5), row.IntValue(65)}}, {{Low: row.IntValue(6)}}}
	return r
}

func TestUnseenBounds(t *testing.T) {
	r := unseenResult()
	sameText(t, printed(t, r, Table), "n\n-----------------\n4\n5 unseen [5, 65]\n6 unseen [6, inf]\n(3 rows)\n")
	if got := printed(t, r, JSON); !strings.Contains(got, `,"unseen_bounds":[{"n":[4,4]},{"n":[5,65]},{"n":[6,null]}],`) || strings.Contains(got, `"bounds"`) {
		t.Errorf("got %s", got)
	}
}

func TestWireForm(t *testing.T) {
	values := []row.Value{{}, row.BoolValue(true), row.FloatValue(math.Inf(-1)), row.TextValue("\xff"),
		row.TimestampValue(-1), row.DateValue(3), row.IntervalValue(row.Span{Months: 1, Micros: -2})}
	var columns row.Schema
	for _, v := range values {
		columns = append(columns, row.Column{Name: v.Type.String(), Type: v.Type, Hidden: v.IsNull()})
	}
	for _, want := range []*Result{staleResult(), unseenResult(), resultOf(columns, values, make([]row.Value, len(values))), resultOf(nil, nil)} {
		wire := want.Append(nil)
		if got, err := ReadResult(wire); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
		for i := range wire {
			if _, err := ReadResult(wire[:i]); err == nil {
				t.Errorf("read a result cut at %d", i)
			}
			for _, b := range []byte{0, 1, 3, 8, 0xff} {
				damaged := bytes.Clone(wire)
				damaged[i] = b
				if r, err := ReadResult(damaged); err == nil {
					printed(t, r, Table)
					printed(t, r, JSON)
				}
			}
		}
	}
	if _, err := ReadResult([]byte{3}); err == nil || !strings.Contains(err.Error(), "format 3") {
		t.Errorf("a newer format gave %v", err)
	}
}

func statusText(t *testing.T, s *Status, f Format) string {
	t.Helper()
	var out strings.Builder
	if err := s.Print(&out, f, noon); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestStatus(t *testing.T) {
	earlier := noon.Add(-3 * time.Hour).In(time.FixedZone("", 3600))
	s := &Status{
		Gateway: "gw", Running: true,
		Power:    Power{Percent: new(9.99), ExternalPower: new(false), Tier: "critical"},
		Broker:   Broker{URL: "tcp://u:secret@h", LastError: "refused"},
		Streams:  map[string]StreamStatus{"readings": {Messages: 1<<53 + 1, Rows: 8, Rejected: 1, BadTimes: 2, LastMessage: &earlier}},
		Views:    map[string]ViewStatus{"hourly": {PendingRows: 8, WaitingFor: "power"}},
		Alerts:   map[string]AlertStatus{"hot": {Firing: 1, Keys: 2}},
		Upstream: Upstream{URL: "/up", PendingBytes: 1536, WaitingFor: "power"},
		Store:    Store{ID: "9f", Bytes: 1 << 20, Lost: []string{"3 rows"}},
		Rejects:  []Reject{{At: earlier, Stream: "readings", Topic: "=a\x1b[2J", Cause: "not JSON", Payload: "<x"}},
	}
	sameText(t, statusText(t, s, Table), `Gateway   gw, running
Power     tier critical, battery 9.9%, no external power
Broker    tcp://u:xxxxx@h, not subscribed
          error: refused
Upstream  /up, 1.5 KiB pending, 0 B sent in 0 files
          waiting for: power
Store     9f, 1.0 MiB
          lost: 3 rows

Streams
  name              messages  rows  rejected  blocks  decoded  last message  notes
  --------  ----------------  ----  --------  ------  -------  ------------  -----------
  readings  9007199254740993     8         1       0        0  3h 0m ago     2 bad times

Views
  name    pending rows  refreshes  state  last refresh  waiting for
  ------  ------------  ---------  -----  ------------  -----------
  hourly             8          0  0 B    never         power

Alerts
  name  firing  holding  keys
  ----  ------  -------  ----
  hot        1        0     2

Latest rejects
  3h 0m ago, readings, =a\x1b[2J: not JSON
    payload: <x
`)
	for _, c := range []struct {
		status *Status
		format Format
		parts  []string
	}{
		{s, JSON, []string{`"last_message":"2026-03-01T09:00:00Z"`, `"payload":"<x"`, "u:xxxxx@h"}},
		{s, CSV, []string{"key,value\n", "\nstreams.readings.messages,9007199254740993\n", "\nviews.hourly.last_refresh,\n", "\nrejects.0.topic,'=a"}},
		{&Status{}, JSON, []string{`"streams":{},"tables":{},"views":{},"alerts":{},"outputs":{}`, `"constraints":{}`, `"lost":[]`, `"rejects":[]`}},
	} {
		got := statusText(t, c.status, c.format)
		for _, part := range c.parts {
			if !strings.Contains(got, part) {
				t.Errorf("no %q in %s", part, got)
			}
		}
	}
	sameText(t, s.Broker.URL, "tcp://u:secret@h")
}

func TestPowerAndErrorLines(t *testing.T) {
	var out strings.Builder
	p := Power{Tier: "full"}
	if err := errors.Join(p.Print(&out, JSON), p.Print(&out, CSV), p.Print(&out, Table), PrintError(&out, errors.New("no \"x\"\n"))); err != nil {
		t.Fatal(err)
	}
	sameText(t, out.String(), `{"percent":null,"external_power":null,"tier":"full"}
key,value
external_power,
percent,
tier,full
Power     tier full, battery unknown
{"error":"no \"x\"\u000a"}
`)
}

func TestFormats(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	for _, name := range []string{"table", "JSON", "csv"} {
		f, err := ParseFormat(name)
		if err != nil || !errors.Is(staleResult().Print(closed, f, 0), io.ErrClosedPipe) || !errors.Is(new(Status).Print(closed, f, noon), io.ErrClosedPipe) {
			t.Errorf("%s: %v, or a write error was lost", name, err)
		}
	}
	if _, err := ParseFormat("jsno"); err == nil || !strings.Contains(err.Error(), `did you mean "json"?`) {
		t.Errorf("got %v", err)
	}
}
