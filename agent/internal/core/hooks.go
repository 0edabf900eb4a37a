package core

import (
	"maps"
	"strconv"
	"time"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Hook is the effect of running one of the user's programs. A driver takes it with TakeHook after a Settle, runs or
// models it, and gives it back with HookDone, at once or after an Advance. A board that powers off never gives it back.
type Hook struct {
	// Name is one of config's Hook constants.
	Name    string
	Command []string
	Facts   map[string]string
	Limit   time.Duration
	// SleepFor is how long a sleep hook should keep the board asleep.
	SleepFor time.Duration

	done func(error)
}

type hooks struct {
	// wanted holds at most one hook of each name.
	wanted []*Hook
	// running counts those that have not been given back.
	running int
	status  map[string]report.HookStatus

	// told is the tier that the tier hook last heard of, if it has run.
	told             powerpolicy.Tier
	hasTold, telling bool

	modem    modem
	sleep    sleep
	shutdown shutdown
}

func (c *Core) openHooks() error {
	c.hooks.told = c.power.tier
	c.openModem()
	c.openSleep()
	c.openShutdown()
	return nil
}

// hasHook reports whether a hook is set and this role runs it. A visit switches the modem, for a sync.
func (c *Core) hasHook(name string) bool {
	forModem := name == config.HookModemOn || name == config.HookModemOff
	return (c.env.Role == Live || c.env.Role == Visit && forModem) && c.env.Config.Hooks.Command(name) != nil
}

// TakeHook returns a hook for the driver to run, or nil.
func (c *Core) TakeHook() (h *Hook) {
	if wanted := c.hooks.wanted; len(wanted) > 0 {
		h, c.hooks.wanted = wanted[0], wanted[1:]
	}
	return h
}

// HookDone takes back a hook that has run, with what it printed.
func (c *Core) HookDone(h *Hook, output string, err error) {
	status := report.HookStatus{Runs: c.hooks.status[h.Name].Runs + 1}
	if err != nil {
		status.LastError = err.Error()
		c.warn("a hook failed", h.Name, func() []any { return []any{"hook", h.Name, "cause", err, "output", output} })
	} else if output != "" {
		c.log.Info("a hook ran", "hook", h.Name, "output", output)
	}
	if c.hooks.status == nil {
		c.hooks.status = map[string]report.HookStatus{}
	}
	c.hooks.status[h.Name] = status
	c.hooks.running--
	h.done(err)
}

// newHook describes a run. The caller may add facts.
func (c *Core) newHook(name string, done func(error)) *Hook {
	settings := c.env.Config
	facts := map[string]string{"hook": name, "gateway": settings.Gateway, "tier": c.power.tier.String(), "percent": ""}
	if percent := c.power.reading.Percent; percent != nil {
		facts["percent"] = strconv.Itoa(int(*percent))
	}
	c.hooks.running++
	return &Hook{Name: name, Command: settings.Hooks.Command(name), Facts: facts, Limit: settings.Hooks.Timeout, done: done}
}

func (c *Core) runHook(name string, done func(error)) *Hook {
	h := c.newHook(name, done)
	c.hooks.wanted = append(c.hooks.wanted, h)
	return h
}

// planHooks ends each Settle, as a sleep lasts until the deadline that the rest of it has set.
func (c *Core) planHooks() {
	if c.stopping {
		return
	}
	c.planTierHook()
	c.planModem()
	c.planShutdown()
	c.planSleep()
}

// planTierHook tells of one change at a time, and so skips a tier that came and went meanwhile. A start counts as a change from full.
func (c *Core) planTierHook() {
	h := &c.hooks
	if h.telling || c.power.tier == h.told && (h.hasTold || h.told == powerpolicy.Full) || !c.hasHook(config.HookTier) {
		return
	}
	c.runHook(config.HookTier, func(error) { h.telling = false }).Facts["previous"] = h.told.String()
	h.told, h.hasTold, h.telling = c.power.tier, true, true
}

// hookRetry is the wait after so many failures in a row: a minute, doubling up to an hour.
func hookRetry(failures int) time.Duration { return min(time.Minute<<min(failures, 6), time.Hour) }

func (c *Core) addHookStatus(status *report.Power) {
	if c.env.Role != Live {
		return
	}
	status.Hooks, status.SleepWaitingFor = maps.Clone(c.hooks.status), c.hooks.sleep.waitingFor
	if c.hasHook(config.HookModemOn) {
		status.Modem = c.hooks.modem.state.String()
	}
}
