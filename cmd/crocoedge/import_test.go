package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent"
)

const importSchema = `CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE FROM '$.env.celsius')
	WITH (topic = 'sensors/+/env', timezone = 'Europe/Berlin') WHERE room <> 'test';`

// newStore returns the flags that name a store with a schema.
func newStore(t *testing.T, schema string) []string {
	return []string{"--sql", write(t, "schema.sql", schema), "--data", t.TempDir()}
}

func selectCSV(t *testing.T, store []string, query string) string {
	t.Helper()
	out, _ := run(t, 0, "", append([]string{"query", "--format", "csv", query}, store...)...)
	_, rows, _ := strings.Cut(out, "\n")
	return strings.Join(strings.Fields(rows), " ")
}

func importText(t *testing.T, status int, store []string, text string, flags ...string) string {
	t.Helper()
	stdout, stderr := run(t, status, text, append(append([]string{"import", "readings", "-"}, store...), flags...)...)
	return stdout + stderr
}

func TestImportReadsFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "room,ts,temp\nKüche,2026-03-01T11:00:00Z,21.5\nKüche,2026-03-14T11:00:00Z,-3\n"
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zip, plain)
	_ = zip.Close()
	wide := "\xff\xfe"
	for _, r := range strings.ReplaceAll(plain, ",", "\t") {
		wide += string([]byte{byte(r), 0})
	}
	store := newStore(t, importSchema)
	contains(t, importText(t, 0, store, plain+"test,2026-03-02T11:00:00Z,1\n"), "2 stored, 1 left out by the stream's WHERE")
	// Each spelling gives the very rows that are there.
	for name, c := range map[string][]string{
		"gzip": {zipped.String()}, "utf-16": {wide},
		"german":     {"Messwerte\r\n\r\nROOM;Datum;Uhrzeit;Temp (\xb0C)\r\nK\xfcche;01.03.2026;12:00;21,5\r\n;;;\r\nK\xfcche;14.03.2026;12:00;-3\r\n"},
		"american":   {"\ufeffRoom,Time,celsius\nKüche,3/1/2026 12:00 PM,21.5\nKüche,3/14/2026 12:00 PM,-3\n"},
		"topic":      {"topic,timestamp,env.celsius\nsensors/Küche/env,1772362800,21.5\nsensors/Küche/env,1773486000000,-3\n"},
		"flags":      {"when,t\n2026-03-01 06:00,21.5\n2026-03-14 07:00,-3", "--value", "room=Küche", "--column", "ts=when", "--column", "temp=t", "--timezone", "America/New_York"},
		"json lines": {`{"room":"Küche","ts":"2026-03-01 12:00","temp":9,"env":{"celsius":"21,5"}}` + "\n\n" + `{"Room":"Küche","ts":1773486000,"temp":-3}`},
		"json rows":  {`{"room":"Küche","readings":[{"ts":1772362800,"temp":21.5},{"ts":1773486000,"temp":-3}]}`},
	} {
		if out := importText(t, 0, store, c[0], c[1:]...); !strings.Contains(out, "0 stored, 2 in the stream already") && !strings.Contains(out, "0 stored, 2 imported before") {
			t.Errorf("%s: %s", name, out)
		}
	}
	if got := selectCSV(t, store, "FROM readings"); got != "Küche,2026-03-01T11:00:00Z,21.5 Küche,2026-03-14T11:00:00Z,-3.0" && got != "Küche,2026-03-01T11:00:00Z,21.5 Küche,2026-03-14T11:00:00Z,-3" {
		t.Errorf("got %s", got)
	}
}

func TestImportTellsApartTheHourThatComesTwice(t *testing.T) {
	store := newStore(t, importSchema)
	importText(t, 0, store, "ts,temp\n2025-10-26 01:30,0\n2025-10-26 02:00,1\n2025-10-26 02:30,2\n2025-10-26 02:00,3\n2025-10-26 02:30,4\n2025-10-26 03:00,5\n", "--value", "room=a")
	importText(t, 0, store, "ts,temp\n2025-10-26 00:00,-3\n2025-10-26 01:00,-1\n2025-10-26 02:00,1\n2025-10-26 02:00,3\n2025-10-26 03:00,5\n", "--value", "room=b")
	if got := selectCSV(t, store, "SELECT count(*) FROM readings WHERE epoch(ts) = epoch(TIMESTAMP '2025-10-25 23:30:00') + temp * 1800"); got != "11" {
		t.Errorf("%s of 11 rows are right: %s", got, selectCSV(t, store, "FROM readings"))
	}
}

