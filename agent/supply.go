package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/web"
	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// firstReadingPatience lets a quick source set the tier before any work starts. With a slower one, the stored tier holds meanwhile.
const firstReadingPatience = 500 * time.Millisecond

// ReadPower reads the power source once.
func ReadPower(o Options) (Power, error) {
	s, err := load(o)
	if err != nil {
		return Power{}, err
	}
	var reading powerpolicy.Reading
	if topic := boards.OpenTopic(s.config); topic == nil {
		reading, err = s.battery.Read(context.Background())
	} else if power, known := s.askAgentForPower(); !known {
		reading, err = s.awaitPower(topic)
	} else if power.LastError != "" {
		return power, errors.New(power.LastError)
	} else {
		return power, nil
	}
	tier := s.config.Thresholds().Next(powerpolicy.Full, reading)
	if err != nil {
		tier = tier.Cautious()
	}
	return core.ReportPower(reading, tier), err
}

// askAgentForPower returns what a running agent last heard on the same topic, as the next message may be minutes away.
func (s *setup) askAgentForPower() (power Power, known bool) {
	running, err := web.Dial(cmp.Or(s.config.Data, defaultDataDir()))
	if err != nil {
		return power, false
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.config.Supply.Timeout)
	defer cancel()
	status, err := running.Status(ctx)
	if err != nil || status.Power.Source != s.config.Power.Source {
		return power, false
	}
	power = status.Power
	power.Source, power.Board = "", ""
	return power, power.Percent != nil || power.ExternalPower != nil || power.LastError != ""
}

// awaitPower visits the broker for a retained message, or the next one.
func (s *setup) awaitPower(topic *boards.Topic) (none powerpolicy.Reading, err error) {
	broker := s.brokerConfig()
	broker.Visitor, broker.ClientID, broker.Filters, broker.Log = true, "crocopower"+rand.Text()[:12], []string{topic.Filter}, nil
	link, err := mqtt.Open(broker)
	if err != nil {
		return none, invalidError{err}
	}
	defer link.Close()
	for late := time.After(s.config.Supply.Timeout); ; {
		select {
		case <-late:
			return none, fmt.Errorf("no battery message came on %q in %v, which is power.timeout; publish it retained, or wait longer", topic.Filter, s.config.Supply.Timeout)
		case <-link.Ready():
		}
		if in := link.Take(); len(in.Messages) > 0 {
			heard, _ := topic.Hear(&in.Messages[0], 0)
			return heard.Reading, heard.Err
		} else if in.Err != nil {
			return none, fmt.Errorf("cannot listen for the battery at %s (an embedded broker runs only while the agent does): %w", link.Addr(), in.Err)
		}
	}
}

// firstReading gives the core a reading if one comes soon. Otherwise it returns where it will be.
func (s *setup) firstReading(ctx context.Context, c *core.Core) (pending <-chan boards.Outcome) {
	if pending = s.nextReading(ctx); pending == nil {
		return nil
	}
	select {
	case first := <-pending:
		c.SetPower(first.Reading, first.Err)
		return nil
	case <-time.After(firstReadingPatience):
		return pending
	}
}

// nextReading starts a read, unless the source is a topic.
func (s *setup) nextReading(ctx context.Context) <-chan boards.Outcome {
	if boards.OpenTopic(s.config) != nil {
		return nil
	}
	return s.battery.Start(ctx)
}

// onlyReading reads the source for a visit or a replay, and returns what gives the reading to a core. Call it
// before the store is opened: a slow source would keep a starting agent out. For a topic, the stored tier holds.
func (s *setup) onlyReading(ctx context.Context) (give func(*core.Core)) {
	if boards.OpenTopic(s.config) != nil {
		return func(*core.Core) {}
	}
	reading, err := s.battery.Read(ctx)
	return func(c *core.Core) { c.SetPower(reading, err) }
}
