// Package core owns all of an agent's state. It takes events (messages, power
// readings, the time, requests) and leaves effects for its driver to carry out
// (publish, send files, wake me then). It reads no clock, and no goroutine runs beside its
// caller but one that decodes ahead of a scan, so the same events always give the same state.
//
// A driver calls everything from one goroutine, in rounds: Advance, any events,
// Settle, Commit if it is due, then Work for as long as it has nothing better to do.
package core

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/powerpolicy"
	"github.com/crocoedge/crocoedge/sync/sink"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// Never is the deadline of a core that has nothing to wake for.
const Never = alert.Never

// Role says what the core does of its own accord.
type Role uint8

const (
	// Live does everything.
	Live Role = iota
	// Replay commits and checkpoints only when told to, and uploads as it goes only if the settings ask for that.
	Replay
	// Visit only answers requests. No timer runs, and alerts are left as they are.
	Visit
	// Peek is Visit, but leaves the store as it was.
	Peek
	// Scratch is Visit on a throwaway store, whose schema statements may change.
	Scratch
)

// Env is what a core is given.
type Env struct {
	Role    Role
	Config  *config.Config
	Catalog *catalog.Catalog
	// Store is open on Config.Data. The caller closes it after the core.
	Store *deltastore.Store
	Log   *slog.Logger
	// Sink is open on Config.Upstream, or nil if there is none.
	Sink sink.Sink
	// Hardware identifies the machine, if anything does.
	Hardware []string
	// Load reads the CPU's headroom. If it is nil, work never waits for the CPU.
	Load func() powerpolicy.Load
	// CPUTime reads the CPU time that the process has used. If it is nil, predicted times rest on counted work alone.
	CPUTime func() time.Duration
	// Pressure, if set, reads how the machine stands for memory. GiveBack, if set, returns freed memory to it.
	Pressure func() Pressure
	GiveBack func()
	// Temporary says that the store will be thrown away, so that base tables pay only once its log is large.
	Temporary bool
	// SimulatedSpool, if set, takes the place of the outgoing files, and makes the core spare the disk.
	SimulatedSpool *spool.Spool
	// Published, if set, gets each publication in place of the outbox.
	Published func(m deltastore.Outgoing, wall int64)
}

// Core is an agent's state.
type Core struct {
	env    Env
	store  *deltastore.Store
	tables *base.Tables
	spool  *spool.Spool
	log    *throttledLog

	now clock.Time
	// wake is the next time at which Settle could decide otherwise.
	wake time.Duration

	sources []*source
	// retired are sources that the schema no longer has. Their rows are kept.
	retired     []*source
	lastVersion uint32
	views       []*view
	// watched are the views that have alerts.
	watched []*view
	alerts  *alert.Set
	jobs    []*job
	// predecessor is the core before a reload, while this one opens.
	predecessor *Core
	// standing are the INTERMITTENT statements and subscriptions that are open.
	standing []*Standing
	// loners are the views that are in no family.
	loners []*view
	stirs  uint64
	agenda agenda
	// turns counts the slices that jobs have run.
	turns int64
	// stopping is set by Stop, and abandoned if that cut a view off in the middle of a change.
	stopping, abandoned bool

	clock    wallClock
	builtins builtins
	health   health
	intake   intake
	power    power
	supply   supply
	hooks    hooks
	commits  commits
	storage  storage
	memory   memory
	caching  caching
	damage   damage
	upstream upstream
	outputs  outputs
	learning learning
	paces    paces
	overview overview

	discovery discovery
	sparkplug sparkplugIntake
	tree      tree
}

