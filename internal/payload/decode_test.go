package payload_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

const asCBOR = "format = 'cbor'"

func TestConversions(t *testing.T) {
	// Each pair is a JSON value and its cell. "bad" is a NULL that is counted.
	for column, pairs := range map[string][]string{
		"DOUBLE": {`-0.0`, "-0", `1e999`, "bad", `true`, "bad", `[1]`, "bad", `-nan`, "NULL", `" Unknown "`, "NULL", `"+.5"`, "0.5",
			`"45%"`, "45", `"3 m3/h"`, "3", `"5 eV"`, "5", "\"21.5\xb0C\"", "21.5", `"0x2F"`, "bad", `"2026-03-01"`, "bad", `"1.2.3"`, "bad",
			`"1 234"`, "bad", `"1h30m"`, "bad", `"1,234 W"`, "bad", `"1,234.5"`, "bad", `"1,2,3"`, "bad", `"-"`, "bad",
			`"50 1/min"`, "50", `"6.2 l/100km"`, "6.2", `"1 1/2"`, "bad", `"5/100km"`, "bad"},
		"BIGINT": {`9223372036854775807`, "9223372036854775807", `-9223372036854775808`, "-9223372036854775808", `9223372036854775808`, "bad",
			`9007199254740993.0`, "9007199254740993", `1.00000000000000000001`, "bad", `1.5e3`, "1500", `1e-400`, "bad", `0e999`, "0", `"007"`, "7"},
		"BOOLEAN": {`"oN"`, "true", `False`, "false", `1.0`, "true", `2`, "bad", `"yes"`, "bad", `""`, "NULL"},
		"TEXT": {`21.50`, "21.50", `True`, "true", `None`, "NULL", `NaN`, "NULL", `{"a": [1]}`, `{"a": [1]}`, `'it\'s \xb0'`, "it's °",
			`"\ud83d\ude9a\ud83d\n"`, "🚚\uFFFD\n", "\"a\xffb\"", "a\uFFFDb", `" unknown "`, " unknown "},
		"TIMESTAMP": {`1772366399.1234569`, "2026-03-01T11:59:59.123456Z", `1.7723664e12`, noon, `-0.0000005`, "1969-12-31T23:59:59.999999Z",
			`-9e10`, "bad", `1e21`, "bad", `"2026-03-01t17:30:00 +0530"`, noon, `"2026-02-30T00:00:00Z"`, "bad", `"2026-03-01T24:00:00Z"`, "bad",
			`"0000-01-01T00:00:00Z"`, "bad", `"9999-12-31T23:59:59-01:00"`, "bad", `"2016-12-31T23:59:60Z"`, "2017-01-01T00:00:00Z", `"12 s"`, "bad"},
	} {
		s := stream("v " + column)
		for i := 0; i < len(pairs); i += 2 {
			batch, notes, err := decode(s, message(`{"v":`+pairs[i]+`}`))
			got := strings.Join(lines(batch), ";")
			if got == "NULL" && notes.BadValues == 1 {
				got = "bad"
			}
			if err != nil || got != pairs[i+1] {
				t.Errorf("%s as %s: got %q, %v; want %q", pairs[i], column, got, err, pairs[i+1])
			}
		}
	}
}

func TestRowsOfAMessage(t *testing.T) {
	const berlin = "timezone = 'Europe/Berlin'"
	for _, c := range [][4]string{
		{"a BIGINT", "", `{"a":1,"A":3,"\u0061":2}`, "2"},
		{"a BIGINT", "", `{"a":null,"A":3}`, "NULL"},
		{"a BIGINT, b BIGINT FROM '$.A'", "", `[{"A":3},{"a":4}]`, "3|3;4|NULL"},
		{"x BIGINT FROM '$.a.x'", "", `{"a":{"x":1},"a":{"y":2}}`, "NULL"},
		{"a BIGINT FROM '$[1]'", "", "[1,2]\n[]\n[3,4]", "2;4"},
		{"a BIGINT FROM '$[1]'", "rows = '$'", `[[1,2],[3,4]]`, "2;4"},
		{"a BIGINT FROM '$'", "", `[1,2]`, "1;2"},
		{"a BIGINT", "", "[ ] \x00", ""},
		{"a BIGINT, g TEXT FROM ROOT '$.g'", "rows = '$.r'", `[{"r":[{"a":1}],"g":"x"},{"r":5},{},{"g":"y","r":[{"a":2}]}]`, "1|x;2|y"},
		{"a TEXT FROM TOPIC(-3), b BIGINT FROM TOPIC(2), c TEXT FROM TOPIC(-1)", "", `1`, "a|7|c"},
		{"t TIMESTAMP FROM '$'", berlin, `["2026-03-29 02:30:00","2026-03-29 03:30:00"]`, "2026-03-29T01:30:00Z;2026-03-29T01:30:00Z"},
		{"t TIMESTAMP FROM '$'", berlin, `["2025-10-26 02:30:00","2026-10-25 02:30:00"]`, "2025-10-26T01:30:00Z;2026-10-25T00:30:00Z"},
		{"v TEXT FROM '$'", asCBOR, unhex("a2 6161 83 01 f5 41ff 02 3bffffffffffffffff"), `{"a":[1,true,"ff"],"2":-18446744073709551616}`},
		{`v TEXT FROM '$["2"]'`, asCBOR, unhex("82 a1 02 7f 6161 6162 ff a1 02 61ff"), "ab;\uFFFD"},
		{"t TIMESTAMP", asCBOR, unhex("a1 6154 c1 1b0000003afff4417f"), "9999-12-31T23:59:59Z"},
	} {
		batch, _, err := decode(stream(c[0], c[1]), message(c[2]))
		if got := strings.Join(lines(batch), ";"); err != nil || got != c[3] {
			t.Errorf("%q: got %q, %v", c, got, err)
		}
	}
}

