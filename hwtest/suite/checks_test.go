//go:build hwtest && linux

package suite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/board"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// These checks hold for every target.

func (s *site) sensorData(t *testing.T) string {
	raised := s.feed(t, 3000)
	s.requireSynced(t)
	return fmt.Sprintf("%d readings, %d alerts; rows and an hourly view in Parquet equal DuckDB's", s.sent, raised)
}

func (s *site) crash(t *testing.T) string {
	s.feed(t, 100)
	s.Crash(t)
	equal(t, "rows", statusOf(t, s).Streams["readings"].Rows, s.sent)
	return fmt.Sprintf("all %d rows are there after kill -9", s.sent)
}

func (s *site) battery(t *testing.T) string {
	var seen []string
	set := func(percent int, externalPower bool, tier string) status {
		t.Helper()
		s.SetBattery(t, percent, externalPower)
		now := waitFor(t, s, fmt.Sprintf("a level of %d%%", percent), func(now status) bool {
			return now.Power.Percent == float64(percent) && now.Power.ExternalPower == externalPower
		})
		equal(t, fmt.Sprintf("the tier at %d%%", percent), now.Power.Tier, tier)
		seen = append(seen, fmt.Sprintf("%d%% %s", percent, tier))
		return now
	}
	caughtUp := func(view string) status {
		t.Helper()
		return waitFor(t, s, view+" to catch up", func(now status) bool { return now.Views[view].PendingRows == 0 })
	}
	requireStopped := func(view string, before, now status, pending int) {
		t.Helper()
		equal(t, "refreshes of "+view, now.Views[view].Refreshes, before.Views[view].Refreshes)
		equal(t, "pending rows of "+view, now.Views[view].PendingRows, pending)
		equal(t, view+" waits for power", strings.Contains(now.Views[view].WaitingFor, "power"), true)
	}

	set(90, false, "full")
	set(50, false, "saving")
	s.feed(t, 100)
	caughtUp("hourly")

	low, sentAtLow := set(20, false, "low"), s.sent
	s.feed(t, 100)
	requireStopped("hourly", low, caughtUp("urgent"), s.sent-sentAtLow)

	critical, sentAtCritical := set(5, false, "critical"), s.sent
	s.feed(t, 100)
	// A tier is left only 5 points above its entry.
	flat := set(12, false, "critical")
	requireStopped("hourly", low, flat, s.sent-sentAtLow)
	requireStopped("urgent", critical, flat, s.sent-sentAtCritical)

	// No command asks for a refresh from here until the views have been compared.
	set(40, false, "saving")
	caughtUp("urgent")
	caughtUp("hourly")
	answer := s.Run(t, "crocoedge query --stale --format csv "+board.Quote("SELECT * FROM hourly"))
	rig.SameHourly(t, "the view", "read_csv("+rig.Quote(rig.Write(t, "hourly.csv", answer))+", sample_size = -1)", rig.Hourly(s.source(t)))
	set(45, true, "full")
	s.requireSynced(t)
	return fmt.Sprintf("%s on mains; alerts went on, and %d rows waited and were caught up", strings.Join(seen, ", "), s.sent-sentAtLow)
}

func (s *site) checkAll(t *testing.T) {
	check(t, "sensor data", s.sensorData)
	check(t, "crash", s.crash)
	check(t, "battery", s.battery)
}

func TestLocal(t *testing.T) {
	t.Parallel()
	newSite(t, board.Local(t, home)).checkAll(t)
}
