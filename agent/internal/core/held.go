package core

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	// pullPatience is how long a refresh or a fresh query waits for the rows that it has pulled.
	pullPatience = 10 * time.Second
	// Past easyHeldBlocks a stream pulls each new block at once, and past maxHeldBlocks it keeps no summary.
	easyHeldBlocks = 1024
	maxHeldBlocks  = 4096
	maxHeldBytes   = 4 << 10
)

// heldBlock is a block of which only the summary has come. Its rows are pending for every view of the stream.
type heldBlock struct {
	key       string
	message   payload.Message
	boot, seq uint64
	summary   row.Summary
	// doubtful means that the summary cannot stand in for the rows in bounds; observed, that it did in alerts.
	doubtful, observed bool
	// putOff means that the alerts on a view did not need its rows when it came.
	putOff bool

	hold              time.Duration
	expires, nextPull time.Duration
	// pulls counts tries, the last of which was at pulledAt.
	pulls    int
	pulledAt time.Duration
}

// heldBlocks is what a stream's devices still hold.
type heldBlocks struct {
	blocks []*heldBlock
	rows   int64
	// due is a time before which no block needs a pull or expires.
	due time.Duration
}

func (h *heldBlocks) pulled() bool { return len(h.blocks) > 0 && h.blocks[0].pulls > 0 }

func heldKey(s *source, topic string, boot, seq uint64) string {
	return fmt.Sprintf("%s/%s\x00%d-%d", keyOf(heldPrefix, s.def.Name), topic, boot, seq)
}

// restoreHeld runs once the stream's summarizer is ready.
func (c *Core) restoreHeld(s *source) {
	for key, stored := range c.store.Each(keyOf(heldPrefix, s.def.Name) + "/") {
		r := row.Reader{Rest: stored}
		flags := r.Byte()
		m := payload.Message{Arrival: r.Varint(), Topic: r.Text(), ClockTrusted: flags&1 != 0, Payload: r.Rest}
		if block, err := s.gate.summarizer.Summarize(m); err == nil && r.Err == nil {
			h := c.addHeld(s, key, m, block)
			if h.observed = flags&2 != 0; !h.observed {
				h.nextPull = c.now.Mono
			}
			c.boundHeld(s, h)
		}
	}
}

func (c *Core) addHeld(s *source, key string, m payload.Message, block *payload.Block) *heldBlock {
	m.Payload = slices.Clone(m.Payload)
	arrived := c.monoOf(m.Arrival)
	if !m.ClockTrusted || !c.now.Trusted {
		arrived = c.now.Mono // The two times may be from different clocks.
	}
	h := &heldBlock{
		key: key, message: m, boot: block.Boot, seq: block.Seq,
		summary:  row.Summary{Rows: block.Summary.Rows, Cols: slices.Clone(block.Summary.Cols)},
		doubtful: s.needsRows(&block.Summary) || c.distrusts(s, m.Topic),
		hold:     min(block.Hold, 365*24*time.Hour),
	}
	// A device may still have the rows of a block that ran out while the agent was down.
	h.expires, h.nextPull = max(arrived+h.hold, c.now.Mono+min(h.hold, pullPatience)), arrived+h.hold/2
	s.held.blocks, s.held.rows, s.held.due = append(s.held.blocks, h), s.held.rows+h.summary.Rows, c.now.Mono
	return h
}

// hold takes a summary-only block, and pulls it at once if it leaves an alert or a bound in doubt.
func (c *Core) hold(s *source, m payload.Message, block *payload.Block, arrival alert.Arrival) error {
	if len(s.held.blocks) >= maxHeldBlocks || len(m.Payload) > maxHeldBytes {
		c.forgetBlock(s, m.Topic, block.Boot, block.Seq)
		s.counts.blocks--
		c.notifyPull(m.Topic, block.Boot, block.Seq)
		return fmt.Errorf("no summary is kept, as a stream holds at most %d of %d bytes each; the rows were asked for", maxHeldBlocks, maxHeldBytes)
	}
	c.flush(s)
	h := c.addHeld(s, heldKey(s, m.Topic, block.Boot, block.Seq), m, block)
	if h.observed = !h.doubtful && !c.eager() && !c.alertsNeedRows(s, &h.summary) && !s.constraints.needRows(&h.summary); h.observed {
		c.hearHeld(s, &h.summary)
		c.alertOnSummary(s, &h.summary, arrival)
	}
	if !h.observed || len(s.held.blocks) > easyHeldBlocks {
		c.pull(h)
	}
	c.boundHeld(s, h)
	var flags byte
	if m.ClockTrusted {
		flags |= 1
	}
	if h.observed {
		flags |= 2
	}
	c.store.Set(h.key, append(row.AppendString(binary.AppendVarint([]byte{flags}, m.Arrival), m.Topic), m.Payload...))
	return nil
}

