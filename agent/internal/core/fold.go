package core

import (
	"cmp"
	"errors"
	"slices"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// positionsPerStep is how much of the log a refresh folds in before it commits, can forget and can be stopped.
	positionsPerStep = 1 << 16
	// sharedReadersKept is how many sets of columns a source keeps a decoder for.
	sharedReadersKept = 4
)

// folding is contents of a view on their way to a cut.
type folding struct {
	view *view
	into *contents
	err  error
	// rowsAtTarget is how many rows the inputs had at the cut that a refresh is for.
	rowsAtTarget int64
	// joined says that it takes the rows now being read, and rowsBefore how many were read before it did.
	joined     bool
	rowsBefore int64
	// was and wasAt are its contents and its now() before the current step.
	was   contents
	wasAt int64
}

// sharedReader reads a source for several views at once.
type sharedReader struct {
	*reader
	common ivm.Common
}

// fold moves contents up to target's cut.
func (c *Core) fold(j *job, v *view, into *contents, target contents) error {
	alone := &folding{view: v, into: into}
	c.foldTogether(j, []*folding{alone}, target)
	return alone.err
}

// foldTogether moves each member up to target's cut, in steps, with one read of the log. If it is cancelled they
// stand at the last step. One whose step fails is emptied, since that may be half applied, and the others go on.
func (c *Core) foldTogether(j *job, party []*folding, target contents) {
	left := slices.DeleteFunc(slices.Clone(party), (*folding).failed)
	if j != nil {
		pause := c.pauseOf(j)
		for _, f := range left {
			state := f.into.state
			state.SetPause(c.limitedInScratch(j, state, pause))
			defer state.SetPause(nil)
		}
	}
	order.Stable(left, func(a, b *folding) int { return cmp.Compare(a.into.cut, b.into.cut) })
	for last := false; !last && len(left) > 0; left = slices.DeleteFunc(left, (*folding).failed) {
		if err := j.err(); err != nil {
			for _, f := range left {
				f.err = err
			}
			return
		}
		end, members := min(left[0].into.cut+positionsPerStep, target.cut), left
		if last = end == target.cut; !last {
			if ahead := slices.IndexFunc(left, func(f *folding) bool { return f.into.cut >= end }); ahead >= 0 {
				members = left[:ahead]
			}
		}
		c.step(j, members, end, target.cutAt)
	}
}

// step takes members, in the order of their cuts, to end.
func (c *Core) step(j *job, members []*folding, end uint64, now int64) {
	var sources []*source
	for _, f := range members {
		f.was, f.wasAt = *f.into, f.into.state.Now()
		f.try(func() { f.into.state.Advance(now) })
		for _, input := range f.view.inputs {
			if !slices.Contains(sources, input.source) {
				sources = append(sources, input.source)
			}
		}
	}
	for _, s := range sources {
		readers := slices.DeleteFunc(slices.Clone(members), func(f *folding) bool { return f.err != nil || f.view.inputOf(s) == nil })
		if len(readers) == 1 {
			readers[0].readAlone(j, s, end)
		} else if len(readers) > 1 {
			c.readTogether(j, s, readers, end)
		}
	}
	for i, f := range members {
		if f.commit(now); errors.Is(f.err, ivm.ErrStateLost) {
			c.stepAgain(j, f, end, now)
		}
		if f.err == nil {
			f.into.cut = end
		} else {
			c.fallBack(f.view, f.into)
			c.abandoned = c.abandoned || errors.Is(f.err, errAbandoned)
		}
		if i%256 == 255 {
			j.pause()
		}
	}
}

func (f *folding) commit(now int64) { f.try(func() { f.into.state.Commit(now, f.view.watcher()) }) }

func (f *folding) failed() bool { return f.err != nil }

// try does some of a member's work, unless earlier work has failed.
func (f *folding) try(work func()) {
	if f.err == nil {
		f.err = protect(func() error {
			work()
			return f.into.state.Err()
		})
	}
}

func (v *view) inputOf(s *source) *reader {
	for _, input := range v.inputs {
		if input.source == s {
			return input
		}
	}
	return nil
}

func (f *folding) readAlone(j *job, s *source, end uint64) {
	f.err = protect(func() error {
		return f.view.inputOf(s).read(j, f.into.cut, end, func(b *row.Batch) error {
			f.into.state.Push(s.def.Name, b)
			f.into.rowsAtCut += int64(b.Len())
			return f.into.state.Err()
		})
	})
}

// readTogether reads from the first member's cut, and each other member joins in at its own.
func (c *Core) readTogether(j *job, s *source, members []*folding, end uint64) {
	deal := newDealer(s, members)
	defer deal.release()
	r := c.takeSharedReader(s, deal.needs)
	defer s.keepSharedReader(r)
	var rows int64
	for i, f := range members {
		f.joined, f.rowsBefore = true, rows
		deal.admit(f)
		to := end
		if i+1 < len(members) {
			to = members[i+1].into.cut
		}
		if to == f.into.cut {
			continue
		}
		err := protect(func() error {
			return r.read(j, f.into.cut, to, func(b *row.Batch) error {
				rows += int64(b.Len())
				return deal.push(&r.common, b)
			})
		})
		if err != nil {
			for _, reached := range members[:i+1] {
				reached.err = cmp.Or(reached.err, err)
			}
		}
	}
	for _, f := range members {
		f.joined = false
		f.into.rowsAtCut += rows - f.rowsBefore
	}
}

// takeSharedReader returns a reader that no other job uses.
func (c *Core) takeSharedReader(s *source, needs []bool) *sharedReader {
	for i, r := range s.sharedReaders {
		if r.shape == s.current() && slices.Equal(r.needs, needs) {
			s.sharedReaders = slices.Delete(s.sharedReaders, i, i+1)
			return r
		}
	}
	return &sharedReader{reader: c.viewReader(s, needs)}
}

func (s *source) keepSharedReader(r *sharedReader) {
	if s.sharedReaders = append(s.sharedReaders, r); len(s.sharedReaders) > sharedReadersKept {
		s.sharedReaders = slices.Delete(s.sharedReaders, 0, 1)
	}
}
