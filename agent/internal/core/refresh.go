package core

import (
	"errors"
	"fmt"
	"maps"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/spool"
)

const (
	// positionsPerStep is how much of the log a refresh folds in before it commits, can forget and can be stopped.
	positionsPerStep = 1 << 16
	// pausesWhileStopping is how long a step may still run once the agent stops: some seconds.
	pausesWhileStopping = 4096
)

var errAbandoned = fmt.Errorf("%w, in the middle of a refresh", ErrStopping)

// foldAtOnce is the eager baseline's refresh, with rows that have just arrived. It returns false if it does not apply.
func (c *Core) foldAtOnce(v *view, s *source, b *row.Batch) bool {
	if !c.eager() || v.lookout != nil || v.locked || v.pendingRows() != int64(b.Len()) || b.Len() > 2*row.BatchRows || v.behindAnnounced() {
		return false
	}
	target := c.targetOf(v)
	v.state.Advance(target.cutAt)
	v.state.Push(s.def.Name, b)
	v.state.Commit(target.cutAt, v.watcher())
	c.finishRefresh(v, target, nil)
	return true
}

// targetOf returns the cut that takes in every row received so far.
func (c *Core) targetOf(v *view) contents {
	return contents{state: v.state, cut: c.store.Head(), rowsAtCut: v.inputRows(), cutAt: c.now.Wall}
}

// refresh brings a view, which the caller has locked, up to now.
func (c *Core) refresh(j *job, v *view) error { return c.refreshTo(j, v, c.targetOf(v)) }

func (c *Core) refreshTo(j *job, v *view, target contents) error {
	if v.lookout != nil {
		return c.refreshWatched(j, v, target)
	}
	return c.refreshOnce(j, v, target)
}

func (c *Core) refreshOnce(j *job, v *view, target contents) (err error) {
	if target.rowsAtCut == v.rowsAtCut && target.cutAt < v.changesAt {
		c.expire(v)
		return nil
	}
	v.tracked, v.changed = false, true
	if v.behindAnnounced() {
		err = c.catchUpInSilence(j, v)
	}
	if err == nil && c.recomputes(v) {
		err = c.recompute(j, v, &target)
	} else if err == nil && v.pacing != nil {
		err = c.foldPaced(j, v, target.cut, target.cutAt)
		target.state = v.state
	} else if err == nil {
		err = c.fold(j, v, &v.contents, target)
	}
	if c.finishRefresh(v, target, err); err != nil {
		return fmt.Errorf("refresh view %s: %w", v.def.Name, err)
	}
	return nil
}

// finishRefresh follows every refresh. One that failed leaves the view wherever it got to.
func (c *Core) finishRefresh(v *view, target contents, err error) {
	if err != nil {
		c.announce(v, target.cutAt)
		c.adopt(v, v.contents)
		return
	}
	v.contents, v.changed, v.changesAt = target, true, target.state.NextChange()
	v.refreshes++
	c.announce(v, target.cutAt)
	c.resetBounds(v)
	c.countRefresh(v)
	if v.waitingSince, v.pullingSince = Never, Never; !v.tracked || v.heldRows() > 0 {
		v.waitingSince = c.monoOf(target.cutAt)
	}
	c.expire(v)
	if rows, cause := v.state.Failures(); rows > 0 {
		c.warn("a view leaves out rows that its expressions fail on", v.def.Name, func() []any {
			return []any{"view", v.def.Name, "rows", rows, "cause", shorten(cause)}
		})
	}
	if late := v.state.LateRows(); late > v.lateRowsLogged {
		v.lateRowsLogged = late
		c.warn("a view leaves out rows that came too late", v.def.Name, func() []any { return []any{"view", v.def.Name, "rows", late} })
	}
}

// fold moves contents up to target's cut, in steps. If it is cancelled they stand at
// the last step; if a step fails they are emptied, since it may be half applied.
func (c *Core) fold(j *job, v *view, into *contents, target contents) error {
	if state := into.state; j != nil {
		state.SetPause(c.limitedInScratch(j, state, c.pauseOf(j)))
		defer state.SetPause(nil)
	}
	for first := true; first || into.cut < target.cut; first = false {
		if err := j.err(); err != nil {
			return err
		}
		end := min(into.cut+positionsPerStep, target.cut)
		if err := protect(func() error { return step(j, v, into, end, target.cutAt) }); err != nil {
			c.abandon(v, into, err)
			return err
		}
	}
	return nil
}

func (c *Core) abandon(v *view, broken *contents, cause error) {
	c.fallBack(v, broken)
	c.abandoned = c.abandoned || errors.Is(cause, errAbandoned)
}

func step(j *job, v *view, into *contents, end uint64, now int64) error {
	state := into.state
	state.Advance(now)
	for _, input := range v.inputs {
		err := input.read(j, into.cut, end, func(b *row.Batch) error {
			state.Push(input.source.def.Name, b)
			into.rowsAtCut += int64(b.Len())
			return state.Err()
		})
		if err != nil {
			return err
		}
	}
	state.Commit(now, v.watcher())
	into.cut = end
	return state.Err()
}

// pauseOf lets a step run to its end even if its job is cancelled, unless that would keep the agent from stopping.
func (c *Core) pauseOf(j *job) func() error {
	left := pausesWhileStopping
	return func() error {
		if j.pause(); c.stopping {
			if left--; left < 0 {
				return errAbandoned
			}
		}
		return nil
	}
}

// recompute is the baseline that builds a view anew each time.
func (c *Core) recompute(j *job, v *view, target *contents) error {
	rebuilt, err := c.emptyContents(v.def)
	if err == nil {
		err = c.fold(j, v, &rebuilt, *target)
	}
	if err != nil {
		if v.announcer != nil {
			v.announcer.changes.Discard()
		}
		return err
	}
	// The changes so far lead from the empty view. These lead to it.
	if onChange := v.watcher(); onChange != nil {
		empty, _ := c.emptyContents(v.def)
		for b := range empty.state.Rows() {
			onChange(b)
		}
		for b := range v.state.Rows() {
			onChange(negated(b))
		}
	}
	target.state, v.pending, v.expiredBefore = rebuilt.state, impact.NewPending(v.def.Plan, rebuilt.state), 0
	return nil
}

// expire drops the whole days that have outlived a view's retention, but none that waits for upload.
func (c *Core) expire(v *view) {
	date, believed := c.believedDate()
	if v.def.Retention == 0 || !believed {
		return
	}
	firstDay := row.FloorDiv(date-v.def.Retention.Microseconds(), row.Day)
	if firstDay <= v.expiredBefore {
		return
	}
	isPast := func(day int64, _ bool) bool { return day < firstDay && day != spool.NullDay }
	if c.upstream.sink == nil {
		maps.DeleteFunc(v.partitions.dirty, isPast)
	}
	for day := range v.partitions.dirty {
		if isPast(day, true) {
			firstDay = day
		}
	}
	if firstDay > v.expiredBefore {
		v.state.Expire(firstDay * row.Day)
		v.expiredBefore, v.changed = firstDay, true
		v.recount()
		c.resetBounds(v)
	}
}
