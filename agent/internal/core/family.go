package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// family is views that differ only in the constants of their filter. One index deals rows out to
// them, and those that refresh together from the same cut share one read of the log.
type family struct {
	// router serves arrivals, and folding the refresh that is reading, which may pause in the middle of a batch.
	router, folding *ivm.Router
	reading         bool
	// views are all the core's, which the router's members index.
	views  []*view
	reader *reader
	// due gathers the members that the schedule finds due in one round.
	due []*view
	roster
}

// openFamilies groups the views. The baselines of maintenance.mode share nothing.
func (c *Core) openFamilies() {
	var plans []plan.Node
	if c.env.Config.Maintenance.Mode == "deferred" && c.env.Role != Scratch {
		for _, v := range c.views {
			if plans = append(plans, v.def.Plan); v.keptForParent() {
				plans[len(plans)-1] = &plan.Values{} // It may be withdrawn, and a family's members are fixed.
			}
		}
	}
	folding := ivm.GroupViews(plans)
	for i, router := range ivm.GroupViews(plans) {
		s := c.views[router.Members[0]].inputs[0].source
		f := &family{router: router, folding: folding[i], views: c.views, reader: c.newReader(s, s.current(), router.Needs())}
		s.families = append(s.families, f)
		for _, member := range router.Members {
			c.views[member].family = f
		}
	}
	c.loners = slices.DeleteFunc(slices.Clone(c.views), (*view).inFamily)
	for _, s := range c.sources {
		s.loners = slices.DeleteFunc(slices.Clone(s.views), (*view).inFamily)
	}
}

func (v *view) inFamily() bool { return v.family != nil }

func (c *Core) maintainTogether(views []*view) {
	for _, v := range views {
		v.planned = true
	}
	c.start(func(j *job) error { return c.refreshTogether(j, views) }, func(err error) {
		for _, v := range views {
			v.planned = false
			c.noteUnlessStopping(&v.failure, "maintenance", v.def.Name, err)
		}
	})
}

// refreshTogether refreshes views, sharing what can be shared.
func (c *Core) refreshTogether(j *job, views []*view) error {
	type party struct {
		family *family
		cut    uint64
		alone  *view
	}
	defer lock(j, views...)()
	parties, order := map[party][]*view{}, []party{}
	for _, v := range views {
		p := party{family: v.family, cut: v.cut}
		if v.family == nil || v.lookout != nil || v.behindAnnounced() {
			p.alone = v
		}
		if parties[p] = append(parties[p], v); len(parties[p]) == 1 {
			order = append(order, p)
		}
	}
	var failures []error
	for _, p := range order {
		if members := parties[p]; len(members) == 1 {
			failures = append(failures, c.refresh(j, members[0]))
		} else {
			failures = append(failures, c.refreshFamily(j, members))
		}
	}
	return errors.Join(failures...)
}

func (c *Core) refreshFamily(j *job, members []*view) (err error) {
	if !slices.ContainsFunc(members, c.canChange) {
		return nil
	}
	target, pause := c.targetOf(members[0]), c.pauseOf(j)
	for _, v := range members {
		v.tracked, v.changed = false, true
		v.state.SetPause(pause)
	}
	for first := true; err == nil && (first || members[0].cut < target.cut); first = false {
		if err = j.err(); err == nil {
			end := min(members[0].cut+positionsPerStep, target.cut)
			if err = protect(func() error { return stepFamily(j, members, end, target.cutAt) }); err != nil {
				for _, v := range members {
					c.abandon(v, &v.contents, err)
				}
			}
		}
	}
	for _, v := range members {
		target.state = v.state
		v.state.SetPause(nil)
		c.finishRefresh(v, target, err)
	}
	if err != nil {
		return fmt.Errorf("refresh view %s and %d like it: %w", members[0].def.Name, len(members)-1, err)
	}
	return nil
}

func stepFamily(j *job, members []*view, end uint64, now int64) error {
	f, first := members[0].family, members[0]
	// The reader and the router have scratch memory, so two parties of a family take turns.
	j.wait(func() bool { return !f.reading })
	f.reading = true
	defer func() { f.reading = false }()
	for _, v := range members {
		v.state.Advance(now)
	}
	inParty := make(map[*view]bool, len(members))
	for _, v := range members {
		inParty[v] = true
	}
	var rows int64
	err := f.reader.read(j, first.cut, end, func(b *row.Batch) error {
		rows += int64(b.Len())
		f.folding.Route(b, func(member int, picked *row.Batch) {
			if v := f.views[member]; inParty[v] {
				v.state.Push(f.reader.source.def.Name, picked)
			}
		})
		return nil
	})
	for i, v := range members {
		v.state.Commit(now, v.watcher())
		v.cut, v.rowsAtCut, err = end, v.rowsAtCut+rows, cmp.Or(err, v.state.Err())
		if i%256 == 255 {
			j.pause()
		}
	}
	return err
}
