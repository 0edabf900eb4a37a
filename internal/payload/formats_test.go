package payload_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
)

const (
	asCSV    = "format = 'csv'"
	asSenML  = "format = 'senml'"
	asInflux = "format = 'influx'"
	asText   = "format = 'text'"
)

// expectRows checks pairs of a payload and its rows, or of a payload and "!" with a part of its error.
func expectRows(t *testing.T, columns, options string, pairs ...string) {
	t.Helper()
	s := stream(columns, options)
	d := must(payload.NewDecoder(s.Payload, nil))
	for pair := range slices.Chunk(pairs, 2) {
		// The second time, the decoder has learned what it can.
		for range 2 {
			batch := row.NewBatch(s.Columns)
			_, err := d.Decode(message(pair[0]), batch)
			got := strings.Join(lines(batch), ";")
			if cause, rejected := strings.CutPrefix(pair[1], "!"); rejected != (err != nil) ||
				rejected && (!strings.Contains(err.Error(), cause) || got != "") || !rejected && got != pair[1] {
				t.Errorf("%.80q: got %q, %v; want %q", pair[0], got, err, pair[1])
				break
			}
		}
	}
}

func TestLongRootTextIsNotRepeatedWithoutLimit(t *testing.T) {
	s := stream("site TEXT FROM ROOT '$.site'", "rows = '$.r'")
	batch := row.NewBatch(s.Columns)
	text := `{"site":"` + strings.Repeat("x", 1<<16) + `","r":[` + strings.Repeat("1,", 999) + "1]}"
	notes := must(must(payload.NewDecoder(s.Payload, nil)).Decode(message(text), batch))
	if site := &batch.Cols[0]; batch.Len() != 1000 || site.IsNull(255) || !site.IsNull(256) || notes.BadValues != 744 {
		t.Errorf("%d rows and %d bad values; want 1000 rows, the last 744 without the text", batch.Len(), notes.BadValues)
	}
}

func TestCSV(t *testing.T) {
	expectRows(t, "a DOUBLE, level BIGINT FROM TOPIC(2), b TEXT, c DOUBLE", asCSV,
		"1,x,3", "1|7|x|3",
		"\ufeff1,x,3\r\n\r\n4,y,6\r\n\x00\x00", "1|7|x|3;4|7|y|6",
		"1,x,3\r4,y,6", "1|7|x|3;4|7|y|6",
		"21,5;x;-0,25", "21.5|7|x|-0.25",
		"21,5;48,2", "21.5|7|48,2|NULL",
		"\tx\t", "NULL|7|x|NULL",
		"1\ta;b\t3", "1|7|a;b|3",
		"1,wet; cold,3", "1|7|wet; cold|3",
		`"21,5","a;""b""`+"\r\n"+`c",3`, "21.5|7|a;\"b\"\r\nc|3",
		`1, "a, b" , 3 `, "1|7|a, b|3",
		`1;5" pipe;3`, `1|7|5" pipe|3`,
		"1\n2;y", "1|7|NULL|NULL;2|7|y|NULL",
		"nan,,unknown,extra", "NULL|7||NULL",
		" \r\n", "",
		"1,x,3\n4,\"y", "!quote at byte 8 is never closed",
		`1,"x"y,3`, "!after a closing quote, at byte 5",
		"\x1f\x8b\x08\x00a", "!control character",
		strings.Repeat("1\n", payload.MaxRows+1), "!more than 100000 rows")
	expectRows(t, "a DOUBLE", asCSV+", decimal = ','", "1,234\n2,5", "1.234;2.5", `"1,5",x`, "1.5")
	expectRows(t, "line TEXT FROM '$', c BIGINT FROM '$[2]', a BIGINT", asCSV+", delimiter = '¦'", "1¦2,2¦3\r\n", "1¦2,2¦3|3|1")
	expectRows(t, "a BIGINT, b TEXT, c BIGINT", asCSV+", delimiter = ' '", `1 "x y" 3`, "1|x y|3")
	expectRows(t, "a TEXT, b BIGINT", asCSV+`, delimiter = '\t'`, "x;y\t2", "x;y|2")
}

func TestCSVReadsWhatGoWrites(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		var text strings.Builder
		var want []string
		w := csv.NewWriter(&text)
		w.Comma = []rune(",;\t|")[r.IntN(4)]
		for range 1 + r.IntN(3) {
			record := []string{"", "", "z"}
			for range r.IntN(8) {
				record[r.IntN(2)] += string([]rune("\",;\t|\n aé")[r.IntN(9)])
			}
			must(0, w.Write(record))
			want = append(want, strings.Join(record, "|"))
		}
		w.Flush()
		expectRows(t, "a TEXT, b TEXT, c TEXT", fmt.Sprintf("%s, delimiter = '%c'", asCSV, w.Comma), text.String(), strings.Join(want, ";"))
	}
}

