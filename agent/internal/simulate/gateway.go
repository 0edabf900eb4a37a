package simulate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/powerpolicy"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// maxIdleRounds is how many rounds may pass with the clock standing still before that counts as a bug.
const maxIdleRounds = 100_000

// gateway drives a live core through simulated time, and pays for what it does out of a site's battery.
type gateway struct {
	*simulation
	settings *config.Config
	site     *site
	store    *deltastore.Store
	spool    *spool.Spool
	// core is nil while the site is dark.
	core   *core.Core
	random *rand.Rand
	// end is when to stop, and stopWhenDark makes that the first dark moment.
	end          time.Duration
	stopWhenDark bool

	// next is the first arrival that has not been received or lost.
	next int
	// held came during a sleep that ended in the dark.
	held      []arrival
	nextGauge time.Duration
	asleepFor time.Duration
	// deaf are the times whose readings were lost.
	deaf []stretch

	link
	// attaching is the modem_on hook, until attachedAt.
	attaching  *core.Hook
	attachedAt time.Duration
	// halting is a sleep or shutdown hook that has yet to take effect.
	halting *core.Hook

	refreshes, foldedRows int64
	views, upstream       age
	// status is the core's last, unless the run ended in the dark.
	status *report.Status
}

// drive runs a configuration over a part of the year, on a store of its own.
func (s *simulation) drive(ctx context.Context, settings config.Config, m *model, part stretch, stopWhenDark bool) (_ *gateway, err error) {
	if settings.Data, err = os.MkdirTemp("", "crocoedge-simulate-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(settings.Data)
	g := &gateway{
		simulation: s, settings: &settings, site: newSite(m, s.sun, part.from), end: part.until, stopWhenDark: stopWhenDark,
		random: rand.New(rand.NewPCG(uint64(m.seed), 3)), next: firstAt(s.work.arrivals, part.from), views: newAge(part.from), upstream: newAge(part.from),
		link:  link{radio: radio{model: m}, heard: map[string][]firing{}},
		spool: spool.NewSimulated(func(rows int64) int64 { return int64(m.fileBytes + float64(rows)*s.work.scale*m.rowBytes) }),
	}
	if g.store, err = deltastore.Open(settings.Data, deltastore.Options{Create: true, NoSync: true}); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, g.store.Close()) }()
	if err = g.start(); err == nil {
		err = g.live(ctx)
	}
	if g.core != nil {
		g.status = g.core.Status()
		g.core.Stop()
	}
	return g, err
}

func (g *gateway) now() clock.Time {
	return clock.Time{Wall: g.began.UnixMicro() + g.site.now.Microseconds(), Mono: g.site.now, Trusted: true}
}

// start is a boot.
func (g *gateway) start() (err error) {
	g.core, err = core.New(core.Env{
		Role: core.Live, Config: g.settings, Catalog: g.Catalog, Store: g.store, Log: slog.New(slog.DiscardHandler),
		Sink: upstream{g}, Temporary: true, SimulatedSpool: g.spool,
	}, g.now())
	if err != nil {
		return err
	}
	g.attaching, g.halting, g.nextGauge, g.uploadBytes = nil, nil, g.site.now, 0
	g.refreshes, g.foldedRows, _ = g.core.Maintained()
	g.openLinks()
	g.core.SetSubscribed(true, nil)
	return nil
}

func (g *gateway) live(ctx context.Context) (err error) {
	for still, today := 0, time.Duration(-1); g.site.now < g.end && err == nil; {
		began := g.site.now
		if began/day != today {
			today = began / day
			g.showProgress(began)
		}
		switch {
		case g.site.dark && g.stopWhenDark:
			return nil
		case g.site.dark:
			err = g.waitInTheDark()
		case g.halting != nil:
			g.halt()
		default:
			if err = g.round(ctx); err == nil && g.halting == nil {
				g.pass(g.nextEvent())
			}
		}
		if still++; g.site.now > began {
			still = 0
		} else if still > maxIdleRounds {
			return fmt.Errorf("internal error, please report it: the simulated clock stands still at %v", began)
		}
	}
	return err
}

func (g *gateway) nextEvent() time.Duration {
	next := min(g.end, g.nextGauge, g.core.Deadline(), g.lingerEnds())
	if g.attaching != nil {
		next = min(next, g.attachedAt)
	}
	if arrivals := g.work.arrivals; g.next < len(arrivals) && !g.core.Full() {
		next = min(next, arrivals[g.next].at)
	}
	return next
}

// round gives the core whatever has happened, and carries out all that it wants now.
func (g *gateway) round(ctx context.Context) error {
	c, now, m := g.core, g.site.now, g.site.model
	c.Advance(g.now())
	if now >= g.nextGauge {
		g.nextGauge = now - now%m.gaugeEvery + m.gaugeEvery
		c.SetPower(g.gauge(), nil)
	}
	if h := g.attaching; h != nil && now >= g.attachedAt {
		g.attaching = nil
		c.HookDone(h, "", nil)
	}
	for ; len(g.held) > 0; g.held = g.held[1:] {
		g.receive(g.held[0])
	}
	for arrivals := g.work.arrivals; g.next < len(arrivals) && arrivals[g.next].at <= now && !c.Full(); g.next++ {
		g.receive(arrivals[g.next])
	}
	for busy := true; busy && g.halting == nil && ctx.Err() == nil; {
		c.Settle()
		if c.CommitDue() {
			if err := c.Commit(); err != nil {
				return err
			}
			c.Settle()
		}
		delivered, err := g.deliver()
		if err != nil {
			return err
		}
		busy = c.Work() || delivered
		if t := c.TakeTransfer(); t != nil {
			t.Run(ctx)
			c.Transferred(t)
		}
		for h := c.TakeHook(); h != nil; h = c.TakeHook() {
			g.runHook(h)
			busy = true
		}
	}
	g.countMaintenance()
	return context.Cause(ctx)
}

