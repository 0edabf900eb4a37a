package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/table"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/tablefile"
	"github.com/crocoedge/crocoedge/ivm"
)

// queriesPerView is a scratch view's memory limit, in multiples of a query's.
const queriesPerView = 4

// define changes a scratch database's schema. If the new relation cannot be made or filled, it is dropped again.
func (c *Core) define(j *job, command *catalog.Define) (*report.Result, error) {
	// No other statement may be reading what is about to go.
	j.wait(func() bool {
		return !slices.ContainsFunc(c.jobs, func(other *job) bool { return other != j && other.until == nil })
	})
	before := c.env.Catalog
	for _, warning := range command.Catalog.Warnings {
		c.log.Warn(warning)
	}
	if err := c.checkNewFiles(command.Catalog); err != nil {
		return nil, err
	}
	var filling *report.Result
	if fill := command.Fill; fill != nil {
		var err error
		if filling, err = c.query(j, fill.Rows, true); err != nil {
			return nil, err
		}
	}
	err := c.switchSchema(command.Catalog)
	if err == nil && filling != nil {
		c.changeTable(findSource(c.sources, command.Fill.Relation), filling.Rows)
	}
	if err != nil {
		return nil, errors.Join(err, c.switchSchema(before))
	}
	return nil, nil
}

// checkNewFiles tries a new table's file while the rows of any table that it replaces are still there.
func (c *Core) checkNewFiles(schema *catalog.Catalog) error {
	for _, def := range schema.Tables {
		if def.File != nil && !slices.Contains(c.env.Catalog.Tables, def) {
			if _, err := tablefile.Read(def); err != nil {
				return err
			}
		}
	}
	return nil
}

// switchSchema forgets, rows and all, whatever a catalog does not share with the current one, and adds what is new.
func (c *Core) switchSchema(schema *catalog.Catalog) error {
	c.env.Catalog = schema
	c.caching.Redefine(c.now.Wall, func(string) bool { return true })
	dropped := func(v *view) bool { return !slices.Contains(schema.Views, v.def) }
	c.views = slices.DeleteFunc(c.views, dropped)
	c.sources = slices.DeleteFunc(c.sources, func(s *source) bool {
		s.views = slices.DeleteFunc(s.views, dropped)
		if s.builtin() || slices.Contains(schema.Streams, s.def) || (s.table != nil && slices.Contains(schema.Tables, s.table.Definition())) {
			return false
		}
		c.store.Delete(s.key)
		return true
	})
	if err := c.declareSources(); err != nil {
		return err
	}
	for _, def := range schema.Tables {
		if s := findSource(c.sources, def.Name); s.table == nil {
			s.table = table.New(def)
			if err := c.loadFile(s); err != nil {
				return err
			}
		}
	}
	for _, def := range schema.Views {
		if c.findView(def.Name) == nil {
			v, err := c.addView(def)
			if err != nil {
				return err
			}
			c.adopt(v, v.contents)
		}
	}
	return errors.Join(c.openConstraints(), c.prepareIntake())
}

// limitedInScratch makes a pause end a refresh that outgrows the limits of the statement that needs it.
// An agent finishes the step instead, since its views must get done some time.
func (c *Core) limitedInScratch(j *job, state *ivm.View, pause func() error) func() error {
	if j.own != nil {
		return c.limitedInQuery(j, state, pause)
	} else if c.env.Role != Scratch {
		return pause
	}
	return func() error {
		if limit := c.env.Config.Memory.Query; limit > 0 && state.StateBytes()/queriesPerView > limit {
			return fmt.Errorf("it needs more than %d times memory.query (%d bytes)", queriesPerView, limit)
		}
		return cmp.Or(pause(), j.err())
	}
}