func TestInflux(t *testing.T) {
	expectRows(t, `measurement TEXT, tag TEXT FROM '$["a b,c=d"]', s TEXT, v DOUBLE, n BIGINT, ok BOOLEAN, time TIMESTAMP`, asInflux,
		`my\ room\,1,a\ b\,c\=d=x\ y\,z\=w s="say \"hi\", a=b \\ \n"`, `my room,1|x y,z=w|say "hi", a=b \ \n|NULL|NULL|NULL|NULL`,
		`a=b,s=C:\dir\\ V=-1.5e+3,n=1.0,ok=T -1`, `a=b|NULL|C:\dir\|-1500|1|true|1969-12-31T23:59:59Z`,
		"  m  v=.5,n=18446744073709551615u,ok=false  1772366400000000  \r\n#x y\r\n\r\nm s=\"a\nb\",v=\"21,5\"", "m|NULL|NULL|0.5|NULL|false|"+noon+";m|NULL|a\nb|21.5|NULL|NULL|NULL",
		`温度,s="q" v=nan,n=-9223372036854775808i,ok=1i`, `温度|NULL|"q"|NULL|-9223372036854775808|true|NULL`,
		`m s=12i,v=1,v=2,time=5 1772366400`, "m|NULL|12|2|NULL|NULL|"+noon,
		"# only a comment", "",
		"m", "!a space and a field", "m\nv=1", "!a space and a field", ",a=b v=1", "!a measurement", "m,a= v=1", "!a tag's value", "m,a v=1", "!name=value",
		"m v=1,", "!name=value", "m =1", "!name=value", "m 1772366400", "!name=value", "m v=on", "!a number", "m v=1.5i", "!a number", "m v=-1u", "!a number",
		"m v=1ii", "!a number", "m s='x'", "!a number", `m s="x"5`, "!line's end", "m v=1 12.5", "!line's end", "m v=1 1 2", "!line's end", "m v=1 n=2", "!line's end",
		`m s="x\"`, "!never closed", `{"v": 1}`, "!name=value")
}

func TestSenML(t *testing.T) {
	expectRows(t, "n TEXT, u TEXT, v DOUBLE, vs TEXT, vb BOOLEAN, s DOUBLE, vd TEXT, t TIMESTAMP", asSenML,
		`[{"bn":"a:","bt":1.772366400001e+09,"bu":"A","bver":5},{"n":"volts","u":"V","v":120.1},{"n":"amps","t":-5.0005,"v":1.2,"other":[{}]}]`,
		"a:volts|V|120.1|NULL|NULL|NULL|NULL|2026-03-01T12:00:00.001Z;a:amps|A|1.2|NULL|NULL|NULL|NULL|2026-03-01T11:59:55.0005Z",
		`[{"bn":"a","bv":10,"v":0.5},{"vs":"x\u00b0"},{"vb":true},{"t":1},{"bn":"","bv":0,"n":"b","v":"2"}]`,
		"a|NULL|10.5|NULL|NULL|NULL|NULL|"+noon+";a|NULL|NULL|x°|NULL|NULL|NULL|"+noon+";a|NULL|NULL|NULL|true|NULL|NULL|"+noon+
			";a|NULL|10|NULL|NULL|NULL|NULL|2026-03-01T12:00:01Z;b|NULL|2|NULL|NULL|NULL|NULL|"+noon,
		`{"n":"a","bs":100,"s":2.5,"bt":-60,"t":30,"vd":"aGk"}`, "a|NULL|NULL|NULL|NULL|102.5|aGk|2026-03-01T11:59:30Z",
		"\ufeff"+`[{"n":"a","v":NaN,"t":268435456}]`+"\n"+`[{"n":"b","v":1,"t":1772366400000}]`,
		"a|NULL|NULL|NULL|NULL|NULL|NULL|1978-07-04T21:24:16Z;b|NULL|1|NULL|NULL|NULL|NULL|"+noon,
		`[{"n":"a","v":1,"t":"soon"}]`, "a|NULL|1|NULL|NULL|NULL|NULL|NULL",
		// Integer labels, a decimal fraction and bytes; then text labels in an array of no declared length.
		unhex("81 a6 21 6161 00 6162 01 6143 02 c48221196ab3 08 42fbff 22 1a69a42a40"), "ab|C|273.15|NULL|NULL|NULL|-_8|"+noon,
		unhex("9f a2 616e 6161 6176 f93e00 ff"), "a|NULL|1.5|NULL|NULL|NULL|NULL|"+noon,
		`[]`, "", unhex("80"), "", `[{"bn":"a"}]`, "",
		`{"bn":"a","e":[{"n":"b","v":1}]}`, "!no name or value", `[{"temp":21.5}]`, "!no name or value",
		`[{"n":"a","v":1},{"n":"b","v":1,"lock_":null}]`, "!ends in _", unhex("81 a2 02 01 62785f 01"), "!ends in _",
		`[{"bver":11,"n":"a","v":1}]`, "!version is 11", `[{"bt":"x","v":1}]`, `!bt cannot be "x"`, `[{"bn":5,"v":1}]`, "!bn cannot be", `[{"bv":{},"v":1}]`, "!bv cannot be",
		`[{"bn":"`+strings.Repeat("x", 257)+`"}]`, "!longer than 256", `[1]`, "!not an object", `[[]]`, "!not an object", `21.5`, "!not an object",
		unhex("81 80"), "!not an object", unhex("80 00"), "!after the pack", `[{"x":`+strings.Repeat("[", 1<<20), "!deeper than 64",
		"["+strings.Repeat(`{"v":1},`, payload.MaxRows)+`{"v":1}]`, "!more than 100000 rows")
	expectRows(t, "v BIGINT", asSenML, `[{"bv":9007199254740992,"v":1}]`, "9007199254740993")
}

