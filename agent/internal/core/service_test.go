package core_test

import (
	"testing"
	"time"
)

func TestADeadlineThatPassesUnseenIsPutDownToSleep(t *testing.T) {
	g := newGateway(t, readings+meanView("v", "REFRESH WHEN INTERVAL '10 minutes'"), "upstream.url=")
	g.measure("x", 1)
	now := g.Now()
	now.Mono, now.Wall = now.Mono+time.Hour, now.Wall+time.Hour.Microseconds()
	g.Core.Advance(now)
	g.Core.Settle()
	v := g.status().Views["v"]
	want(t, "missed", v.MissedDeadlines, 1)
	want(t, "cause", v.MissedBecause, "the gateway being asleep or held up")
}
