package core

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/row"
)

// leavingKey names the base file that rows are being taken from, so that a crash cannot hide that they left.
const leavingKey = "leaving"

// departure is what is remembered of a source's rows leaving, to spare needless work. It is not stored.
type departure struct {
	// expiredBefore is the first day that the retention has left.
	expiredBefore int64
	// awaited is how far upstream had come when expired rows were last kept for it, if awaits is set.
	awaited uint64
	awaits  bool
	// cutAt is the position at which a file was last cut in two.
	cutAt uint64
	// historyRows is how many changes a table's base files had when they were last shortened.
	historyRows int64
}

func (c *Core) departureOf(s *source) *departure {
	if c.storage.leaving[s] == nil {
		if c.storage.leaving == nil {
			c.storage.leaving = map[*source]*departure{}
		}
		c.storage.leaving[s] = &departure{expiredBefore: math.MinInt64}
	}
	return c.storage.leaving[s]
}

// secure makes sure that no view or table needs a source's rows before a position, even after a crash
// and with one checkpoint damaged. The caller has the right to write. If desperate, it passes over
// a view that cannot be refreshed, which would otherwise fill the disk.
func (c *Core) secure(j *job, s *source, through uint64, desperate bool) error {
	views := slices.Clone(s.views)
	if err := c.undrop(j, views); err != nil && (!desperate || j.err() != nil) {
		return err
	}
	behind := func(v *view) bool { return v.cut < through && v.pendingRows() > 0 }
	if slices.ContainsFunc(views, behind) {
		err := c.refreshTogether(j, slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return !behind(v) }))
		if err != nil && (!desperate || j.err() != nil) {
			return err
		}
		views = slices.DeleteFunc(views, behind)
	}
	if c.env.Temporary {
		for _, v := range views {
			v.passIdleRecords(c.store.Head())
		}
		return nil
	}
	views = slices.DeleteFunc(views, func(v *view) bool { return v.transient })
	for tries := 0; c.savedThrough(s, views) < through; tries++ {
		if tries == 2 {
			return fmt.Errorf("the checkpoints have not passed the oldest rows of %s", s.def.Name)
		}
		c.lend()
		err := c.checkpoint(j)
		if c.refill(); err != nil {
			return err
		}
	}
	return nil
}

// passIdleRecords moves the cut of a view with no pending rows past other sources' records.
func (v *view) passIdleRecords(head uint64) {
	if v.pendingRows() == 0 {
		v.cut = max(v.cut, head)
	}
}

// savedThrough returns a position that both checkpoints have passed, for some views and for the source if it is a table.
func (c *Core) savedThrough(s *source, views []*view) uint64 {
	through := uint64(math.MaxUint64)
	if len(views) == 0 && s.table == nil {
		return through
	}
	checkpoints := c.store.Checkpoints()
	for _, checkpoint := range checkpoints {
		for _, v := range views {
			if header := partHeader(checkpoint, v.key); header.Text() == v.savedAs() {
				through = min(through, header.Uvarint())
			} else {
				through = 0
			}
		}
		if s.table != nil {
			if header := partHeader(checkpoint, s.key); header.Uvarint() == uint64(s.current().id) {
				through = min(through, header.Uvarint())
			} else {
				through = 0
			}
		}
		checkpoint.Close()
	}
	if len(checkpoints) < 2 {
		return 0
	}
	return through
}

// partHeader reads the first frame of a part, which is empty if it is missing or damaged.
func partHeader(checkpoint *deltastore.Checkpoint, name string) *row.Reader {
	if part, found := checkpoint.Part(name); found {
		if frame, err := readFrame(bufio.NewReader(part)); err == nil {
			return &row.Reader{Rest: frame}
		}
	}
	return &row.Reader{}
}

// dropRows takes from a base file the rows that keep refuses, or all if it is nil, and returns g with their count.
func (c *Core) dropRows(j *job, s *source, f base.File, g goneRows, keep base.Keep) (goneRows, error) {
	// A view that is being built anew must see all of these rows or none.
	defer lock(j, s.views...)()
	g.rows = f.Rows
	c.store.Set(leavingKey, appendGone(row.AppendString(nil, s.def.Name), g))
	// On a disk with no room even for this note, it is written as soon as the rows have made some.
	if err := c.Commit(); err != nil && !deltastore.NoSpace(err) {
		c.store.Delete(leavingKey)
		return goneRows{}, err
	}
	var err error
	if keep == nil {
		err = c.tables.Remove(s.def.Name, f)
	} else {
		c.lend()
		_, err = c.tables.Rewrite(s.def.Name, f, keep, pauseOrStop(j))
	}
	g = c.finishLeaving()
	c.refill()
	if commit := c.Commit(); !deltastore.NoSpace(commit) {
		err = errors.Join(err, commit)
	}
	return g, err
}

func pauseOrStop(j *job) func() error {
	return func() error {
		j.pause()
		return j.err()
	}
}

func (c *Core) openLeaving() error {
	c.finishLeaving()
	return nil
}

// finishLeaving notes the rows that have left the file named under leavingKey, and returns them.
func (c *Core) finishLeaving() goneRows {
	r := row.Reader{Rest: c.store.Get(leavingKey)}
	if len(r.Rest) == 0 {
		return goneRows{}
	}
	s, g := findSource(c.allSources(), r.Text()), readGone(&r)
	c.store.Delete(leavingKey)
	if s == nil || r.Err != nil {
		return goneRows{}
	}
	files := c.tables.Files(s.def.Name)
	if i := slices.IndexFunc(files, func(f base.File) bool { return f.From == g.from }); i >= 0 {
		if g.rows -= files[i].Rows; g.rows <= 0 {
			return goneRows{}
		}
	}
	c.noteGone(s, g)
	return g
}
