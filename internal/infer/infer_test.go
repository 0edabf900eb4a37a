package infer_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/internal/infer"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// messages takes pairs of a topic and a payload.
func messages(pairs ...string) (all []payload.Message) {
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, payload.Message{Topic: pair[0], Payload: []byte(pair[1]), Arrival: noon.UnixMicro(), ClockTrusted: true})
	}
	return all
}

var admitted = regexp.MustCompile(`to be rejected: (\d+)`)

// propose requires SQL that loads, is safe to print, and reads in full every message that it has not set aside.
func propose(t *testing.T, filter string, all []payload.Message) (text string, rows, rejected int) {
	t.Helper()
	survey := infer.New(filter)
	for _, m := range all {
		survey.Add(m)
	}
	text, _ = survey.SQL()
	catalog, err := sql.Load([]sql.Source{{Name: "inferred.sql", Text: text}})
	if err != nil || len(catalog.Warnings) > 0 || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Fatalf("%v in\n%s", err, text)
	}
	for _, s := range catalog.Streams {
		d, batch := must(payload.NewDecoder(s.Payload, nil)), row.NewBatch(s.Columns)
		for _, m := range all {
			if !mqtt.Match(s.Topic, m.Topic) || s.Payload.Format == "sparkplug" {
				continue
			}
			if notes, err := d.Decode(m, batch); err != nil || notes.BadValues > 0 {
				rejected++
			}
		}
		rows += batch.Len()
	}
	said := 0
	for _, match := range admitted.FindAllStringSubmatch(text, -1) {
		said += must(strconv.Atoi(match[1]))
	}
	if rejected > said {
		t.Fatalf("%d rejected or misread by\n%s", rejected, text)
	}
	return text, rows, rejected
}

func TestDeviceCases(t *testing.T) {
	var together []payload.Message
	for line := range bytes.Lines(must(os.ReadFile("../payload/testdata/payloads.jsonl"))) {
		var c struct {
			Name     string
			Messages []struct {
				Topic, Payload string
				Hex            string `json:"payload_hex"`
			}
			Expect   []any
			Rejected int
		}
		must(0, json.Unmarshal(line, &c))
		var all []payload.Message
		for _, m := range c.Messages {
			all = append(all, messages(m.Topic, m.Payload+string(must(hex.DecodeString(m.Hex))))...)
		}
		// Only the messages that are malformed on purpose may be rejected or have a bad value.
		if text, rows, rejected := propose(t, "", all); rejected != c.Rejected || rows < len(c.Expect) {
			t.Errorf("%s: %d rows and %d rejected by\n%s", c.Name, rows, rejected, text)
		}
		together = append(together, all...)
	}
	propose(t, "", together)
}

func TestProposals(t *testing.T) {
	encoder := must(clientpush.NewEncoder(1, "ts", "env.temp", "n"))
	must(0, encoder.Add(noon, 21.5, 3))
	for _, c := range []struct {
		filter string
		sent   []string
		want   []string
	}{
		{"", []string{"tele/a/SENSOR", `{"Time":"2026-03-01T11:59:59","AM":{"Dew":4,"PM2.5":1}}`, "tele/b/SENSOR", `{"Time":"1970-01-01T00:00:08","AM":{"Dew":4.5}}`, "tele/a/LWT", "Online"},
			[]string{"device TEXT FROM TOPIC(2)", "time TIMESTAMP FROM '$.Time' EVENT TIME", "dew DOUBLE FROM '$.AM.Dew'", `pm2_5 BIGINT FROM '$.AM["PM2.5"]'`,
				"(topic = 'tele/+/SENSOR', format = 'json')", "(topic = 'tele/a/LWT', format = 'text')"}},
		{"s/+", []string{"s/a", `{"on":"ON","x":"21,5 °C","y":"1,234","id":"12","mac":"0012","dt":1,"_n":2,"N":3,"n":"a"}`},
			[]string{"field_on BOOLEAN FROM '$.on'", "x DOUBLE,", "y DOUBLE,", "id TEXT", "mac TEXT", "field_dt BIGINT FROM '$.dt'", "n_3 TEXT FROM '$.n'", "FROM ARRIVAL EVENT TIME", "'s/+'", "decimal = ','"}},
		{"", []string{"s", `{"y":"1,234"}`}, []string{"y TEXT", "is the comma a decimal mark?"}},
		{"", []string{"s", `{"gw":"g","r":[{"ts":1772366400000,"v":1}]}`}, []string{"ts TIMESTAMP EVENT TIME", "gw TEXT FROM ROOT '$.gw'", "rows = '$.r'"}},
		{"", []string{"s", `[[1772366400,1.5],[1772366401,2]]`}, []string{"TIMESTAMP FROM '$[0]' EVENT TIME", "DOUBLE FROM '$[1]'", "rows = '$'"}},
		{"", []string{"a/1", "21,5;48;on", "b", `[{"n":"a","v":1}]`, "c", "m,site=7 v=1", "d", "\xa1\x61v\x01", "e", "Hello, world", "spBv1.0/g/NBIRTH/n", "\x08\x01"},
			[]string{"'a/1', format = 'csv', delimiter = ';'", "field_3 BOOLEAN", "'b', format = 'senml'", "'c', format = 'influx'", "site TEXT", "'d', format = 'cbor'", "'e', format = 'text'", "format = 'sparkplug'"}},
		{"", []string{"h/a/temp", "1", "h/b/temp", "2.5", "h/a/mode", "eco", "h/a/hum", "3"}, []string{"'h/+/temp'", "'h/a/hum'", "'h/a/mode'", "value DOUBLE FROM '$'"}},
		{"", []string{"s", string(encoder.Flush())}, []string{"ts TIMESTAMP EVENT TIME", `env_temp DOUBLE FROM '$["env.temp"]'`, "n BIGINT", "1 block"}},
		{"", []string{"s", "\x1f\x8b\x08\x00\x01"}, []string{`No format reads "s"`}},
	} {
		text, _, rejected := propose(t, c.filter, messages(c.sent...))
		for _, want := range c.want {
			if !strings.Contains(strings.Join(strings.Fields(text), " "), want) || rejected > 0 {
				t.Errorf("no %q, or %d rejected, in\n%s", want, rejected, text)
			}
		}
	}
}

