package core_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

func meanView(name, clauses string) string {
	return "CREATE MATERIALIZED VIEW " + name + " AS SELECT room, avg(temp) AS mean FROM readings GROUP BY room " + clauses + ";"
}

func (g *gateway) pending(view string) int64 { return g.status().Views[view].PendingRows }

func TestRefreshConditions(t *testing.T) {
	g := newGateway(t, readings+meanView("timed", "REFRESH WHEN INTERVAL '10 minutes'")+meanView("counted", "REFRESH WHEN PENDING > 2")+
		meanView("bothx", "REFRESH WHEN PENDING > 1 AND INTERVAL '5 minutes'")+meanView("asked", ""))
	g.measure("x", 1)
	g.wait(9 * time.Minute)
	want(t, "AND with one row", g.pending("bothx"), 1)
	g.measure("x", 1)
	want(t, "AND with two", g.pending("bothx"), 0)
	want(t, "PENDING with two", g.pending("counted"), 2)
	g.restart()
	want(t, "INTERVAL after nine minutes", g.pending("timed"), 2)
	g.wait(time.Minute)
	want(t, "INTERVAL after ten, across a restart", g.pending("timed"), 0)
	g.measure("x", 1)
	want(t, "PENDING with three", g.pending("counted"), 0)
	want(t, "no condition", g.status().Views["asked"].WaitingFor, "a query or an upload")
}

func TestBlocksStayUndecodedWithinTolerance(t *testing.T) {
	g := newGateway(t, readings+meanView("v", "REFRESH WHEN CHANGE(mean) > 1"))
	g.send("x", g.block(0, 20, 20))
	for seq := range uint64(10) {
		g.send("x", g.block(1+seq, 19.5, 21))
	}
	g.restart()
	want(t, "exact", g.query("SELECT * FROM v", core.Stale).Exact, false)
	want(t, "decoded while the mean is steady", g.status().Streams["readings"].BlocksDecoded, 1)
	g.send("x", g.block(11, 40, 40))
	want(t, "decoded once it moves", g.status().Streams["readings"].BlocksDecoded, 12)
	want(t, "pending", g.pending("v"), 0)
}

func TestTiers(t *testing.T) {
	g := newGateway(t, readings+meanView("normal", "REFRESH WHEN PENDING > 0")+meanView("urgent", "REFRESH WHEN PENDING > 0 WITH (priority = 'high')"))
	g.charge(5)
	g.measure("x", 1)
	g.wait(48 * time.Hour)
	g.charge(12)
	g.restart()
	status := g.status()
	want(t, "tier just above its entry, across a restart", status.Power.Tier, "critical")
	want(t, "critical: refreshes and uploads", status.Views["urgent"].Refreshes+status.Upstream.Uploads, 0)
	want(t, "says why", strings.Contains(status.Views["urgent"].WaitingFor, "critical"), true)
	want(t, "default answer is exact", g.query("SELECT * FROM normal", core.ByTier).Exact, false)

	g.charge(20)
	want(t, "low: urgent pending", g.pending("urgent"), 0)
	want(t, "low: normal pending", g.pending("normal"), 1)
	want(t, "low: the daily upload", len(g.upstreamFiles("readings")), 1)
	g.measure("x", 2)
	g.wait(23 * time.Hour)
	want(t, "low: no second that day", len(g.upstreamFiles("readings")), 1)

	g.charge(50)
	want(t, "saving: normal pending", g.pending("normal"), 0)
	g.measure("x", 3)
	g.wait(3 * time.Hour)
	want(t, "saving: files after three intervals", len(g.upstreamFiles("readings")), 2)
	g.wait(time.Hour)
	want(t, "saving: files after four", len(g.upstreamFiles("readings")), 3)
}

func TestBusyCPUPostponesForABoundedTime(t *testing.T) {
	g := newGateway(t, readings+meanView("normal", "REFRESH WHEN PENDING > 0")+meanView("urgent", "REFRESH WHEN PENDING > 0 WITH (priority = 'high')"))
	g.load = func() powerpolicy.Load { return powerpolicy.Load{BusyPercent: 99} }
	g.restart()
	g.measure("x", 1)
	g.wait(29 * time.Second)
	want(t, "urgent pending", g.pending("urgent"), 0)
	want(t, "normal waits for", g.status().Views["normal"].WaitingFor, "the CPU, which is busy")
	g.wait(time.Second)
	want(t, "normal pending after power.busy_wait", g.pending("normal"), 0)
}

func TestEagerRefreshesOnEveryMessage(t *testing.T) {
	g := newGateway(t, readings+meanView("v", ""), "maintenance.mode=eager")
	for range 5 {
		g.measure("x", 1)
	}
	want(t, "refreshes", g.status().Views["v"].Refreshes, 5)
}

func TestUploadRecoversByItself(t *testing.T) {
	g := newGateway(t, readings)
	obstacle := filepath.Join(g.dir, "up")
	g.check(os.WriteFile(obstacle, nil, 0o644))
	g.measure("x", 1)
	g.wait(2 * time.Hour)
	if up := g.status().Upstream; up.LastError == "" || up.PendingBytes == 0 || g.Sync(t.Context()) == nil {
		t.Errorf("with a file in the directory's place: %+v", up)
	}
	g.check(os.Remove(obstacle))
	g.wait(20 * time.Minute)
	if up := g.status().Upstream; up.LastError != "" || up.PendingBytes != 0 || up.Uploads != 1 {
		t.Errorf("once it is gone: %+v", up)
	}
}