func TestImportNamesFaultsAndStoresNothing(t *testing.T) {
	const good = "room,ts,temp\na,2026-03-01 12:00,1\n"
	store := newStore(t, importSchema)
	for text, want := range map[string]string{
		good + "a,2026-03-01 12:01,warm\n":                         `stdin:3: column "temp": "warm" is not a number`,
		good + "a,,2\n":                                            `stdin:3: column "ts": "" is no time`,
		good + "a,1970-01-01 00:05,2\n":                            "before 2001",
		good + "a,2999-01-01 00:05,2\n":                            "ahead",
		good + "a,2026-03-01 12:01,2,5\n":                          "stdin:3: the row has 4 fields",
		good + "\"a,2026-03-01 12:01,2\n":                          "stdin:3: a quote is opened",
		"room,ts,temp\na,01/02/2026,1\n":                           "ambiguous; give --day-first",
		"ts,temp\n2026-03-01 12:00,1\n":                            "give --value room=VALUE",
		"room,temp\na,1\n":                                         "no column holds the time",
		"room,ts,warmth\na,2026-03-01 12:00,1\n":                   `no column is named temp (the file has "warmth")`,
		"topic,ts,temp\nx/a,2026-03-01,1\n":                        "is not a topic of sensors/+/env",
		"":                                                         "no rows",
		`{"room":"a","ts":1772362800,"temp":1}` + "\n{\"room\":\n": "stdin:2: the JSON is cut short",
	} {
		contains(t, importText(t, 1, store, text), want, "nothing was stored")
	}
	contains(t, importText(t, 2, store, good, "--value", "rom=a"), `did you mean "room"`)
	contains(t, importText(t, 0, store, good, "--dry-run"), "checked only")
	if got := selectCSV(t, store, "SELECT count(*) FROM readings"); got != "0" {
		t.Errorf("%s rows were stored", got)
	}
	contains(t, importText(t, 0, store, good+"\"a,2026-03-01 12:01,2\nb,2026-03-01 12:01,x\nc,2026-03-01 12:01,3\n", "--skip-bad"), "2 stored; skipped 2 bad rows")
	contains(t, importText(t, 0, store, good+"b,2026-03-01 12:01,2\n"), "1 stored, 1 in the stream already")
	contains(t, importText(t, 0, store, good, "--again"), "1 stored")
}

func TestImportSaysWhatAStreamsOptionsDo(t *testing.T) {
	store := newStore(t, "CREATE STREAM readings (id BIGINT, temp DOUBLE) WITH (topic = 'r', unique = 'id', retention = '1 day', lateness = '1 hour')")
	contains(t, importText(t, 0, store, "time,id,temp\n2020-01-01T00:00:00Z,1,1\n2020-01-02T00:00:00Z,1,2\n"), "1 stored, 1 dropped by the stream's unique", "retention", "lateness of 1h")
	if got := selectCSV(t, store, "SELECT _arrival FROM readings"); got != "2020-01-01T00:00:00Z" {
		t.Errorf("the row is dated %s", got)
	}
}

func TestAnInterruptedImportGoesOn(t *testing.T) {
	const rows = 40_000
	text, store := bytes.NewBufferString("room,ts,temp\n"), newStore(t, importSchema)
	for i := range rows {
		fmt.Fprintf(text, "\"a\r\n%d\",%s,%d\r\n", i%7, time.Unix(1772362800+int64(i), 0).UTC().Format(time.RFC3339), i)
	}
	client, err := agent.Connect(t.Context(), agent.Options{SQLFiles: store[1:2], DataDir: store[3]})
	if err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	outcomes, err := client.Import(ctx, "readings", []agent.ImportFile{{Name: "big.csv", Data: bytes.NewReader(text.Bytes()), Size: int64(text.Len())}},
		agent.ImportOptions{Progress: func(stage, _ string, share float64) {
			if stage == "storing" && share > 0.7 {
				interrupt()
			}
		}})
	if closing := client.Close(); closing != nil || err == nil || len(outcomes) != 1 || outcomes[0].Stored == 0 || outcomes[0].Stored == rows {
		t.Fatalf("%+v, %v, %v", outcomes, err, closing)
	}
	stored := outcomes[0].Stored
	if got := selectCSV(t, store, "SELECT count(*) FROM readings"); got != fmt.Sprint(stored) {
		t.Errorf("%s rows are in, and it said %d", got, stored)
	}
	contains(t, importText(t, 0, store, text.String()), fmt.Sprintf("%d stored, %d imported before", rows-stored, stored))
	if got := selectCSV(t, store, "SELECT count(*), count(DISTINCT temp), count(DISTINCT room) FROM readings"); got != "40000,40000,7" {
		t.Errorf("got %s", got)
	}
}

