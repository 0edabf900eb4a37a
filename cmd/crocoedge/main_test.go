package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent"
)

const (
	greenhouse        = "../../examples/greenhouse/crocoedge.toml"
	greenhouseCapture = "../../examples/greenhouse/capture.jsonl"
)

// output may be read while a command writes to it.
type output struct {
	lock sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.lock.Lock()
	defer o.lock.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.lock.Lock()
	defer o.lock.Unlock()
	return o.text.String()
}

func (o *output) await(t *testing.T, text string) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !strings.Contains(o.String(), text); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("no %q in:\n%s", text, o)
		}
	}
}

type process struct {
	stdout, stderr output
	status         chan int
}

func start(ctx context.Context, stdin string, args ...string) *process {
	p, root := &process{status: make(chan int, 1)}, newRootCommand()
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&p.stdout)
	root.SetErr(&p.stderr)
	go func() { p.status <- execute(ctx, root, args) }()
	return p
}

func run(t *testing.T, wantStatus int, stdin string, args ...string) (stdout, stderr string) {
	t.Helper()
	p := start(t.Context(), stdin, args...)
	if status := <-p.status; status != wantStatus {
		t.Fatalf("%v: exit status %d, want %d\n%s", args, status, wantStatus, &p.stderr)
	}
	return p.stdout.String(), p.stderr.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryExampleIsValid(t *testing.T) {
	schemas, _ := filepath.Glob("../../examples/*/schema.sql")
	if len(schemas) == 0 {
		t.Fatal("no examples")
	}
	for _, schema := range schemas {
		config := filepath.Join(filepath.Dir(schema), "crocoedge.toml")
		if _, err := os.Stat(config); err != nil {
			config = os.DevNull
		}
		stdout, _ := run(t, 0, "", "check", "--config", config, "--sql", schema)
		contains(t, stdout, "ok: ")
	}
}

func TestGreenhouseExample(t *testing.T) {
	stdout, _ := run(t, 0, "", "replay", "--config", greenhouse, "--input", greenhouseCapture, "--published", "-",
		"--format", "csv", "--query", "SELECT room, hour, n, peak FROM hourly ORDER BY room, hour")
	var alerts []string
	for _, m := range regexp.MustCompile(`T(\d\d:\d\d)\S*?"topic":"alerts/(.*?)".*state\W+(\w+)`).FindAllStringSubmatch(stdout, -1) {
		alerts = append(alerts, strings.Join(m[1:], " "))
	}
	contains(t, strings.Join(alerts, ", ")+".", "11:30 overheat/seedlings firing, 11:35 muggy/seedlings firing, "+
		"11:45 quiet/shed firing, 12:00 overheat/seedlings resolved, 12:00 muggy/seedlings resolved.")
	contains(t, stdout, "room,hour,n,peak\nseedlings,2026-06-01T11:00:00Z,6,31\nseedlings,2026-06-01T12:00:00Z,3,27.5\nshed,2026-06-01T11:00:00Z,3,19\n")
}

func TestStoreIsUsableWithNoAgentRunning(t *testing.T) {
	data, upstream, flat := t.TempDir(), t.TempDir(), "power.source=file:"+write(t, "battery", "5")
	run(t, 0, "", "replay", "--config", greenhouse, "--input", greenhouseCapture, "--data", data, "--set", flat, "--set", "upstream.url="+upstream)
	stdout, _ := run(t, 0, "", "query", "--data", data, "--set", flat, "--format", "json", "SELECT * FROM hourly")
	contains(t, stdout, `"rows":[]`, `"exact":false`, `"rows_may_change":true`)

	other := write(t, "other.sql", "CREATE STREAM other (x DOUBLE) WITH (topic = 'x');")
	run(t, 0, "", "status", "--data", data, "--sql", other)
	stdout, stderr := run(t, 2, "SELECT sum(n) FROM hourly;\nSELECT tmep FROM readings; SELECT 7", "query", "--data", data, "--fresh", "--keep-going", "--format", "json")
	contains(t, stdout, `"rows":[[12]]`, `{"error":"stdin:2:8`, `"rows":[[7]]`)
	contains(t, stderr, `did you mean "temp"?`)

	_, stderr = run(t, 2, "", "sync", "--data", data)
	contains(t, stderr, "upstream.url")
	run(t, 0, "", "sync", "--data", data, "--set", flat, "--set", "upstream.url="+upstream)
	if files, _ := filepath.Glob(upstream + "/*/dt=2026-06-01/*.parquet"); len(files) != 2 {
		t.Errorf("upstream has %v, want a file for the stream and one for the view", files)
	}
}

func TestRunningAgent(t *testing.T) {
	data := filepath.Join(t.TempDir(), strings.Repeat("deep/", 25))
	args := []string{"run", "--config", greenhouse, "--data", data, "--set", "mqtt.broker=embedded://127.0.0.1:0"}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	first := start(ctx, "", args...)
	first.stderr.await(t, "ready")

	_, stderr := run(t, 1, "", args...)
	contains(t, stderr, data[:len(data)-1])
	stdout, _ := run(t, 0, "", "status", "--data", data, "--format", "json")
	var status agent.Status
	if err := json.Unmarshal([]byte(stdout), &status); err != nil || !status.Running || !status.Broker.Subscribed {
		t.Errorf("status %s: %v", stdout, err)
	}
	stdout, _ = run(t, 0, "", "query", "--data", data, "--format", "csv", "SELECT count(*) AS n FROM readings")
	contains(t, stdout, "n\n0\n")
	run(t, 2, "", "query", "--data", data, "SELEC 1")
	stop()
	if status := <-first.status; status != 0 {
		t.Errorf("exit status %d\n%s", status, &first.stderr)
	}
}

func TestDemoRaisesAnAlertAndShowsItsView(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	p := start(ctx, "", "demo", "--set", "mqtt.broker=embedded://127.0.0.1:0", "--set", "power.busy_above=100")
	p.stdout.await(t, `ALERT alerts/overheat/greenhouse`)
	p.stdout.await(t, "\nkitchen ")
	stop()
	if status := <-p.status; status != 0 {
		t.Errorf("exit status %d\n%s", status, &p.stderr)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for _, c := range []struct {
		status int
		args   []string
		says   string
	}{
		{2, []string{"stauts"}, "status"},
		{2, []string{"replay"}, "input"},
		{2, []string{"status", "--format", "xml"}, "json"},
		{2, []string{"query", "--fresh", "--stale", "SELECT 1"}, "fresh"},
		{2, []string{"check", "--config", write(t, "c.toml", "[mqtt]\nbrokr = 'x'")}, `c.toml:2:1: unknown key "mqtt.brokr"`},
		{2, []string{"check", "--config", write(t, "c.toml", "[power]\nsource = 'fiel:x'")}, `c.toml:2:10`},
		{2, []string{"check", "--sql", write(t, "s.sql", "CREATE STREAM s\n  (x DUBLE) WITH (topic = 's')")}, `s.sql:2:6`},
		{2, []string{"check", "--set", "mqtt.broker=embedded://0.0.0.0:1883"}, "mqtt.users_file"},
		{2, []string{"run", "--data", missing}, "--sql"},
		{1, []string{"status", "--data", missing}, missing},
		{1, []string{"replay", "--config", greenhouse, "--input", write(t, "x.csv", "a,b\n1,2\n")}, "no capture"},
		{1, []string{"power", "--set", "power.source=file:" + missing}, missing},
	} {
		_, stderr := run(t, c.status, "", c.args...)
		contains(t, stderr, c.says)
	}
	if _, err := os.Stat(missing); err == nil {
		t.Error("a failed command made its data directory")
	}
}

func TestPower(t *testing.T) {
	stdout, _ := run(t, 0, "", "power", "--set", "power.source=file:"+write(t, "battery", "42\n"))
	contains(t, stdout, `{"percent":42,"external_power":null,"tier":"saving"}`)
}

func TestAMistypedDataDirectoryGetsNoStore(t *testing.T) {
	schema := write(t, "schema.sql", "CREATE STREAM readings (temp DOUBLE) WITH (topic = 't');")
	config := write(t, "crocoedge.toml", "sql = ['"+schema+"']\ndata = 'data'\n")
	typo, rows := filepath.Join(t.TempDir(), "dta"), write(t, "rows.csv", "time,temp\n2026-01-01 10:00,1\n")
	for _, dir := range []string{typo, filepath.Dir(config)} {
		for _, command := range [][]string{{"query", "SELECT * FROM readings"}, {"status"}, {"sync"}, {"reload"}, {"import", "readings", rows}} {
			_, stderr := run(t, 1, "", append(command, "--config", config, "--data", dir)...)
			contains(t, stderr, dir+": there is no store")
		}
	}
	if _, err := os.Stat(typo); err == nil {
		t.Error("the directory was made")
	}
	for _, meant := range [][]string{{}, {"--data", t.TempDir()}, {"--data", typo, "--sql", schema}} {
		for _, first := range []bool{true, false} {
			if _, stderr := run(t, 0, "", append([]string{"status", "--config", config}, meant...)...); strings.Contains(stderr, "an empty one was made") != first {
				t.Errorf("%v, the first time (%t): %q", meant, first, stderr)
			}
		}
	}
}

func TestSQLMayStartWithAComment(t *testing.T) {
	for _, comment := range []string{"-- a = b", "--a", "--\r"} {
		stdout, _ := run(t, 0, "", "query", "--scratch", "--format=csv", comment+"\nSELECT 6 * 7 AS n")
		contains(t, stdout, "42")
	}
	_, stderr := run(t, 2, "", "query", "--scratch", "--format csv", "SELECT 1")
	contains(t, stderr, "unknown flag")
}

func TestCheckWithNoSQLAsksTheRunningAgent(t *testing.T) {
	const stream = "CREATE STREAM readings (temp DOUBLE) WITH (topic = 't');\n"
	schema, data := write(t, "schema.sql", stream), t.TempDir()
	running, err := agent.Open(agent.Options{ConfigFile: os.DevNull, SQLFiles: []string{schema}, DataDir: data, NoBroker: true})
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close()
	check := func(selected string, status int) (stdout, stderr string) {
		if err := os.WriteFile(schema, []byte(stream+"CREATE MATERIALIZED VIEW v AS SELECT "+selected+" FROM readings;"), 0o644); err != nil {
			t.Fatal(err)
		}
		return run(t, status, "", "check", "--config", os.DevNull, "--data", data)
	}
	if stdout, stderr := check("max(temp)", 0); stdout+stderr != "keep stream readings\nadd view v\n" {
		t.Errorf("got %q and %q", stdout, stderr)
	}
	_, stderr := check("tmep", 2)
	contains(t, stderr, "schema.sql:2:38")
	if status, err := running.Status(t.Context()); err != nil || len(status.Views) > 0 || status.Reload != nil {
		t.Errorf("the check changed the agent: %+v, %v", status, err)
	}
}

func TestOnlyCommandsThatLogInNeedTheSecrets(t *testing.T) {
	schema := write(t, "schema.sql", "CREATE STREAM readings (temp DOUBLE) WITH (topic = 't');")
	for _, login := range []string{
		"mqtt = {broker = 'tcp://127.0.0.1:1', username = 'u', password_file = 'absent'}",
		"outputs.hook = {url = 'https://127.0.0.1:1', token_file = 'absent'}",
	} {
		config := write(t, "crocoedge.toml", "sql = ['"+schema+"']\ndata = 'data'\n"+login)
		for _, command := range [][]string{{"status"}, {"query", "SELECT * FROM readings"}, {"backup", filepath.Join(t.TempDir(), "copy")}} {
			run(t, 0, "", append(command, "--config", config)...)
		}
		for _, command := range []string{"check", "run"} {
			_, stderr := run(t, 2, "", command, "--config", config)
			contains(t, stderr, "absent")
		}
	}
}
