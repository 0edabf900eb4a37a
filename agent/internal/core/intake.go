package core

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/mqtt"
)

// Flags of a message record.
const (
	clockTrusted uint8 = 1 << iota
	// undecodedBlock marks a block that was taken on the word of its summary.
	undecodedBlock
)

type intake struct {
	subscribed bool
	brokerErr  error
	listened   time.Duration
	unmatched  int64
	ownPrefix  []byte

	rejects        []report.Reject
	rejectsChanged bool
	lastSeen       lastSeen
}

// gate is a stream's way in. Rows gather here, so that alerts and bounds get them in batches.
type gate struct {
	decoder *decoder
	// summarizer reads from a block's summary the columns in needs, which alerts and bounds use.
	summarizer *decoder
	needs      []bool
	rows       *row.Batch
	arrivals   []alert.Arrival
}

func (c *Core) openIntake() error {
	c.intake.ownPrefix = []byte(alert.PayloadPrefix(c.store.ID()))
	c.loadNumbers(intakeKey, (*int64)(&c.intake.listened), &c.intake.unmatched)
	c.intake.lastSeen.load(c.store)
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

// prepareIntake runs once the alerts and views are known.
func (c *Core) prepareIntake() (err error) {
	for _, s := range c.sources {
		g := &s.gate
		g.rows, g.needs = row.NewBatch(s.def.Columns), make([]bool, len(s.def.Columns))
		if s.filter == "" {
			continue
		}
		s.def.Where.MarkColumns(g.needs)
		c.markAlertColumns(s, g.needs)
		for _, v := range s.views {
			if !v.pending.Opaque() {
				for column, needed := range v.pending.Needs() {
					g.needs[column] = g.needs[column] || needed
				}
			}
		}
		if g.decoder, err = newDecoder(s.def, allColumns(s.def.Columns)); err != nil {
			return err
		}
		if g.summarizer, err = newDecoder(s.def, g.needs); err != nil {
			return err
		}
	}
	return nil
}

// Filters returns the topic filters to subscribe to.
func (c *Core) Filters() []string {
	var filters []string
	for _, s := range c.sources {
		if s.filter != "" {
			filters = append(filters, s.filter)
		}
	}
	return filters
}

// SetSubscribed says whether messages can arrive, and if not, why.
func (c *Core) SetSubscribed(subscribed bool, why error) {
	c.intake.subscribed, c.intake.brokerErr = subscribed, why
}

// Receive takes one message. It is durable, and may be acknowledged, after the next Commit.
func (c *Core) Receive(m *mqtt.Message) {
	c.commitSoon()
	if bytes.HasPrefix(m.Payload, c.intake.ownPrefix) {
		return
	}
	var matched, repeat bool
	for _, s := range c.sources {
		if s.filter == "" || !mqtt.Match(s.filter, m.Topic) {
			continue
		}
		if !matched {
			matched, repeat = true, c.intake.lastSeen.repeats(m)
		}
		if repeat && s.counts.messages > 0 {
			s.counts.repeats++
		} else {
			c.receiveOn(s, m)
		}
	}
	if !matched {
		c.intake.unmatched++
	}
}

func (c *Core) receiveOn(s *source, m *mqtt.Message) {
	s.counts.messages++
	s.counts.lastMessage = c.now.Wall
	if m.QoS == 0 {
		s.counts.qos0++
	}
	message := payload.Message{Topic: m.Topic, Payload: m.Payload, Arrival: c.now.Wall, ClockTrusted: c.now.Trusted}
	arrival := alert.Arrival{Moment: c.moment(), Replayed: m.Retained}
	var err error
	switch {
	case m.Oversize > 0:
		err = fmt.Errorf("the message has %d bytes, and mqtt.max_message_size is %d", m.Oversize, c.env.Config.MQTT.MaxMessageSize)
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

func (c *Core) receiveRows(s *source, m payload.Message, arrival alert.Arrival) error {
	g := &s.gate
	before := g.rows.Len()
	notes, err := g.decoder.decode(m, g.rows)
	if err != nil {
		return err
	}
	c.noteBadValues(s, m.Topic, notes)
	for range g.rows.Len() - before {
		g.arrivals = append(g.arrivals, arrival)
	}
	c.record(s, m, int64(g.rows.Len()-before), 0)
	if g.rows.Len() >= row.BatchRows || c.eager() {
		c.flush(s)
	}
	return nil
}

func (c *Core) receiveBlock(s *source, m payload.Message, arrival alert.Arrival) error {
	block, err := s.gate.summarizer.Summarize(m)
	if err != nil {
		return err
	}
	if c.repeatsBlock(s, m.Topic, block.Boot, block.Seq) {
		s.counts.repeats++
		return nil
	}
	s.counts.blocks++
	summary := &block.Summary
	if summary.Rows == 0 || (s.def.Where != nil && impact.Classify(s.def.Where, s.def.Columns, summary) == impact.Never) {
		return nil
	}
	c.flush(s)
	if c.eager() || s.needsRows(summary) || c.alertsNeedRows(s, summary) {
		s.counts.blocksDecoded++
		return c.receiveRows(s, m, arrival)
	}
	c.record(s, m, summary.Rows, undecodedBlock)
	c.alertOnSummary(s, summary, arrival)
	for _, v := range s.views {
		v.waitingSince = min(v.waitingSince, c.now.Mono)
		if v.tracked {
			v.pending.AddSummary(summary)
		}
	}
	return nil
}

// needsRows reports whether a summary leaves the row count or a needed column in doubt.
func (s *source) needsRows(summary *row.Summary) bool {
	for column, needed := range s.gate.needs {
		if needed && !summary.Cols[column].Known {
			return true
		}
	}
	return s.def.Where != nil && impact.Classify(s.def.Where, s.def.Columns, summary) != impact.Surely
}

// record appends a message to the log, unless it gave no rows.
func (c *Core) record(s *source, m payload.Message, rows int64, flags uint8) {
	if rows == 0 {
		return
	}
	if m.ClockTrusted {
		flags |= clockTrusted
	}
	c.store.Append(deltastore.Record{
		Kind: deltastore.KindMessage, Source: s.current().id, Flags: flags,
		Arrival: m.Arrival, Topic: m.Topic, Payload: m.Payload,
	})
	s.counts.rows += rows
	s.counts.bytes += int64(len(m.Payload))
}

func (c *Core) flushArrivals() {
	for _, s := range c.sources {
		c.flush(s)
	}
}

// flush shows the rows gathered at a stream's gate to its alerts and views.
func (c *Core) flush(s *source) {
	g := &s.gate
	if len(g.arrivals) == 0 {
		return
	}
	c.alertOnRows(s, g.rows, g.arrivals)
	c.showRows(s, g.rows, g.arrivals[0].Mono)
	if g.rows.Len() > 2*row.BatchRows {
		g.rows, g.arrivals = row.NewBatch(s.def.Columns), nil // Gives a huge message's memory back.
	}
	g.rows.Truncate(0)
	g.arrivals = g.arrivals[:0]
}
