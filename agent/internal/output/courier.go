package output

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/httpclient"
	"github.com/crocoedge/crocoedge/mqtt"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
	// lastRetryOnDemand is short so that a new alert leaves at once. The core holds older messages back for longer.
	lastRetryOnDemand = time.Second
	// longestRetryAfter bounds the wait that a webhook may ask for.
	longestRetryAfter = 5 * time.Minute
	// A connection that lasted stableAfter resets the back-off. A shorter one must not, or two
	// clients with one id would evict each other at full speed.
	stableAfter = 5 * time.Second
	// stopGrace is how long a stopping courier has to finish its messages and say goodbye.
	stopGrace = 2 * time.Second
)

// Report is a courier's news.
type Report struct {
	// Through is the number of the last message of the outbox that is settled, or 0.
	Through uint64
	Refused []Refusal
	// Problem is why nothing can be delivered, or nil.
	Problem error
	// Online says that a broker is connected, and Reconnected that this is news.
	Online, Reconnected bool
	// InUse says that the link is up, and Failed that a try has just failed.
	InUse, Failed bool
	// Ready asks for one call of Give.
	Ready bool
	// WireBytes have crossed the link since the last report.
	WireBytes int64
}

// Courier keeps one output's link, on a goroutine of its own, so that it holds up nothing else.
type Courier struct {
	Settings *config.Output
	carrier  carrier
	work     chan []deltastore.Outgoing

	// The rest belongs to Run.
	tell     func(Report)
	stopping <-chan struct{}
	awake    bool
	wokeAt   time.Time
	// usedAt is when the link last carried anything, and neededAt when that was from the outbox.
	usedAt, neededAt time.Time
	problem          error
	failures         int
	reportedBytes    int64
}

// Give answers a report that was Ready. A message with Seq 0 is not from the outbox: it wakes no link, and may be dropped.
func (c *Courier) Give(messages []deltastore.Outgoing) { c.work <- messages }

// Run delivers until stopping is closed.
func (c *Courier) Run(stopping <-chan struct{}, tell func(Report)) {
	c.stopping, c.tell = stopping, tell
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-stopping
		time.AfterFunc(stopGrace, cancel)
	}()
	c.report(Report{Ready: true})
	for !c.stopped() {
		if !c.awake && !c.Settings.OnDemand {
			if err := c.wake(ctx); err != nil {
				c.backOff(ctx, err)
				continue
			}
		}
		select {
		case messages := <-c.work:
			c.deliver(ctx, messages)
		case <-c.carrier.ended():
			c.ping(ctx)
		case <-c.after(c.usedAt, c.Settings.KeepAlive, !c.Settings.IsWebhook()):
			c.ping(ctx)
		case <-c.after(c.neededAt, c.Settings.Linger, c.Settings.OnDemand):
			c.end(ctx, mqtt.Standby)
			c.report(Report{})
		case <-stopping:
		}
	}
	c.end(ctx, mqtt.Offline)
	c.report(Report{})
}

// wake is the one place where a link comes up. If it succeeds, end follows.
func (c *Courier) wake(ctx context.Context) error {
	if err := c.carrier.connect(ctx); err != nil {
		return err
	}
	c.awake, c.wokeAt, c.usedAt = true, time.Now(), time.Now()
	if !c.Settings.IsWebhook() {
		c.problem = nil
		c.report(Report{Reconnected: true})
	}
	return nil
}

// end is the one place where a link goes down: after its linger, a failure or a stop.
func (c *Courier) end(ctx context.Context, state string) {
	if c.awake {
		c.carrier.hangUp(ctx, state)
		c.awake = false
	}
}

func (c *Courier) deliver(ctx context.Context, messages []deltastore.Outgoing) {
	fromOutbox := func(m deltastore.Outgoing) bool { return m.Seq > 0 }
	needed := slices.ContainsFunc(messages, fromOutbox)
	var err error
	if !c.awake && needed {
		err = c.wake(ctx)
	}
	for c.awake && err == nil && len(messages) > 0 && !c.stopped() {
		var receipt Receipt
		receipt, err = c.carrier.send(ctx, messages)
		news := Report{Refused: receipt.Refused}
		for _, m := range messages[:receipt.Settled] {
			news.Through = max(news.Through, m.Seq)
		}
		if messages = messages[receipt.Settled:]; news.Through > 0 {
			c.problem, c.failures, c.neededAt = nil, 0, time.Now()
		}
		c.usedAt = time.Now()
		c.report(news)
	}
	if err != nil {
		c.backOff(ctx, err)
	}
	c.report(Report{Ready: true})
}

func (c *Courier) ping(ctx context.Context) {
	err := c.carrier.ping(ctx)
	switch c.usedAt = time.Now(); {
	case err != nil && !c.Settings.OnDemand:
		c.backOff(ctx, err)
		return
	case err != nil: // Nothing waits, so nothing is amiss.
		c.end(ctx, mqtt.Standby)
	}
	c.report(Report{})
}

// backOff ends the link, reports a failure, and waits: twice as long each time, less up to half for jitter.
func (c *Courier) backOff(ctx context.Context, err error) {
	if c.awake && !c.Settings.IsWebhook() && c.usedAt.Sub(c.wokeAt) >= stableAfter {
		c.failures = 0
	}
	c.end(ctx, mqtt.Offline)
	if c.stopped() {
		return
	}
	wait := min(firstRetry<<min(c.failures, 16), lastRetry)
	if c.Settings.OnDemand {
		wait = min(wait, lastRetryOnDemand)
	}
	wait = max(wait-rand.N(wait/2), min(httpclient.RetryAfter(err), longestRetryAfter))
	c.problem, c.failures = err, c.failures+1
	c.report(Report{Failed: true})
	select {
	case <-time.After(wait):
	case <-c.stopping:
	}
}

// after fires a while after some time, if that applies and the link is up.
func (c *Courier) after(since time.Time, wait time.Duration, applies bool) <-chan time.Time {
	if !c.awake || !applies {
		return nil
	}
	return time.After(time.Until(since.Add(wait)))
}

func (c *Courier) report(r Report) {
	total := c.carrier.wireBytes()
	r.Problem, r.Online = c.problem, c.awake && !c.Settings.IsWebhook()
	r.InUse = c.awake
	r.WireBytes, c.reportedBytes = total-c.reportedBytes, total
	c.tell(r)
}

func (c *Courier) stopped() bool {
	select {
	case <-c.stopping:
		return true
	default:
		return false
	}
}