func (g *gateway) receive(a arrival) {
	g.core.Receive(&mqtt.Message{Topic: a.topic, Payload: a.payload, QoS: 1})
	// A commit a second later would double the rounds, and change nothing that is measured.
	g.core.CommitWithin(0)
	g.site.owed.cpu += g.model.cpuJoules(g.work.scale, g.model.messageCPU)
}

func (g *gateway) gauge() powerpolicy.Reading {
	reading := powerpolicy.Reading{Percent: new(g.site.percent())}
	if g.site.model.gaugeWatts {
		reading.PanelWatts, reading.BatteryWatts = new(g.site.panelWatts()), new(g.site.panelWatts()-g.watts().total())
	}
	return reading
}

func (g *gateway) countMaintenance() {
	m := g.site.model
	refreshes, rows, stalest := g.core.Maintained()
	times := float64(max(0, refreshes-g.refreshes))
	if g.settings.Maintenance.Mode == "eager" {
		times *= g.work.scale
	}
	g.site.owed.cpu += m.cpuJoules(times, m.refreshCPU) + m.cpuJoules(float64(max(0, rows-g.foldedRows))*g.work.scale, m.rowCPU)
	g.refreshes, g.foldedRows = refreshes, rows
	g.views.refreshed(g.site.now, time.Duration(max(0, stalest-g.began.UnixMicro()))*time.Microsecond)
}

// watts is the even draw of a board that is awake.
func (g *gateway) watts() load {
	m := g.site.model
	watts := load{board: m.idleWatts, radio: g.pings.watts}
	if g.modemOn {
		watts.modem = m.modemIdleWatts
	}
	if g.attaching != nil {
		watts.radio += m.modemBusyWatts
	}
	return watts
}

func (g *gateway) pass(until time.Duration) {
	began := g.site.now
	g.site.run(until, g.watts())
	g.countPings(g.site.now - began)
}

// runHook models a hook's effect. No program is run.
func (g *gateway) runHook(h *core.Hook) {
	switch h.Name {
	case config.HookSleep, config.HookShutdown:
		g.halting = h
		return
	case config.HookModemOn:
		g.modemOn, g.attaching, g.attachedAt = true, h, g.site.now+g.site.model.attach
		return
	case config.HookModemOff:
		g.modemOn = false
	}
	g.core.HookDone(h, "", nil)
}

// halt sleeps and wakes, or shuts down, which is as dark as a flat battery.
func (g *gateway) halt() {
	h, m, began := g.halting, g.site.model, g.site.now
	if g.halting = nil; h.Name == config.HookShutdown {
		g.site.dark = true
		return
	}
	g.core.SetSubscribed(false, nil)
	g.site.run(min(g.end, began+h.SleepFor), load{board: m.asleepWatts})
	g.asleepFor += g.site.now - began
	g.site.run(min(g.end, g.site.now+m.boot), load{board: m.loadedWatts})
	if !m.heldAsleep {
		g.lose(began)
	}
	if g.site.dark {
		return
	}
	g.core.Advance(g.now())
	g.core.SetSubscribed(true, nil)
	g.core.HookDone(h, "", nil)
	g.nextGauge = g.site.now
	g.openLinks()
}

// waitInTheDark stops the core, and starts another on the same store once the battery has recovered.
func (g *gateway) waitInTheDark() error {
	m, began := g.site.model, g.site.now
	err := g.core.Close()
	g.core = nil
	if g.site.recharge(g.end); !m.heldDark {
		g.lose(began)
	}
	if err != nil || g.site.dark {
		return err
	}
	g.site.owed = m.bootJoules()
	return g.start()
}

// lose drops the readings from a time until now. Those held from before it still come.
func (g *gateway) lose(from time.Duration) {
	g.deaf = append(g.deaf, stretch{from, g.site.now})
	arrivals := g.work.arrivals
	for first := firstAt(arrivals, from); g.next < first; g.next++ {
		g.held = append(g.held, arrivals[g.next])
	}
	g.next = firstAt(arrivals, g.site.now)
}

func (g *gateway) outcome(name string) *Outcome {
	o := &Outcome{
		Agent: name, AsleepHours: g.asleepFor.Hours(), RadioWakeUps: g.wakeUps, Bytes: g.bytes,
		ViewStaleness: g.views.spread(year), UpstreamStaleness: g.upstream.spread(year),
	}
	var deaf time.Duration
	for _, part := range g.deaf {
		deaf += part.until - part.from
	}
	o.tally(g.site, g.work, deaf, g.deliveryOf)
	return o
}
