//go:build linux

package rig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	smartHomeRows = 285_954
	machineRows   = 22_695
)

func dataSet(t T, name string) string {
	t.Helper()
	dir := os.Getenv("CROCOEDGE_TEST_DATA")
	if dir == "" || !exists(filepath.Join(dir, name)) {
		t.Fatalf("$CROCOEDGE_TEST_DATA (%q) has no %s: see docs/testing.md", dir, name)
	}
	return filepath.Join(dir, name)
}

// Reading is a row of the Open Smart Home data set.
type Reading struct {
	Room, Metric string
	Unix         int64
	Value        float64
}

// Topic is where examples/smart-home expects it.
func (r Reading) Topic() string { return "home/" + r.Room + "/" + r.Metric }

// SmartHome returns the whole data set, in order of time.
func SmartHome(t T) (readings []Reading) {
	t.Helper()
	for _, path := range Files(dataSet(t, "open-smart-home")) {
		name, isData := strings.CutSuffix(filepath.Base(path), ".csv")
		if !isData {
			continue
		}
		room, metric, _ := strings.Cut(name, "_")
		for line := range strings.Lines(Read(t, path)) {
			seconds, number, _ := strings.Cut(strings.TrimSpace(line), "\t")
			unix, badTime := strconv.ParseInt(seconds, 10, 64)
			value, badValue := strconv.ParseFloat(number, 64)
			if badTime != nil || badValue != nil {
				t.Fatalf("%s: %q is not a reading", path, line)
			}
			readings = append(readings, Reading{room, metric, unix, value})
		}
	}
	if len(readings) != smartHomeRows {
		t.Fatalf("open-smart-home has %d rows, not %d", len(readings), smartHomeRows)
	}
	slices.SortFunc(readings, func(a, b Reading) int {
		return cmp.Or(cmp.Compare(a.Unix, b.Unix), cmp.Compare(a.Room, b.Room), cmp.Compare(a.Metric, b.Metric))
	})
	return readings
}

// AsJSON makes a message of each reading.
func AsJSON(readings []Reading) []Message {
	messages := make([]Message, len(readings))
	for i, r := range readings {
		messages[i] = Message{r.Topic(), fmt.Appendf(nil, `{"ts":%d,"value":%v}`, r.Unix, r.Value), time.Unix(r.Unix, 0)}
	}
	return messages
}

// SmartHomeSource is DuckDB's own reading of the source files, as room, metric, ts and value.
func SmartHomeSource(t T) string {
	t.Helper()
	return `(SELECT regexp_extract(filename, '/([^/_]+)_[^/]+$', 1) AS room,
		regexp_extract(filename, '/[^/_]+_([^/]+)\.csv$', 1) AS metric, to_timestamp(unix) AS ts, value
		FROM read_csv(` + Quote(filepath.Join(dataSet(t, "open-smart-home"), "*.csv")) + `,
			delim = '\t', header = false, auto_detect = false, filename = true, columns = {unix: 'BIGINT', value: 'DOUBLE'}))`
}

// Hourly is the view of examples/smart-home, for DuckDB.
func Hourly(readings string) string {
	return `(SELECT room, metric, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS n, sum(value) AS total,
		avg(value) AS mean, min(value) AS low, max(value) AS high FROM ` + readings + ` GROUP BY ALL)`
}

// SameHourly compares two tables in the shape of that view.
func SameHourly(t T, what, got, want string) {
	t.Helper()
	SameGroups(t, what, []string{"room", "metric", "hour"}, []string{"n", "low", "high"}, []string{"total", "mean"}, got, want)
}

// Machine returns NAB's machine temperatures in file order, as examples/machine expects them.
func Machine(t T) (messages []Message) {
	t.Helper()
	_, body, _ := strings.Cut(Read(t, dataSet(t, "nab/machine_temperature_system_failure.csv")), "\n")
	for line := range strings.Lines(body) {
		stamp, value, _ := strings.Cut(strings.TrimSpace(line), ",")
		at, err := time.Parse(time.DateTime, stamp)
		Must(t, err)
		messages = append(messages, Message{"plant/machine/temperature", fmt.Appendf(nil, `{"timestamp":%q,"value":%s}`, stamp, value), at})
	}
	if len(messages) != machineRows {
		t.Fatalf("nab has %d rows, not %d", len(messages), machineRows)
	}
	return messages
}

// Example returns the schema of a folder of examples/.
func Example(t T, name string) string {
	t.Helper()
	return Read(t, Checkout(t, filepath.Join("examples", name, "schema.sql")))
}