// takeHeld removes and returns the summary that came ahead of a whole block, if one did.
func (c *Core) takeHeld(s *source, topic string, block *payload.Block) *heldBlock {
	i := slices.IndexFunc(s.held.blocks, func(h *heldBlock) bool {
		return h.seq == block.Seq && h.boot == block.Boot && h.message.Topic == topic
	})
	if i < 0 {
		return nil
	}
	h := s.held.blocks[i]
	s.held.blocks, s.held.rows = slices.Delete(s.held.blocks, i, i+1), s.held.rows-h.summary.Rows
	c.store.Delete(h.key)
	c.stir()
	return h
}

// deliver takes the rows of a held block. They count as having arrived with their summary.
func (c *Core) deliver(s *source, h *heldBlock, m payload.Message, arrival alert.Arrival) error {
	m.Arrival, m.ClockTrusted = h.message.Arrival, h.message.ClockTrusted
	block, err := s.gate.summarizer.Summarize(m)
	if err != nil {
		return err
	}
	attained := func(ahead, now row.ColumnSummary) bool { return now.Attained || !ahead.Attained || !now.Known }
	same := payload.SameSummary(h.message.Payload, m.Payload) && slices.EqualFunc(h.summary.Cols, block.Summary.Cols, attained)
	if !same {
		c.distrust(s, m.Topic, "a pulled block does not bear out the summary that was sent ahead of it")
	}
	if same && h.observed && !s.needsRows(&block.Summary) && !s.constraints.needRows(&block.Summary) {
		c.checkSummary(s, &block.Summary)
		c.record(s, m, h.summary.Rows, undecodedBlock)
		return nil
	}
	c.flush(s)
	c.unbound(s)
	s.counts.blocksDecoded++
	return c.receiveRows(s, m, arrival)
}

func (c *Core) notifyPull(topic string, boot, seq uint64) {
	c.notify(pullPrefix+topic, wire.Encode([]any{boot, seq}), false)
}

// pull asks for a block's rows, and sets the next try: ever later, but several within the hold.
func (c *Core) pull(h *heldBlock) {
	c.notifyPull(h.message.Topic, h.boot, h.seq)
	h.pulledAt, h.nextPull = c.now.Mono, c.now.Mono+max(min(pullPatience<<min(h.pulls, 16), h.hold/8), 100*time.Millisecond)
	h.pulls++
}

// planPulls pulls what is due, and gives up on blocks whose hold has ended.
func (c *Core) planPulls(s *source) {
	if len(s.held.blocks) == 0 || !c.reached(s.held.due) {
		return
	}
	s.held.due = Never
	s.held.blocks = slices.DeleteFunc(s.held.blocks, func(h *heldBlock) bool {
		if c.now.Mono >= h.expires {
			c.loseHeld(s, h)
			return true
		}
		if c.intake.subscribed {
			if c.now.Mono >= h.nextPull {
				c.pull(h)
			}
			s.held.due = min(s.held.due, h.nextPull)
		}
		s.held.due = min(s.held.due, h.expires)
		return false
	})
	c.wakeAt(s.held.due)
}

func (c *Core) loseHeld(s *source, h *heldBlock) {
	if h.pulls == 0 { // The hold was too short, or the broker away.
		c.pull(h)
	}
	s.held.rows -= h.summary.Rows
	s.counts.lostRows += h.summary.Rows
	c.store.Delete(h.key)
	c.forgetBlock(s, h.message.Topic, h.boot, h.seq) // If the rows come after all, they are welcome.
	c.unbound(s)
	c.commitSoon()
	c.warn("rows are lost, as their device did not send them within its hold", s.def.Name, func() []any {
		return []any{"stream", s.def.Name, "topic", shorten(h.message.Topic), "seq", h.seq, "rows", h.summary.Rows}
	})
}