// New recovers the state that env.Store holds, under env.Catalog.
func New(env Env, now clock.Time) (*Core, error) {
	c := &Core{}
	if err := c.open(env, now); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Core) open(env Env, now clock.Time) error {
	c.env, c.store, c.log, c.now, c.wake, c.stirs = env, env.Store, newThrottledLog(env.Log), now, Never, 1
	c.commits.due = Never
	var err error
	if c.tables, err = base.Open(filepath.Join(env.Config.Data, "base")); err != nil {
		return fmt.Errorf("open base tables: %w", err)
	}
	if c.spool, err = spool.Open(filepath.Join(env.Config.Data, "outgoing"), env.Config.Gateway, c.openIdentity()); err != nil {
		return fmt.Errorf("open outgoing files: %w", err)
	}
	if c.simulated() {
		c.spool = env.SimulatedSpool.Named(c.upstream.identity.prefix)
	}
	for _, open := range []func() error{
		c.openCache, c.openSpace, c.openMemory, c.openClock,
		c.orAfresh(c.openIntake, "the latest rejects", rejectsKey),
		c.openOutputs, c.openSupply, c.orAfresh(c.openPower, "the power tier", tierKey),
		c.openHooks, c.openEnergy,
		c.openFleet, c.openSources, c.openBuiltins, c.openLeaving, c.openDamage, c.openHealth, c.openTables,
		c.resolveForgotten, c.orAfresh(c.openAlerts, "alerts", shapePrefix, alertKeyPrefix, tallyPrefix),
		c.openViews, c.openHistories, c.openUpstream,
		c.orAfresh(c.openConstraints, "constraints", constraintPrefix),
		c.orAfresh(c.openForecasts, "forecasts", forecastPrefix), c.openPaces,
		c.prepareIntake, c.openLookouts, c.openSparkplug, c.openDiscovery, c.openOverview,
	} {
		if err := open(); err != nil {
			return err
		}
	}
	c.storage.checkpointAt = now.Mono + checkpointEvery
	for _, loss := range c.lost() {
		env.Log.Warn("the store has lost data", "what", loss)
	}
	return c.finishOpening()
}

// Advance sets the time. Timers that it passes complete at the next Settle.
func (c *Core) Advance(now clock.Time) {
	c.setTime(now)
	c.learn()
	for _, v := range c.watched {
		c.lookAtTimers(v, now.Mono)
	}
}

// Settle shows the rows received to alerts and bounds, completes timers, and
// starts whatever work is due and allowed.
func (c *Core) Settle() {
	c.flushArrivals()
	c.wake = Never
	c.settleDamage()
	defer c.planHooks()
	c.planStanding()
	if !c.watchful() {
		return
	}
	c.noticeResume()
	c.planClock()
	c.planSupply()
	c.planHealth()
	c.tickAlerts()
	c.sparkplug.tick()
	for _, s := range c.sources {
		c.planPulls(s)
	}
	c.planFleet()
	c.planViews()
	c.planAhead()
	c.planDiscovery()
	for _, j := range c.jobs {
		c.wakeAt(j.wakeAt)
	}
	c.planMemory()
	c.planStorage()
	c.planUpload()
	c.planCache()
	if c.env.Role == Live {
		c.planCheckpoint()
		c.wakeAt(c.commits.due)
	}
}

// Deadline returns the monotonic time by which the driver must start another round.
func (c *Core) Deadline() time.Duration { return c.wake }

// Stop ends all work in progress.
func (c *Core) Stop() {
	c.stopping = true
	for _, j := range c.jobs {
		j.cancel(ErrStopping)
	}
	for c.Work() {
	}
}

// Close stops, and leaves the store fit for a quick start.
func (c *Core) Close() error {
	defer c.closeSpillFiles()
	c.Stop()
	c.saveCacheModel()
	if err := c.Commit(); err != nil || c.env.Role == Peek || c.env.Role == Scratch || c.abandoned || !c.stateChanged() {
		return err
	}
	return errors.Join(c.checkpoint(nil), c.Commit())
}

// listening reports whether a device that speaks would be heard. While commits fail or intake is blocked, the broker holds its messages back.
func (c *Core) listening() bool {
	return c.intake.subscribed && c.commits.failure.count == 0 && !c.blocked()
}

func (c *Core) watchful() bool { return c.env.Role == Live || c.env.Role == Replay }

func (c *Core) wakeAt(t time.Duration) { c.wake = min(c.wake, t) }

// reached reports whether time t has come, and otherwise asks to be woken then.
func (c *Core) reached(t time.Duration) bool {
	if t > c.now.Mono {
		c.wakeAt(t)
	}
	return t <= c.now.Mono
}

func (c *Core) moment() alert.Moment {
	return alert.Moment{Wall: c.now.Wall, Trusted: c.now.Trusted, Mono: c.now.Mono, Listened: c.intake.listened}
}

// monoOf places a stored wall time on the monotonic clock. A wall clock that has
// stepped can make it wrong, but never puts it in the future.
func (c *Core) monoOf(wall int64) time.Duration {
	const longAgo = 10 * 365 * 24 * time.Hour
	return c.now.Mono - time.Duration(max(0, min(c.now.Wall-wall, longAgo.Microseconds())))*time.Microsecond
}
