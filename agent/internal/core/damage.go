package core

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/report"
)

// doubtedKey holds the log position before which counts of rows may be wrong.
const doubtedKey = "doubted"

// damage is what the core knows of the consequences of damage to its store.
type damage struct {
	// opened is set once the tables and views are there to be checked.
	opened bool
	// holes are ranges of positions that the tables' histories have yet to be checked against.
	holes []hole
	// doubtedBefore is a log position: what was counted before it may have gone back with the state.
	doubtedBefore int64
	// obsolete are views that wait for a job to let go of them, to be built again.
	obsolete []*view
	// unreadDefinition says that a stored definition was newly found not to parse.
	unreadDefinition bool
	// found collects what a repair is to report. It is nil at other times.
	found     *report.Repair
	repairing bool
	// spooled is the number and size of the waiting files when they were last listed.
	spooled [2]int64
}

// hole is lost positions of one source, or of any if that is nil.
type hole struct {
	source   *source
	from, to uint64
}

// openDamage draws the consequences of what the store has lost, before anything rests on its counters.
func (c *Core) openDamage() error {
	c.loadNumbers(doubtedKey, &c.damage.doubtedBefore)
	if c.env.Role == Scratch {
		return nil
	}
	if !c.watchful() {
		c.damage.found = &report.Repair{} // The store may have been opened for a repair.
	}
	c.recallSpooled()
	if c.damage.unreadDefinition {
		c.noteUndefinedRecords()
	}
	for _, s := range c.allSources() {
		c.reachUndefinedFiles(s)
		c.noteMissingFiles(s)
	}
	c.takeLosses()
	return nil
}

// settleDamage follows any read that may have met damage.
func (c *Core) settleDamage() {
	if d := &c.damage; d.opened && (c.store.HasUnsettled() || len(d.holes) > 0) {
		c.takeLosses()
		c.checkHistories()
	}
}

func (c *Core) takeLosses() {
	for c.store.HasUnsettled() {
		losses := c.store.TakeUnsettled(c.now.Wall)
		if slices.ContainsFunc(losses, func(l deltastore.Loss) bool { return l.State }) {
			c.doubtState()
		}
		for _, l := range losses {
			if c.damage.opened { // New logs the others.
				c.log.Warn("the store has lost data", "what", l.String())
			}
			c.noteHole(l)
		}
		c.commitSoon()
	}
}

// noteHole charges lost records to each stream that may have had rows in them, taking arrival for event time.
func (c *Core) noteHole(l deltastore.Loss) {
	if l.From >= l.To {
		return
	}
	c.damage.holes = append(c.damage.holes, hole{nil, l.From, l.To})
	first, last := min(l.After, l.Before), max(l.After, l.Before)
	for _, s := range c.allSources() {
		if from := max(l.From, c.tables.Through(s.def.Name), s.versions[0].from); from < l.To && !s.isTable() {
			c.noteGone(s, goneRows{from: from, to: l.To, first: cmp.Or(first, timeBegins), last: last, cause: goneByDamage})
		}
	}
}

// doubtState follows a loss of journals, after which any key may be older than the records.
func (c *Core) doubtState() {
	c.noteUndefinedRecords()
	// A record of no source, so that every cut so far lies before the head.
	c.store.Append(deltastore.Record{Kind: deltastore.KindRows, Arrival: c.now.Wall})
	c.damage.doubtedBefore = int64(c.store.Head())
	c.saveNumbers(doubtedKey, &c.damage.doubtedBefore)
	c.damage.holes = append(c.damage.holes, hole{nil, c.store.Head(), c.store.Head()}) // A restatement may be forgotten.
	for key := range c.store.Each(looksPrefix) {
		c.store.Delete(key)
	}
	for _, s := range c.allSources() {
		c.recallExport(s)
	}
}

// doubted reports whether the rows before a cut may have been counted otherwise than the sources now have them.
func (c *Core) doubted(cut uint64) bool { return cut < uint64(c.damage.doubtedBefore) }

// keepPending makes sure that a view whose count is in doubt has its next refresh, which sets the count right.
func (c *Core) keepPending(v *view, of *contents) {
	if c.doubted(of.cut) {
		of.rowsAtCut = min(of.rowsAtCut, v.inputRows()-1)
	}
}

// markExport keeps a stream's upload cursor outside the log. If it went back with the log's end, rows would be sent twice.
func (c *Core) markExport(s *source) {
	if c.env.Role != Scratch && !s.isTable() {
		var stored [binary.MaxVarintLen64]byte
		c.store.SetMark(s.key, binary.AppendVarint(stored[:0], s.counts.exportedThrough))
	}
}

func (c *Core) recallExport(s *source) {
	n := &s.counts
	n.exportedRows = min(n.exportedRows, n.rows-1)
	if s.isTable() {
		return
	}
	if through, size := binary.Varint(c.store.Mark(s.key)); size > 0 {
		n.exportedThrough = max(n.exportedThrough, through)
	} else if s.def.Sync && (c.env.Config.Upstream.URL != "" || c.store.Get(destinationKey) != nil) {
		n.exportedThrough = int64(c.store.Head())
		c.store.Note(deltastore.Loss{}, fmt.Sprintf(
			"rows of stream %s before position %d may be missing upstream: how far they were sent is lost, and none is sent twice", s.def.Name, n.exportedThrough))
	}
}

// noteUndefinedRecords finds records that no known definition can decode.
func (c *Core) noteUndefinedRecords() {
	known := map[uint32]*version{}
	for _, s := range c.allSources() {
		for _, v := range s.versions {
			known[v.id] = v
		}
	}
	var lost deltastore.Loss
	log := c.store.Scan(0, math.MaxUint64)
	defer log.Close()
	for log.Next() {
		record, at := log.Record(), log.Position()
		if v := known[record.Source]; record.Source == 0 || v != nil && v.from <= at && at < v.to {
			continue
		}
		if lost.From == 0 {
			lost = deltastore.Loss{From: at, After: record.Arrival, Before: record.Arrival}
		}
		lost.To, lost.After, lost.Before = at+1, min(lost.After, record.Arrival), max(lost.Before, record.Arrival)
	}
	if lost.From > 0 {
		c.store.Note(lost, fmt.Sprintf("records among %d to %d cannot be read: the definition of their stream or table is lost", lost.From, lost.To-1))
	}
}

// reachUndefinedFiles lets a source read base files from before its first known definition. They name their own columns.
func (c *Core) reachUndefinedFiles(s *source) {
	first := s.versions[0]
	if files := c.tables.Files(s.def.Name); len(files) > 0 && files[0].From < first.from && first.id < firstBuiltinID {
		s.versions = order.Insert(s.versions, 0, &version{id: math.MaxUint32, def: first.def, isTable: first.isTable, to: first.from})
	}
}

// damageWarnings says which of the rows that an answer would rest on are lost.
func (c *Core) damageWarnings(sources []*source) (warnings []string) {
	for _, s := range sources {
		for _, g := range c.goneOf(s) {
			if g.cause != goneByDamage {
				continue
			}
			if text := g.describe(s); !slices.Contains(warnings, text) {
				warnings = append(warnings, text)
			}
		}
	}
	return warnings
}
