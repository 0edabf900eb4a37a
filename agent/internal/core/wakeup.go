package core

import (
	"errors"
	"slices"

	"github.com/crocoedge/crocoedge/powerpolicy"
	"github.com/crocoedge/crocoedge/sync/sink"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// bytesPerTransfer bounds what is charged ahead, and how long a change of tier goes unheeded.
const bytesPerTransfer = 1 << 20

// wakeUp is one use of the link, which sends all that is owed.
type wakeUp struct {
	core *Core
	job  *job
	// forced sets the tier aside, and unmetered the budget.
	forced, unmetered bool
	// urgent are the sources that go whatever the tier and the budget.
	urgent []*source

	// linkOpen is set from the first transfer on.
	linkOpen bool
	// problems are failures that concern one relation, and do not end the wake-up.
	problems []error
	// restaged are the files that were found damaged.
	restaged map[string]bool
}

// run is a whole wake-up. The link is used only between openLink and closeLink.
func (w *wakeUp) run() error {
	u := &w.core.upstream
	u.held = nil
	err := w.sendAll()
	if w.linkOpen {
		w.closeLink()
	}
	u.lastWakeUp = w.core.now.Mono
	return errors.Join(append(w.problems, err)...)
}

// openLink comes once there is a file to send, so that the radio stays off while the first files are written.
func (w *wakeUp) openLink() error {
	w.linkOpen = true
	return w.core.awaitModem(w.job)
}

// closeLink follows openLink, however the wake-up ends.
func (w *wakeUp) closeLink() {
	_ = w.core.transfer(w.job, &Transfer{hangUp: true})
	w.core.releaseModem()
}

func (w *wakeUp) sendAll() error {
	c, u := w.core, &w.core.upstream
	if len(w.urgent) > 0 {
		if err := w.drain(w.urgent, w.isUrgent); err != nil {
			return err
		}
		if len(w.problems) == 0 {
			c.endUrgent()
		}
	}
	if !w.allowed() {
		return nil
	}
	// While the link is down nothing is written. A view's file that waits shows whether it is back.
	if queue := slices.DeleteFunc(c.spool.Queue(), u.refused.deferred); u.linkDown && !w.forced && len(queue) > 0 && queue[0].View {
		if err := w.send(queue[:1]); err != nil || u.held != nil {
			return err
		}
	}
	c.healthBeforeUpload()
	var streams []*source
	for _, s := range u.schedules {
		if s.owes&owesViews != 0 && w.note(c.exportViews(w.job, s, w.forced)) {
			c.setOwed(s, s.owes&^owesViews)
		}
		if s.owes&owesRows != 0 {
			streams = append(streams, slices.DeleteFunc(slices.Clone(s.sources), (*source).isTable)...)
		}
	}
	before := len(w.problems)
	err := w.drain(streams, func(spool.File) bool { return w.allowed() })
	if err == nil && len(w.problems) == before && u.held == nil && w.allowed() {
		for _, s := range u.schedules {
			if s.owes == owesRows {
				c.noteExported(s, s.lastWall, slices.DeleteFunc(slices.Clone(s.views), func(v *view) bool { return v.cutAt < s.lastWall }))
			}
			c.setOwed(s, s.owes&^owesRows)
		}
	}
	return err
}

func (w *wakeUp) allowed() bool { return w.forced || w.core.Allows(powerpolicy.Upload) }

func (w *wakeUp) isUrgent(f spool.File) bool {
	return slices.ContainsFunc(w.urgent, func(s *source) bool { return f.Of(s.def.Name) })
}

// note keeps a problem for the end, and reports whether there was none.
func (w *wakeUp) note(problem error) bool {
	if problem != nil {
		w.problems = append(w.problems, problem)
	}
	return problem == nil
}

// drainWanted sends the wanted files that wait, and the sources' rows so far. Rows are
// written out only when none wait, so the spool holds little however long the backlog is.
func (w *wakeUp) drainWanted(sources []*source, wanted func(spool.File) bool) error {
	c := w.core
	backlogs, err := c.backlogsOf(sources)
	for ; err == nil; err = w.job.err() {
		queue := func() []spool.File {
			return c.upstream.refused.inTurn(slices.DeleteFunc(c.spool.Queue(), func(f spool.File) bool { return !wanted(f) }))
		}
		if !slices.ContainsFunc(queue(), func(f spool.File) bool { return !f.View }) {
			backlogs = w.stageSome(backlogs)
		}
		if files := queue(); len(files) > 0 {
			if err := w.send(files); err != nil || c.upstream.held != nil {
				return err
			}
		} else if len(backlogs) == 0 || !w.allowed() {
			return w.job.err()
		}
	}
	return err
}

// stageSome writes out about a piece's worth of rows, from each source in turn, and returns what is left.
func (w *wakeUp) stageSome(backlogs []*backlog) []*backlog {
	c := w.core
	if len(backlogs) == 0 {
		return nil
	}
	defer c.takeWriting(w.job)()
	target := c.pieceBytes(w.unmetered || slices.Contains(w.urgent, backlogs[0].source))
	for staged := int64(0); staged < target/2 && len(backlogs) > 0 && w.job.err() == nil; backlogs = backlogs[1:] {
		b := backlogs[0]
		bytes, err := c.exportPiece(w.job, b, target)
		if staged += bytes; w.note(err) && !b.done {
			backlogs = append(backlogs, b)
		}
	}
	return backlogs
}

// send puts the first files of a queue, as far as the budget goes. A damaged one is replaced, and waits again.
func (w *wakeUp) send(queue []spool.File) error {
	c, u := w.core, &w.core.upstream
	t, b := &Transfer{}, c.budgetNow()
	for _, f := range queue {
		if c.isInherited(f) {
			return w.restage(f)
		}
		cost := c.costOf(f.Size, !w.linkOpen && len(t.queue) == 0)
		short := b != nil && !w.unmetered && !w.isUrgent(f) && b.waitFor(t.charged+b.need(cost, f.View)) > 0
		if short && len(t.queue) == 0 {
			u.held = &f
			return nil
		}
		if short || t.charged >= bytesPerTransfer {
			break
		}
		t.queue, t.charged = append(t.queue, f), t.charged+cost
	}
	if err := w.job.err(); err != nil {
		return err
	}
	if !w.linkOpen {
		if err := w.openLink(); err != nil {
			return err
		}
	}
	c.spendBytes(t.charged)
	// Once a file has been sent it leaves the spool, and only the cursor remembers its rows.
	if err := c.Commit(); err != nil {
		c.spendBytes(-t.charged)
		return err
	}
	err := c.transfer(w.job, t)
	if t.done && t.files > 0 {
		u.failure.count = min(u.failure.count, 1) // A link that comes and goes is worth trying again soon.
	}
	if errors.Is(err, spool.ErrDamaged) && !w.restaged[t.queue[t.files].Name] {
		return w.restage(t.queue[t.files])
	}
	if !errors.Is(err, spool.ErrDamaged) && c.awaitAttach(w.job, t) {
		return w.send(queue)
	}
	if sink.NeedsUser(err) && int(t.files) < len(t.queue) {
		u.refused.add(t.queue[t.files])
	}
	u.linkDown = err != nil
	return err
}
