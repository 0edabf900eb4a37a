package core

import (
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/fleet"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

// changeViews moves a running core to a catalog that differs only in the views that its parent asks for, and
// their tables. Those have no alerts and are not synced. Lists are replaced and not changed, since a job that
// has paused may be going through one; it may finish its work on a view that has gone, to no effect.
func (c *Core) changeViews(schema *catalog.Catalog) error {
	before := c.env.Catalog
	if c.env.Catalog = schema; slices.Equal(before.Views, schema.Views) {
		return nil
	}
	c.flushArrivals()
	remaining := func(views []*view) []*view {
		return slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return !slices.Contains(schema.Views, v.def) })
	}
	for _, v := range c.views {
		if slices.Contains(schema.Views, v.def) {
			continue
		}
		// A view of which only the schedule has changed keeps what it has learned.
		if def := c.tree.up.views[v.def.Fleet.ID]; def != nil && def.Name == v.def.Name && ivm.Fingerprint(def.Plan) == ivm.Fingerprint(v.def.Plan) {
			v.def = def
		} else {
			c.store.Delete(keyOf(announcedPrefix, v.def.Name))
		}
	}
	c.views, c.loners = remaining(c.views), remaining(c.loners)
	for _, s := range c.sources {
		s.views, s.loners = remaining(s.views), remaining(s.loners)
	}
	if err := c.changeStateTables(before, schema); err != nil {
		return err
	}
	for _, def := range schema.Views {
		if c.findView(def.Name) != nil {
			continue
		}
		v, err := c.addView(def)
		if err != nil {
			return err
		}
		c.loners = append(c.loners, v)
		for _, input := range v.inputs {
			input.source.loners = append(input.source.loners, v)
		}
		c.adopt(v, v.contents)
	}
	return c.widenIntake()
}

// changeStateTables empties and retires the tables that have gone, and declares the new.
func (c *Core) changeStateTables(before, after *catalog.Catalog) error {
	for _, def := range before.Tables {
		if !slices.ContainsFunc(after.Tables, func(other *catalog.Table) bool { return other.Name == def.Name }) {
			s := findSource(c.sources, def.Name)
			c.changeTable(s, fleet.Remove(s.table, func([]row.Value) bool { return true }))
			c.sources, c.retired = slices.DeleteFunc(slices.Clone(c.sources), func(other *source) bool { return other == s }), append(c.retired, s)
			c.forgetProgress(def)
		}
	}
	c.retired = slices.Clone(c.retired)
	if err := c.declareSources(); err != nil {
		return err
	}
	for _, def := range after.Tables {
		if s := findSource(c.sources, def.Name); s.table == nil {
			if err := c.recoverTable(s, def); err != nil {
				return err
			}
		}
	}
	return nil
}

// forgetProgress makes the parent ask for everything again, should the definition come back.
func (c *Core) forgetProgress(states *catalog.Table) {
	for store, child := range c.tree.down.children {
		delete(child.Views, states.OfChildren)
		c.store.Set(childPrefix+store, marshal(child))
	}
}

// widenIntake converts on arrival the columns that new views need for their bounds.
func (c *Core) widenIntake() (err error) {
	if err := c.prepareIntake(); err != nil {
		return err
	}
	for _, s := range c.sources {
		if s.filter == "" {
			continue
		}
		if s.gate.summarizer, err = newDecoder(s.def, s.gate.needs); err != nil {
			return err
		}
		for _, h := range s.held.blocks {
			if block, err := s.gate.summarizer.Summarize(h.message); err == nil {
				h.summary.Cols = slices.Clone(block.Summary.Cols)
			}
		}
		if len(s.held.blocks) > 0 {
			c.unbound(s)
		}
	}
	return nil
}
