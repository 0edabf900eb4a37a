package core

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const (
	shutdownKey = "shutdown"
	// shutdownPatience is how long the agent expects the power to go once the hook has run, before it carries on.
	shutdownPatience = 5 * time.Minute
	shutdownTries    = 3
	shutdownRetry    = 10 * time.Second
)

type shutdownStage uint8

const (
	notShuttingDown shutdownStage = iota
	// takingLeave lasts until the checkpoint is written and the last message delivered, or for power.shutdown_wait.
	takingLeave
	switchingOff
	callingHook
	awaitingPowerOff
)

type shutdown struct {
	lifeline powerpolicy.Lifeline
	stage    shutdownStage
	// until is when the stage's wait ends.
	until         time.Duration
	cause         string
	saving, saved bool
	tries         int
}

// silent reports whether the modem must be off.
func (s *shutdown) silent() bool { return s.stage > takingLeave }

func (c *Core) openShutdown() {
	var spent, hundredths int64
	c.loadNumbers(shutdownKey, &spent, &hundredths)
	c.hooks.shutdown.lifeline = powerpolicy.Lifeline{Below: c.env.Config.Hooks.Shutdown.Below, Spent: spent != 0, SpentAt: float64(hundredths) / 100}
}

// watchLifeline begins a shutdown if a reading calls for one, and calls off one that external power has made needless.
func (c *Core) watchLifeline(reading powerpolicy.Reading) {
	s := &c.hooks.shutdown
	if c.env.Role != Live || s.lifeline.Below == 0 {
		return
	}
	wasSpent := s.lifeline.Spent
	dying := s.lifeline.Hear(reading)
	if dying || wasSpent != s.lifeline.Spent {
		var spent int64
		if s.lifeline.Spent {
			spent = 1
		}
		c.saveNumbers(shutdownKey, &spent, new(int64(s.lifeline.SpentAt*100)))
		c.commitSoon()
	}
	switch {
	case dying && s.stage == notShuttingDown:
		c.beginShutdown(reading)
	case !s.lifeline.Spent && (s.stage == takingLeave || s.stage == switchingOff):
		c.log.Info("the shutdown is called off, as the power is back")
		c.carryOn()
	}
}

// carryOn asks for another round, in which the work that was put off may start.
func (c *Core) carryOn() {
	c.hooks.shutdown.stage = notShuttingDown
	c.stir()
	c.wakeAt(c.now.Mono)
}

func (c *Core) beginShutdown(reading powerpolicy.Reading) {
	s, settings := &c.hooks.shutdown, c.env.Config
	*s = shutdown{lifeline: s.lifeline, stage: takingLeave, until: c.now.Mono + settings.Hooks.Shutdown.Wait, cause: "battery"}
	if reading.Dying {
		s.cause = "ups"
	}
	c.log.Warn("the battery is about to die: shutting down", "cause", s.cause, "percent", s.lifeline.SpentAt)
	// The id comes first, which is how the agent knows its own messages. Nothing here can fail to marshal.
	payload, _ := json.Marshal(struct {
		ID      string   `json:"id"`
		Gateway string   `json:"gateway"`
		State   string   `json:"state"`
		Cause   string   `json:"cause"`
		Percent *float64 `json:"percent"`
		At      string   `json:"at"`
	}{fmt.Sprintf("%s-%d", c.store.ID(), c.store.NextSeq()), settings.Gateway, "shutdown", s.cause, reading.Percent, time.UnixMicro(c.now.Wall).UTC().Format(time.RFC3339)})
	via := []string{localOutput}
	for i := range settings.Outputs {
		via = append(via, settings.Outputs[i].Name)
	}
	c.enqueue(via, deltastore.Outgoing{Topic: "crocoedge/" + alert.TopicLevel(settings.Gateway) + "/shutdown", Payload: payload}, c.now.Wall)
}

func (c *Core) planShutdown() {
	s := &c.hooks.shutdown
	if s.stage == takingLeave {
		if !s.saving && !c.storage.writing {
			s.saving = true
			c.checkpointNow(func() { s.saved = true })
		}
		if late := c.reached(s.until); !late && (!s.saved || c.undelivered()) {
			return
		}
		s.stage, s.until = switchingOff, c.now.Mono
		c.planModem()
	}
	switch modem := c.hooks.modem.state; {
	case s.stage == awaitingPowerOff && c.reached(s.until):
		c.carryOn()
	case s.stage != switchingOff || modem != modemOff && modem != modemUnknown || !c.reached(s.until):
	case c.hasHook(config.HookShutdown):
		_ = c.Commit() // A failure is logged, and the battery will not wait for another try.
		s.stage = callingHook
		c.runHook(config.HookShutdown, c.shutdownRan).Facts["cause"] = s.cause
	default:
		c.carryOn()
	}
}

func (c *Core) shutdownRan(err error) {
	s := &c.hooks.shutdown
	s.stage, s.until = awaitingPowerOff, c.now.Mono+shutdownPatience
	if s.tries++; err != nil && s.tries < shutdownTries {
		s.stage, s.until = switchingOff, c.now.Mono+shutdownRetry
	} else if err != nil {
		s.until = c.now.Mono
	}
}
