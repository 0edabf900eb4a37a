package core

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	spansKey    = "clock/spans"
	shiftPrefix = "shift/"
	// uploadPatience is how long uploads wait for a better clock.
	uploadPatience = time.Hour
	// patientLogBytes is how large the log may grow while compaction and checkpoints wait for one.
	patientLogBytes = 32 << 20
	// maxSpans bounds what a clock that keeps stepping can leave. Rows of older spans stay as they are.
	maxSpans = 64
	// keptShifts is how many shifts a stream remembers beyond those whose rows are still in the log.
	keptShifts = 8
)

// span is a stretch of the log that was written in this boot under one setting of a clock that is not believed.
// A shift is a span whose error is known.
type span struct {
	// from and to are log positions. to is 0 while the span goes on.
	from, to int64
	// began is the wall time at its start, and offset that of the clock; see clock.Time.Offset.
	began, ended, offset int64
	// by is what a shift adds to the arrival times, and madeAt the head of the log when it was made.
	by, madeAt int64
}

// provisional is the rows whose arrival times may yet be corrected.
type provisional struct {
	spans []span
	// since is when the first span began, on the monotonic clock in microseconds.
	since int64
	// hopeless means that a whole boot has passed without a trusted clock, so nothing waits for one.
	hopeless bool
	// leapt means that the last span began with a trusted clock's leap.
	leapt bool
}

func appendSpans(to []byte, spans []span) []byte {
	for _, s := range spans {
		for _, n := range []int64{s.from, s.to, s.began, s.ended, s.offset, s.by, s.madeAt} {
			to = binary.AppendVarint(to, n)
		}
	}
	return to
}

func readSpans(r *row.Reader) (spans []span) {
	for len(r.Rest) > 0 && r.Err == nil {
		if s := (span{r.Varint(), r.Varint(), r.Varint(), r.Varint(), r.Varint(), r.Varint(), r.Varint()}); r.Err == nil {
			spans = append(spans, s)
		}
	}
	return spans
}

// openSpans takes up the spans of an earlier run in this boot. Those of another boot can never be corrected.
func (c *Core) openSpans(last clockRecord, sameBoot bool) {
	p := &c.clock.provisional
	r := row.Reader{Rest: c.store.Get(spansKey)}
	if len(r.Rest) > 0 {
		p.since, p.hopeless, p.leapt = r.Varint(), r.Byte() != 0, r.Byte() != 0
		p.spans = readSpans(&r)
	}
	if !sameBoot {
		*p = provisional{hopeless: last.wall != 0 && last.trusted == 0}
	}
	if c.env.Role == Live {
		c.cutSpan(last.wall, c.inLeap())
	} else if !sameBoot {
		c.saveSpans()
	}
}

func (c *Core) saveSpans() {
	if p := &c.clock.provisional; len(p.spans) == 0 {
		c.store.Delete(spansKey)
	} else {
		c.store.Set(spansKey, appendSpans(append(binary.AppendVarint(nil, p.since), byte(row.BoolValue(p.hopeless).I), byte(row.BoolValue(p.leapt).I)), p.spans))
	}
}

// cutSpan ends the span in progress at a wall time on its own clock, and begins another if the clock is not believed.
// A doubted date counts only if the agent saw it leap: after a start, the gateway was most likely switched off.
func (c *Core) cutSpan(ended int64, leapt bool) {
	p, head := &c.clock.provisional, int64(c.store.Head())
	if len(p.spans) == 0 {
		p.since = c.now.Mono.Microseconds()
	} else if last := &p.spans[len(p.spans)-1]; last.to == 0 {
		last.to, last.ended = max(head, 1), ended
	}
	if p.leapt = leapt && c.now.Trusted; !c.now.Trusted || (leapt && c.clock.belief.rival != 0) {
		p.spans = append(p.spans[max(0, len(p.spans)+1-maxSpans):], span{from: head, began: c.now.Wall, offset: c.now.Offset()})
	}
	if c.env.Config.Clock.Trust == "never" {
		p.spans = nil
	}
	c.saveSpans()
}

// inLeap reports whether the span in progress is one of a trusted clock.
func (c *Core) inLeap() bool {
	spans := c.clock.provisional.spans
	return len(spans) > 0 && spans[len(spans)-1].to == 0 && c.clock.provisional.leapt
}

// awaitsClock reports whether rows wait for their true arrival times, and there is hope of them.
func (c *Core) awaitsClock() bool {
	p := &c.clock.provisional
	return len(p.spans) > 0 && (!p.hopeless || c.now.Trusted) && c.env.Role == Live
}

// storageAwaitsClock holds back compaction and checkpoints, which would fix the rows' times, while that costs little.
func (c *Core) storageAwaitsClock() bool {
	return c.awaitsClock() && c.store.Bytes() < min(patientLogBytes, c.env.Config.Store.MaxSize/4)
}

// uploadAwaitsClock holds back scheduled uploads for a while.
func (c *Core) uploadAwaitsClock() bool {
	return c.awaitsClock() && !c.reached(time.Duration(c.clock.provisional.since)*time.Microsecond+uploadPatience)
}

