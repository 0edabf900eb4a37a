package core

import (
	"fmt"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Flags of a message record.
const (
	clockTrusted uint8 = 1 << iota
	// undecodedBlock marks a block that was taken on the word of its summary.
	undecodedBlock
	// audited marks a message whose bad values have been counted.
	audited
	// regular keeps payload.Message.Regular, so that a later read can stop early.
	regular
)

// A stream converts every field of one message a second on arrival, or of a short burst,
// so that a user hears of a bad value at once and not only at the Parquet pass.
const (
	auditEvery = time.Second
	auditBurst = 64
)

// gate is a stream's way in. Rows gather here, so that alerts and bounds get them in batches.
type gate struct {
	// needs marks the columns that alerts and bounds read, which alone are loaded in rows.
	needs    []bool
	rows     *row.Batch
	arrivals []alert.Arrival
	// summarizer converts those columns, of a message or of a block's summary.
	summarizer *decoder
	// decoder converts every column, into whole.
	decoder *decoder
	whole   *row.Batch
	auditAt time.Duration
	recent  *recentKeys
	hinted  bool
}

// prepareIntake runs once the alerts and views are known.
func (c *Core) prepareIntake() (err error) {
	for _, s := range c.sources {
		g := &s.gate
		g.rows, g.whole, g.needs = row.NewBatch(s.def.Columns), row.NewBatch(s.def.Columns), make([]bool, len(s.def.Columns))
		s.def.Where.MarkColumns(g.needs)
		c.markAlertColumns(s, g.needs)
		c.markViewColumns(s, g.needs)
		s.constraints.markColumns(g.needs)
		if len(s.def.Unique) > 0 && g.recent == nil {
			g.recent = c.openRecentKeys(s)
		}
		if s.filter == "" || g.decoder != nil {
			continue
		}
		if g.decoder, err = newDecoder(s.def, allColumns(s.def.Columns)); err != nil {
			return err
		}
		if g.summarizer, err = newDecoder(s.def, g.needs); err != nil {
			return err
		}
		c.restoreHeld(s)
	}
	return nil
}

// receiveRows converts only what alerts and bounds need, unless the message is due for an audit or shows a fault.
func (c *Core) receiveRows(s *source, m payload.Message, arrival alert.Arrival) error {
	g := &s.gate
	if g.recent != nil || g.auditAt < c.now.Mono+auditBurst*auditEvery {
		g.auditAt = max(g.auditAt, c.now.Mono) + auditEvery
		return c.receiveWhole(s, m, arrival)
	}
	before := g.rows.Len()
	notes, err := g.summarizer.decode(m, g.rows)
	if err != nil {
		return err
	}
	if notes != (payload.Notes{}) || g.summarizer.fault != "" {
		g.rows.Truncate(before)
		return c.receiveWhole(s, m, arrival)
	}
	m.Regular = g.summarizer.Regular()
	c.record(s, m, int64(g.rows.Len()-before), 0)
	c.noteArriving(s, g.rows.Len()-before)
	c.gathered(s, arrival)
	return nil
}

func (c *Core) receiveWhole(s *source, m payload.Message, arrival alert.Arrival) error {
	g := &s.gate
	rows, err := c.decodeWhole(s, m)
	if err != nil {
		return err
	}
	if fresh := c.dropRepeats(s, rows); fresh != rows {
		// The message no longer says which rows count, so those are logged in its place.
		rows = fresh
		c.recordRows(s, rows)
	} else {
		m.Regular = g.decoder.Regular()
		c.record(s, m, int64(rows.Len()), audited)
		c.noteArriving(s, rows.Len())
	}
	g.take(rows)
	c.gathered(s, arrival)
	return nil
}

// decodeWhole returns a message's rows with every column, valid until the next call, and reports its faults.
func (c *Core) decodeWhole(s *source, m payload.Message) (*row.Batch, error) {
	g := &s.gate
	if g.whole.Len() > 2*row.BatchRows {
		g.whole = row.NewBatch(s.def.Columns)
	}
	g.whole.Truncate(0)
	notes, err := g.decoder.decode(m, g.whole)
	if err == nil {
		c.noteFaults(s, g.decoder, m.Topic, notes)
	}
	return g.whole, err
}

// dropRepeats returns rows itself, or a new batch if the option unique leaves some out.
func (c *Core) dropRepeats(s *source, rows *row.Batch) *row.Batch {
	if s.gate.recent == nil {
		return rows
	}
	picks := s.gate.recent.admit(rows, s.def.Unique)
	if len(picks) == rows.Len() {
		return rows
	}
	s.counts.repeats += int64(rows.Len() - len(picks))
	fresh := row.NewBatch(s.def.Columns)
	fresh.AppendPicked(rows, picks)
	return fresh
}

func (g *gate) take(rows *row.Batch) {
	for column, needed := range g.needs {
		if needed {
			g.rows.Cols[column].AppendVector(&rows.Cols[column])
		}
	}
	g.rows.Weights = append(g.rows.Weights, rows.Weights...)
}

// gathered follows the addition of one message's rows to the gate.
func (c *Core) gathered(s *source, arrival alert.Arrival) {
	g := &s.gate
	for len(g.arrivals) < g.rows.Len() {
		g.arrivals = append(g.arrivals, arrival)
	}
	s.constraints.gathered(g.rows.Len())
	if g.rows.Len() >= row.BatchRows || c.eager() {
		c.flush(s)
	}
}

func (c *Core) receiveBlock(s *source, m payload.Message, arrival alert.Arrival) error {
	if len(m.Topic) > maxBlockTopicBytes {
		return fmt.Errorf("the topic has %d bytes, and a block's may have %d", len(m.Topic), maxBlockTopicBytes)
	}
	block, err := s.gate.summarizer.Summarize(m)
	if err != nil {
		return err
	}
	if !s.gate.hinted && c.env.Role == Replay {
		s.gate.hinted = true
		c.publishHints(s)
	}
	if !block.Held {
		if h := c.takeHeld(s, m.Topic, block); h != nil {
			return c.deliver(s, h, m, arrival)
		}
	}
	if c.repeatsBlock(s, m.Topic, block.Boot, block.Seq) {
		s.counts.repeats++
		return nil
	}
	s.counts.blocks++
	summary, distrusted := &block.Summary, c.distrusts(s, m.Topic)
	switch {
	case !distrusted && !s.wanted(summary):
		return nil
	case block.Held:
		return c.hold(s, m, block, arrival)
	}
	c.flush(s)
	if distrusted || c.eager() || s.needsRows(summary) || c.alertsNeedRows(s, summary) || s.constraints.needRows(summary) {
		s.counts.blocksDecoded++
		return c.receiveRows(s, m, arrival)
	}
	c.record(s, m, summary.Rows, undecodedBlock)
	c.alertOnSummary(s, summary, arrival)
	c.checkSummary(s, summary)
	c.boundSummary(s, summary)
	return nil
}

// needsRows reports whether a summary leaves the row count or a needed column in doubt.
func (s *source) needsRows(summary *row.Summary) bool {
	for column, needed := range s.gate.needs {
		if needed && !summary.Cols[column].Known {
			return true
		}
	}
	return s.gate.recent != nil || (s.def.Where != nil && impact.Classify(s.def.Where, s.def.Columns, summary) != impact.Surely)
}

// record appends a message to the log, unless it gave no rows.
func (c *Core) record(s *source, m payload.Message, rows int64, flags uint8) {
	if rows == 0 {
		return
	}
	if m.ClockTrusted {
		flags |= clockTrusted
	}
	if m.Regular {
		flags |= regular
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
	c.recordAlertChanges()
}

// flush shows the rows gathered at a stream's gate to its alerts and views.
func (c *Core) flush(s *source) {
	g := &s.gate
	if len(g.arrivals) == 0 {
		return
	}
	c.keepRecent(s, g.rows)
	c.alertOnRows(s, g.rows, g.arrivals)
	c.checkRows(s, g.rows)
	c.showRows(s, g.rows, g.arrivals[0].Mono)
	if g.rows.Len() > 2*row.BatchRows {
		g.rows, g.arrivals = row.NewBatch(s.def.Columns), nil // Gives a huge message's memory back.
	}
	g.rows.Truncate(0)
	g.arrivals = g.arrivals[:0]
}
