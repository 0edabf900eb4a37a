package core

import (
	"time"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/sync/sink"
)

const (
	// attachRetry is the time between tries while the modem may still be joining its network.
	attachRetry = 2 * time.Second
	// An on-demand output that is down waits a quarter of the outage so far, up to longestOutputRetry.
	longestOutputRetry = time.Hour
)

type modemState uint8

const (
	modemOff modemState = iota
	// modemUnknown follows a start, which may follow a crash, and a modem_off that failed.
	modemUnknown
	modemStarting
	modemOn
	modemStopping
)

func (s modemState) String() string {
	return [...]string{"off", "unknown", "starting", "on", "stopping"}[s]
}

// modem is on for as long as an upload or an on-demand output needs it. Each round looks at them all, so none can forget to let go.
type modem struct {
	state     modemState
	onAt      time.Duration
	forUpload bool
	// uploadRetryAt is when an upload that waits for the modem to attach tries again.
	uploadRetryAt time.Duration
	offFailures   int
	offRetryAt    time.Duration
}

// demand is an on-demand output's use of its link.
type demand struct {
	inUse bool
	// down is set from a failure, at downSince, until nothing waits.
	down               bool
	downSince, retryAt time.Duration
	// alerts is how many waited at the last try. One more is tried at once.
	alerts int64
	// attaching keeps the modem on until retryAt.
	attaching bool
}

func (c *Core) openModem() {
	if c.env.Role == Live && c.hasHook(config.HookModemOn) {
		c.hooks.modem.state = modemUnknown
	}
}

func (c *Core) planModem() {
	m := &c.hooks.modem
	needed := m.forUpload
	for _, o := range c.outputs.all {
		needed = o.needsLink() || needed
	}
	if !c.hasHook(config.HookModemOn) {
		return
	}
	c.reached(m.uploadRetryAt)
	needed = needed && !c.hooks.sleep.asleep && !c.hooks.shutdown.silent()
	switch {
	case needed && (m.state == modemOff || m.state == modemUnknown):
		m.state = modemStarting
		// The link is tried even if the hook fails: the modem may have been on already.
		c.runHook(config.HookModemOn, func(error) { m.state, m.onAt = modemOn, c.now.Mono })
	case !needed && (m.state == modemOn || m.state == modemUnknown && c.reached(m.offRetryAt)):
		m.state = modemStopping
		c.runHook(config.HookModemOff, c.modemStopped)
	}
}

func (c *Core) modemStopped(err error) {
	m := &c.hooks.modem
	if err == nil {
		m.state, m.offFailures = modemOff, 0
		return
	}
	m.state, m.offRetryAt = modemUnknown, c.now.Mono+hookRetry(m.offFailures)
	m.offFailures++
}

// LastHook returns the hook that a stopping driver must run once its links and other hooks have ended, or nil.
func (c *Core) LastHook() *Hook {
	if c.hooks.modem.state == modemOff {
		return nil
	}
	return c.newHook(config.HookModemOff, c.modemStopped)
}

func (c *Core) modemReady() bool {
	return c.hooks.modem.state == modemOn || !c.hasHook(config.HookModemOn)
}

// attaching reports whether a failure may mean only that the modem has not joined its network yet.
func (c *Core) attaching() bool {
	m := &c.hooks.modem
	return m.state == modemOn && c.now.Mono+attachRetry <= m.onAt+c.env.Config.Hooks.ModemAttach
}

// awaitModem has the modem switched on for an upload, until releaseModem.
func (c *Core) awaitModem(j *job) error {
	c.hooks.modem.forUpload = true
	j.wait(func() bool { return c.modemReady() || j.err() != nil })
	return j.err()
}

func (c *Core) releaseModem() { c.hooks.modem.forUpload = false }

// awaitAttach waits a moment and reports true if a transfer that failed should be tried again with the modem still on.
func (c *Core) awaitAttach(j *job, t *Transfer) bool {
	if !t.done || t.err == nil || t.files > 0 || sink.NeedsUser(t.err) || sink.RetryAfter(t.err) > 0 || !c.attaching() {
		return false
	}
	m := &c.hooks.modem
	m.uploadRetryAt = c.now.Mono + attachRetry
	j.wait(func() bool { return c.now.Mono >= m.uploadRetryAt || j.err() != nil })
	return j.err() == nil
}

func (o *Output) onDemand() bool { return o.settings != nil && o.settings.OnDemand }

// needsLink also asks for a round at the time of the next try.
func (o *Output) needsLink() bool {
	if !o.onDemand() || o.core.env.Role != Live {
		return false
	}
	if o.Pending() == 0 {
		o.demand = demand{inUse: o.demand.inUse}
		return o.demand.inUse
	}
	return o.mayTry() && o.core.commits.failure.count == 0 || o.demand.inUse || o.demand.attaching
}

func (o *Output) mayTry() bool {
	d := &o.demand
	return !d.down || o.core.store.OutboxLen(o.alerts.queue) > d.alerts || o.core.reached(d.retryAt)
}

// MayDeliver reports whether the driver may give the output what waits. One that is on demand waits for the modem, and after a failure.
func (o *Output) MayDeliver() bool { return !o.onDemand() || o.core.modemReady() && o.mayTry() }

// SetInUse says whether the output's link is up or being tried, which keeps the modem on.
func (o *Output) SetInUse(inUse bool) { o.demand.inUse = inUse }

// Failed says that a try to deliver has failed.
func (o *Output) Failed() {
	c, d := o.core, &o.demand
	if !d.down {
		d.down, d.downSince = true, c.now.Mono
	}
	wait := min((c.now.Mono-d.downSince)/4, longestOutputRetry)
	if d.attaching = c.attaching(); d.attaching {
		wait = attachRetry
	} else if c.hasHook(config.HookModemOn) {
		wait = max(wait, time.Minute, 2*c.env.Config.Hooks.ModemAttach)
	}
	d.retryAt, d.alerts = c.now.Mono+wait, c.store.OutboxLen(o.alerts.queue)
}

// recovered follows a delivery.
func (d *demand) recovered() { *d = demand{inUse: d.inUse} }
