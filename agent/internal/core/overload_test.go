package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/mqtt"
)

func TestStatusSaysOverloadedWhileSendersMostlyWait(t *testing.T) {
	g := newGateway(t, readings)
	hold := func(wait, ofEach time.Duration) {
		for range 10 * time.Second / ofEach {
			g.wait(ofEach)
			g.Core.NoteHeldBack(wait)
		}
	}
	expect := func(share float64, overloaded bool) {
		t.Helper()
		if got := g.status().Broker; got.Overloaded != overloaded || got.HeldBack < share-0.03 || got.HeldBack > share+0.03 {
			t.Errorf("held back %v, overloaded %v; want %v, %v", got.HeldBack, got.Overloaded, share, overloaded)
		}
	}
	hold(5*time.Millisecond, 50*time.Millisecond)
	expect(0.1, false)
	hold(45*time.Millisecond, 50*time.Millisecond)
	expect(0.9, true)
	g.wait(10 * time.Second)
	expect(0, false)
}

// A commit allocates, but no more for more messages.
func TestRecordingAMessageAllocatesNothing(t *testing.T) {
	g := newGateway(t, readings+`
		CREATE MATERIALIZED VIEW means AS SELECT room, avg(temp) AS mean FROM readings GROUP BY room REFRESH WHEN INTERVAL '1 hour';
		CREATE ALERT hot ON readings PER room WHEN temp > 80 PUBLISH TO 'alerts/{room}';`)
	messages := make([]mqtt.Message, 100)
	for i := range messages {
		messages[i] = mqtt.Message{Topic: fmt.Sprint("s/", i%20), Payload: fmt.Appendf(nil, `{"ts":%d,"temp":2%d.5}`, noon, i%10), QoS: 1}
	}
	batch := func() {
		for i := range messages {
			g.Core.Receive(&messages[i])
		}
		g.Core.Settle()
	}
	for range 30 {
		batch()
	}
	g.check(g.Core.Commit())
	if n := testing.AllocsPerRun(20, batch); n > 2 {
		t.Errorf("%v allocations for %d messages", n, len(messages))
	}
}
