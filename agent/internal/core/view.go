package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

// positionsPerStep is how much of the log a refresh folds in before it can be stopped.
const positionsPerStep = 1 << 18

// view is a materialized view and its cursor into the log.
type view struct {
	def    *catalog.View
	key    string
	stream *stream
	reader *reader

	contents
	// pending bounds the rows after the cut. It covers them all only while tracked is set.
	pending *impact.Pending
	tracked bool
	// waitingSince is when the oldest pending row came, or Never.
	waitingSince time.Duration
	refreshes    int64

	// locked is set while a job reads or changes the view, and planned while a job that the schedule started is on its way.
	locked, planned bool
	// changed means that the last checkpoint is out of date.
	changed      bool
	postponement postponement
	failure      failure
	partitions   partitions
}

// contents is a view's state as of its cut.
type contents struct {
	state *ivm.View
	// cut is the log position before which every row is folded in; the stream then had rowsAtCut.
	cut       uint64
	rowsAtCut int64
	// cutAt is the wall time of the cut.
	cutAt int64
}

func (c *Core) eager() bool { return c.env.Config.Maintenance.Mode == "eager" }

func (c *Core) openViews() error {
	for _, def := range c.env.Catalog.Views {
		empty, err := c.emptyContents(def)
		if err != nil {
			return err
		}
		input := empty.state.Inputs()[0]
		s := findStream(c.streams, input.Relation)
		v := &view{def: def, key: keyOf(viewPrefix, def.Name), stream: s, contents: empty}
		v.reader = c.newReader(s, s.current(), input.Needs)
		c.loadNumbers(v.key, &v.refreshes)
		s.views = append(s.views, v)
		c.views = append(c.views, v)
	}
	c.restoreViews()
	for _, v := range c.views {
		c.restorePartitions(v)
		c.adopt(v, v.contents)
	}
	return nil
}

func (c *Core) emptyContents(def *catalog.View) (contents, error) {
	state, err := ivm.NewView(def.Plan)
	if err != nil {
		return contents{}, fmt.Errorf("view %s: %w", def.Name, err)
	}
	return contents{state: state, cutAt: c.now.Wall}, nil
}

// adopt gives a view other contents, and works out since when rows have waited for it.
func (c *Core) adopt(v *view, other contents) {
	v.contents, v.pending = other, impact.NewPending(v.def.Plan, other.state)
	v.tracked, v.waitingSince = v.pendingRows() == 0, Never
	if v.tracked {
		v.cut = c.store.Head()
		return
	}
	var oldest int64 // Rows that have left the log have waited for very long.
	if first := max(v.cut, 1); first >= c.store.Tail() {
		log := c.store.Scan(first, c.store.Head())
		defer log.Close()
		if log.Next() {
			oldest = log.Record().Arrival
		}
	}
	v.waitingSince = c.monoOf(oldest)
	v.cutAt = min(v.cutAt, max(oldest, 0))
}

func (v *view) pendingRows() int64 { return v.stream.counts.rows - v.rowsAtCut }

func (c *Core) findView(name string) *view {
	for _, v := range c.views {
		if strings.EqualFold(v.def.Name, name) {
			return v
		}
	}
	return nil
}

// lock waits until no other job uses any of the views. Taking all at once rules out deadlock.
func lock(j *job, views ...*view) (unlock func()) {
	j.wait(func() bool { return !slices.ContainsFunc(views, func(v *view) bool { return v.locked }) })
	set := func(locked bool) {
		for _, v := range views {
			v.locked = locked
		}
	}
	set(true)
	return func() { set(false) }
}

// showRows takes rows that have just arrived.
func (c *Core) showRows(v *view, b *row.Batch) {
	if c.eager() && !v.locked && v.pendingRows() == int64(b.Len()) {
		v.state.Push(v.stream.def.Name, b)
		v.state.Commit(c.now.Wall, v.partitions.mark)
		v.cut, v.rowsAtCut, v.cutAt = c.store.Head(), v.stream.counts.rows, c.now.Wall
		v.waitingSince, v.changed = Never, true
		v.refreshes++
	} else if v.tracked {
		v.pending.AddRows(b)
	}
}

// refresh folds every row received so far into a view, which the caller has locked.
func (c *Core) refresh(j *job, v *view) error {
	if v.pendingRows() == 0 {
		return nil
	}
	target := contents{state: v.state, cut: c.store.Head(), rowsAtCut: v.stream.counts.rows, cutAt: c.now.Wall}
	v.tracked, v.changed, v.waitingSince = false, true, Never
	var err error
	if c.env.Config.Maintenance.Mode == "recompute" {
		err = c.recompute(j, v, &target)
	} else {
		err = c.fold(j, v, &v.contents, target)
	}
	if err != nil {
		c.adopt(v, v.contents)
		return fmt.Errorf("refresh view %s: %w", v.def.Name, err)
	}
	v.contents = target
	v.refreshes++
	v.pending.Reset()
	v.tracked = v.pendingRows() == 0
	if rows, cause := v.state.Failures(); rows > 0 {
		c.warn("a view leaves out rows that its expressions fail on", v.def.Name, func() []any {
			return []any{"view", v.def.Name, "rows", rows, "cause", shorten(cause)}
		})
	}
	return nil
}

// fold moves contents up to target's cut, in steps. If it is cancelled they stand at
// the last step; if a step fails they are emptied, since it may be half applied.
func (c *Core) fold(j *job, v *view, into *contents, target contents) error {
	for into.cut < target.cut {
		if err := j.err(); err != nil {
			return err
		}
		end := min(into.cut+positionsPerStep, target.cut)
		err := protect(func() error {
			err := v.reader.read(j, into.cut, end, func(b *row.Batch) error {
				into.state.Push(v.stream.def.Name, b)
				into.rowsAtCut += int64(b.Len())
				return nil
			})
			into.state.Commit(target.cutAt, v.partitions.mark)
			return err
		})
		if err != nil {
			*into, _ = c.emptyContents(v.def) // It compiled when the view was opened.
			return err
		}
		into.cut = end
	}
	return nil
}

// recompute is the baseline that builds a view anew each time.
func (c *Core) recompute(j *job, v *view, target *contents) error {
	rebuilt, err := c.emptyContents(v.def)
	if err == nil {
		err = c.fold(j, v, &rebuilt, *target)
	}
	if err != nil {
		return err
	}
	if mark := v.partitions.mark; mark != nil {
		for old := range v.state.Rows() {
			mark(old)
		}
	}
	target.state, v.pending = rebuilt.state, impact.NewPending(v.def.Plan, rebuilt.state)
	return nil
}

// track brings a locked view's bounds up to date with rows that came while it was not watching.
func (c *Core) track(j *job, v *view) error {
	if v.tracked {
		return nil
	}
	v.pending.Reset()
	r := c.newReader(v.stream, v.stream.current(), v.pending.Needs())
	r.onSummary = v.pending.AddSummary
	for seen := v.cut; seen < c.store.Head(); {
		head := c.store.Head()
		err := r.read(j, seen, head, func(b *row.Batch) error {
			v.pending.AddRows(b)
			return j.err()
		})
		if err != nil {
			return fmt.Errorf("bound view %s: %w", v.def.Name, err)
		}
		seen = head
	}
	v.tracked = true
	return nil
}
