package core

import (
	"errors"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/report"
)

// Repair reads every file of the store as a job, and unless it is a dry run sets aside what is damaged.
// If the store was opened for the purpose, the report includes what that found.
func (c *Core) Repair(dryRun bool, done func(*report.Repair, error)) (cancel func(error)) {
	found := &report.Repair{}
	return c.start(func(j *job) error {
		if c.env.Role == Peek && !dryRun {
			return errOtherSchema
		}
		j.wait(func() bool { return !c.storage.writing })
		c.storage.writing = true
		defer func() { c.storage.writing, c.damage.found = false, nil }()
		if c.damage.found != nil {
			found = c.damage.found
		} else {
			c.store.TakeFindings()
		}
		c.damage.found, found.DryRun = found, dryRun
		return c.repair(j, found)
	}, func(err error) { done(found, err) }).cancel
}

func (c *Core) repair(j *job, found *report.Repair) error {
	next := func(bytes int64) error {
		found.Files, found.Bytes = found.Files+1, found.Bytes+bytes
		return j.slice()
	}
	if err := c.store.Verify(!found.DryRun, next); err != nil {
		return err
	}
	for _, s := range c.allSources() {
		for _, f := range c.tables.Files(s.def.Name) {
			if err := errors.Join(next(f.Bytes), c.repairBase(j, s, f, found)); err != nil {
				return err
			}
		}
	}
	if !found.DryRun {
		c.settleDamage()
		if err := c.Commit(); err != nil {
			return err
		}
	}
	if err := c.repairSpool(j, found, next); err != nil {
		return err
	}
	if !found.DryRun && c.store.CheckpointDamaged() {
		if err := c.checkpoint(j); err != nil {
			return err
		}
	}
	files, lost := c.store.TakeFindings()
	for _, file := range files {
		found.Add(file, "")
	}
	for _, text := range lost {
		found.Add("", text)
	}
	found.AllLost = c.lost()
	if found.DryRun {
		return nil
	}
	return c.Commit()
}

func (c *Core) repairBase(j *job, s *source, f base.File, found *report.Repair) error {
	damaged, err := c.tables.Verify(s.def.Name, f, j.slice)
	if errors.Is(err, base.ErrNotListed) {
		return nil // It was dropped meanwhile.
	}
	if err != nil || len(damaged) == 0 {
		return err
	}
	if !found.DryRun {
		return c.salvageBase(j, s, f)
	}
	for _, part := range damaged {
		found.Add(baseName(s, f), lostPart(part).describe(s))
	}
	return nil
}

func (c *Core) repairSpool(*job, *report.Repair, func(int64) error) error { return nil }

// Freeze returns the store's files as of a commit of all that has come, or on a full disk as of the last commit.
func (c *Core) Freeze() (*deltastore.Frozen, error) {
	_ = c.Commit() // It logs a failure.
	return c.store.Freeze()
}

// openBackup starts a store that is a backup, under its new id. Only an agent makes that id last.
func (c *Core) openBackup() error {
	if err := c.Commit(); err != nil || !c.watchful() {
		return err
	}
	c.log.Warn("the store is a restored backup, and goes on under a new id", "store", c.store.ID())
	return c.store.Adopt()
}
