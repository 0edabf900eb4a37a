package core_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/mqtt"
)

func TestOverviewListsFiringKeysAndCountsWork(t *testing.T) {
	g := newGateway(t, readings+`
CREATE MATERIALIZED VIEW v AS SELECT room, avg(temp) AS mean FROM readings GROUP BY room;
CREATE ALERT hot ON readings PER room WHEN temp > 30 PUBLISH TO 'a';
CREATE ALERT hotter ON readings PER room WHEN temp > 58 PUBLISH TO 'b';`, "upstream.url=none")
	g.measure("r00", 1)
	g.restart()
	for i := range 30 {
		g.measure(fmt.Sprintf("r%02d", 29-i), 60-i)
	}
	g.send("r00", "{")
	g.rows("SELECT * FROM v")
	o := g.Core.Overview()
	want(t, "hotter", fmt.Sprintf("%s", o.Firing["hotter"]), `[{"room":"r28"} {"room":"r29"}]`)
	want(t, "hot", fmt.Sprintf("%d %s", len(o.Firing["hot"]), o.Firing["hot"][23]), `24 {"room":"r23"}`)
	want(t, "columns", fmt.Sprint(o.Columns["v"]), "[{room TEXT true} {mean DOUBLE false}]")
	want(t, "refreshes and eager ones", fmt.Sprint(o.Work.Refreshes, o.Work.Eager), "1 30")
}

func TestLastSeenOutlivesARestartAndIgnoresReplays(t *testing.T) {
	g := newGateway(t, readings)
	g.measure("a", 1)
	g.wait(time.Hour)
	g.restart()
	g.deliver(mqtt.Message{Topic: "s/a", Payload: []byte(`{"temp":2}`), Retained: true, QoS: 1})
	want(t, "topics", fmt.Sprint(g.Core.Overview().Topics), fmt.Sprintf("[{s/a %d}]", noon/1e6))
}

func TestBatteryTrailIsBounded(t *testing.T) {
	g := newGateway(t, readings, "upstream.url=none")
	for i := range 1000 {
		g.wait(5 * time.Minute)
		g.charge(float64(70 + i%30))
	}
	o := g.Core.Overview()
	span := o.Now.Sub(time.UnixMilli(o.Charge[0].At))
	if n := len(o.Charge); n > 360 || n < 100 || span < 47*time.Hour || span > 49*time.Hour || *o.Charge[n-1].Percent != 79 {
		t.Errorf("%d entries over %s, ending at %v", n, span, *o.Charge[n-1].Percent)
	}
}

func TestNotRecordingNamesItsCause(t *testing.T) {
	g := newGateway(t, readings)
	want(t, "subscribed", g.Core.NotRecording(), "")
	g.Core.SetSubscribed(false, errors.New("refused"))
	want(t, "away", g.Core.NotRecording(), "the broker is away: refused")
	g.Core.SetSubscribed(true, nil)
	g.kill()
	g.Core.Receive(&mqtt.Message{Topic: "s/a", Payload: []byte(`{"temp":2}`)})
	if err := g.Core.Commit(); err == nil || !strings.HasPrefix(g.Core.NotRecording(), "commits fail: ") {
		t.Errorf("after a commit that gave %v: %q", err, g.Core.NotRecording())
	}
}
