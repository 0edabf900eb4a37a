package core

import (
	"cmp"
	"math"
	"time"

	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const (
	harvestKey      = "harvest"
	harvestClockKey = "harvest_clock"
	// clockPatience is how long a harvest learned by the true time of day is kept for a clock that is not trusted.
	clockPatience = 24 * time.Hour
)

// energy is the energy-neutral budget. Only a live core has one.
type energy struct {
	// harvest is nil until there is a reading.
	harvest *powerpolicy.Harvest
	// learnedOn is 0 if it was learned by the true time of day, and otherwise names the boot by whose uptime it was.
	learnedOn, thisBoot int64
	outlook             powerpolicy.Outlook
	// rule is the tier's, as the outlook bends it.
	rule powerpolicy.Rule
}

func (c *Core) openEnergy() (err error) {
	e := &c.power.energy
	e.thisBoot = cmp.Or(c.now.Boot, c.now.Offset(), 1)
	if stored := c.store.Get(harvestKey); stored != nil && c.env.Role == Live {
		c.loadNumbers(harvestClockKey, &e.learnedOn)
		if e.harvest, err = powerpolicy.ParseHarvest(stored); err != nil {
			c.log.Warn("the stored harvest cannot be read, and is learned afresh", "cause", err)
		}
	}
	return nil
}

// timeOfDay returns the time on the harvest's clock, or false while the place in the day is not known.
func (c *Core) timeOfDay() (time.Duration, bool) {
	e := &c.power.energy
	clock, at := e.thisBoot, c.now.Mono
	if c.now.Trusted {
		clock, at = 0, time.Duration(c.now.Wall)*time.Microsecond
	}
	if e.harvest != nil && e.learnedOn == 0 && clock != 0 && c.now.Mono < clockPatience {
		return 0, false
	}
	if e.harvest == nil || e.learnedOn != clock {
		e.harvest, e.learnedOn = new(powerpolicy.Harvest), clock
	}
	return at, true
}

// learnHarvest takes each reading, an empty one if the source failed. The outlook is judged once a slot, so that it cannot flap.
func (c *Core) learnHarvest(reading powerpolicy.Reading) {
	e, settings := &c.power.energy, c.env.Config
	if c.env.Role != Live || !settings.Energy.Neutral {
		return
	}
	outlook := powerpolicy.Outlook{}
	if reading.Percent != nil {
		outlook = c.judge(reading)
	}
	rule := settings.Energy.Rules.Under(c.power.tier, outlook.State)
	if outlook.State != e.outlook.State {
		c.log.Debug("the energy budget changed", "from", e.outlook.State, "to", outlook.State)
		c.stir()
	}
	e.outlook, e.rule = outlook, rule
}

func (c *Core) judge(reading powerpolicy.Reading) (none powerpolicy.Outlook) {
	e, settings := &c.power.energy, c.env.Config
	at, known := c.timeOfDay()
	if !known {
		return none
	}
	turned := e.harvest.Hear(at, reading)
	if turned {
		// It goes with the next commit, as an idle agent writes nothing.
		c.store.Set(harvestKey, e.harvest.Append(nil))
		c.saveNumbers(harvestClockKey, &e.learnedOn)
	}
	if reading.External != nil && *reading.External {
		return none
	}
	if !turned && e.outlook.State != powerpolicy.Unlearned {
		return e.outlook
	}
	forecast, learned := e.harvest.Forecast(at)
	if !learned {
		return none
	}
	return forecast.Outlook(*reading.Percent, settings.Energy.Reserve, settings.Power.SavingBelow)
}

func (c *Core) energyStatus() *report.EnergyBudget {
	o := c.power.energy.outlook
	if o.State == powerpolicy.Unlearned {
		return nil
	}
	tenths := func(points float64) float64 { return math.Round(points*10) / 10 }
	return &report.EnergyBudget{State: o.State.String(), Harvest: tenths(o.Harvest), Use: tenths(o.Use), Lowest: tenths(o.Lowest), Reserve: c.env.Config.Energy.Reserve}
}
