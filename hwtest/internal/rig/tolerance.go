//go:build linux

package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent"
)

const runningMean = `
CREATE STREAM readings (room TEXT FROM TOPIC(2), metric TEXT FROM TOPIC(3), ts TIMESTAMP EVENT TIME, value DOUBLE) WITH (topic = 'home/+/+');
CREATE MATERIALIZED VIEW means AS SELECT room, metric, avg(value) AS mean FROM readings GROUP BY room, metric
  REFRESH WHEN CHANGE(mean) > 1 PERCENT PUBLISH TO 'home/{room}/{metric}/mean';`

// Tolerance is what came of keeping a running mean for each series of Open Smart Home within 1 percent.
type Tolerance struct {
	Readings, Refreshes int64
	// WorstPercent is the furthest that a true mean was from the published one, after any reading.
	WorstPercent float64
}

// RunningMeans replays the data set, and follows the published means with plain sums of its own.
func RunningMeans(t T) Tolerance {
	t.Helper()
	readings := SmartHome(t)
	messages := AsJSON(readings)
	for i := 1; i < len(messages); i++ { // A second apart, so that the agent decides after each, and its publications fall between them.
		if earliest := messages[i-1].At.Add(time.Second); messages[i].At.Before(earliest) {
			messages[i].At = earliest
		}
	}
	schema := filepath.Join(t.TempDir(), "means.sql")
	Must(t, os.WriteFile(schema, []byte(runningMean), 0o600))
	input, err := os.Open(WriteCapture(t, slices.Values(messages)))
	Must(t, err)
	defer input.Close()
	var published bytes.Buffer
	outcome, err := agent.Replay(context.Background(), agent.Options{SQLFiles: []string{schema}}, agent.Capture{Input: input, Name: "capture", Published: &published})
	Must(t, err)
	return Tolerance{outcome.Messages, outcome.Status.Views["means"].Refreshes, worstPercent(readings, messages, readMeans(t, &published))}
}

type publishedMean struct {
	at           time.Time
	Room, Metric string
	Mean         float64
}

func readMeans(t T, published *bytes.Buffer) (means []publishedMean) {
	for lines := json.NewDecoder(published); lines.More(); {
		var line captureLine
		var change struct{ Row publishedMean }
		Must(t, lines.Decode(&line))
		Must(t, json.Unmarshal([]byte(*line.Payload), &change))
		change.Row.at = line.At
		means = append(means, change.Row)
	}
	return means
}

func worstPercent(readings []Reading, messages []Message, means []publishedMean) (worst float64) {
	sums, counts, shown := map[string]float64{}, map[string]float64{}, map[string]float64{}
	for i, r := range readings {
		sums[r.Topic()] += r.Value
		counts[r.Topic()]++
		for ; len(means) > 0 && !means[0].at.After(messages[i].At); means = means[1:] {
			shown[Reading{Room: means[0].Room, Metric: means[0].Metric}.Topic()] = means[0].Mean
		}
		for series, sum := range sums {
			mean, known := shown[series]
			if !known {
				return math.Inf(1)
			}
			if off := math.Abs(sum/counts[series] - mean); off > 1e-12 { // the rounding of these sums
				worst = max(worst, 100*off/math.Abs(mean))
			}
		}
	}
	return worst
}
