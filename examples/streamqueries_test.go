package examples_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent"
)

// viewAnswer is what a view must hold once its example's capture has been replayed.
type viewAnswer struct {
	view string
	rows []string
	late int64
}

func TestNetworkQueries(t *testing.T) {
	requireViews(t, "network",
		viewAnswer{view: "overloaded", rows: []string{
			"09:00 5101000", // 19 packets of 100,000 bytes, one of 3,200,000, and 1,000 that came 19 minutes late
			"09:02 5500000", // 09:01 has exactly 5,000,000
		}},
		// Of 26 packets in time, the customer sent 1, 20 (seen twice), 21 (a full minute before) and 24.
		// Packet 2 went elsewhere, 22 is a second too old, and 23 was on the backbone first.
		viewAnswer{view: "customer_share", rows: []string{fmt.Sprint(4.0 / 26)}, late: 1},
		// Of 21 pairs, one must beat 19.95.
		viewAnswer{view: "busiest", rows: []string{"10.0.1.1 10.9.0.1 8700000"}},
	)
}

func TestStockQueries(t *testing.T) {
	// The quote of 5.00 for 09:10 comes at 10:31, too late for the joins on time.
	requireViews(t, "stocks",
		viewAnswer{view: "cheap", rows: []string{"09:10 5", "10:00 5.9", "10:30 5.8"}},
		// Bob lowered his limit to 5.85, Dee took hers away, and Cy set his after the last quote.
		viewAnswer{view: "triggered", rows: []string{"ann KPN 5", "ann KPN 5.8", "ann KPN 5.9", "bob KPN 5", "bob KPN 5.8", "cy T-Mobile 11.5"}},
		viewAnswer{view: "falls", late: 1, rows: []string{
			"09:00 09:40 6", "09:00 09:50 6.05", // under 6.08; the quote at 10:00 is a whole hour on
			"09:20 10:00 5.9", // under 5.985
		}},
		// T-Mobile was 12 at 09:00 and 09:40, had no quote at 09:50, and moved between 09:20 and 10:00.
		viewAnswer{view: "lone_falls", rows: []string{"09:40 6"}, late: 1},
	)
}

func TestRoadQueries(t *testing.T) {
	// In the end the A1 is segments 1 and 3: segment 2 has left it, and 3 has joined.
	requireViews(t, "roads",
		viewAnswer{view: "hourly", rows: []string{
			"07:00 30",  // 10, 20, 30, and 60 an hour late
			"08:00 60",  // 40, 50, 90
			"09:00 7.5", // 7, 8, and a NULL
		}},
		// The capture ends at 09:30, so the count at 08:30 has just left.
		viewAnswer{view: "recent", rows: []string{"08:00 90", "09:00 7.5"}},
	)
}

// requireViews also requires that no view's state grows with time.
func requireViews(t *testing.T, example string, answers ...viewAnswer) {
	capture, err := os.Open(filepath.Join(example, "capture.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	defer capture.Close()
	var script string
	for _, a := range answers {
		script += fmt.Sprintf("SELECT * FROM %s ORDER BY ALL; EXPLAIN %[1]s;", a.view)
	}
	options := agent.Options{ConfigFile: os.DevNull, SQLFiles: []string{filepath.Join(example, "schema.sql")}}
	replayed, err := agent.Replay(t.Context(), options, agent.Capture{Input: capture, Name: capture.Name(), Query: script})
	if err != nil {
		t.Fatal(err)
	}
	for i, a := range answers {
		if got := spellRows(replayed.Results[2*i]); !slices.Equal(got, a.rows) {
			t.Errorf("%s:\ngot  %q\nwant %q", a.view, got, a.rows)
		}
		if status := replayed.Status.Views[a.view]; status.LateRows != a.late || status.FailedRows != 0 {
			t.Errorf("%s: %d late and %d failed rows, want %d and 0", a.view, status.LateRows, status.FailedRows, a.late)
		}
		if plan := strings.Join(spellRows(replayed.Results[2*i+1]), "\n"); strings.Contains(plan, "without limit") {
			t.Errorf("%s:\n%s", a.view, plan)
		}
	}
}

func spellRows(result *agent.Result) (rows []string) {
	for values := range result.Rows() {
		for i, value := range values {
			if at, ok := value.(time.Time); ok {
				values[i] = at.Format("15:04")
			}
		}
		rows = append(rows, strings.TrimSuffix(fmt.Sprintln(values...), "\n"))
	}
	return rows
}