// The rows are model-labelled, and the messages invented in the shapes that these devices send.
func TestFleets(t *testing.T) {
	expectRows(t, `state BOOLEAN, x DOUBLE FROM '$.color.x', action TEXT, last_seen TIMESTAMP EVENT TIME`, "",
		`{"action":"","color":{"x":0.4599,"y":0.4106},"last_seen":"2026-03-01T12:59:00+01:00","state":"ON"}`, "true|0.4599||2026-03-01T11:59:00Z",
		`{"action":null,"color":null,"last_seen":null,"state":"TOGGLE"}`, "NULL|NULL|NULL|"+noon,
		`"online"`, "NULL|NULL|NULL|"+noon, `online`, "!expected a value")
	expectRows(t, `time TIMESTAMP EVENT TIME, l2 DOUBLE FROM '$.ENERGY.Power[1]', total DOUBLE FROM '$["ENERGY"].Total', z DOUBLE FROM '$.Zb["0x4E21"].T'`, "timezone = 'America/St_Johns'",
		`{"Time":"2026-03-01T08:29:00.250","ENERGY":{"Total":12.300,"Power":[5, 61]}}`, "2026-03-01T11:59:00.25Z|61|12.3|NULL",
		`{"Time":"2000-01-01T00:00:04","ENERGY":{"Total":nan,"Power":7},"Zb":{"0x4E21":{"T":-0.06}}}`, noon+"|NULL|NULL|-0.06")
	expectRows(t, "v DOUBLE FROM '$'", asText,
		"-nan", "NULL", "+Inf", "NULL", "1013.2 hPa\r\n", "1013.2", "12µg/m³", "12", "-67 dBm", "-67", "5.", "5", "1E3", "1000", "3 m/s²", "3", "21,50", "21.5",
		"1,5e3", "1500", "21.5℃", "21.5", "21.5\u00a0°C", "21.5", "12:30", "NULL", "192.168.1.4", "NULL", "\ufeff7\x00", "7", "0.5 kWh/m2", "0.5", "45 %RH", "45", "4 l/min", "4")
	expectRows(t, "ts TIMESTAMP FROM '$'", asText,
		"1772366400.5", "2026-03-01T12:00:00.5Z", "1772366400000000000", noon, "2026-03-01T13:00:00+0100", noon, "2026-03-01 12:00:00 UTC", noon,
		"2026-03-01T12:00:00.999999999Z", "2026-03-01T12:00:00.999999Z", "2026-03-01T12:00:61Z", "NULL", "2026-03-01T12:00:00-00:00", noon, "2026-03-01T12:00:00.Z", "NULL")
	expectRows(t, "ok BOOLEAN, v DOUBLE, id TEXT", "",
		`{'ok': True, 'v': None, 'id': "it's"}`, "true|NULL|it's", `{"ok":"0","v":"  7 ","id":12345678901234567890}`, "false|7|12345678901234567890",
		`{"v":1,}`, "!a quoted key", `{v:1}`, "!a quoted key", `{"v":21,5}`, "!a quoted key", `{"v":}`, "!a value", `{"v":ovf}`, "!a value", `{"v":1} OK`, "!new line",
		"[{\"v\":1}]\n[{\"v\":2},{\"v\":3}]", "NULL|1|NULL;NULL|2|NULL;NULL|3|NULL")
}

