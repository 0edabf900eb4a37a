package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// positionsPerBaseFile bounds a base file, so that a long backlog frees the log as it goes.
const positionsPerBaseFile = 1 << 19

const temporaryLogBytes = 128 << 20

type storage struct {
	// readers counts reads in progress. The log is trimmed only when there are none.
	readers int
	// compacted is the log position before which every row is in the base tables.
	compacted uint64
	// writing is set while a job writes Parquet or a checkpoint. One at a time bounds their memory.
	writing      bool
	postponement postponement
	compaction   failure

	checkpointAt time.Duration
	checkpoints  failure

	gone    map[*source][]goneRows
	leaving map[*source]*departure
	lacks   map[*view]*lack
	space   space
	// historiesAt is how far compaction had come when the tables' histories were last looked at.
	historiesAt          uint64
	retention, histories failure
	toldRecompute        bool
}

// planStorage starts whatever work the store needs, the most pressing first.
func (c *Core) planStorage() {
	if c.planSpace(); !c.storage.space.making {
		c.planCompaction()
		c.planRetention()
		c.planHistories()
	}
}

// planCompaction moves the rows of sealed log files into the base tables, and deletes those files.
func (c *Core) planCompaction() {
	s := &c.storage
	if s.writing || c.store.Tail() >= c.store.Sealed() || !c.mayRetry(&s.compaction) {
		return
	}
	if c.env.Temporary && s.compacted == 0 && c.store.Bytes() < min(temporaryLogBytes, s.space.scale/4) {
		return
	}
	if s.compacted >= c.store.Sealed() {
		c.note(&s.compaction, "compaction", "the log", c.trim())
	} else if c.Allows(powerpolicy.Compact) && !c.storageAwaitsClock() && !c.postponed(&s.postponement, Never) {
		c.startWriting(c.compact, func(err error) { c.noteUnlessStopping(&s.compaction, "compaction", "the log", err) })
	}
}

// startWriting starts a job that has the right to write files to itself.
func (c *Core) startWriting(work func(*job) error, done func(error)) {
	c.storage.writing = true
	c.lend()
	c.start(work, func(err error) {
		c.storage.writing = false
		c.refill()
		done(err)
	})
}

func (c *Core) compact(j *job) error {
	from := max(c.storage.compacted, c.store.Tail())
	to := min(from+positionsPerBaseFile, c.store.Sealed())
	for _, s := range c.allSources() {
		err := s.eachSpan(max(from, c.tables.Through(s.def.Name)), to, func(v *version, from, to uint64) error {
			return c.writeBaseFile(j, s, v, from, to)
		})
		if err != nil {
			return fmt.Errorf("%s %s: %w", s.kind(), s.def.Name, err)
		}
	}
	c.storage.compacted = to
	// A merge holds its rows twice for a moment, and what it makes can be dropped only in coarser steps.
	if p := &c.storage.space; p.scale >= 32*mergedFileBytes && !p.making && !p.diskFull {
		defer c.mergeSmallFiles(j)
	}
	return c.trim()
}

// writeBaseFile keeps rows in the columns of their own version, so that a later definition loses none.
func (c *Core) writeBaseFile(j *job, s *source, v *version, from, to uint64) error {
	file := c.tables.Create(s.def.Name, v.baseColumns(), from, to)
	defer file.Discard()
	r := c.wholeReader(s, v)
	err := r.read(j, from, to, func(b *row.Batch) error {
		if err := j.err(); err != nil {
			return err
		}
		if v.isTable {
			weights := row.Vector{Type: row.Int, Ints: b.Weights}
			b = &row.Batch{Cols: append(slices.Clone(b.Cols), weights), Weights: slices.Repeat([]int64{1}, b.Len())}
		}
		return file.Write(b, r.positions)
	})
	if err != nil {
		return err
	}
	return file.Commit()
}

// baseColumns are the columns of a version's base files. A table's have one more, for the weights.
func (v *version) baseColumns() row.Schema {
	if v.isTable {
		return append(slices.Clone(v.def.Columns), row.Column{Name: "_weight", Type: row.Int})
	}
	return v.def.Columns
}

func (c *Core) trim() error {
	if c.storage.readers > 0 {
		return nil
	}
	c.markFiles()
	return c.drawingOnReserve(func() error { return c.store.Trim(c.storage.compacted) })
}
