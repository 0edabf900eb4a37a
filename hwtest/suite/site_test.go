//go:build hwtest && linux

package suite

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/board"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

var home = board.Setup{Schema: `
CREATE STREAM readings (room TEXT FROM TOPIC(2), metric TEXT FROM TOPIC(3), ts TIMESTAMP EVENT TIME, value DOUBLE)
  WITH (topic = 'home/+/+');
CREATE MATERIALIZED VIEW hourly AS
  SELECT room, metric, time_bucket(INTERVAL '1 hour', ts) AS hour,
         count(*) AS n, sum(value) AS total, avg(value) AS mean, min(value) AS low, max(value) AS high
  FROM readings GROUP BY room, metric, hour REFRESH WHEN PENDING > 50 OR INTERVAL '1 second';
CREATE MATERIALIZED VIEW urgent AS SELECT room, count(*) AS n FROM readings GROUP BY room
  REFRESH WHEN PENDING > 50 OR INTERVAL '1 second' WITH (priority = 'high');
CREATE ALERT damp ON readings WHERE metric = 'Humidity' PER room WHEN value > 60 PUBLISH TO 'alerts/damp/{room}';`}

// site is a target that is fed Open Smart Home, a stretch at a time.
type site struct {
	board.Target
	readings []rig.Reading
	sent     int
}

func newSite(t *testing.T, target board.Target) *site {
	return &site{Target: target, readings: rig.SmartHome(t)}
}

// feed sends at least so many further readings, going on until they have raised an alert, and returns how many they raised.
func (s *site) feed(t *testing.T, least int) (raised int) {
	t.Helper()
	damp, end := map[string]bool{}, 0
	// It ends between two seconds, so that a time tells DuckDB which rows were sent.
	for ; end < s.sent+least || raised == 0 || s.readings[end].Unix == s.readings[end-1].Unix; end++ {
		if r := s.readings[end]; r.Metric == "Humidity" {
			if r.Value > 60 && !damp[r.Room] && end >= s.sent {
				raised++
			}
			damp[r.Room] = r.Value > 60
		}
	}
	device := rig.Dial(t, s.Broker())
	alerts := device.WatchAlerts()
	rig.Must(t, device.Send(slices.Values(rig.AsJSON(s.readings[s.sent:end]))))
	s.sent = end
	rig.Wait(t, "the alerts", func() bool { return alerts.Count("damp", "firing") >= raised })
	equal(t, "alerts", alerts.Count("damp", "firing"), raised)
	return raised
}

// source is DuckDB's own reading of what was sent.
func (s *site) source(t *testing.T) string {
	return fmt.Sprintf("(FROM %s WHERE ts < to_timestamp(%d))", rig.SmartHomeSource(t), s.readings[s.sent].Unix)
}

// requireSynced syncs, and has DuckDB compare the Parquet with the source files.
func (s *site) requireSynced(t *testing.T) {
	t.Helper()
	synced := syncAndFetch(t, s)
	rig.SameRows(t, "synced rows", "room, metric, ts, value", synced("readings"), s.source(t))
	rig.SameHourly(t, "the synced view", synced("hourly"), rig.Hourly(s.source(t)))
}

// syncAndFetch copies a target's upstream here, and returns a way to name its relations to DuckDB.
func syncAndFetch(t *testing.T, target board.Target) func(relation string) string {
	t.Helper()
	archive, err := base64.StdEncoding.DecodeString(target.Run(t, `crocoedge sync >&2; cd "$UPSTREAM"; tar -cf - . | base64`))
	rig.Must(t, err)
	dir := t.TempDir()
	board.Finish(t, "tar", "-xf", rig.Write(t, "upstream.tar", string(archive)), "--no-same-owner", "-C", dir)
	return func(relation string) string {
		return "read_parquet(" + rig.Quote(filepath.Join(dir, relation, "**/*.parquet")) + ", union_by_name = true)"
	}
}

type status struct {
	rig.Status
	Power struct {
		Tier          string
		Percent       float64
		ExternalPower bool `json:"external_power"`
	}
}

func statusOf(t *testing.T, target board.Target) (s status) {
	t.Helper()
	rig.Must(t, json.Unmarshal([]byte(target.Run(t, "crocoedge status --format json")), &s))
	equal(t, "the agent runs", s.Running, true)
	equal(t, "the store's losses", strings.Join(s.Store.Lost, "; "), "")
	return s
}

func waitFor(t *testing.T, target board.Target, what string, done func(status) bool) (s status) {
	t.Helper()
	board.Wait(t, what, func() bool {
		time.Sleep(500 * time.Millisecond) // Each look starts a program there.
		s = statusOf(t, target)
		return done(s)
	})
	return s
}
