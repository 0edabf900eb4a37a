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
	p, settings := &c.power, &c.env.Config.Power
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
	thresholds := powerpolicy.Thresholds{Saving: settings.SavingBelow, Low: settings.LowBelow, Critical: settings.CriticalBelow}
	if tier := thresholds.Next(p.known, reading); tier != p.known {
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

// Allows reports whether the tier allows a kind of work.
func (c *Core) Allows(work powerpolicy.Work) bool { return c.power.tier.Allows(work) }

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
