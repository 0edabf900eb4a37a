package core

import (
	"time"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

// recheckLoadAfter is how soon the CPU is read again while work waits for it.
const recheckLoadAfter = 2 * time.Second

type power struct {
	reading powerpolicy.Reading
	tier    powerpolicy.Tier
	// known is the tier of the last good reading. While the source fails, tier is its cautious form.
	known   powerpolicy.Tier
	problem string
	energy  energy
}

// openPower restores the tier, so that a restart does not undo hysteresis.
func (c *Core) openPower() (err error) {
	c.power.tier = powerpolicy.Full
	if stored := c.store.Get(tierKey); stored != nil {
		c.power.tier, err = powerpolicy.ParseTier(string(stored))
	}
	c.power.known = c.power.tier
	return err
}

// SetPower takes a reading of the power source. A failure leaves no reading to act on, and makes the tier cautious.
func (c *Core) SetPower(reading powerpolicy.Reading, err error) {
	p := &c.power
	defer func() {
		c.learnHarvest(p.reading)
		c.watchLifeline(p.reading)
		c.noteCharge()
	}()
	if err != nil {
		p.reading, p.problem = powerpolicy.Reading{}, err.Error()
		c.warn("the power source cannot be read", "power", func() []any { return []any{"cause", err, "tier", p.known.Cautious()} })
		c.setTier(p.known.Cautious())
		return
	}
	if p.problem != "" {
		c.log.Info("the power source can be read again")
	}
	p.reading, p.problem = reading, ""
	if tier := c.env.Config.Thresholds().Next(p.known, reading); tier != p.known {
		p.known = tier
		c.store.Set(tierKey, []byte(tier.String()))
		c.commitSoon()
	}
	c.setTier(p.known)
}

func (c *Core) setTier(tier powerpolicy.Tier) {
	if tier == c.power.tier {
		return
	}
	if c.watchful() {
		c.log.Info("power tier changed", "from", c.power.tier, "to", tier)
	}
	c.power.tier = tier
	c.stir()
}

// Allows reports whether the tier and the energy budget allow a kind of work.
func (c *Core) Allows(work powerpolicy.Work) bool { return c.rule().Allows(work) }

// noWork is the rule during a shutdown.
var noWork powerpolicy.Rule

func (c *Core) rule() *powerpolicy.Rule {
	switch {
	case c.hooks.shutdown.stage != notShuttingDown:
		return &noWork
	case c.power.energy.outlook.State != powerpolicy.Unlearned:
		return &c.power.energy.rule
	}
	return &c.env.Config.Energy.Rules[c.power.tier]
}

// heldBackFor says why less runs than the tier allows, or is empty.
func (c *Core) heldBackFor() string {
	switch {
	case c.hooks.shutdown.stage != notShuttingDown:
		return "while the gateway shuts down"
	case c.power.energy.outlook.State == powerpolicy.Holding && c.power.tier < powerpolicy.Low:
		return "until the sun is up, as the energy budget is short"
	}
	return ""
}

// postponement is the state of due work that may have to wait for the CPU.
type postponement struct {
	active bool
	since  time.Duration
	cause  string
}

// postponed reports whether due work should wait for a busy or hot CPU. It never waits longer than patience.
func (c *Core) postponed(p *postponement, patience time.Duration) bool {
	if c.env.Load == nil {
		return false
	}
	if !p.active {
		p.since = c.now.Mono
	}
	settings := &c.env.Config.Power
	headroom := powerpolicy.Headroom{BusyAbove: settings.BusyAbove, MaxWait: min(settings.BusyWait, patience)}
	load := c.env.Load()
	if p.active = headroom.Postpones(load, c.now.Mono-p.since); p.active {
		p.cause = load.Strain(settings.BusyAbove)
		c.wakeAt(min(c.now.Mono+recheckLoadAfter, p.since+headroom.MaxWait))
	}
	return p.active
}
