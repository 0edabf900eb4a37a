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
	problem string
}

// openPower restores the tier, so that a restart does not undo hysteresis.
func (c *Core) openPower() (err error) {
	c.power.tier = powerpolicy.Full
	if stored := c.store.Get(tierKey); stored != nil {
		c.power.tier, err = powerpolicy.ParseTier(string(stored))
	}
	return err
}

// SetPower takes a reading of the power source. If it failed, the tier stays as it is.
func (c *Core) SetPower(reading powerpolicy.Reading, err error) {
	p, settings := &c.power, &c.env.Config.Power
	if err != nil {
		p.reading, p.problem = powerpolicy.Reading{}, err.Error()
		c.warn("the power source cannot be read", "power", func() []any { return []any{"cause", err, "tier", p.tier} })
		return
	}
	p.reading, p.problem = reading, ""
	thresholds := powerpolicy.Thresholds{Saving: settings.SavingBelow, Low: settings.LowBelow, Critical: settings.CriticalBelow}
	if tier := thresholds.Next(p.tier, reading); tier != p.tier {
		if c.watchful() {
			c.log.Info("power tier changed", "from", p.tier, "to", tier)
		}
		p.tier = tier
		c.stir()
		c.store.Set(tierKey, []byte(tier.String()))
		c.commitSoon()
	}
}

// Allows reports whether the tier allows a kind of work.
func (c *Core) Allows(work powerpolicy.Work) bool { return c.power.tier.Allows(work) }

// postponement is the state of due work that may have to wait for the CPU.
type postponement struct {
	active bool
	since  time.Duration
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
	if p.active = headroom.Postpones(c.env.Load(), c.now.Mono-p.since); p.active {
		c.wakeAt(min(c.now.Mono+recheckLoadAfter, p.since+headroom.MaxWait))
	}
	return p.active
}
