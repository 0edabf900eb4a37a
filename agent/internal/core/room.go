package core

import (
	"errors"
	"math"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/row"
)

// leastSealedBytes is the least in the active log file that pays for a new one.
const leastSealedBytes = 16 << 10

// makeRoom frees space in any tier, by the steps that lose least first, until there is enough.
func (c *Core) makeRoom(j *job) (err error) {
	defer c.takeWriting(j)()
	p := &c.storage.space
	dropped := map[*source][]goneRows{}
	short := func() bool {
		c.refill()
		return c.overBudget() || c.reserveBelow(3)
	}
	defer func() {
		c.tellDropped(dropped)
		if p.stuck = nil; short() {
			p.stuck = c.situation()
		}
	}()
	steps := []func() (bool, error){
		func() (bool, error) { return c.compactSealed(j) },
		func() (bool, error) { return c.shortenHistories(j) },
		func() (bool, error) { return c.dropOldest(j, c.sentThrough, dropped) },
		func() (bool, error) { return c.sealIf(c.blocks() || c.store.ActiveBytes() > p.segment/2) },
		func() (bool, error) { return c.dropOldest(j, c.expendableThrough, dropped) },
		func() (bool, error) { return c.sealIf(true) },
	}
	// A step that fails may work once a later one has made room, so only the last round's failures count.
	for freed := true; freed && short(); {
		freed, err = false, nil
		for i := 0; i < len(steps) && !freed; i++ {
			var failed error
			if freed, failed = steps[i](); j.err() != nil {
				return j.err()
			}
			if deltastore.NoSpace(failed) {
				c.noteDiskFull()
			}
			c.refill()
			err = errors.Join(err, failed)
		}
	}
	return err
}

// compactSealed compacts some sealed log files, and reports whether any went.
func (c *Core) compactSealed(j *job) (bool, error) {
	tail, bytes, compacted := c.store.Tail(), c.store.Bytes(), c.storage.compacted
	if tail < c.store.Sealed() {
		c.lend()
		if err := c.compact(j); err != nil {
			return false, err
		}
	}
	j.wait(func() bool { return c.storage.readers == 0 || j.err() != nil })
	c.storage.compacted = max(c.storage.compacted, tail)
	err := c.trim()
	return c.store.Tail() > tail || c.store.Bytes() < bytes || c.storage.compacted > max(compacted, tail), err
}

func (c *Core) sealIf(wanted bool) (bool, error) {
	if !wanted || c.store.ActiveBytes() < leastSealedBytes {
		return false, nil
	}
	err := c.seal()
	return err == nil, err
}

// seal ends the active log file.
func (c *Core) seal() error {
	if err := c.Commit(); err != nil {
		return err
	}
	return c.drawingOnReserve(c.store.Seal)
}

// sentThrough returns a position before which none of a stream's rows waits for upload.
func (c *Core) sentThrough(s *source) uint64 {
	if !s.def.Sync {
		return math.MaxUint64
	}
	return c.upstreamThrough(s)
}

// expendableThrough returns a position before which store.when_full lets any row go.
func (c *Core) expendableThrough(*source) uint64 {
	if c.blocks() {
		return 0
	}
	return math.MaxUint64
}

// dropOldest drops the rows of the oldest base file that has any before its stream's limit.
func (c *Core) dropOldest(j *job, limitOf func(*source) uint64, dropped map[*source][]goneRows) (bool, error) {
	var s *source
	var oldest base.File
	for _, other := range c.allSources() {
		for _, f := range c.tables.Files(other.def.Name) {
			if other.isTable() || f.From >= limitOf(other) || (s != nil && f.From >= oldest.From) {
				break
			}
			// A file keeps its name when its first rows go, so it is cut only once for each limit.
			if f.To <= limitOf(other) || c.departureOf(other).cutAt != limitOf(other) {
				s, oldest = other, f
			}
		}
	}
	if s == nil {
		return false, nil
	}
	limit := limitOf(s)
	g := goneRows{from: oldest.From, to: min(oldest.To, limit), first: oldest.Oldest, last: oldest.Newest, cause: goneByPolicy}
	if s.def.Sync && g.to <= c.upstreamThrough(s) {
		g.cause = goneForRoom
	} else if s.builtin() && !s.def.Sync {
		g.cause = goneByRetention // The agent's notes about itself are kept only while there is room.
	}
	var keep base.Keep
	if limit < oldest.To {
		c.departureOf(s).cutAt = limit
		keep = func(_ row.Schema, b *row.Batch, i int) bool { return positionOf(b, i) >= limit }
	}
	if err := c.secure(j, s, g.to, true); err != nil {
		return false, err
	}
	g, err := c.dropRows(j, s, oldest, g, keep)
	if g.rows > 0 && g.cause != goneByRetention {
		dropped[s] = withGone(dropped[s], g)
	}
	return err == nil, err
}

func positionOf(b *row.Batch, i int) uint64 { return uint64(b.Cols[len(b.Cols)-1].Ints[i]) }
