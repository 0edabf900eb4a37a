package core

import (
	"errors"

	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/report"
)

// Repair reads every file of the store as a job, and unless it is a dry run sets aside what is damaged.
// If the store was opened for the purpose, the report includes what that found.
func (c *Core) Repair(dryRun bool, done func(*report.Repair, error)) (cancel func(error)) {
	found, d := &report.Repair{}, &c.damage
	return c.start(func(j *job) error {
		if c.env.Role == Peek && !dryRun {
			return errOtherSchema
		}
		j.wait(func() bool { return !d.repairing })
		if d.found != nil {
			found = d.found
		} else {
			c.store.TakeFindings()
		}
		d.repairing, d.found, found.DryRun = true, found, dryRun
		defer func() { d.repairing, d.found = false, nil }()
		return c.repair(j, found)
	}, func(err error) { done(found, err) }).cancel
}

func (c *Core) repair(j *job, found *report.Repair) error {
	next := func(bytes int64) error {
		found.Files, found.Bytes = found.Files+1, found.Bytes+bytes
		return j.slice()
	}
	if err := c.repairHistory(j, found, next); err != nil {
		return err
	}
	if err := c.repairSpool(j, found, next); err != nil {
		return err
	}
	c.takeLosses()
	files, lost := c.store.TakeFindings()
	for _, file := range files {
		found.Add(file, "")
	}
	for _, text := range lost {
		found.Add("", text)
	}
	if found.AllLost = c.lost(); found.DryRun {
		return nil
	}
	return c.Commit()
}

// repairHistory takes the log, the outbox, the checkpoints and the base tables.
func (c *Core) repairHistory(j *job, found *report.Repair, next func(bytes int64) error) error {
	defer c.takeWriting(j)()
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
	if c.settleDamage(); found.DryRun {
		return nil
	}
	if c.store.CheckpointDamaged() {
		return c.checkpoint(j)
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
