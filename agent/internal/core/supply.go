package core

import (
	"fmt"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// supply follows a power source that is an MQTT topic. The driver polls any other.
type supply struct {
	// topic is nil for any other source.
	topic   *boards.Topic
	heardAt time.Duration
	quiet   bool
}

func (c *Core) openSupply() error {
	c.supply = supply{topic: boards.OpenTopic(c.env.Config), heardAt: c.now.Mono}
	return nil
}

func (c *Core) supplyFilters() []string {
	if c.supply.topic == nil {
		return nil
	}
	return []string{c.supply.topic.Filter}
}

// receivePower reports whether a message is the power source's. A stream may read it too.
func (c *Core) receivePower(m *mqtt.Message) bool {
	s := &c.supply
	if s.topic == nil || !mqtt.Match(s.topic.Filter, m.Topic) {
		return false
	}
	if heard, news := s.topic.Hear(m, c.now.Mono); news {
		s.heardAt, s.quiet = c.now.Mono, false
		c.SetPower(heard.Reading, heard.Err)
	}
	return true
}

// planSupply notices a topic that has gone quiet.
func (c *Core) planSupply() {
	s, after := &c.supply, c.env.Config.Supply.StaleAfter
	if s.topic != nil && after > 0 && !s.quiet && c.reached(s.heardAt+min(after, Never-s.heardAt)) {
		s.quiet = true
		c.SetPower(powerpolicy.Reading{}, fmt.Errorf("no battery message has come on %q for %v, which is power.stale_after", s.topic.Filter, after))
	}
}

// ReportPower describes a reading.
func ReportPower(r powerpolicy.Reading, tier powerpolicy.Tier) report.Power {
	return report.Power{
		Percent: r.Percent, ExternalPower: r.External, Tier: tier.String(),
		Estimated: r.Estimated, Unconfirmed: r.Unconfirmed, Volts: r.Volts, BatteryWatts: r.BatteryWatts, PanelWatts: r.PanelWatts,
	}
}

// supplyStatus names only the driver of a source whose address may hold a password.
func (c *Core) supplyStatus() report.Power {
	status := ReportPower(c.power.reading, c.power.tier)
	status.LastError, status.Source = c.power.problem, c.env.Config.Power.Source
	if strings.HasPrefix(status.Source, "venus:") {
		status.Source = "venus"
	}
	if board := c.env.Config.Board; board != nil {
		status.Board = board.Name
	}
	status.Budget = c.energyStatus()
	c.addHookStatus(&status)
	return status
}
