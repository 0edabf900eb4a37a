package core

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// pausesWhileStopping is how long a step may still run once the agent stops: some seconds.
const pausesWhileStopping = 4096

// failuresShown bounds an error that many views share.
const failuresShown = 8

var errAbandoned = fmt.Errorf("%w, in the middle of a refresh", ErrStopping)

// foldAtOnce is the eager baseline's refresh, with rows that have just arrived. It returns false if it does not apply.
func (c *Core) foldAtOnce(v *view, s *source, b *row.Batch) bool {
	if !c.eager() || v.lookout != nil || v.locked || v.pendingRows() != int64(b.Len()) || b.Len() > 2*row.BatchRows || v.behindAnnounced() {
		return false
	}
	target := c.targetOf(v)
	v.state.Advance(target.cutAt)
	s.common.Push(v.state, s.def.Name, b)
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

func (c *Core) refreshOnce(j *job, v *view, target contents) error {
	return c.refreshParty(j, []*view{v}, target.cut, target.cutAt, func(*view) int64 { return target.rowsAtCut })[v]
}

// refreshTogether locks views and refreshes them, sharing what can be shared.
func (c *Core) refreshTogether(j *job, views []*view) error {
	defer lock(j, views...)()
	var all []error
	failures := c.refreshEach(j, views)
	for _, v := range views {
		if err := failures[v]; err != nil && len(all) < failuresShown {
			all = append(all, err)
		}
	}
	return errors.Join(all...)
}

// refreshEach brings locked views up to now, and returns the errors of those that failed.
func (c *Core) refreshEach(j *job, views []*view) map[*view]error {
	// A view that has looks waiting, or changes to catch up on in silence, stops on its own way.
	apart := func(v *view) bool { return v.lookout != nil || v.behindAnnounced() }
	party := slices.DeleteFunc(slices.Clone(views), apart)
	alone := slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return !apart(v) })
	failures := c.refreshParty(j, party, c.store.Head(), c.now.Wall, (*view).inputRows)
	for _, v := range alone {
		if err := protect(func() error { return c.refresh(j, v) }); err != nil {
			failures = withFailure(failures, v, err)
		}
	}
	return failures
}

func withFailure(failures map[*view]error, v *view, err error) map[*view]error {
	if failures == nil {
		failures = map[*view]error{}
	}
	failures[v] = err
	return failures
}

// refreshParty takes views to one cut, at which their inputs had some number of rows.
func (c *Core) refreshParty(j *job, views []*view, cut uint64, cutAt int64, rowsAt func(*view) int64) (failures map[*view]error) {
	var party []*folding
	for _, v := range views {
		if rows := rowsAt(v); rows != v.rowsAtCut || cutAt >= v.changesAt {
			v.tracked, v.changed = false, true
			party = append(party, &folding{view: v, into: &v.contents, rowsAtTarget: rows})
		} else {
			c.expire(v)
		}
	}
	for _, f := range party {
		f.err = protect(func() error { return c.beginRefresh(j, f) })
	}
	c.foldTimed(j, slices.DeleteFunc(slices.Clone(party), c.foldsAlone), contents{cut: cut, cutAt: cutAt})
	for _, f := range party {
		v := f.view
		err := protect(func() error {
			if f.into != &v.contents {
				c.endRecompute(f)
			} else if c.foldsAlone(f) && f.err == nil {
				f.err = c.foldPaced(j, v, cut, cutAt)
			}
			c.finishRefresh(v, contents{state: f.into.state, cut: cut, rowsAtCut: f.rowsAtTarget, cutAt: cutAt}, f.err)
			return f.err
		})
		if err != nil {
			failures = withFailure(failures, v, fmt.Errorf("refresh view %s: %w", v.def.Name, err))
		}
	}
	return failures
}

// beginRefresh readies what a refresh folds into. For the recompute baseline that is an empty view.
func (c *Core) beginRefresh(j *job, f *folding) (err error) {
	if f.view.behindAnnounced() {
		err = c.catchUpInSilence(j, f.view)
	}
	if err == nil && c.recomputes(f.view) {
		f.into = new(contents)
		*f.into, err = c.emptyContents(f.view.def)
	}
	return err
}

// finishRefresh follows every refresh. One that failed leaves the view wherever it got to.
func (c *Core) finishRefresh(v *view, target contents, err error) {
	if err != nil {
		c.announce(v, target.cutAt)
		c.adopt(v, v.contents)
		return
	}
	v.contents, v.changed, v.changesAt = target, true, target.state.NextChange()
	v.refreshes, v.boundsReadFor = v.refreshes+1, max(0, v.boundsReadFor-1)
	c.served(v)
	c.announce(v, target.cutAt)
	c.resetBounds(v)
	c.countRefresh(v)
	if v.waitingSince, v.pullingSince = Never, Never; v.pendingRows() != 0 || v.heldRows() > 0 {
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

// endRecompute readies a view for the contents that were built anew.
func (c *Core) endRecompute(f *folding) {
	v := f.view
	if f.err != nil {
		if v.announcer != nil {
			v.announcer.changes.Discard()
		}
		return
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
	v.pending, v.expiredBefore = impact.NewPending(v.def.Plan, f.into.state), 0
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
