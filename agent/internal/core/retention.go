package core

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// unsetClocks is 2001. An earlier time comes from a clock that was never set, and says nothing of a row's age.
const unsetClocks = 978_307_200 * row.Second

// planRetention starts dropping rows when another day has outlived a stream's retention, or one that had is now upstream.
func (c *Core) planRetention() {
	st := &c.storage
	date, believed := c.believedDate()
	if !believed || st.writing || !c.Allows(powerpolicy.Compact) || c.storageAwaitsClock() {
		return
	}
	for _, s := range c.allSources() {
		retention := s.def.Retention
		if s.builtin() {
			retention = builtinRetention
		}
		if retention == 0 || s.counts.rows == 0 {
			continue
		}
		d, from := c.departureOf(s), date-retention.Microseconds()
		firstDay := row.FloorDiv(from, row.Day)
		if firstDay <= d.expiredBefore && (!d.awaits || d.awaited == c.unawaitedThrough(s)) {
			if !s.builtin() { // Those grow only while the agent is awake anyway.
				c.wakeAt(c.now.Mono + time.Duration((firstDay+1)*row.Day-from)*time.Microsecond)
			}
		} else if c.mayRetry(&st.retention) && !c.postponed(&st.postponement, Never) {
			c.startWriting(func(j *job) error { return c.expireStream(j, s, firstDay) }, func(err error) {
				c.noteUnlessStopping(&st.retention, "retention", s.def.Name, err)
			})
			return
		}
	}
}

// unawaitedThrough is sentThrough for retention, to which no row waits for an upstream that is not set.
func (c *Core) unawaitedThrough(s *source) uint64 {
	if c.env.Config.Upstream.URL == "" {
		return math.MaxUint64
	}
	return c.sentThrough(s)
}

// expireStream drops each row dated before a day, unless it waits for upload.
func (c *Core) expireStream(j *job, s *source, firstDay int64) error {
	cutoff, limit := firstDay*row.Day, c.unawaitedThrough(s)
	expired := func(at int64) bool { return at >= unsetClocks && at < cutoff }
	inLog, err := c.firstInLog(j, s, expired)
	if err == nil && inLog < limit {
		err = c.emptyLog(j)
	}
	if err != nil {
		return err
	}
	awaits := inLog != math.MaxUint64 && inLog >= limit
	var rows int64
	for _, f := range c.tables.Files(s.def.Name) {
		if f.Oldest >= cutoff || f.Newest < unsetClocks {
			continue
		}
		if awaits = awaits || f.To > limit; f.From >= limit {
			continue
		}
		var keep base.Keep
		if !expired(f.Oldest) || !expired(f.Newest) || f.To > limit {
			name := c.timeColumnAt(s.def.Name, f.From)
			keep = func(columns row.Schema, b *row.Batch, i int) bool {
				at := columns.Index(name)
				return at < 0 || positionOf(b, i) >= limit || !expired(b.Cols[at].Value(i).I)
			}
		}
		g := goneRows{from: f.From, to: min(f.To, limit), first: f.Oldest, last: min(f.Newest, cutoff-1), cause: goneByRetention}
		if err := c.secure(j, s, g.to, false); err != nil {
			return err
		}
		if g, err = c.dropRows(j, s, f, g, keep); err != nil {
			return fmt.Errorf("drop expired rows: %w", err)
		}
		rows += g.rows
	}
	if rows > 0 {
		c.log.Debug("rows have outlived their retention", "stream", s.def.Name, "rows", rows, "before", timeText(cutoff))
	}
	d := c.departureOf(s)
	d.expiredBefore, d.awaited, d.awaits = firstDay, limit, awaits
	return nil
}

// firstInLog returns a position at or before the first row whose event time
// matches and that no base file has had, or the greatest number if there is none.
func (c *Core) firstInLog(j *job, s *source, matches func(at int64) bool) (uint64, error) {
	first := uint64(math.MaxUint64)
	err := s.eachSpan(max(c.store.Tail(), c.tables.Through(s.def.Name)), c.store.Head(), func(v *version, from, to uint64) error {
		column, needs := v.def.TimeColumn, make([]bool, len(v.def.Columns))
		needs[column] = true
		r := c.newReader(s, v, needs)
		r.onSummary = func(block *row.Summary) {
			if times := block.Cols[column]; times.Known && matches(times.Min.I) {
				first = min(first, from)
			}
		}
		return r.read(j, from, to, func(b *row.Batch) error {
			if i := slices.IndexFunc(b.Cols[column].Ints, matches); i >= 0 {
				first = min(first, r.positions[i])
			}
			return j.err()
		})
	})
	return first, err
}

// emptyLog moves every row so far into the base tables. At a low rate the log file would take months to fill.
func (c *Core) emptyLog(j *job) error {
	err := c.seal()
	for sealed := c.store.Sealed(); err == nil && max(c.storage.compacted, c.store.Tail()) < sealed; {
		c.lend()
		err = c.compact(j)
		c.refill()
	}
	return err
}