func TestRejections(t *testing.T) {
	for _, c := range [][3]string{
		{"", `[{"a":null},{"a":2,}]`, `expected a quoted key but found "}]" at byte 19`},
		{"", `{"a":1}{"a":2}`, "new line"},
		{"", `{"b":01}`, "leading zero"},
		{"", `{"b":"\q"}`, "escape"},
		{"", `[1,]`, "expected a value"},
		{"", `{"a":1`, "ends at byte 6"},
		{"", strings.Repeat("[", 1<<20), "deeper than 64 levels at byte 64"},
		{"", strings.Repeat("1\n", payload.MaxRows+1), "more than 100000 rows"},
		{asCBOR, strings.Repeat("\x81", 1<<20), "deeper than 64 levels at byte 64"},
		{asCBOR, unhex("9b ffffffffffffffff"), "runs past the end at byte 0"},
		{asCBOR, unhex("a0 00"), "after the value at byte 1"},
		{asCBOR, unhex("bf 6161 ff"), "0xff cannot start a value at byte 3"},
	} {
		s := stream("a BIGINT", c[0])
		d, batch := must(payload.NewDecoder(s.Payload, nil)), row.NewBatch(s.Columns)
		batch.AppendRow([]row.Value{row.IntValue(9), row.TimestampValue(0)}, 1)
		before := fmt.Sprint(batch)
		if _, err := d.Decode(message(c[1]), batch); err == nil || !strings.Contains(err.Error(), c[2]) || fmt.Sprint(batch) != before {
			t.Errorf("%.30q: got %v and %d rows, want %q", c[1], err, batch.Len(), c[2])
		}
	}
}

func TestEventTimesAndProblems(t *testing.T) {
	s := stream("ts TIMESTAMP EVENT TIME, v DOUBLE")
	s.Payload.MaxAge = row.Hour
	d, m := must(payload.NewDecoder(s.Payload, nil)), message(`[{"ts":1772362800,"v":"\u001b"},{"ts":1772362799},{"ts":1872362800},{"ts":5},{}]`)
	for trusted, bad := range map[bool]int{true: 4, false: 2} {
		m.ClockTrusted = trusted
		if notes := must(d.Decode(m, row.NewBatch(s.Columns))); notes != (payload.Notes{BadValues: 1, BadTimes: bad}) {
			t.Errorf("trusted %v: %+v", trusted, notes)
		}
	}
	clear(m.Payload)
	if got := d.Problem(); got != `column "v": "\x1b" is not a number, so it is NULL` {
		t.Error(got)
	}
	if must(d.Decode(message(`{"ts":1772362800}`), row.NewBatch(s.Columns))); d.Problem() != "" {
		t.Error(d.Problem())
	}
}

func TestValidate(t *testing.T) {
	for _, path := range []string{"a", "$a", "$.", "$..a", "$.*", "$[*]", "$[-1]", "$[1", `$["a]`, `$["a"`, "$" + strings.Repeat(".a", 65)} {
		if payload.CheckPath(path) == nil {
			t.Errorf("%q passed", path)
		}
	}
	for want, s := range map[string]payload.Spec{
		`did you mean "json"`: {Format: "jsno"},
		"unknown time zone":   {Format: "json", Timezone: "Local"},
		"has no arrays":       {Format: "text", Rows: "$"},
		"needs a TIMESTAMP":   {Format: "json", Columns: []payload.Column{{Type: row.Int, EventTime: true}}},
	} {
		if err := payload.Validate(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFloatsEqualStrconv(t *testing.T) {
	r, s := rand.New(rand.NewPCG(1, 2)), stream("v DOUBLE FROM '$'")
	d, batch := must(payload.NewDecoder(s.Payload, nil)), row.NewBatch(s.Columns)
	for range 30_000 {
		number := []string{"", "-"}[r.IntN(2)] + fmt.Sprint(r.Uint64()>>r.IntN(65))
		if r.IntN(4) > 0 {
			number += fmt.Sprintf(".%0*d", r.IntN(12), r.Uint64()>>r.IntN(65))
		}
		if r.IntN(4) == 0 {
			number += fmt.Sprint("e", r.IntN(80)-40)
		}
		batch.Truncate(0)
		must(d.Decode(message(fmt.Sprintf(`[%s,"%[1]s"]`, number)), batch))
		if want := row.FloatValue(must(strconv.ParseFloat(number, 64))); batch.Cols[0].Value(0) != want || batch.Cols[0].Value(1) != want {
			t.Fatalf("%s: got %v", number, lines(batch))
		}
	}
}