// planCorrection turns the spans into shifts once the clock is believed, at a moment when no work is half way through the rows.
func (c *Core) planCorrection() {
	p := &c.clock.provisional
	if len(p.spans) == 0 || !c.now.Trusted || c.env.Role != Live {
		return
	}
	if last := p.spans[len(p.spans)-1]; last.to == 0 {
		if c.clock.belief.rival != 0 {
			return
		}
		c.cutSpan(c.now.Wall, false) // The leap has earned belief.
	}
	if c.storage.readers > 0 || c.storage.writing || slices.ContainsFunc(c.everyView(), (*view).busy) {
		return
	}
	corrected := false
	for _, s := range p.spans {
		if s.by, s.madeAt = c.now.Offset()-s.offset, int64(c.store.Head()); abs(s.by) >= leastStep && s.from < s.to {
			for _, source := range c.sources {
				corrected = c.shift(source, s) || corrected
			}
		}
	}
	*p = provisional{}
	c.saveSpans()
	if !corrected {
		return
	}
	c.log.Info("the arrival times of rows that came under a wrong clock are corrected")
	// A record moves the head past madeAt, so that later checkpoints can be told from earlier ones.
	c.store.Append(deltastore.Record{Kind: deltastore.KindRows, Arrival: c.now.Wall})
	c.commitSoon()
	for _, v := range c.everyView() {
		if c.foldedUnshifted(v, v.cut) {
			c.rewind(v, func(contents) bool { return true })
		}
	}
	for _, s := range c.sources {
		c.unbound(s)
	}
}

// shift corrects the part of a span that no Parquet file has, and that no view has folded in for good.
func (c *Core) shift(s *source, by span) bool {
	if s.isTable() {
		return false
	}
	from := max(uint64(by.from), uint64(s.counts.exportedThrough), c.tables.Through(s.def.Name), s.versions[0].from)
	for settled := false; !settled; {
		settled = true
		for _, v := range s.views {
			if v.cut > from && v.readsArrival(s) && !c.canRewind(v, from) {
				from, settled = v.cut, false
			}
		}
	}
	if by.from = int64(from); by.from >= by.to {
		return false
	}
	shifts := append(c.shiftsOf(s), by)
	for len(shifts) > keptShifts && uint64(shifts[0].to) <= c.store.Tail() {
		shifts = shifts[1:]
	}
	c.clock.shifts[s.key] = shifts
	c.caching.Forget(s.def.Name, timeEnds)
	c.store.Set(keyOf(shiftPrefix, s.def.Name), appendSpans(nil, shifts))
	if last := &s.counts.lastMessage; by.covers(*last) && s.counts.messages > 0 {
		*last += by.by
	}
	return true
}

// shiftsOf returns a source's shifts in log order.
func (c *Core) shiftsOf(s *source) []span {
	shifts, known := c.clock.shifts[s.key]
	if !known {
		shifts = readSpans(&row.Reader{Rest: c.store.Get(keyOf(shiftPrefix, s.def.Name))})
		c.clock.shifts[s.key] = shifts
	}
	return shifts
}

// covers tells the span's own arrival times from that of a held block, whose summary may have come before it.
func (s span) covers(arrival int64) bool {
	return arrival >= s.began-leastStep && arrival <= s.ended+leastStep
}

// foldedUnshifted reports whether a view at a cut may have folded in rows that were corrected afterwards.
func (c *Core) foldedUnshifted(v *view, cut uint64) bool {
	return slices.ContainsFunc(v.inputs, func(r *reader) bool {
		return v.readsArrival(r.source) && slices.ContainsFunc(c.shiftsOf(r.source), func(s span) bool { return s.from < int64(cut) && int64(cut) <= s.madeAt })
	})
}

// fromArrival reports whether a column may hold the arrival time.
func fromArrival(column payload.Column) bool {
	return column.EventTime || column.Source.Kind == payload.FromArrival
}

func (v *view) readsArrival(s *source) bool {
	for _, input := range v.inputs {
		for i, column := range s.def.Payload.Columns {
			if input.source == s && input.needs[i] && column.Type == row.Timestamp {
				return true
			}
		}
	}
	return false
}

// decodeShifted is decode with the record's arrival time corrected, if it has been.
func (r *reader) decodeShifted(src *decoding, v *version, record *deltastore.Record, position uint64, shifts []span) error {
	i, _ := slices.BinarySearchFunc(shifts, int64(position), func(s span, position int64) int { return int(min(max(s.to-1-position, -1), 1)) })
	if i == len(shifts) || int64(position) < shifts[i].from || !shifts[i].covers(record.Arrival) {
		return r.decode(src, v, record, position)
	}
	shifted := *record
	shifted.Arrival += shifts[i].by
	if record.Kind == deltastore.KindMessage && v.def.Where == nil && !v.def.Payload.RejectBadTime {
		return r.decode(src, v, &shifted, position)
	}
	// Which rows there are was settled on arrival, and must not change.
	before, onSummary := src.rows.Len(), r.onSummary
	r.onSummary = nil
	err := r.decode(src, v, record, position)
	r.onSummary = onSummary
	for i, column := range v.def.Payload.Columns {
		if times := &src.rows.Cols[i]; err == nil && src.needs[i] && fromArrival(column) {
			for at := before; at < src.rows.Len(); at++ {
				if times.Ints[at] == record.Arrival {
					times.Ints[at] = shifted.Arrival
				}
			}
		}
	}
	return err
}
