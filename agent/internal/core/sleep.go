package core

import (
	"slices"
	"strconv"
	"time"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	// sleepQuiet without a commit shows that held readings have drained, and lets the acknowledgements leave.
	sleepQuiet = 250 * time.Millisecond
	// After so many listening windows, steady traffic, near deadlines and a broker that is away no longer keep the board awake.
	mostListens = 10
	// An output that is down has so many to come back in, and any other mostListens.
	listensWhileDown = 2
)

// sleep is the gateway's way from one waking to the next run of the sleep hook.
type sleep struct {
	// asleep is set while the hook runs.
	asleep bool
	wokeAt time.Duration
	// suspended is the clock's Asleep as last seen.
	suspended time.Duration
	// listenUntil is Never while the broker is not subscribed to.
	listenUntil, quietAt time.Duration
	saved                bool
	failures             int
	retryAt              time.Duration
	waitingFor           string
	// undeliveredSince is when, in this waking, each output began to have messages waiting.
	undeliveredSince map[string]time.Duration
}

func (c *Core) openSleep() {
	c.hooks.sleep = sleep{wokeAt: c.now.Mono, suspended: c.now.Asleep, listenUntil: Never, undeliveredSince: map[string]time.Duration{}}
}

// noticeResume starts a listening window after a suspend, which may come after the hook has returned.
func (c *Core) noticeResume() {
	if s := &c.hooks.sleep; c.now.Asleep != s.suspended && !s.asleep && c.hasHook(config.HookSleep) {
		c.woke(c.now.Asleep - s.suspended)
	}
}

func (c *Core) woke(slept time.Duration) {
	c.openSleep()
	for _, o := range c.outputs.all {
		o.demand.retryAt = min(o.demand.retryAt, c.now.Mono)
	}
	c.supply.heardAt = min(c.supply.heardAt+slept, c.now.Mono)
	// Publishing it also shows at once whether the broker has dropped the connection meanwhile.
	c.recordHealth("wake")
}

func (c *Core) planSleep() {
	s, settings := &c.hooks.sleep, &c.env.Config.Hooks.Sleep
	if s.asleep || !c.hasHook(config.HookSleep) {
		return
	}
	if !c.intake.subscribed {
		s.listenUntil = Never
	} else if s.listenUntil == Never {
		s.listenUntil = c.now.Mono + settings.Listen
	}
	length := min(c.wake-c.now.Mono, settings.Longest)
	if s.waitingFor = c.keepsAwake(length); s.waitingFor != "" {
		return
	}
	length = min((max(length, settings.Shortest) + time.Second - 1).Truncate(time.Second), settings.Longest.Truncate(time.Second))
	began, seconds := c.now.Mono, int64(length/time.Second)
	s.asleep = true
	h := c.runHook(config.HookSleep, func(err error) {
		slept := c.now.Mono - began
		if err == nil && slept >= length/2 || c.now.Asleep != s.suspended {
			c.woke(slept)
			return
		}
		// It failed, or the suspend or the power-off is still to come.
		s.asleep, s.saved, s.retryAt = false, false, c.now.Mono+hookRetry(s.failures)
		s.failures++
	})
	h.SleepFor, h.Limit = length, h.Limit+length
	h.Facts["seconds"], h.Facts["until"] = strconv.FormatInt(seconds, 10), strconv.FormatInt(c.now.Wall/row.Second+seconds, 10)
}

// keepsAwake says what a sleep of that length waits for, or is empty. It sets in motion what it can.
func (c *Core) keepsAwake(length time.Duration) string {
	s, settings := &c.hooks.sleep, &c.env.Config.Hooks.Sleep
	deliverUntil := c.deliverUntil()
	switch {
	case c.power.tier < settings.From:
		return "the tier " + settings.From.String()
	case c.hooks.shutdown.stage != notShuttingDown || c.hooks.shutdown.lifeline.InDoubt():
		return "a battery that is nearly empty"
	case !c.reached(s.retryAt):
		return "another try, as the hook failed or the board stayed awake"
	case len(c.jobs) > 0 || c.hooks.running > 0 || c.hooks.modem.state == modemOn:
		return "work in progress"
	case !c.reached(deliverUntil):
		return "messages to be delivered"
	}
	overdue := c.now.Mono >= s.wokeAt+mostListens*settings.Listen
	patiently := func(what string) string {
		c.wakeAt(s.wokeAt + mostListens*settings.Listen)
		return what
	}
	switch {
	case overdue:
	case !c.reached(s.listenUntil):
		return patiently("the listening window to end")
	case slices.ContainsFunc(c.sources, func(s *source) bool { return s.held.pulled() }):
		return patiently("devices to send the rows that they hold")
	}
	if !s.saved {
		s.saved, s.quietAt = true, c.now.Mono+sleepQuiet
		c.commitSoon()
		// The board may lose its power, and with it the timer of the next checkpoint.
		if c.stateChanged() && c.rule().Checkpoint && !c.storageAwaitsClock() {
			c.checkpointNow(func() {})
			return "work in progress"
		}
	}
	switch {
	case c.commits.due != Never:
		s.quietAt = c.now.Mono + sleepQuiet
		c.CommitWithin(0)
		return "a commit"
	case overdue:
	case !c.reached(s.quietAt):
		return "held readings to drain"
	case length < settings.Shortest:
		return patiently("a deadline that is nearer than power.sleep_shortest")
	}
	return ""
}

// undelivered reports whether a message waits for an output that could take it.
func (c *Core) undelivered() bool {
	return slices.ContainsFunc(c.outputs.all, func(o *Output) bool { return !o.orphaned() && o.Pending() > 0 })
}

// checkpointNow needs the store's writer to be free.
func (c *Core) checkpointNow(done func()) {
	c.storage.checkpointAt = c.now.Mono + checkpointEvery
	c.startWriting(c.checkpoint, func(err error) {
		c.noteUnlessStopping(&c.storage.checkpoints, "checkpoint", "the views", err)
		done()
	})
}

// deliverUntil returns until when messages that wait keep the board awake. After that they wait on disk for the next waking.
func (c *Core) deliverUntil() (until time.Duration) {
	until, waiting := c.now.Mono, c.hooks.sleep.undeliveredSince
	for _, o := range c.outputs.all {
		if o.orphaned() || o.Pending() == 0 {
			delete(waiting, o.key)
			continue
		}
		if _, known := waiting[o.key]; !known {
			waiting[o.key] = c.now.Mono
		}
		listens := time.Duration(mostListens)
		if o.demand.down || o.trouble() != "" {
			listens = listensWhileDown
		}
		until = max(until, waiting[o.key]+listens*c.env.Config.Hooks.Sleep.Listen)
	}
	return until
}
