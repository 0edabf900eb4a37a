package core_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const aboveMean = `SELECT count(*) AS n, max(ts) AS last FROM readings WHERE temp > (SELECT avg(temp) FROM readings)`

func pacedView(query, latency string) string {
	return fmt.Sprintf(`%s CREATE MATERIALIZED VIEW v AS %s REFRESH WHEN INTERVAL '1 hour' WITH (latency = '%s', sync = false);`, readings, query, latency)
}

// swing sends 50 rows a minute, hot and cold by turns, so that the mean keeps crossing many rows.
func (b *board) swing(minutes int) {
	for minute := range minutes {
		temps := make([]float64, 50)
		for i := range temps {
			temps[i] = 20
		}
		temps[0] += float64(1-minute%2*2) * float64(min(minute+1, 2))
		b.send("x", b.block(uint64(b.wall/1e6), temps...))
		b.wait(time.Minute)
	}
}

func (b *board) pace() *report.PaceStatus { return b.status().Views["v"].Pace }

func TestALatencyLimitsTheWorkLeft(t *testing.T) {
	work := map[string]*report.PaceStatus{}
	for _, pace := range []string{"1", "auto"} {
		b := newBoard(t, pacedView("SELECT sum(temp) AS total FROM readings WHERE temp > 10", "10 percent"), noon, true, "maintenance.pace="+pace)
		b.swing(150)
		work[pace] = b.pace()
		want(t, "pending", b.status().Views["v"].PendingRows, 30*50)
		want(t, "refreshes", b.status().Views["v"].Refreshes, 2)
	}
	if batch, planned := work["1"], work["auto"]; planned.MostFinalWork > batch.MostFinalWork/10 || planned.Unreachable != "" || batch.EarlyRuns > 0 {
		t.Errorf("in one batch %+v, and as planned %+v", batch, planned)
	}
}

func TestTheAverageIsReleasedOnce(t *testing.T) {
	b := newBoard(t, pacedView(aboveMean, "50%"), noon, true)
	b.swing(90)
	explained := b.rows("EXPLAIN v")
	for _, part := range []string{"forecast: readings: 3000 rows in 1h", "pace 1: release aggregate avg", "ahead: ", "latency: 50% is within reach"} {
		if !strings.Contains(explained, part) || strings.Contains(explained, "pace 1: read") {
			t.Errorf("no %q in:\n%s", part, strings.ReplaceAll(explained, "; ", "\n"))
		}
	}
	want(t, "rows", b.rows("SELECT * FROM v"), b.rows(aboveMean))
}

func TestEarlyRunsWakeNoOneAndObeyTheTier(t *testing.T) {
	wakes := map[string]int{}
	for _, latency := range []string{"100%", "5%"} {
		b := newBoard(t, pacedView(aboveMean, latency), noon, true)
		b.swing(20)
		runs := b.pace().EarlyRuns
		want(t, "runs early at "+latency, runs > 0, latency == "5%")
		want(t, "a stale read", show(b.query("SELECT n FROM v", core.Stale).Rows), "0")
		wakes[latency] = b.wait(aDay)
		b.charge(20)
		b.swing(20)
		want(t, "early runs on a low battery", b.pace().EarlyRuns, runs)
	}
	want(t, "wakes", wakes["5%"], wakes["100%"])
}

func TestALatencyOutOfReachIsReported(t *testing.T) {
	b := newBoard(t, pacedView(aboveMean, "1 microsecond"), noon, true)
	b.swing(5)
	if cause := b.pace().Unreachable; !strings.HasPrefix(cause, "1µs is out of reach") || !strings.Contains(b.rows("EXPLAIN v"), cause) {
		t.Errorf("status says %q", cause)
	}
}

func TestSpellingsOfLatency(t *testing.T) {
	for text, wanted := range map[string]string{
		"200ms": "200ms", "2 Seconds": "2s", " 12.5 % ": "12.5%", "10 PERCENT": "10%",
		"0%": "above 0", "101%": "up to 100", fmt.Sprint(math.NaN(), "%"): "above 0", "soon": "a duration or a percentage", "0s": "longer than zero",
	} {
		schema, err := sql.Load([]sql.Source{{Name: "schema", Text: pacedView(aboveMean, text)}})
		if err == nil {
			want(t, text, schema.Views[0].Latency.String(), wanted)
		} else if !strings.Contains(err.Error(), wanted) || wanted[0] <= '9' {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestPowerToSpareRunsALargeViewAhead(t *testing.T) {
	for _, c := range []struct {
		percent, watts float64
		ahead          bool
	}{{90, 2, true}, {90, -1, false}, {50, 2, false}} {
		b := newBoard(t, readings+`CREATE MATERIALIZED VIEW v AS SELECT sum(temp) AS total FROM readings REFRESH WHEN INTERVAL '1 hour';`, noon, true)
		b.Core.SetPower(powerpolicy.Reading{Percent: &c.percent, BatteryWatts: &c.watts}, nil)
		for minute := range 12 {
			b.send("x", b.block(uint64(minute), slices.Repeat([]float64{2}, 1000)...))
			b.wait(time.Minute)
		}
		want(t, fmt.Sprint("ahead at ", c), b.pace() != nil && b.pace().EarlyRuns > 0, c.ahead)
		want(t, "pending", b.status().Views["v"].PendingRows, 12000)
		want(t, "the total", b.rows("SELECT * FROM v"), b.rows("SELECT sum(temp) FROM readings"))
	}
}
