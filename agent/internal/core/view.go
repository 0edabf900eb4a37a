package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

// view is a materialized view and its cursor into the log.
type view struct {
	def *catalog.View
	key string
	// inputs has a reader for each stream and table that it reads.
	inputs []*reader

	contents
	// pending bounds the rows after the cut. It covers them all only while tracked is set.
	pending *impact.Pending
	tracked bool
	copies  tableCopies
	// boundsReadFor counts down the refreshes since its bounds were last asked for.
	boundsReadFor int
	// withdrawals counts the times that something the bounds rested on was taken back.
	withdrawals int
	// pullingSince is when the view, being due, began to wait for held blocks, or Never.
	pullingSince time.Duration
	// waitingSince is when the oldest pending row came, or Never.
	waitingSince time.Duration
	// changesAt is the wall time from which now() alone may have changed the view.
	changesAt int64
	// expiredBefore is the first day that the retention has left.
	expiredBefore, lateRowsLogged int64
	refreshes, refreshesSaved     int64

	// locked is set while a job reads or changes the view, and planned while a job that the schedule started is on its way.
	locked, planned bool
	// touched and idle say on which of its family's lists it is.
	touched, idle bool
	// changed means that the last checkpoint is out of date.
	changed bool
	// transient marks the view of a standing query, of which nothing is stored, and gone one that has ended.
	transient, gone bool
	postponement    postponement
	failure         failure
	service         service
	times           timesOfDay
	partitions      partitions
	resting         resting
	family          *family
	announcer       *announcer
	effort          effort
	// pacing is nil unless the view may run ahead.
	pacing *pacing
	gauges gauges
	// lookout is nil unless alerts watch the view.
	lookout *lookout
}

// contents is a view's state as of its cut.
type contents struct {
	state *ivm.View
	// cut is the log position before which every row is folded in; the inputs then had rowsAtCut in all.
	cut       uint64
	rowsAtCut int64
	// cutAt is the wall time of the cut.
	cutAt int64
}

func (c *Core) eager() bool { return c.env.Config.Maintenance.Mode == "eager" }

func (c *Core) openViews() error {
	for _, def := range c.env.Catalog.Views {
		if _, err := c.addView(def); err != nil {
			return err
		}
	}
	c.openFamilies()
	if err := c.restoreViews(); err != nil {
		return err
	}
	for _, v := range c.views {
		c.restorePartitions(v)
		c.adopt(v, v.contents)
	}
	return nil
}

// addView adds an empty view, which is ready once it has adopted its contents.
func (c *Core) addView(def *catalog.View) (*view, error) {
	empty, err := c.emptyContents(def)
	if err != nil {
		return nil, err
	}
	v := &view{def: def, key: keyOf(viewPrefix, def.Name), contents: empty, pullingSince: Never}
	for _, input := range empty.state.Inputs() {
		s := findSource(c.sources, input.Relation)
		v.inputs = append(v.inputs, c.viewReader(s, input.Needs))
		s.views = append(s.views, v)
	}
	c.loadNumbers(v.key, &v.refreshes)
	c.loadNumbers(keyOf(servicePrefix, def.Name), v.serviceFields()...)
	c.openAnnouncer(v)
	c.views = append(c.views, v)
	return v, nil
}

func (c *Core) emptyContents(def *catalog.View) (contents, error) {
	state, err := ivm.NewView(def.Plan)
	if err != nil {
		return contents{}, fmt.Errorf("view %s: %w", def.Name, err)
	}
	c.limitKeys(state)
	return contents{state: state, cutAt: c.now.Wall}, nil
}

func (c *Core) limitKeys(state *ivm.View) {
	if c.env.Role != Scratch {
		state.LimitKeys(c.env.Config.Memory.MaxKeys)
	}
}

// adopt gives a view other contents, and works out since when rows have waited for it.
func (c *Core) adopt(v *view, other contents) {
	v.expiredBefore, v.service.adoptedAt = 0, c.now.Mono
	c.keepPending(v, &other)
	c.limitKeys(other.state)
	v.contents, v.pending = other, impact.NewPending(v.def.Plan, other.state)
	v.waitingSince, v.changesAt = Never, other.state.NextChange()
	c.takeStock(v)
	v.recount()
	if c.resetBounds(v); v.pendingRows() == 0 {
		v.cut = c.store.Head()
		if v.heldRows() > 0 {
			v.waitingSince = c.now.Mono
		}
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

func (v *view) inputRows() (rows int64) {
	for _, input := range v.inputs {
		rows += input.source.counts.rows
	}
	return rows
}

func (v *view) pendingRows() int64 { return v.inputRows() - v.rowsAtCut }

// canChange reports whether a refresh could change the view.
func (c *Core) canChange(v *view) bool { return v.pendingRows() > 0 || c.now.Wall >= v.changesAt }

// behind reports whether the view may not be exact. Rows that devices hold count too.
func (c *Core) behind(v *view) bool { return c.canChange(v) || v.heldRows() > 0 }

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
