package examples_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// replay returns what is published, as sorted lines of "time topic state row". It requires bounded state.
func replay(t *testing.T, options agent.Options, capture, query string) (published []string, replayed *agent.Replayed) {
	t.Helper()
	var out, log bytes.Buffer
	options.Log = &log
	replayed, err := agent.Replay(t.Context(), options, agent.Capture{Input: strings.NewReader(capture), Published: &out, Query: query})
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(log.String(), "without limit") {
		t.Error(log.String())
	}
	for line := range bytes.Lines(out.Bytes()) {
		var message struct {
			Tst            time.Time
			Topic, Payload string
		}
		var change struct {
			State, Op string
			Row       json.RawMessage
		}
		if json.Unmarshal(line, &message) != nil || json.Unmarshal([]byte(message.Payload), &change) != nil {
			t.Fatalf("neither an alert nor a view's change: %s", line)
		}
		published = append(published, fmt.Sprintf("%s %s %s %s", message.Tst.Format("15:04"), message.Topic, cmp.Or(change.State, change.Op), change.Row))
	}
	slices.Sort(published)
	return published, replayed
}

func requireLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
