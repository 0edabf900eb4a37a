//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const (
	windowLength = 10 * time.Second
	// lastWindowWithin allows for a window to close, and then for a flush at the same interval.
	lastWindowWithin = 2*windowLength + 3*time.Second
)

// trial is one run of a contender, with a broker of its own.
type trial struct {
	contender
	*rig.Process
	b       *bench
	broker  *rig.Broker
	feed    *rig.Feed
	answers *answers
	w       *telemetry
	start   func() *rig.Process
	// agent is set for crocoedge.
	agent *rig.Agent
	marks int
	// readAt is when it had read all that was sent.
	readAt time.Time
}

// newTrial starts a contender, after the wrapper if there is one, and waits until it reads.
func newTrial(b *bench, c contender, mosquitto string, w *telemetry, wrapper ...string) *trial {
	t := &trial{contender: c, b: b, broker: rig.NewBroker(b, mosquitto).Start(), w: w}
	t.feed, t.answers = rig.NewFeed(b, t.broker.Port), newAnswers(rig.Dial(b, t.broker.URL()))
	start := c.prepare(t, c.program)
	t.start = func() *rig.Process { return start(slices.Clone(wrapper)) }
	t.launch()
	return t
}

func (t *trial) launch() {
	t.Process = t.start()
	giveUp := time.Now().Add(30 * time.Second)
	t.WaitUntil(t.name+" to raise an alert", func() bool {
		if time.Now().After(giveUp) {
			t.b.Fatalf("%s raises no alert:\n%s", t.name, t.Log())
		}
		mark := t.mark()
		time.Sleep(200 * time.Millisecond)
		_, came := t.answers.marked(mark)
		return came
	})
}

// mark sends a hot reading from a new device, and returns its name.
func (t *trial) mark() string {
	t.marks++
	device := fmt.Sprint(markPrefix, t.marks)
	t.feed.Send([]rig.Message{{Topic: "sensors/" + device + "/env", Payload: []byte(`{"temp":99,"seq":-1}`)}}, 0, nil)
	return device
}

func (t *trial) make(n int) []rig.Message { return slices.Collect(t.w.next(n)) }

// send returns once the broker has the messages.
func (t *trial) send(messages []rig.Message, perSecond int) {
	t.feed.Send(messages, perSecond, t.answers.noteSent)
}

// awaitMark waits until the contender has read up to a mark.
func (t *trial) awaitMark(mark string) {
	t.WaitUntil(t.name+" to read all", func() (came bool) {
		t.readAt, came = t.answers.marked(mark)
		return came
	})
}

// finish waits for the last window, ends the contender, and returns what it got wrong.
func (t *trial) finish() faults {
	f := t.answers.compare(t.b, t.name != bare)
	for ; f.missing+f.alertsMissing > 0 && time.Since(t.readAt) < lastWindowWithin; f = t.answers.compare(t.b, t.name != bare) {
		time.Sleep(500 * time.Millisecond)
	}
	if t.isOurs() {
		if f != (faults{}) {
			t.b.Fatalf("%s: %v", t.name, f)
		}
		t.agent.Sync()
		t.w.checkReadings(t.b, "(FROM "+t.agent.Synced("readings")+" WHERE seq >= 0)")
	}
	t.Kill()
	t.broker.Kill()
	return f
}

func (f faults) String() (text string) {
	for _, part := range []struct {
		count int
		what  string
	}{
		{f.missing, "readings missing"}, {f.doubled, "readings doubled"}, {f.wrong, "devices wrong"},
		{f.alertsMissing, "alerts missing"}, {f.alertsStray, "alerts too many"},
	} {
		if part.count > 0 {
			text += fmt.Sprintf(", %d %s", part.count, part.what)
		}
	}
	if text == "" {
		return "right"
	}
	return text[len(", "):]
}

// liveTelemetry is dated from now, since a view with a retention leaves out old readings. Five a second are hot, at any rate.
func liveTelemetry(perSecond int) *telemetry {
	w := newTelemetry()
	w.perSecond, w.hotEvery, w.start = perSecond, perSecond/5, time.Now().UTC()
	return w
}
