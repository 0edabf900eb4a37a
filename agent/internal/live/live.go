// Package live drives a core with the real clock, broker, battery and upstream.
package live

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/cores"
	"github.com/crocoedge/crocoedge/mqtt"
)

const (
	// publishWindow is how much of the outbox is read at a time, and publishWindows how often in a round.
	publishWindow, publishWindows = 64, 16
	// longWork is how long jobs run before they are given a second core.
	longWork = 2 * time.Millisecond
)

// Loop is the one goroutine that touches the core. Every other hands it a function to run.
type Loop struct {
	core  *core.Core
	clock *clock.System
	calls chan func()
	// stopping is closed when no more calls are taken.
	stopping chan struct{}
	// stopped is closed when no more outcomes can come.
	stopped chan struct{}
	helpers sync.WaitGroup

	link       *mqtt.Link
	onReady    func()
	subscribed bool
	// leftMessages says that the link may hold messages for which the core had no room.
	leftMessages bool
	// heldSince is when a sender began to wait for a commit, and busySince when jobs began to run, or 0.
	heldSince, busySince time.Duration
	// published is the last sequence number of the outbox that the link has.
	published uint64
	// unconfirmed has the sequence number, or 0 for a notice, of each publication after the first confirmed.
	unconfirmed []uint64
	confirmed   uint64
	routes      []*route
	sending     chan *core.Transfer
	transfers   int
	endTransfer context.CancelFunc
	// alone is set for an agent with no broker.
	alone   bool
	renewal *renewal
	// broken is why the core cannot be used any more.
	broken    error
	resumed   chan struct{}
	lateHooks lateHooks
}

// New returns a loop that only answers requests until it is given more to watch.
func New(c *core.Core, systemClock *clock.System) *Loop {
	return &Loop{
		core: c, clock: systemClock, calls: make(chan func()), stopping: make(chan struct{}), stopped: make(chan struct{}),
		sending: make(chan *core.Transfer, 1), resumed: make(chan struct{}, 1),
	}
}

// Listen makes the loop take messages from a link, which Run closes. onReady is called each time it becomes subscribed.
func (l *Loop) Listen(link *mqtt.Link, onReady func()) {
	l.link, l.onReady = link, onReady
	l.core.SetReceipts(link)
}

// Alone is for an agent with no broker. What it would publish there is dropped.
func (l *Loop) Alone() {
	l.alone = true
	l.core.SetSubscribed(true, nil)
}

// call runs f on the loop. It returns false, without running it, if the loop has stopped.
func (l *Loop) call(f func()) bool {
	select {
	case l.calls <- f:
		return true
	case <-l.stopping:
		return false
	}
}

// Run drives the core until ctx ends, then closes it.
func (l *Loop) Run(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	armedFor := time.Duration(0)
	// The timer stands still in suspend, so a resume must set it anew.
	if stop, err := l.clock.Watch(func() { l.call(func() { armedFor = 0; l.noteResume() }) }); err != nil {
		l.core.ClockUnwatched(err)
	} else {
		defer stop()
	}
	noWait := make(chan time.Time)
	close(noWait)
	alreadyArrived := make(chan struct{})
	close(alreadyArrived)
	for ctx.Err() == nil {
		wake := timer.C
		if worked := l.round(ctx); l.broken != nil {
			return l.abort()
		} else if worked {
			wake = noWait
		} else if deadline := l.deadline(); deadline != armedFor {
			armedFor = deadline
			timer.Reset(deadline - l.clock.Now().Mono)
		}
		var arrived <-chan struct{}
		if l.link != nil {
			arrived = l.link.Ready()
		}
		if l.leftMessages && !l.core.Full() {
			arrived = alreadyArrived
		}
		select {
		case <-arrived:
			l.core.Advance(l.clock.Now())
			if l.leftMessages = l.core.Full(); l.leftMessages {
				l.hear(l.link.TakeNews())
			} else {
				l.hear(l.link.Take())
			}
		case f := <-l.calls:
			l.core.Advance(l.clock.Now())
			f()
		case t := <-l.sending:
			l.transfers--
			l.core.Transferred(t)
		case <-wake:
			armedFor = 0
		case <-ctx.Done():
		}
	}
	return l.stop()
}

