package agent_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/mqtt"
)

func replayPayloads(t *testing.T, schema, capture, query string) *agent.Replayed {
	t.Helper()
	file := filepath.Join(t.TempDir(), "schema.sql")
	if err := os.WriteFile(file, []byte(schema), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := agent.Replay(t.Context(), agent.Options{SQLFiles: []string{file}}, agent.Capture{Input: strings.NewReader(capture), Name: "capture", Query: query})
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// expectedCell reads a case's value as the Go type of got.
func expectedCell(raw json.RawMessage, got any) (want any) {
	switch got.(type) {
	case int64:
		want = json.Number(raw)
	case time.Time:
		var at time.Time
		_ = json.Unmarshal(raw, &at) // What is no time stays zero, and differs.
		want = at.UTC()
	default:
		_ = json.Unmarshal(raw, &want) // The line has been parsed once.
	}
	return want
}

func TestDeviceCasesThroughReplay(t *testing.T) {
	cases, err := os.ReadFile("../internal/payload/testdata/payloads.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(cases) {
		var c struct {
			Name, SQL string
			Messages  []json.RawMessage
			Expect    []map[string]json.RawMessage
			Rejected  int64
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		var capture strings.Builder
		for _, m := range c.Messages {
			fmt.Fprintf(&capture, "%s\n", m)
		}
		out := replayPayloads(t, c.SQL, capture.String(), "SELECT * FROM s")
		rows, columns := slices.Collect(out.Results[0].Rows()), out.Results[0].Columns()
		if rejected := out.Status.Streams["s"].Rejected; len(rows) != len(c.Expect) || rejected != c.Rejected {
			t.Errorf("%s: %d rows and %d rejected, want %d and %d", c.Name, len(rows), rejected, len(c.Expect), c.Rejected)
			continue
		}
		for i, got := range rows {
			for column, name := range columns {
				if want := expectedCell(c.Expect[i][name], got[column]); fmt.Sprint(want) != fmt.Sprint(got[column]) {
					t.Errorf("%s, row %d, %s: got %v, want %v", c.Name, i, name, got[column], want)
				}
			}
		}
	}
}

func TestSeveralReadersOfOneTopic(t *testing.T) {
	out := replayPayloads(t, `
		CREATE STREAM strict (ts TIMESTAMP EVENT TIME, v BIGINT) WITH (topic = 'a/+', on_bad_time = 'reject');
		CREATE STREAM raw (body TEXT FROM '$') WITH (topic = '#', format = 'text');
		CREATE TABLE latest (id TEXT FROM TOPIC(2) PRIMARY KEY, due DATE) WITH (topic = 'a/+');`, `
{"tst":"2026-03-01T12:00:00Z","topic":"a/b","payload":"[{\"ts\":1772366400,\"v\":1},{\"ts\":0,\"v\":2}]"}
{"tst":"2026-03-01T12:00:01Z","topic":"a/b","payload":"{\"v\":4,\"due\":\"2026-04-01\"}"}
{"tst":"2026-03-01T12:00:02Z","topic":"a/b","payload":"oops"}`,
		"SELECT (SELECT sum(v) FROM strict), (SELECT count(*) FROM raw), (SELECT due::TEXT FROM latest)")
	streams := out.Status.Streams
	if got := fmt.Sprint(slices.Collect(out.Results[0].Rows()), streams["strict"].Rows, streams["strict"].Rejected, streams["raw"].Rejected); got != "[[1 3 2026-04-01]] 1 2 0" {
		t.Error(got)
	}
}

func TestInferWatchesAnEmbeddedBroker(t *testing.T) {
	broker, err := mqtt.Open(mqtt.Config{URL: "embedded://127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	broker.Publish(1, "rooms/hall", []byte(`{"temp":21}`), true)
	o := agent.Options{Set: []string{"mqtt.broker=embedded://" + broker.Addr()}}
	out, err := agent.Infer(t.Context(), o, agent.Traffic{Topic: "rooms/+", Count: 1, For: time.Minute})
	if err != nil || out.Messages != 1 || !strings.Contains(out.SQL, "(topic = 'rooms/+', format = 'json')") {
		t.Errorf("got %+v, %v", out, err)
	}
	if err := broker.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := agent.Infer(t.Context(), o, agent.Traffic{Topic: "rooms/+", For: time.Minute}); err == nil || !strings.Contains(err.Error(), "cannot watch") {
		t.Errorf("with no broker: %v", err)
	}
	if _, err := agent.Infer(t.Context(), o, agent.Traffic{Topic: "a/#/b"}); !agent.IsInvalid(err) {
		t.Errorf("with a bad filter: %v", err)
	}
}