func TestImportFiresNoAlerts(t *testing.T) {
	const schema = importSchema + `
		CREATE MATERIALIZED VIEW hourly AS SELECT room, time_bucket(INTERVAL '1 hour', ts) AS hour, max(temp) AS peak FROM readings GROUP BY ALL;
		CREATE ALERT hot ON readings PER room WHEN temp > 30 PUBLISH TO 'hot';
		CREATE ALERT quiet ON readings PER room WHEN SILENT FOR INTERVAL '1 day' PUBLISH TO 'quiet';
		CREATE ALERT hot_hour ON hourly PER room WHEN peak > 30 PUBLISH TO 'hot_hour';`
	for _, running := range []bool{false, true} {
		store := newStore(t, schema)
		serve := func() (stop func()) {
			ctx, cancel := context.WithCancel(t.Context())
			p := start(ctx, "", append([]string{"run", "--set", "mqtt.broker=embedded://127.0.0.1:0", "--set", "power.source=none"}, store...)...)
			p.stderr.await(t, "ready")
			return func() {
				cancel()
				<-p.status
			}
		}
		fired := func(want string) {
			t.Helper()
			selectCSV(t, store, "FROM hourly")
			if got := selectCSV(t, store, "SELECT alert, state FROM _alerts ORDER BY ALL"); got != want {
				t.Fatalf("running %t: the alerts are %q, want %q", running, got, want)
			}
		}
		stop := func() {}
		if running {
			stop = serve()
		}
		importText(t, 0, store, "room,ts,temp\na,2026-03-01T12:00:00Z,35\nb,2026-03-01T12:00:00Z,35\n")
		importText(t, 0, store, "room,ts,temp\na,2026-03-01T12:10:00Z,36\na,2026-03-01T14:00:00Z,20\n")
		fired("")
		stop()
		stop = serve()
		fired("")
		status, _ := run(t, 0, "", append([]string{"status", "--format", "json"}, store...)...)
		contains(t, status, `"quiet":{"firing":0,"holding":0,"keys":0,`)
		selectCSV(t, store, "INSERT INTO readings VALUES ('a', now(), 20)")
		fired("")
		// News fires, even if it equals what history brought.
		selectCSV(t, store, "INSERT INTO readings VALUES ('b', now(), 35)")
		fired("hot,firing hot_hour,firing")
		importText(t, 0, store, "room,ts,temp\nb,2026-03-02T12:00:00Z,10\nb,2026-03-03T12:00:00Z,40\n")
		fired("hot,firing hot_hour,firing")
		// So does news that changes an excused row.
		selectCSV(t, store, "INSERT INTO readings VALUES ('a', TIMESTAMP '2026-03-01 12:20:00', 37)")
		if got := selectCSV(t, store, "SELECT count(*) FROM _alerts WHERE alert = 'hot_hour'"); got != "2" {
			t.Errorf("hot_hour changed %s times", got)
		}
		stop()
	}
}

func TestImportWarnsOfAStoreThatIsFull(t *testing.T) {
	store, text := newStore(t, importSchema), bytes.NewBufferString("room,ts,temp\n")
	noise := rand.NewChaCha8([32]byte{})
	for i := range 2000 {
		room := make([]byte, 600)
		_, _ = noise.Read(room)
		fmt.Fprintf(text, "%x,%d,1\n", room, 1772362800+i)
	}
	contains(t, importText(t, 0, store, text.String(), "--set", "store.max_size=1MiB"), "2000 stored", "reached store.max_size")
	contains(t, importText(t, 0, store, text.String()+"a,1772362800,1\n"), "1 stored, 2000 in the stream already")
}
