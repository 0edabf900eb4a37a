package core

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/sync/sink"
)

var (
	// ErrRefused marks a reload whose files cannot be used on this store.
	ErrRefused = errors.New("the reload is refused")
	// ErrBroken marks a reload after which the core must not be used, nor closed. The store is as of its last commit.
	ErrBroken = errors.New("the agent cannot go on after a failed reload")
)

// Renewal is what a reload puts in force.
type Renewal struct {
	Config  *config.Config
	Catalog *catalog.Catalog
	Sources []sql.Source
	Sink    sink.Sink
	// Drop allows steps that lose data.
	Drop bool
}

// Busy reports whether any job is under way.
func (c *Core) Busy() bool { return len(c.jobs) > 0 }

// Interrupt asks the jobs to end with ErrStopping, and reports whether any that had begun is still at work.
func (c *Core) Interrupt() (working bool) {
	for _, j := range c.jobs {
		j.cancel(ErrStopping)
		working = working || j.turns > 0 && j.canRun()
	}
	return working
}

// Vet returns what a reload would do, or why it may not.
func (c *Core) Vet(r Renewal) ([]report.Step, error) {
	if c.hooks.shutdown.stage != notShuttingDown {
		return nil, errors.New("the gateway is shutting down")
	}
	steps := c.Plan(r.Catalog)
	var losses []error
	for i, step := range steps {
		if step.Loses && !r.Drop {
			losses = append(losses, errors.New(step.String()))
		}
		if steps[i].Loses = false; r.Drop && step.Action == "drop" && (step.Kind == "stream" || step.Kind == "table") {
			steps[i].Note = "its rows are deleted"
		}
	}
	if losses != nil {
		return nil, fmt.Errorf("%w, as it would lose data; `crocoedge reload --drop` allows that:\n%w", ErrRefused, errors.Join(losses...))
	}
	return steps, nil
}

// Reload starts the core again on its open store, between two messages, with what only memory holds
// carried over. It must follow Stop and the end of any transfer. If it fails, the core goes on as it was.
func (c *Core) Reload(r Renewal) error {
	if err := c.Commit(); err != nil {
		c.stopping = false
		return err
	}
	c.publishAllHints()
	old, env := *c, c.env
	env.Config, env.Catalog, env.Sink = r.Config, r.Catalog, r.Sink
	if kept, _ := KeptSchema(c.store); !slices.Equal(kept, r.Sources) {
		KeepSchema(c.store, r.Sources)
	}
	err := protect(func() error { return c.reopen(&old, env) })
	if err != nil {
		env = old.env
		env.Catalog = old.tree.declared
		if err := errors.Join(c.store.Revert(), protect(func() error { return c.reopen(&old, env) })); err != nil {
			return fmt.Errorf("%w: %w", ErrBroken, err)
		}
		err = fmt.Errorf("%w: %w", ErrRefused, err)
	}
	c.takeOver(&old)
	return err
}

// reopen opens a core in the place of an old one, so that whatever points at that stays valid. It leaves old as it is.
func (c *Core) reopen(old *Core, env Env) error {
	files := c.memory.files
	*c = Core{predecessor: old}
	c.memory.files = files
	defer func() { c.predecessor = nil }()
	return c.open(env, old.now)
}

// inherit gives a view the contents of its namesake before a reload, and reports whether it could.
func (c *Core) inherit(v *view) bool {
	if c.predecessor == nil {
		return false
	}
	old := c.predecessor.findView(v.def.Name)
	if old == nil || old.state.Err() != nil || old.savedAs() != v.savedAs() {
		return false
	}
	if sameInputs(old, v) {
		v.contents, v.partitions.dirty, v.changed = old.contents, maps.Clone(old.partitions.dirty), old.changed
		v.resting.states, v.resting.keepsUntil = old.resting.states, old.resting.keepsUntil
		return true
	}
	// Its operators read columns by their place, so it goes the way of a checkpoint.
	var saved bytes.Buffer
	err := saveView(nil, old, 0, &saved)
	if old.changed, v.changed = true, true; err == nil {
		err = c.restoreView(v, bufio.NewReader(&saved))
	}
	return err == nil
}

