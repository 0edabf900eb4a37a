package core_test

import (
	"strings"
	"testing"
	"time"
)

func TestARefusedFileHoldsUpNoOther(t *testing.T) {
	for forbidden, sent := range map[string][2]int{"by_day/": {8, 0}, "readings/dt=2026-03-01/": {7, 8}, "readings/": {0, 8}} {
		g, l := newLinked(t, readings+countsByDay, "upstream.interval=24h")
		l.forbidden = forbidden
		g.measure("a", -1)
		for day := range 7 {
			g.wait(24 * time.Hour)
			g.measure("a", day)
		}
		g.wait(24 * time.Hour)
		want(t, forbidden+": rows, and the view's count", [2]int{g.sentTemps()[0], int(g.sentCount("by_day"))}, sent)
		want(t, "the refusal is shown", strings.Contains(g.status().Upstream.LastError, "forbidden"), true)
		want(t, "few rows are written out", len(g.spooled("*.readings")) <= 3, true)
		l.forbidden = ""
		g.wait(24 * time.Hour)
		want(t, "once it is let in", [2]int{g.sentTemps()[0], int(g.sentCount("by_day"))}, [2]int{8, 8})
		want(t, "the error then", g.status().Upstream.LastError, "")
	}
}

func TestASyncPassesARefusedFileAndFails(t *testing.T) {
	g, l := newLinked(t, readings+countsByDay)
	l.forbidden = "by_day/"
	g.measure("a", 1)
	want(t, "sync fails", g.Sync(t.Context()) != nil, true)
	want(t, "rows", g.sentTemps()[0], 1)
}
