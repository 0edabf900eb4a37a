package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// packRun runs a command in dir's files: an argument that starts with @ names one.
func packRun(t *testing.T, files map[string]string, args ...string) (out, log string, status int) {
	t.Helper()
	dir := t.TempDir()
	for i, arg := range args {
		if name, isFile := strings.CutPrefix(arg, "@"); isFile {
			args[i] = filepath.Join(dir, name)
			if err := os.WriteFile(args[i], []byte(files[name]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	var stdout, stderr bytes.Buffer
	root := newRootCommand()
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	status = execute(t.Context(), root, args)
	return stdout.String(), stderr.String(), status
}

func replayedRows(t *testing.T, columns, capture string) string {
	t.Helper()
	schema := "CREATE STREAM r (device TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, " + columns + ") WITH (topic = 's/+')"
	out, log, status := packRun(t, map[string]string{"sql": schema, "in": capture},
		"replay", "--sql", "@sql", "--input", "@in", "--format", "csv", "--query", "SELECT * FROM r ORDER BY ts, device")
	if status != 0 || strings.Contains(log, "summary was false") {
		t.Fatal(log)
	}
	return out
}

func TestAPackedCaptureReplaysTheSame(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var capture strings.Builder
	for i := range 600 {
		at := time.Date(2026, 3, 1, 12, 0, i, 0, time.UTC)
		payload := fmt.Sprintf(`{"ts":%q,"temp":%.2f,"env":{"n":%d},"ok":%t,"note":"é"}`, at.Add(-time.Hour).Format(time.RFC3339), r.Float64()*30, i, i%3 == 0)
		if odd := []string{`{"Temp":7}`, `{"temp":"unavailable"}`, `[{"temp":1}]`, `{"env":{"n":1},"env.n":2}`, `nonsense`, `{"temp":null,"more":1}`, `{}`}; r.IntN(20) == 0 {
			payload = odd[r.IntN(len(odd))]
		}
		line, _ := json.Marshal(map[string]any{"tst": at.Format(time.RFC3339), "topic": fmt.Sprint("s/d", r.IntN(3)), "payload": payload})
		capture.WriteString(string(line) + "\n")
	}
	const columns = "temp DOUBLE, n BIGINT FROM '$.env.n', ok BOOLEAN, note TEXT"
	want := replayedRows(t, columns, capture.String())
	for _, option := range []string{"--rows=100", "--rows=7", "--plain", "--bytes=4000", "--topic=s/d1"} {
		packed, log, status := packRun(t, map[string]string{"in": capture.String()}, "pack", "@in", option)
		if got := replayedRows(t, columns, packed); status != 0 || got != want || strings.Count(packed, "\n") > 450 {
			t.Errorf("%s: %s\ngot %s\nwant %s", option, log, got, want)
		}
	}
}

func TestPackCSV(t *testing.T) {
	const want = "device,ts,temp,battery_volts,id\na,2026-03-13T12:00:00Z,21.5,3,007\nb,2026-03-13T12:01:00Z,,4,12\n"
	for text, topic := range map[string]string{
		"ts,device,temp,battery_volts,id\n2026-03-13T12:00:00Z,a,21.5,3,007\n2026-03-13T12:01:00Z,b,,4,12\n":                                        "s/{device}",
		"\ufeffExport, March\r\n\r\nTS;Device;Temp (°C);Battery volts;ID\r\n;;-;-;\r\n13.03.2026 12:00;a;21,5;3;007\r\n13.03.2026 12:01;b;n/a;4;12": "s/{device}",
		"topic\tts\ttemp\tbattery_volts\tid\ns/a\t1773403200\t21.5\t3.0\t007\ns/b\t1773403260\t\t4.0\t12\n":                                         "",
	} {
		packed, log, _ := packRun(t, map[string]string{"in": text}, "pack", "@in", "--topic", topic)
		if got := replayedRows(t, "temp DOUBLE, battery_volts BIGINT, id TEXT", packed); got != want {
			t.Errorf("%q: %s\ngot %s", text, log, got)
		}
	}
}

func TestPackRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"v\n1\n", "--rows=1", "has no column named topic"},
		{"v\n1\n", "--topic=s/{room}", `has no column "room"`},
		{"v\n1\n", "--topic=s/#", "cannot be a topic"},
		{"v\n1\n", "--rows=0", "--rows must be"},
		{"v\n1\n", "--csv=dayfirst=true", `no option "dayfirst"`},
		{"1,2\n3,4\n", "--topic=s", "no row looks like a header"},
		{"v\n1\n2\nabout 3\n", "--topic=s", `:4: column "v": "about 3" is not a number`},
		{"ts,v\n01/02/2026,1\n", "--topic=s", "is ambiguous"},
		{"a b,a_b\n1,2\n", "--topic=s", "rename one"},
		{"{\n", "--rows=1", "lines left out: 1"},
	} {
		if _, log, status := packRun(t, map[string]string{"in": c[0]}, "pack", "@in", c[1]); status == 0 || !strings.Contains(log, c[2]) {
			t.Errorf("%q: got %d and %q", c, status, log)
		}
	}
}

func TestPackSummaryOnlyGivesNoRowsUntilTheDataFollows(t *testing.T) {
	files := map[string]string{"in": "ts,temp\n2026-03-13 12:00,1.5\n"}
	held, _, _ := packRun(t, files, "pack", "@in", "--topic=s/a", "--boot=1", "--summary-only", "--hold=1h")
	whole, _, _ := packRun(t, files, "pack", "@in", "--topic=s/a", "--boot=1")
	if alone, both := replayedRows(t, "temp DOUBLE", held), replayedRows(t, "temp DOUBLE", held+whole); strings.Contains(alone, "1.5") || strings.Count(both, "1.5") != 1 {
		t.Errorf("got %q and %q", alone, both)
	}
}
