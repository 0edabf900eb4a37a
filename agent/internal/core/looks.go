package core

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	// maxLooks bounds the looks that wait for a view. Past it, messages are judged together.
	maxLooks = 4096
	// maxMoves bounds the stops that now() alone makes between two looks, in case the clock has leapt.
	maxMoves = 1024
	// looksPerSlice is how many looks are taken without a pause.
	looksPerSlice = 64
	looksVersion  = 1
)

// addLook notes that a view's alerts must see it with every row so far, at a wall time.
func (c *Core) addLook(v *view, wall int64, timer bool) {
	l := v.lookout
	if len(l.looks) >= maxLooks {
		l.looks = l.looks[:len(l.looks)-1]
		c.warn("a view is so far behind that its alerts judge several messages at once", v.def.Name, func() []any { return []any{"view", v.def.Name} })
	}
	l.passed.cutAt = min(l.passed.cutAt, wall) // The clock may have stepped back.
	l.looks, l.unsaved = append(l.looks, look{c.store.Head(), v.inputRows(), wall, timer}), true
}

// planLooks takes the looks that wait: at once if that is no more than a slice, and otherwise as a job.
func (c *Core) planLooks(v *view) {
	waiting := len(v.lookout.looks)
	if waiting == 0 || v.planned || v.locked || !c.mayRetry(&v.failure) {
		return
	}
	small := waiting <= looksPerSlice && v.pendingRows() <= row.BatchRows && c.store.Head()-v.cut <= recordsPerSlice
	c.maintainAs(small, v, func(j *job, v *view) error { return c.takeLooks(j, v, min(waiting, len(v.lookout.looks))) })
}

func (c *Core) takeLooks(j *job, v *view, count int) error {
	l := v.lookout
	for taken := range count {
		next := l.looks[0]
		if err := c.judgeAt(j, v, next); err != nil {
			return err
		}
		l.looks, l.unsaved = slices.Delete(l.looks, 0, 1), true
		if taken%looksPerSlice == looksPerSlice-1 {
			j.pause()
		}
	}
	return nil
}

// refreshWatched is refreshTo for a view with alerts.
func (c *Core) refreshWatched(j *job, v *view, target contents) error {
	looks := v.lookout.looks
	due := slices.IndexFunc(looks, func(l look) bool { return l.cut > target.cut || (l.cut == target.cut && l.cutAt > target.cutAt) })
	if due < 0 {
		due = len(looks)
	}
	if err := c.takeLooks(j, v, due); err != nil {
		return err
	}
	if v.pendingRows() > 0 && c.await(v) {
		// Without the rows that were put off, the view is in a state that eager maintenance never had.
		v.lookout.judged, target.state = false, v.state
		return c.refreshOnce(j, v, target)
	}
	return c.judgeAt(j, v, look{cut: target.cut, rows: target.rowsAtCut, cutAt: target.cutAt})
}

// judgeAt brings a view to a look, and stops wherever now() changes it on the way, unless bounds have cleared the way.
func (c *Core) judgeAt(j *job, v *view, at look) error {
	for moves := 0; v.lookout.judged && !v.lookout.passedSince(v.rowsAtCut, v.cutAt) && v.nextMove() < at.cutAt && moves < maxMoves; moves++ {
		if err := c.judgeOnce(j, v, look{cut: v.cut, rows: v.rowsAtCut, cutAt: v.nextMove()}); err != nil {
			return err
		}
	}
	return c.judgeOnce(j, v, at)
}

func (c *Core) judgeOnce(j *job, v *view, at look) error {
	l := v.lookout
	if at.rows < v.rowsAtCut {
		return nil // A visit has refreshed the view past it.
	}
	now := alert.Moment{Wall: at.cutAt, Mono: c.monoOf(at.cutAt)}
	if l.judged && !at.timer {
		l.alerts.ExpireBefore(now)
	}
	if err := c.refreshOnce(j, v, contents{state: v.state, cut: max(at.cut, v.cut), rowsAtCut: at.rows, cutAt: at.cutAt}); err != nil {
		return err
	}
	before := l.alerts.Deadline()
	if l.alerts.Judge(now); l.alerts.Deadline() != before {
		c.commitSoon() // A wait may have begun with no message to commit it.
	}
	if l.judged, l.last = true, at; at.timer {
		l.alerts.Tick(now)
	}
	return nil
}

// saveLooks commits the looks that wait with their messages. The last one judged goes first, as a restart begins there.
func (c *Core) saveLooks() {
	for _, v := range c.watched {
		l, key := v.lookout, keyOf(looksPrefix, v.def.Name)
		if !l.unsaved && len(l.looks) == 0 {
			continue
		}
		if l.unsaved = false; len(l.looks) == 0 {
			c.store.Delete(key)
			continue
		}
		stored := row.AppendString([]byte{looksVersion}, l.plan)
		if l.last.cut > 0 && !l.passedSince(l.last.rows, l.last.cutAt) {
			stored = l.last.append(stored)
		}
		for _, next := range l.looks {
			stored = next.append(stored)
		}
		c.store.Set(key, stored)
	}
}

func (l look) append(to []byte) []byte {
	to = binary.AppendVarint(binary.AppendVarint(binary.AppendUvarint(to, l.cut), l.rows), l.cutAt)
	if l.timer {
		return append(to, 1)
	}
	return append(to, 0)
}

func (c *Core) restoreLooks() error {
	if !c.watchful() {
		return nil
	}
	for key, stored := range c.store.Each(looksPrefix) {
		name, r := key[len(looksPrefix):], row.Reader{Rest: stored}
		if err := newer.Check("looks", r.Byte(), looksVersion); err != nil {
			return fmt.Errorf("the store's %s: %w", key, err)
		}
		v := c.findView(name)
		if v == nil || v.lookout == nil || r.Text() != v.lookout.plan {
			c.store.Delete(key)
			continue
		}
		for len(r.Rest) > 0 && r.Err == nil {
			if next := (look{r.Uvarint(), r.Varint(), r.Varint(), r.Byte() != 0}); r.Err == nil && next.cut <= c.store.Head() {
				v.lookout.looks = append(v.lookout.looks, next)
			}
		}
	}
	return nil
}
