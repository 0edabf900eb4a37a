package examples_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/agent"
)

func TestEnergyPerQuarterHour(t *testing.T) {
	capture, err := os.Open("energy/capture.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer capture.Close()
	replayed, err := agent.Replay(t.Context(), agent.Options{ConfigFile: os.DevNull, SQLFiles: []string{"energy/schema.sql"}}, agent.Capture{
		Input: capture, Name: "capture.jsonl",
		Query: "SELECT meter, hour(quarter), minute(quarter), kwh FROM energy ORDER BY meter, quarter; EXPLAIN energy",
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for values := range replayed.Results[0].Rows() {
		got = append(got, fmt.Sprintf("%s %d:%02d %.6g", values...))
	}
	want := []string{
		"house 10:00 0.35", // 200 Wh, and half of the 300 from 10:10 to 10:20
		"house 10:15 0.35", // the other half, and half of the 400 across the false zero at 10:30
		"house 10:30 0.3",  // the other half, and 100
		"house 10:45 0.25", // a reset, after which the counter reached 250
		// 1,200 Wh in a silent hour.
		"house 11:00 0.3", "house 11:15 0.3", "house 11:30 0.3", "house 11:45 0.3",
		// 1,000 Wh in another, of which a late reading puts 800 before 12:30.
		"house 12:00 0.4", "house 12:15 0.4", "house 12:30 0.1", "house 12:45 0.1",
		"pump 10:00 0.2",
		"pump 10:15 0.5", // 96 Wh up to the wrap, and 404 after it
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if view := replayed.Status.Views["energy"]; view.LateRows != 1 || view.FailedRows != 0 {
		t.Errorf("%d late and %d failed rows, want only the reading that is two days late", view.LateRows, view.FailedRows)
	}
	for line := range replayed.Results[1].Rows() {
		if strings.Contains(fmt.Sprint(line...), "without limit") {
			t.Error(line...)
		}
	}
}