var hostile = []string{"", " ", "a", "A", "a_2", "dt", "DT", "_a", "_arrival", "select", "primary", "unique", "foreign", "it's", `"`, `\`, "a.b", "a[0]", "$", "*", "1", "İ", "ſ", "s", "K",
	"x\ny", "\x1b[2J", "\u202e", "\x00", "--", "/*", ";", "温度", "🚚", "ts", "value", "device", strings.Repeat("é", 100), strings.Repeat("k", 300)}

func randomValue(r *rand.Rand, depth int) any {
	scalars := []any{nil, true, 1, 0, 2.5, 1e300, 1772366400, uint64(1 << 63), "on", "21,5", "1,234", "5 V", "unknown", "2026-03-01 12:00:00", "007", hostile[r.IntN(len(hostile))]}
	switch r.IntN(2 + 2*depth) {
	case 0:
		object := map[string]any{}
		for range r.IntN(5) {
			object[hostile[r.IntN(1+r.IntN(len(hostile)))]] = randomValue(r, depth+1)
		}
		return object
	case 1:
		array := []any{}
		for range r.IntN(4) {
			array = append(array, randomValue(r, depth+1))
		}
		return array
	}
	return scalars[r.IntN(len(scalars))]
}

func TestHostileTraffic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		var sent []string
		for range 1 + r.IntN(5) {
			topic := hostile[r.IntN(1+r.IntN(len(hostile)))] + "/" + hostile[r.IntN(1+r.IntN(len(hostile)))]
			sent = append(sent, topic, string(must(json.Marshal(randomValue(r, r.IntN(2))))))
		}
		if text, _, rejected := propose(t, "", messages(sent...)); rejected > 0 {
			t.Fatalf("%q rejected by\n%s", sent, text)
		}
	}
}

func TestLimits(t *testing.T) {
	wide := map[string]int{}
	sent := []string{"deep", strings.Repeat(`{"a":`, 64) + "1" + strings.Repeat("}", 64), "long", "[" + strings.Repeat("1,", 90_000) + "1]"}
	for i := range 6000 {
		wide[fmt.Sprint("k", i)] = i
		sent = append(sent, fmt.Sprint("many/", i), "1")
	}
	text, _, _ := propose(t, "", messages(append([]string{"wide", string(must(json.Marshal(wide)))}, sent...)...))
	for _, want := range []string{"Only the first 200 fields", "past the first 5000", "'many/+'"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func FuzzSurvey(f *testing.F) {
	for _, seed := range []string{`{"a":[{"b":1}]}`, "1;2,5\n3;x", "m,a=b v=1i 5", `[{"n":"a","v":1}]`, "\xa1\x61v\x82\x01\xc1\x02", "\x43{\n\x1b", "21.5"} {
		f.Add("a/b", seed, seed)
	}
	f.Fuzz(func(t *testing.T, topic, first, second string) { propose(t, "", messages(topic, first, topic, second)) })
}
