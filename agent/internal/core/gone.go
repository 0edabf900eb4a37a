package core

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	gonePrefix  = "gone/"
	goneVersion = 1
	// maxGoneRanges bounds a source's record. Past it, the nearest ranges of one cause are merged.
	maxGoneRanges = 16
)

// Ends of a range of event time that are not known.
const (
	timeBegins = math.MinInt64
	timeEnds   = math.MaxInt64
)

// goneCause says why rows are no longer held. The numbers are stored.
type goneCause uint8

const (
	goneByRetention goneCause = iota + 1
	// goneForRoom took rows that are upstream, and goneByPolicy rows that were not, to keep within the disk.
	goneForRoom
	goneByPolicy
	goneByDamage
	// goneAsUndone are changes of a table that cancel out, so nothing is missing without them.
	goneAsUndone
)

// goneRows are rows of one source that the store no longer holds.
type goneRows struct {
	// Their log positions lay in [from, to). Other rows in that range may still be held.
	from, to uint64
	// Their event times lay in [first, last]. Use timeBegins and timeEnds for what is not known.
	first, last int64
	// rows is 0 if they could not be counted.
	rows  int64
	cause goneCause
}

func (g goneRows) merged(other goneRows) goneRows {
	return goneRows{
		from: min(g.from, other.from), to: max(g.to, other.to),
		first: min(g.first, other.first), last: max(g.last, other.last),
		rows: g.rows + other.rows, cause: g.cause,
	}
}

// goneOf returns what a source no longer holds, by position.
func (c *Core) goneOf(s *source) []goneRows {
	list, loaded := c.storage.gone[s]
	if loaded {
		return list
	}
	r := row.Reader{Rest: c.store.Get(keyOf(gonePrefix, s.def.Name))}
	if len(r.Rest) > 0 && r.Byte() == goneVersion {
		for range r.Count() {
			list = append(list, readGone(&r))
		}
	}
	if c.storage.gone == nil {
		c.storage.gone = map[*source][]goneRows{}
	}
	c.storage.gone[s] = list
	return list
}

// noteGone records that rows have left a source. It is durable with the next commit. Note each row once: counts add up.
func (c *Core) noteGone(s *source, g goneRows) {
	list := withGone(c.goneOf(s), g)
	stored := binary.AppendUvarint([]byte{goneVersion}, uint64(len(list)))
	for _, g := range list {
		stored = appendGone(stored, g)
	}
	c.store.Set(keyOf(gonePrefix, s.def.Name), stored)
	c.storage.gone[s] = list
	c.commitSoon()
	c.caching.Forget(s.def.Name, s.asCurrentTime(g.last))
	for _, v := range s.views {
		c.noteLack(v)
	}
}

func appendGone(to []byte, g goneRows) []byte {
	to = binary.AppendUvarint(binary.AppendUvarint(to, g.from), g.to)
	return append(binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(to, g.first), g.last), g.rows), byte(g.cause))
}

func readGone(r *row.Reader) goneRows {
	return goneRows{from: r.Uvarint(), to: r.Uvarint(), first: r.Varint(), last: r.Varint(), rows: r.Varint(), cause: goneCause(r.Byte())}
}

// withGone returns a new list with one more range. Those of one cause that touch are merged, and then the nearest until it is short enough.
func withGone(list []goneRows, g goneRows) []goneRows {
	list = append(slices.Clone(list), g)
	order.Stable(list, func(a, b goneRows) int { return cmp.Compare(a.from, b.from) })
	for {
		left, right, nearest := -1, -1, uint64(math.MaxUint64)
		for i, a := range list {
			next := slices.IndexFunc(list[i+1:], func(b goneRows) bool { return b.cause == a.cause })
			if next < 0 {
				continue
			}
			if gap := max(list[i+1+next].from, a.to) - a.to; gap < nearest {
				left, right, nearest = i, i+1+next, gap
			}
		}
		if left < 0 || (nearest > 0 && len(list) <= maxGoneRanges) {
			return list
		}
		list[left] = list[left].merged(list[right])
		list = slices.Delete(list, right, right+1)
	}
}

// holdsAllRows reports whether the view could be built again from nothing with the same result.
func (c *Core) holdsAllRows(v *view) bool { return c.completeFrom(v) == timeBegins }

// completeFrom returns the event time from which every row that the view reads is still held:
// timeBegins if all are, and timeEnds if the times of some that left are not known.
func (c *Core) completeFrom(v *view) int64 { return c.completeBetween(v, 0, math.MaxUint64) }

// completeBetween is completeFrom for the rows between two log positions.
func (c *Core) completeBetween(v *view, from, to uint64) int64 {
	since := int64(timeBegins)
	for _, input := range v.inputs {
		for _, g := range c.goneOf(input.source) {
			if g.from < to && max(from, c.historyOf(input.source).since) < g.to && g.cause != goneAsUndone {
				since = max(since, min(g.last, timeEnds-1)+1)
			}
		}
	}
	return since
}

// lost describes what damage or the disk policy has taken.
func (c *Core) lost() []string {
	texts := slices.Clone(c.store.Lost())
	for _, s := range c.allSources() {
		for _, g := range c.goneOf(s) {
			if g.cause != goneByRetention && g.cause != goneAsUndone {
				texts = append(texts, g.describe(s))
			}
		}
	}
	return texts
}

func (g goneRows) describe(s *source) string {
	count := "any rows"
	if g.rows > 0 {
		count = fmt.Sprintf("%d rows", g.rows)
	}
	how := map[goneCause]string{
		goneForRoom:  "were dropped to make room, and are upstream",
		goneByPolicy: "were dropped to make room without having been uploaded",
		goneByDamage: "are lost to damage",
	}[g.cause]
	return fmt.Sprintf("%s of %s %s%s %s", count, s.kind(), s.def.Name, g.period(), how)
}

func (g goneRows) period() (text string) {
	if g.first != timeBegins {
		text = " from " + timeText(g.first)
	}
	if g.last != timeEnds {
		text += " up to " + timeText(g.last)
	}
	return text
}

func timeText(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) }
