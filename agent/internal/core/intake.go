package core

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/mqtt"
)

type intake struct {
	subscribed bool
	brokerErr  error
	listened   time.Duration
	unmatched  int64
	overload   overload
	ownPrefix  []byte
	notices    []deltastore.Outgoing
	// blockTopics counts the topics whose block numbers are remembered.
	blockTopics int

	rejects        []report.Reject
	rejectsChanged bool
	lastSeen       lastSeen
}

func (c *Core) openIntake() error {
	c.intake.ownPrefix = []byte(alert.PayloadPrefix(c.store.ID()))
	c.loadNumbers(intakeKey, (*int64)(&c.intake.listened), &c.intake.unmatched)
	c.intake.lastSeen.load(c.store)
	for range c.store.Each(blocksPrefix) {
		c.intake.blockTopics++
	}
	if stored := c.store.Get(rejectsKey); stored != nil {
		return json.Unmarshal(stored, &c.intake.rejects)
	}
	return nil
}

func (c *Core) saveIntake() {
	c.saveNumbers(intakeKey, (*int64)(&c.intake.listened), &c.intake.unmatched)
	c.intake.lastSeen.save(c.store)
	if c.intake.rejectsChanged {
		if stored, err := json.Marshal(c.intake.rejects); err == nil {
			c.store.Set(rejectsKey, stored)
		}
		c.intake.rejectsChanged = false
	}
}

// Filters returns the topic filters to subscribe to.
func (c *Core) Filters() []string {
	var filters []string
	for _, s := range c.sources {
		if s.filter != "" {
			filters = append(filters, s.filter)
		}
	}
	return slices.Concat(filters, c.sparkplug.filters, c.fleetFilters(), c.supplyFilters(), c.discoveryFilters())
}

// SetSubscribed says whether messages can arrive, and if not, why.
func (c *Core) SetSubscribed(subscribed bool, why error) {
	anew := subscribed && !c.intake.subscribed
	c.intake.subscribed, c.intake.brokerErr = subscribed, why
	if !anew {
		return
	}
	c.intake.notices = nil
	c.discovery.retained.Again()
	c.republishRequests()
	c.stir()
	for _, s := range c.sources {
		s.held.due = c.now.Mono
		if !s.isTable() && !s.builtin() && c.env.Role == Live {
			c.publishHints(s)
		}
	}
}

// Receive takes one message. It is durable, and may be acknowledged, after the next Commit.
func (c *Core) Receive(m *mqtt.Message) {
	defer c.lookAfterMessage()
	c.commitSoon()
	if bytes.HasPrefix(m.Payload, c.intake.ownPrefix) || isNotice(m.Topic) || c.isOwnTopic(m.Topic) || c.receiveFleet(m) || c.receiveDiscovery(m) {
		return
	}
	ofPower := c.receivePower(m)
	var matched, repeat bool
	for _, s := range c.sources {
		if s.filter == "" || !mqtt.Match(s.filter, m.Topic) {
			continue
		}
		if !matched {
			matched, repeat = true, c.intake.lastSeen.repeats(m, c.now)
		}
		if repeat && s.counts.messages > 0 {
			s.counts.repeats++
		} else {
			c.receiveOn(s, m)
		}
	}
	if !c.sparkplug.receive(m, matched, repeat) && !matched && !ofPower {
		c.intake.unmatched++
	}
}

func (c *Core) receiveOn(s *source, m *mqtt.Message) {
	s.counts.messages++
	s.counts.lastMessage, s.constraints.topic = c.now.Wall, m.Topic
	if m.QoS == 0 {
		s.counts.qos0++
	}
	message := payload.Message{Topic: m.Topic, Payload: m.Payload, Arrival: c.now.Wall, ClockTrusted: c.now.Trusted}
	arrival := alert.Arrival{Moment: c.moment(), Replayed: m.Retained}
	var err error
	switch {
	case m.Oversize > 0:
		err = fmt.Errorf("the message has %d bytes, and mqtt.max_message_size is %d", m.Oversize, c.env.Config.MQTT.MaxMessageSize)
	case s.isSparkplug():
		c.sparkplug.takers = append(c.sparkplug.takers, s)
	case s.isTable():
		err = c.receiveTableRows(s, message)
	case payload.IsBlock(m.Payload):
		err = c.receiveBlock(s, message, arrival)
	default:
		err = c.receiveRows(s, message, arrival)
	}
	if err != nil {
		c.reject(s, m, err)
	}
}