// round does what the last event calls for, and one slice of long work. It reports whether there was any.
func (l *Loop) round(ctx context.Context) bool {
	l.core.Advance(l.clock.Now())
	l.core.Settle()
	if l.core.CommitDue() {
		_ = l.core.Commit() // The core logs a failure, and sets the time of the next try.
		if l.heldSince > 0 {
			now := l.clock.Now()
			l.core.Advance(now)
			l.core.NoteHeldBack(now.Mono - l.heldSince)
			l.heldSince = 0
		}
		l.core.Settle()
	}
	l.publish()
	l.feedCouriers()
	l.startHooks()
	worked := l.core.Work()
	l.noteWork(worked)
	if t := l.core.TakeTransfer(); t != nil {
		l.transfers++
		ctx, end := context.WithCancel(ctx)
		l.endTransfer = end
		l.helpers.Go(func() {
			defer end()
			t.Run(ctx)
			l.sending <- t
		})
	}
	return l.planRenewal() || worked
}

func (l *Loop) noteWork(worked bool) {
	if !worked {
		l.busySince = 0
		cores.SetBusy(false)
	} else if now := l.clock.Now().Mono; l.busySince == 0 {
		l.busySince = now
	} else if now-l.busySince >= longWork {
		cores.SetBusy(true)
	}
}

func (l *Loop) hear(in mqtt.Intake) {
	if in.Urgent && l.heldSince == 0 {
		l.heldSince = l.clock.Now().Mono
	}
	l.core.SetSubscribed(in.Subscribed, in.Err)
	if in.Subscribed && !l.subscribed {
		l.core.Output(config.LocalOutput).Reconnected()
		l.onReady()
	}
	l.subscribed = in.Subscribed
	for i := range in.Messages {
		l.core.Receive(&in.Messages[i])
	}
	l.confirm(in.Published)
	if in.Urgent {
		l.core.CommitWithin(0)
	} else if in.CommitWithin > 0 {
		l.core.CommitWithin(in.CommitWithin)
	}
}

// publish hands the link as much of the outbox as it will take. Its confirmations bring the loop back for more.
func (l *Loop) publish() {
	if l.alone {
		l.dropPublications()
	}
	if l.link == nil {
		return
	}
	l.core.SendNotices(l.send)
	if l.subscribed {
		l.core.Output(config.LocalOutput).SendRetained(l.send)
		l.core.SendDiscovery(l.send)
	}
	for range publishWindows {
		waiting := l.core.Outbox(l.published, publishWindow)
		for _, m := range waiting {
			if !l.send(m) {
				return
			}
			l.published = m.Seq
		}
		if len(waiting) < publishWindow {
			return
		}
	}
}

func (l *Loop) dropPublications() {
	l.core.SendNotices(func(deltastore.Outgoing) bool { return true })
	for waiting := l.core.Outbox(0, publishWindow); len(waiting) > 0; waiting = l.core.Outbox(0, publishWindow) {
		l.core.Delivered(waiting[len(waiting)-1].Seq)
	}
}

func (l *Loop) send(m deltastore.Outgoing) bool {
	taken := l.link.Publish(l.confirmed+uint64(len(l.unconfirmed))+1, m.Topic, m.Payload, m.Retain)
	if taken {
		l.unconfirmed = append(l.unconfirmed, m.Seq)
	}
	return taken
}

// confirm takes the ids of publications that the broker has, which come in order.
func (l *Loop) confirm(ids []uint64) {
	if len(ids) == 0 {
		return
	}
	if through := slices.Max(l.unconfirmed[:len(ids)]); through > 0 {
		l.core.Delivered(through)
	}
	l.unconfirmed, l.confirmed = slices.Delete(l.unconfirmed, 0, len(ids)), l.confirmed+uint64(len(ids))
}

// stop acknowledges what has been received and publishes what is due, before the slower work of closing the core.
func (l *Loop) stop() error {
	close(l.stopping)
	defer close(l.stopped)
	l.stopCouriers()
	l.core.Advance(l.clock.Now())
	if l.link != nil {
		l.hear(l.link.Take())
		_ = l.core.Commit() // Close tries again, and reports.
		l.publish()
		_ = l.link.Close()
		// Messages in this last intake were never acknowledged, and the memo must not cover them.
		l.core.SetReceipts(nil)
		l.confirm(l.link.Take().Published)
	}
	l.helpers.Wait()
	l.hearLastReports()
	if l.transfers > 0 {
		l.core.Transferred(<-l.sending)
	}
	l.runLastHook()
	return l.core.Close()
}
