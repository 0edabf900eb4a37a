package planner

import (
	"fmt"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestNextAtEqualsWatchingTheClock(t *testing.T) {
	for name, start := range map[string][]string{
		"Europe/Berlin": {"2026-03-27", "2026-10-23", "2040-12-29"}, "America/Santiago": {"2026-04-03", "2026-09-04"},
		"Australia/Lord_Howe": {"2026-04-03", "2026-10-02"}, "Pacific/Apia": {"2011-12-28"}, "UTC": {"2026-01-01"},
	} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, date := range start {
			for _, at := range []time.Duration{0, 135 * time.Minute, 3 * time.Hour, 1410 * time.Minute} {
				begin, _ := time.Parse(time.DateOnly, date)
				reached := func(now time.Time) int64 {
					_, offset := now.In(zone).Zone()
					return (now.Add(-at).Unix() + int64(offset)) / 86400
				}
				asked, most := []time.Time{begin}, reached(begin)
				for now := begin.Add(15 * time.Minute); now.Before(begin.AddDate(0, 0, 5)); now = now.Add(15 * time.Minute) {
					if reached(now) > most {
						for _, after := range asked {
							if got := NextAt(after, at, zone); !got.Equal(now) {
								t.Fatalf("%s, %s after %s: got %s, want %s", name, at, after, got.UTC(), now)
							}
						}
						asked, most = nil, reached(now)
					}
					asked = append(asked, now)
				}
			}
		}
	}
}

func TestPartiesKeepPrioritiesAndDeadlines(t *testing.T) {
	tasks := map[string]Urgency{
		"long": {Deadline: 100, Work: 50}, "tight": {Deadline: 10, Work: 2}, "quick": {Deadline: 20, Work: 3},
		"high": {High: true, Deadline: 500, Work: 1}, "lost": {Deadline: 0, Work: 1},
	}
	parties := Parties([]string{"long", "tight", "quick", "high", "lost"}, 0, func(name string) Urgency { return tasks[name] })
	if got := fmt.Sprint(parties); got != "[[high] [lost tight quick] [long]]" {
		t.Fatal(got)
	}
}
