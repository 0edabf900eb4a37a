package planner

import (
	"math"
	"testing"
	"time"
)

const hourMicros = int64(time.Hour / time.Microsecond)

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s is %.4g, want %.4g within %g%%", what, got, want, 100*share)
	}
}

func learn(a *Arrivals, days int, rowsAt func(minute int) (rows, deletes int64)) {
	for minute := range days * 24 * 60 {
		rows, deletes := rowsAt(minute % (24 * 60))
		a.Observe(Observation{int64(minute) * hourMicros / 60, true, Tick, rows, deletes})
	}
}

func officeHours(minute int) (rows, deletes int64) {
	if minute/60 >= 8 && minute/60 < 16 {
		return 40, 10
	}
	return 0, 0
}

func TestForecastFollowsTheDay(t *testing.T) {
	var a Arrivals
	learn(&a, 3, officeHours)
	busy, night := a.Forecast(9*hourMicros, true, time.Hour), a.Forecast(-2*hourMicros, true, 10*time.Minute)
	near(t, "a busy hour", busy.Rows, 2400, 0.01)
	near(t, "its deletes", busy.Deletes, 600, 0.01)
	if busy.Chance < 0.99 || night.Chance > 0.05 || night.Rows > 1 {
		t.Errorf("by day %+v, by night %+v", busy, night)
	}
	near(t, "07:30 to 08:30", a.Forecast(15*hourMicros/2, true, time.Hour).Rows, 1200, 0.01)
	near(t, "ten days", a.Forecast(0, true, 240*time.Hour).Rows, 192000, 0.01)
	near(t, "an hour with no date", a.Forecast(9*hourMicros, false, time.Hour).Rows, 800, 0.02)

	learn(&a, 20, func(int) (int64, int64) { return 5, 0 })
	near(t, "the hour after a change of habit", a.Forecast(9*hourMicros, true, time.Hour).Rows, 300, 0.06)
}

func TestBurstsRaiseThePeakAndLowerTheChance(t *testing.T) {
	var steady, bursty Arrivals
	learn(&steady, 1, func(int) (int64, int64) { return 10, 0 })
	learn(&bursty, 1, func(minute int) (int64, int64) { return 300 * int64(minute%30/29), 0 })
	s, b := steady.Forecast(0, true, 5*time.Minute), bursty.Forecast(0, true, 5*time.Minute)
	near(t, "the bursty mean", b.Rows, s.Rows, 0.1)
	near(t, "the steady peak", s.Peak, 50, 0.01)
	near(t, "the chance of a burst", b.Chance, 5.0/30, 0.1)
	if b.Peak < 300 {
		t.Errorf("a peak of %g does not cover one burst", b.Peak)
	}
}

func TestADeclaredRateCountsOnlyWhereItIsTighter(t *testing.T) {
	learned := Forecast{Rows: 100, Deletes: 10, Peak: 400, Chance: 1, Known: true}
	if got := learned.Limit(1000, time.Hour, time.Hour); got != learned {
		t.Errorf("a loose limit gave %+v", got)
	}
	if got, want := learned.Limit(50, time.Hour, time.Hour), (Forecast{50, 5, 100, 1, true, true}); got != want {
		t.Errorf("a tight limit gave %+v", got)
	}
	if got := new(Arrivals).Forecast(0, true, time.Hour).Limit(60, time.Minute, time.Hour); got.Rows != 3600 {
		t.Errorf("a limit and no history gave %+v", got)
	}
}

func TestArrivalsAreStored(t *testing.T) {
	var a, b Arrivals
	learn(&a, 1, officeHours)
	stored := a.Append(nil)
	if err := b.Load(stored); err != nil {
		t.Fatal(err)
	}
	near(t, "the loaded forecast", b.Forecast(0, true, 12*time.Hour).Rows, a.Forecast(0, true, 12*time.Hour).Rows, 1e-6)
	for _, bad := range [][]byte{nil, stored[:9], append([]byte{2}, stored[1:]...), append([]byte{1, 255, 255, 255, 255}, stored[5:]...)} {
		if b.Load(bad) == nil {
			t.Errorf("%d bad bytes were read", len(bad))
		}
	}
}