func TestRefusingBadTimes(t *testing.T) {
	const options = "on_bad_time = 'reject', max_age = '1 hour'"
	const mixed = `[{"ts":5,"v":1},{"ts":1772366400},{"v":3},{"ts":1772366399,"v":4},{"ts":1772300000,"v":5},{"ts":"x"},{"ts":1872366400}]`
	expectRows(t, "ts TIMESTAMP EVENT TIME, v BIGINT", options,
		mixed, noon+"|NULL;2026-03-01T11:59:59Z|4", `{"ts":0,"v":1}`, "!the first is before 2001", `{"v":1}`, "!is missing", "[]", "", `[{"ts":1772366400},`, "!ends at")
	s := stream("ts TIMESTAMP EVENT TIME, v BIGINT", options)
	d, batch := must(payload.NewDecoder(s.Payload, []bool{false, true})), row.NewBatch(s.Columns)
	for range 2 {
		if notes := must(d.Decode(message(mixed), batch)); notes.BadTimes != 5 {
			t.Errorf("%+v", notes)
		}
	}
	if v := &batch.Cols[1]; batch.Len() != 4 || batch.Cols[0].Len() != 0 || !v.IsNull(2) || v.Ints[3] != 4 {
		t.Errorf("without the time: %+v", batch)
	}
	for want, times := range map[int][]any{
		2: column("ts", 1772366399, 1772366400, 0, nil, 1772366399, 1772366400),
		1: column("ts", 5, 1772366400, 0, nil, 5, 1772366400),
		0: column("ts", nil, nil, 2, nil, nil, nil),
	} {
		m := message(block(2, times, column("v", 1, 2, 0, 3, 1, 2)))
		batch.Truncate(0)
		must(d.Decode(m, batch))
		if cols := must(d.Summarize(m)).Summary.Cols; batch.Len() != want || cols[0].Known != (want == 2) || cols[1].Known != (want == 2) {
			t.Errorf("got %d rows and %+v, want %d", batch.Len(), cols, want)
		}
	}
}

func TestTablesTakeDatesAndIntervals(t *testing.T) {
	table := must(sql.Load([]sql.Source{{Text: "CREATE TABLE t (due DATE PRIMARY KEY, every INTERVAL) WITH (topic = 't')"}})).Tables[0]
	batch := row.NewBatch(table.Columns)
	notes := must(must(payload.NewDecoder(table.Payload, nil)).Decode(message(
		`[{"due":"2026-03-01","every":"90 minutes"},{"due":1772366400,"every":"unknown"},{"due":"2026-02-30","every":60}]`), batch))
	day, span := row.DateValue(arrival.Unix()/86400), row.IntervalValue(row.Span{Micros: 90 * row.Minute})
	for i, want := range [][]row.Value{{day, span}, {day, {}}, {{}, {}}} {
		if got := batch.Row(i, nil); !slices.Equal(got, want) || notes.BadValues != 2 {
			t.Errorf("row %d: %v, %+v", i, got, notes)
		}
	}
}

func TestOptions(t *testing.T) {
	if got := stream(`a BIGINT, "b,c" TEXT, d TEXT`, `unique = 'D , "b,c"'`).Unique; !slices.Equal(got, []int{2, 1}) {
		t.Error(got)
	}
	for _, c := range [][3]string{
		{"seq BIGINT", "unique = 'sq'", `no column "sq"`}, {"a BIGINT", "unique = ''", "list of columns"}, {"a BIGINT", "unique = 'a, A'", "twice"},
		{"a BIGINT", "unique = 'a, _arrival'", "arrival time"}, {"a BIGINT", "on_bad_time = 'reject'", "needs an EVENT TIME"},
		{"a BIGINT", "on_bad_time = 'drop'", "cannot be"}, {"a BIGINT", "delimiter = ';'", "has no delimiter"},
		{"a BIGINT", asCSV + ", delimiter = '||'", "one character"}, {"a BIGINT FROM '$.a'", asCSV, "have no names"},
		{"a BIGINT FROM '$.a.b'", asInflux, "not nested"}, {"a BIGINT", asSenML + ", rows = '$.e'", "does not apply"},
	} {
		_, err := sql.Load([]sql.Source{{Text: fmt.Sprintf("CREATE STREAM s (%s) WITH (topic = 't', %s)", c[0], c[1])}})
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}
