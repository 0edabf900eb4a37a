package tablefile_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/tablefile"
)

func readBatch(t testing.TB, columns, options, content string) (*row.Batch, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "f"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprintf("CREATE TABLE t (%s) WITH (file = 'f', %s)", columns, options)
	c, err := sql.Load([]sql.Source{{Name: filepath.Join(dir, "schema.sql"), Text: text}})
	if err != nil {
		t.Fatal(err)
	}
	return tablefile.Read(c.Tables[0])
}

// expect compares the rows with want or, if that starts with "f:", looks for it in the error.
func expect(t *testing.T, columns, options, content, want string) {
	t.Helper()
	batch, err := readBatch(t, columns, options, content)
	got := ""
	if err != nil {
		if got = err.Error(); batch == nil && strings.HasPrefix(want, "f:") && strings.Contains(got, want) {
			return
		}
	} else {
		for i := range batch.Len() {
			got += fmt.Sprint(batch.Row(i, nil))
		}
	}
	if got != want {
		t.Errorf("(%s) %s %.200q:\n got %s\nwant %s", columns, options, content, got, want)
	}
}

func wide(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

const rooms = "room TEXT PRIMARY KEY, max_temp DOUBLE"

func TestLayouts(t *testing.T) {
	for _, content := range []string{
		"room,max_temp\nKüche,1.5\nb,2\n",
		"\ufeffMax Temp (°C);Room;note;;\r\n1,5;Küche;x;;\r\n;;;;\r\n2;b;;;",
		"Limits, March\r\r# by Ann\rroom\tmaxTemp in \xb0C\rK\xfcche\t1.5 \xb0C\r# spare\rb\t2\r\x1a",
		wide("\ufeffsep=|\r\nroom|max_temp\r\n\"Küche\" | \"1,5\"\r\nb|2\r\n"),
		"Küche;1,5\nb;2",
		"room,max_temp\n,-\nKüche,1.5\nb,2",
		"Room\nroom,max_temp\n,°C\nKüche,1.5\nroom,max_temp\n=\"b\",2",
		"```csv\nroom,max_temp\nKüche,1.5\nb,2\n```\n",
		`[{"room":"Küche","max_temp":1.5}, /* spare */ {"Max Temp":"2","ROOM":"b","x":[1]},]`,
		"{\"room\":\"Küche\",\"max_temp\":1.5}\r\n\r\n{\"room\":\"b\",\"max_temp\":2}\r\n",
		`{"room":"all","tags":["a"],"data":{"rows":[{"room":"Küche","max_temp":1.5},{"room":"b","max_temp":2}]}}`,
		`[["max_temp","room"],[1.5,"Küche"],[2,"b"]]`,
	} {
		expect(t, rooms, "", content, "[Küche 1.5][b 2]")
	}
}

func TestFaults(t *testing.T) {
	for content, want := range map[string]string{
		"":                                          "f:1: the file has no rows",
		"room,max_temp\n":                           "f:1: the file has no rows",
		"[]":                                        "f:1: the file has no rows",
		"PK\x03\x04...":                             "f:1: this is a spreadsheet",
		"\nroom,limit\na,1":                         `f:2: the column "max_temp" is missing`,
		`[{"room":"a"}]`:                            `f:1: the column "max_temp" is missing`,
		"Raum,Grenze\na,1":                          `f:1: the row that starts with "Raum" names none`,
		"room,max_temp\n\"a\nb\",1\nc,\x1b[2J":      `f:4: column "max_temp": "\x1b[2J" is not a number`,
		"room,max_temp\na,warm\nb,1":                `f:2: column "max_temp": "warm" is not a number`,
		"room,max_temp\na,1\na,2":                   `f:3: duplicate key: line 2 also has column "room" = "a"`,
		"room,max_temp\n,1":                         `f:2: column "room": there is no value`,
		"room,max_temp\na,1,5":                      "f:2: the row has 3 fields where 2",
		"room,max_temp\na,1\nEnd of report":         `f:3: the row "End of report" has 1 field`,
		"room,max_temp\na,1\nb,2\nTotal,3":          `f:4: the last row, "Total"`,
		"room,max_temp\n\"a,1\nb,2":                 "f:2: a quote is opened",
		"room,max_temp (C),max_temp (F)\na,1,2":     "f:1: both",
		"room;max_temp\na;1,234":                    `f:2: column "max_temp": "1,234" is ambiguous; set decimal`,
		"room;max_temp\na;1,5\nb;2.5":               `f:3: column "max_temp": "2.5" is written another way than "1,5" on line 2`,
		"room;max_temp\na;5 kW\nb;300 W":            `f:3: column "max_temp": "300 W" has another unit`,
		"room,max_temp\nü,1\n\xfc,2":                "f:3: the byte 0xfc is not UTF-8",
		"[{\"room\":\"a\",\n\"max_temp\":{}}]":      `f:2: column "max_temp": "{..." is an object`,
		"[{\"room\":\"a\",\"max_temp\":1},\n{\"ro":  "f:2: the JSON is cut short",
		"[{\"room\":\"a\",\"max_temp\":1}":          "f:1: the JSON is cut short",
		strings.Repeat("[", 100_000):                "f:1: the JSON has more than",
		strings.Repeat("a", 8<<20+1):                "f: the file is larger than the limit of 8 MiB",
		`{"a":[{"room":"a"}],"b":[{"room":"b"}]}`:   "f:1: a second array",
		`{"room":"a","room":"b","max_temp":1.0000}`: "f:1: both",
	} {
		expect(t, rooms, "", content, want)
	}
	expect(t, strings.TrimSuffix(numbered("c%d INT DEFAULT 0,", 1000), ","), "", "c0\n"+strings.Repeat("1\n", 1001), "f:1002: the table has more than")
}

func numbered(format string, count int) (text string) {
	for i := range count {
		text += fmt.Sprintf(format, i)
	}
	return text
}

func TestValues(t *testing.T) {
	const moment = "2024-03-15T14:30:00Z"
	for _, c := range []struct{ columnType, want, spellings string }{
		{"DOUBLE", "-1234.5", "-1234.5|-1234,5|-1,234.50|-1.234,5|−1 234,5|-1'234.5|($1,234.50)|-€1234.5|1234,5- EUR|-1.2345E+03|-1234.5 °C|－１２３４．５"},
		{"DOUBLE", "NULL", "|NULL|n/a|#N/A|-|NaN"},
		{"DOUBLE", "", "1.5k|3 million|1-2|1.2.3|0x10|<5|1e999|12 34|#DIV/0!"},
		{"BIGINT", "1234567", "1234567|1,234,567|1.234.567|12,34,567|1234567.00|'1234567"},
		{"BIGINT", "", "1.5|9223372036854775808|1.23457E+14|1.234"},
		{"BOOLEAN", "true", "TRUE|Yes|y|1|on|WAHR"},
		{"BOOLEAN", "false", "false|No|0|off"},
		{"TEXT", "NA", "NA| NA "},
		{"TEXT", "007", `007|="007"`},
		{"INTERVAL", "01:30:00", "90 minutes|90 min|90min|1,5 h|1.5 Hours|01:30:00|1:30|1h30m|PT1H30M|1 Std. 30 Min."},
		{"INTERVAL", "", "90|soon|P"},
		{"DATE", "2024-03-15", "2024-03-15|2024/3/15|15.03.2024|15.3.24|15/03/2024|3/15/24|15-Mar-24|March 15th, 2024|Fri, 15. März 2024|20240315|45366|2024-03-15 00:00:00"},
		{"DATE", "", "01/02/2024|24-03-15|2024-02-30|2024-03-15 10:00|March 2024|2024"},
		{"TIMESTAMP", moment, moment + "|2024-03-15 14:30|2024-03-15T15:30:00.000+01:00|2024-03-15 09:30:00-05|3/15/2024 2:30 PM|3/15/24 2:30:00 p.m.|15.03.2024, 14:30 Uhr|" +
			"Fri, 15 Mar 2024 14:30:00 GMT|Fri Mar 15 15:30:00 CET 2024|20240315T143000Z|20240315143000|45366.604167|45366,604167|1710513000|1710513000000"},
		{"TIMESTAMP", "", "2024-03-15 25:00|2024-03-15 14:30 CST|14:30|2024-03-15 14:30 Europe/Berlin"},
	} {
		want := "[a " + c.want + "]"
		if c.want == "" {
			want = `f:2: column "v"`
		}
		for spelling := range strings.SplitSeq(c.spellings, "|") {
			expect(t, "k TEXT, v "+c.columnType, "", "k;v\na;"+spelling, want)
		}
	}
}

func TestWhatSettlesAmbiguity(t *testing.T) {
	for _, c := range [][4]string{
		{"d DATE", "", "d\n01/02/2024", `f:2: column "d": "01/02/2024" is ambiguous; set day_first`},
		{"d DATE", "", "d\n01/02/2024\n13/02/2024", "[2024-02-01][2024-02-13]"},
		{"d DATE, e DATE", "", "d,e\n01/02/2024,02/13/2024", "[2024-01-02 2024-02-13]"},
		{"d DATE", "day_first = false", "d\n01/02/2024", "[2024-01-02]"},
		{"d DATE", "date_format = '%y/%m/%d'", "d\n01/02/03", "[2001-02-03]"},
		{"d TIMESTAMP", "timezone = 'Europe/Berlin'", "d\n1.7.2024 12:00\n2024-07-01T12:00Z", "[2024-07-01T10:00:00Z][2024-07-01T12:00:00Z]"},
		{rooms, "", "room;max_temp\na;1.234\nb;2,5", "[a 1234][b 2.5]"},
		{rooms, "", "room,max_temp\na,1.234", "[a 1.234]"},
		{rooms, "", "room,max_temp\na,\"1,234\"", `f:2: column "max_temp": "1,234" is ambiguous`},
		{rooms, "decimal = ','", "room;max_temp\na;1,234", "[a 1.234]"},
		{rooms, "decimal = ','", `{"room":"a","max_temp":1.234}`, "[a 1.234]"},
		{rooms, "", `{"room":"a","max_temp":NaN} {"room":"NaN // ,]","max_temp":-Infinity}`, "[a NULL][NaN // ,] -Infinity]"},
		{rooms, "header = true, delimiter = ':'", "Raum:Grenze\na:1", "[a 1]"},
		{rooms, "encoding = 'windows-1252'", "room,max_temp\n\xc3\xa9\x80,1", "[Ã©€ 1]"},
		{"a TEXT, b TEXT", "", "x,y", "f:1: the row that starts"},
		{"a TEXT, b TEXT", "header = false", "a,b\nx,y", "[a b][x y]"},
		{"a TEXT", "", "a\nx, y", "[x, y]"},
		{"k TEXT, hold INTERVAL", "", "k,Hold (min)\na,10", "[a 00:10:00]"},
		{"k TEXT, hold INTERVAL", "", "k,hold\n,[s]\na,10", "[a 00:00:10]"},
		{"k TEXT, a INT DEFAULT 1, b INT DEFAULT 2, c INT NOT NULL DEFAULT 3", "", "k,b,c\nx,,", "[x 1 NULL 3]"},
	} {
		expect(t, c[0], c[1], c[2], c[3])
	}
}

func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	pieces := []string{",", ";", "\t", "|", `"`, "\n", " ", "é", "#", "=", "1"}
	for range 200 {
		var content strings.Builder
		w := csv.NewWriter(&content)
		w.Comma, w.UseCRLF = rune(pieces[random.IntN(4)][0]), random.IntN(2) == 0
		records, want := [][]string{{"n", "s"}}, ""
		for n := range 1 + random.IntN(5) {
			text := "x"
			for range random.IntN(6) {
				text += pieces[random.IntN(len(pieces))]
			}
			records, want = append(records, []string{fmt.Sprint(n), text + "y"}), want+fmt.Sprintf("[%sy %d]", text, n)
		}
		if err := w.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		expect(t, "s TEXT, n BIGINT", "", content.String(), want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("k,n,i,ts\na,\"1,5\",10 min,3/15/2024 2:30 PM")
	f.Add(`{"rows":[{"k":"a","n":NaN,"i":"PT1H","ts":45366.5},/**/]}`)
	f.Fuzz(func(t *testing.T, content string) {
		batch, err := readBatch(t, "k TEXT PRIMARY KEY, n DOUBLE, i INTERVAL, ts TIMESTAMP", "", content)
		if err != nil {
			return
		}
		for _, column := range batch.Cols {
			if column.Len() != batch.Len() || batch.Len() == 0 {
				t.Fatalf("a column has %d of %d rows", column.Len(), batch.Len())
			}
		}
	})
}
