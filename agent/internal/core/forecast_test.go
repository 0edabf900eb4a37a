package core_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
)

// trickle reports so many rows at the start of each minute.
func (b *board) trickle(minutes, rows int) {
	for range minutes {
		for range rows {
			b.report("x", 20)
		}
		b.wait(time.Minute)
	}
}

func (b *board) wantRate(what, source string, rows float64) {
	b.t.Helper()
	if got := b.Core.Forecast(source, time.Minute).Rows; math.Abs(got-rows) > rows/8 {
		b.t.Errorf("%s: %.2f rows a minute, want %g", what, got, rows)
	}
}

func TestTheForecastIsNotMisled(t *testing.T) {
	b := newBoard(t, readings, noon, true)
	want(t, "known at first", b.Core.Forecast("readings", time.Hour).Known, false)
	b.trickle(20, 3)
	b.wantRate("learned", "readings", 3)

	b.check(b.Core.Close())
	b.reboot(aDay, b.now.Wall+aDay.Microseconds(), true)
	b.wantRate("after a day switched off", "readings", 3)
	b.trickle(2, 100)
	b.trickle(1, 3)
	b.wantRate("after the backlog", "readings", 3)

	b.Core.SetSubscribed(false, nil)
	b.wait(aDay)
	b.Core.SetSubscribed(true, nil)
	b.trickle(1, 100)
	b.trickle(1, 3)
	b.wantRate("after a day without the broker", "readings", 3)

	b.trickle(4, 24)
	b.wantRate("a real rise", "readings", 6.2)
}

func TestAnUntrustedClockTeachesNoDailyPattern(t *testing.T) {
	for _, trusted := range []bool{true, false} {
		b := newBoard(t, readings, noon, trusted)
		b.trickle(60, 1)
		b.wait(23 * time.Hour)
		b.synchronise()
		b.wantRate(fmt.Sprint("at noon, trusted ", trusted), "readings", map[bool]float64{true: 1, false: 1.0 / 26}[trusted])
	}
}

func TestTheForecastHasDeletesAndDeclarations(t *testing.T) {
	b := newBoard(t, readings+`CREATE TABLE limits (room TEXT PRIMARY KEY, x DOUBLE);
		CREATE CONSTRAINT one_room ON readings WHERE room = 'x' AT MOST 1 ROWS PER INTERVAL '1 day';
		CREATE CONSTRAINT all_rooms ON readings AT MOST 120 ROWS PER INTERVAL '1 hour';`, noon, true)
	b.wantRate("declared", "readings", 2)
	b.query("INSERT INTO limits VALUES ('a', 1), ('b', 1), ('c', 1)", core.Fresh)
	b.query("DELETE FROM limits WHERE room = 'a'", core.Fresh)
	b.wait(time.Minute)
	f := b.Core.Forecast("limits", time.Hour)
	want(t, "share of deletes", math.Round(100*f.Deletes/f.Rows), 25)
}