func (v *view) heldRows() (rows int64) {
	for _, input := range v.inputs {
		rows += input.source.held.rows
	}
	return rows
}

// pullFor asks once for the blocks that a due view lacks, and reports whether they are still worth waiting for.
func (c *Core) pullFor(v *view) (waiting bool) {
	var oldest time.Duration
	for _, input := range v.inputs {
		s := input.source
		for _, h := range s.held.blocks {
			if h.pulls == 0 && c.intake.subscribed {
				c.pull(h)
				s.held.due = min(s.held.due, h.nextPull)
				c.wakeAt(s.held.due)
			}
			if h.pulls == 1 && c.now.Mono < h.pulledAt+pullPatience && (!waiting || h.pulledAt < oldest) {
				waiting, oldest = true, h.pulledAt
			}
		}
	}
	// Blocks that keep coming must not keep the view waiting.
	if !waiting || v.pullingSince == Never {
		v.pullingSince = Never
		if waiting {
			v.pullingSince = oldest
		}
	}
	return waiting && !c.reached(v.pullingSince+pullPatience)
}

// awaitHeld pulls every block that the devices of some sources hold, and waits a while for them.
// It returns the number of rows that did not come.
func (c *Core) awaitHeld(j *job, sources []*source) (missing int64) {
	wanted := map[*heldBlock]bool{}
	for _, s := range sources {
		for _, h := range s.held.blocks {
			if !wanted[h] && c.env.Role == Live && c.intake.subscribed && (h.pulls == 0 || c.now.Mono >= h.pulledAt+time.Second) {
				c.pull(h)
				s.held.due = min(s.held.due, h.nextPull)
			}
			wanted[h] = true
		}
	}
	j.wakeAt = c.now.Mono + pullPatience
	j.wait(func() bool {
		return c.env.Role != Live || !c.intake.subscribed || j.err() != nil || c.now.Mono >= j.wakeAt || !slices.ContainsFunc(sources, func(s *source) bool {
			return len(s.held.blocks) > 0 && wanted[s.held.blocks[0]] // They are in the order of arrival.
		})
	})
	j.wakeAt = Never
	for _, s := range sources {
		for _, h := range s.held.blocks {
			if wanted[h] {
				missing += h.summary.Rows
			}
		}
	}
	return missing
}

// distrusts reports whether a device has sent a false summary.
func (c *Core) distrusts(s *source, topic string) bool {
	return s.counts.falseSummaries > 0 &&
		(s.counts.falseSummaries > maxRememberedTopics || c.store.Get(keyOf(distrustPrefix, s.def.Name)+"/"+topic) != nil)
}

// distrust reports a false summary. The device's blocks are decoded on arrival from now on, and no bound rests on its word.
func (c *Core) distrust(s *source, topic, cause string) {
	if c.distrusts(s, topic) {
		return
	}
	s.counts.falseSummaries++
	c.store.Set(keyOf(distrustPrefix, s.def.Name)+"/"+topic, []byte{1})
	c.keepReject(s, topic, "false summary; the rows are kept: "+cause, nil)
	c.warn("a block's summary was false, so that device's blocks are now decoded on arrival", s.def.Name, func() []any {
		return []any{"stream", s.def.Name, "topic", shorten(topic), "cause", shorten(cause)}
	})
	for _, h := range s.held.blocks {
		if h.message.Topic == topic {
			h.doubtful, h.observed, h.nextPull, s.held.due = true, false, c.now.Mono, c.now.Mono
		}
	}
	c.unbound(s)
	c.commitSoon()
}

// wanted reports whether any row of a block can pass the stream's WHERE.
func (s *source) wanted(summary *row.Summary) bool {
	return summary.Rows > 0 && (s.def.Where == nil || impact.Classify(s.def.Where, s.def.Columns, summary) != impact.Never)
}