// takeOver carries over what a start would forget.
func (c *Core) takeOver(old *Core) {
	c.commits.receipts, c.abandoned, c.hooks, c.standing = old.commits.receipts, old.abandoned, old.hooks, old.standing
	c.storage.checkpointAt, c.memory.away, c.learning = old.storage.checkpointAt, old.memory.away, old.learning
	c.beginTick()
	for _, was := range old.views {
		v := c.findView(was.def.Name)
		if v != nil && v.cut >= was.cut && v.rowsAtCut == was.rowsAtCut && v.savedAs() == was.savedAs() {
			v.effort, v.lateRowsLogged = was.effort, was.lateRowsLogged
			if v.waitingSince != Never && was.waitingSince != Never {
				v.waitingSince, v.cutAt = was.waitingSince, was.cutAt
			}
		}
		if v == nil || v.state != was.state {
			releaseSpills(was)
		}
	}
	c.takeOverCache(old)
	c.takeOverOutputs(old)
	c.takeOverPower(old)
	for _, s := range c.standing {
		if s.watch.Alerts {
			continue
		}
		if s.own != nil {
			s.own.resting.bytes = 0 // The old core had counted it.
		}
		if err := s.bind(); err != nil {
			s.end(fmt.Errorf("after a reload: %w", err))
		}
	}
	h := &c.health
	h.startedAt, h.exported, h.recorded, h.at, h.signs = old.health.startedAt, old.health.exported, old.health.recorded, old.health.at, old.health.signs
	if h.recorded && h.configHash != old.health.configHash {
		c.recordHealth("reload")
	}
}

// releaseSpills removes the spill files of a view that has gone.
func releaseSpills(v *view) {
	for _, s := range v.state.States() {
		s.Release()
	}
}

func (c *Core) takeOverOutputs(old *Core) {
	c.intake.subscribed, c.intake.brokerErr, c.intake.overload = old.intake.subscribed, old.intake.brokerErr, old.intake.overload
	c.republishRequests()
	c.publishAllHints()
	c.intake.notices = slices.DeleteFunc(c.intake.notices, func(m deltastore.Outgoing) bool {
		return slices.ContainsFunc(old.intake.notices, func(sent deltastore.Outgoing) bool {
			return sent.Topic == m.Topic && bytes.Equal(sent.Payload, m.Payload)
		})
	})
	fresh := c.outputs.retained
	c.outputs.retained, c.outputs.version = old.outputs.retained, old.outputs.version
	for _, m := range fresh {
		c.setRetained(m.Topic, m.Payload)
	}
	for _, was := range old.outputs.all {
		if i := slices.IndexFunc(c.outputs.all, func(o *Output) bool { return o.key == was.key }); i >= 0 {
			o := c.outputs.all[i]
			o.problem, o.lagged, o.retainedSent, o.demand = was.problem, was.lagged, was.retainedSent, was.demand
		}
	}
}

func (c *Core) publishAllHints() {
	for _, s := range c.sources {
		if !s.isTable() && !s.builtin() {
			c.publishHints(s)
		}
	}
}

func (c *Core) takeOverPower(old *Core) {
	c.power = old.power
	if c.env.Config.Power.Source != old.env.Config.Power.Source {
		return // The driver brings a reading.
	}
	c.supply.heardAt, c.supply.quiet = old.supply.heardAt, old.supply.quiet
	if old.supply.topic != nil && c.env.Config.Supply.StaleAfter == old.env.Config.Supply.StaleAfter {
		c.supply.topic = old.supply.topic
	}
	if c.power.energy.outlook.State = 0; c.power.reading.Percent != nil {
		c.SetPower(c.power.reading, nil) // The thresholds may be new.
	}
}

// DropRetired deletes the rows of each stream and table that the schema no longer has.
func (c *Core) DropRetired(done func(error)) (cancel func(error)) {
	return c.start(func(j *job) error {
		if j.wait(func() bool { return !c.storage.writing || j.err() != nil }); j.err() != nil {
			return j.err()
		}
		c.storage.writing = true
		defer func() { c.storage.writing = false }()
		for _, s := range c.retired {
			if err := c.dropAllRows(j, s); err != nil {
				return fmt.Errorf("delete the rows of %s %s: %w", s.kind(), s.def.Name, err)
			}
		}
		return c.Commit()
	}, done).cancel
}

func (c *Core) dropAllRows(j *job, s *source) error {
	if s.isTable() {
		_, err := c.retractOldTable(s)
		return err
	}
	if c.heldInStore(s) == 0 {
		return nil
	}
	if err := c.emptyLog(j); err != nil {
		return err
	}
	for _, f := range c.tables.Files(s.def.Name) {
		g := goneRows{from: f.From, to: f.To, first: f.Oldest, last: f.Newest, cause: goneByRetention}
		if _, err := c.dropRows(j, s, f, g, nil); err != nil {
			return err
		}
	}
	return nil
}

// Sink returns the one in use, or nil.
func (c *Core) Sink() sink.Sink { return c.env.Sink }

// NoteUnreadFiles adds to the steps of a reload each table whose file could not be loaded.
func (c *Core) NoteUnreadFiles(steps []report.Step) {
	for i, step := range steps {
		if s := findSource(c.sources, step.Name); step.Kind == "table" && s != nil && s.problem != "" {
			steps[i].Note = "it keeps its old rows, as its file cannot be loaded: " + s.problem
		}
	}
}

// Streams counts those that the schema declares.
func (c *Core) Streams() int { return len(c.env.Catalog.Streams) }
