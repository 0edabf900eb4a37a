package core

import (
	"errors"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// keepsFor is how long a view drops nothing once it had to be built again, or its rows were about to leave.
	keepsFor = 24 * time.Hour
)

// mayDrop reports whether the rows to build the view again are held and likely to stay, and no alert would wait for that.
func (c *Core) mayDrop(v *view) bool {
	expires := func(input *reader) bool { return input.source.def.Retention != 0 || input.source.builtin() }
	return c.now.Mono >= v.resting.keepsUntil && v.lookout == nil && v.def.Retention == 0 && !slices.ContainsFunc(v.inputs, expires) &&
		c.holdsAllRows(v) && !c.storage.space.diskFull && c.usedBytes() < c.ceiling()/2
}

func droppedStates(state *ivm.View) (count int) {
	for _, s := range state.States() {
		if s.Place() == ivm.Dropped {
			count++
		}
	}
	return count
}

// undrop precedes the leaving of rows that the views read.
func (c *Core) undrop(j *job, views []*view) (err error) {
	for _, v := range views {
		if v.resting.keepsUntil = c.now.Mono + keepsFor; droppedStates(v.state) > 0 {
			unlock := lock(j, v)
			err = errors.Join(err, c.regain(j, v))
			unlock()
		}
	}
	return err
}

// regainBroken mends the views if an error comes from a damaged spill file, and reports whether it did.
func (c *Core) regainBroken(j *job, err error) bool {
	if !errors.Is(err, ivm.ErrStateLost) {
		return false
	}
	for _, v := range c.views {
		if v.state.Err() != nil {
			unlock := lock(j, v)
			_ = c.regain(j, v) // If that fails, the view has gone back to what it can have.
			unlock()
		}
	}
	return j.err() == nil
}

// regain makes a locked view's state whole again, as of its cut.
func (c *Core) regain(j *job, v *view) error {
	broken := v.state.Err() != nil
	if !broken && droppedStates(v.state) == 0 {
		return nil
	}
	err := c.rebuildState(j, v, v.contents, v.state.Now())
	if err == nil {
		c.resetBounds(v)
	} else if broken && j.err() == nil {
		c.rewind(v, func(contents) bool { return true })
	}
	return err
}

// rebuildState gives a view the state that it had at a cut and a time, from a checkpoint or from nothing.
// Its rows are the same as they were, so subscribers and alerts hear nothing.
func (c *Core) rebuildState(j *job, v *view, was contents, now int64) error {
	cause := was.state.Err()
	v.resting.keepsUntil = c.now.Mono + keepsFor
	silent := c.earlier(v, func(saved contents) bool {
		return saved.cut <= was.cut && !saved.state.NowIsAfter(now) && droppedStates(saved.state) == 0
	})
	if silent == nil {
		if !c.holdsAllRows(v) {
			return errors.Join(cause, errors.New("the rows for that have left the store"))
		}
		silent = &view{def: v.def, key: v.key, inputs: v.inputs}
		silent.contents, _ = c.emptyContents(v.def) // It compiled when the view was opened.
	}
	c.log.Info("a view's operator state is built again", "view", v.def.Name, "cause", cause)
	if err := c.fold(j, silent, &silent.contents, contents{cut: was.cut, cutAt: now}); err != nil {
		return err
	}
	silent.state.Expire(was.state.Cutoff())
	was.state.Become(silent.state)
	v.pending, v.tracked, v.changed = impact.NewPending(v.def.Plan, v.state), false, true
	c.noteState(v)
	return nil
}

// stepAgain repeats a member's step that needed a state which was dropped or damaged.
func (c *Core) stepAgain(j *job, f *folding, end uint64, now int64) {
	if f.err = protect(func() error { return c.rebuildState(j, f.view, f.was, f.wasAt) }); f.err != nil {
		return
	}
	*f.into = f.was
	f.try(func() { f.into.state.Advance(now) })
	for _, input := range f.view.inputs {
		if f.err == nil {
			f.readAlone(j, input.source, end)
		}
	}
	f.commit(now)
}
