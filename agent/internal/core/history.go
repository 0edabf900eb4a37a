package core

import (
	"fmt"
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/table"
	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// leastHistoryRows is how many changes a table's base files may have before shortening them pays.
const leastHistoryRows = 1024

// planHistories shortens the tables' histories, if a compaction has left any of them long.
func (c *Core) planHistories() {
	st := &c.storage
	if st.writing || st.historiesAt == st.compacted || !c.Allows(powerpolicy.Compact) {
		return
	}
	if st.historiesAt = st.compacted; slices.ContainsFunc(c.allSources(), c.longHistory) {
		c.startWriting(func(j *job) error {
			_, err := c.shortenHistories(j)
			return err
		}, func(err error) { c.noteUnlessStopping(&st.histories, "shortening a history", "the tables", err) })
	}
}

// longHistory waits for a history to double, so that each change is rewritten only a few times.
func (c *Core) longHistory(s *source) bool {
	if !s.isTable() {
		return false
	}
	needed := c.departureOf(s).historyRows
	if s.table != nil {
		needed = max(needed, int64(s.table.Len()))
	}
	return c.baseRows(s) >= 2*needed+leastHistoryRows
}

func (c *Core) baseRows(s *source) (rows int64) {
	for _, f := range c.tables.Files(s.def.Name) {
		rows += f.Rows
	}
	return rows
}

// shortenHistories drops the changes that undo each other from long histories, and reports
// whether there were any. What is left adds up to the same table, so views can still be rebuilt.
func (c *Core) shortenHistories(j *job) (shortened bool, err error) {
	for _, s := range c.allSources() {
		if !c.longHistory(s) {
			continue
		}
		through := c.tables.Through(s.def.Name)
		if err := c.secure(j, s, through, false); err != nil {
			return shortened, err
		}
		err := s.eachSpan(0, through, func(v *version, from, to uint64) error { return c.shortenHistory(j, s, v, from, to) })
		if err != nil {
			return shortened, fmt.Errorf("table %s: %w", s.def.Name, err)
		}
		c.departureOf(s).historyRows, shortened = c.baseRows(s), true
	}
	return shortened, nil
}

func (c *Core) shortenHistory(j *job, s *source, v *version, from, to uint64) error {
	filesOfVersion := func() []base.File {
		return slices.DeleteFunc(c.tables.Files(s.def.Name), func(f base.File) bool { return f.From < from || f.To > to })
	}
	// Only within one file do both halves of a pair go at once, whenever a crash comes.
	if files := filesOfVersion(); len(files) > 1 {
		c.lend()
		err := c.tables.Merge(s.def.Name, files, pauseOrStop(j))
		if c.refill(); err != nil {
			return err
		}
	}
	files := filesOfVersion()
	if len(files) != 1 {
		return nil
	}
	f := files[0]
	standing, err := c.standingChanges(j, s, v, f)
	if err != nil || int64(len(standing)) == f.Rows {
		return err
	}
	number := int64(-1)
	g := goneRows{from: f.From, to: f.To, first: math.MinInt64, last: math.MaxInt64, cause: goneAsUndone}
	_, err = c.dropRows(j, s, f, g, func(_ row.Schema, b *row.Batch, i int) bool {
		if positionOf(b, i) < c.historyOf(s).since {
			return false // It came before a restatement, and is never read.
		}
		number++
		_, stands := slices.BinarySearch(standing, number)
		return stands
	})
	return err
}

// standingChanges returns, in order, the numbers of a file's changes that no other in it undoes.
func (c *Core) standingChanges(j *job, s *source, v *version, f base.File) ([]int64, error) {
	standing := map[string][]int64{}
	var number int64
	var key []byte
	err := c.newReader(s, v, allColumns(v.def.Columns)).read(j, f.From, f.To, func(changes *row.Batch) error {
		opposites := negated(changes)
		for i := range changes.Len() {
			key = table.AppendRow(key[:0], opposites, i)
			if earlier := standing[string(key)]; len(earlier) > 1 {
				standing[string(key)] = earlier[:len(earlier)-1]
			} else if len(earlier) == 1 {
				delete(standing, string(key))
			} else {
				key = table.AppendRow(key[:0], changes, i)
				standing[string(key)] = append(standing[string(key)], number)
			}
			number++
		}
		return j.err()
	})
	if err == nil && number != f.Rows && c.historyOf(s).since <= f.From {
		err = fmt.Errorf("only %d of %d changes could be read", number, f.Rows)
	}
	var numbers []int64
	for _, some := range standing {
		numbers = append(numbers, some...)
	}
	slices.Sort(numbers)
	return numbers, err
}
