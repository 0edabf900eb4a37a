package examples_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/agent"
)

func TestColdStoreAlerts(t *testing.T) {
	input, err := os.ReadFile("cold-store/capture.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var published bytes.Buffer
	options := agent.Options{ConfigFile: "cold-store/crocoedge.toml"}
	if _, err := agent.Replay(t.Context(), options, agent.Capture{Input: bytes.NewReader(input), Published: &published}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range bytes.Lines(published.Bytes()) {
		var message struct{ Topic, Payload string }
		var alert struct {
			State, At string
			Row       json.RawMessage
		}
		if json.Unmarshal(line, &message) != nil || json.Unmarshal([]byte(message.Payload), &alert) != nil {
			t.Fatalf("not an alert: %s", line)
		}
		got = append(got, fmt.Sprintf("%s %s %s %s", alert.At, message.Topic, alert.State, alert.Row))
	}
	slices.Sort(got)
	// The fish are warm for 10 of their 30 minutes. The vaccines' sensor dies after one warm reading.
	want := []string{
		`2026-06-01T08:12:00Z alerts/warm/clinic/vaccines firing {"temp":9,"max_temp":8,"hold_minutes":2}`,
		`2026-06-01T08:15:00Z alerts/silent/spare firing {}`,
		`2026-06-01T08:15:00Z alerts/warm/shop/ice-cream firing {"temp":-17,"max_temp":-20,"hold_minutes":10}`,
		`2026-06-01T08:25:00Z alerts/silent/vaccines firing {}`,
		`2026-06-01T08:30:00Z alerts/warm/shop/ice-cream resolved {"temp":-23,"max_temp":-20,"hold_minutes":10}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
