package core

import (
	"encoding/json"
	"time"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

const (
	// healthGap is the least time between two rows, unless the power calls for one. It tames an error that comes and goes.
	healthGap = time.Minute
	// healthWithCommit is how old the last row must be for a commit that happens anyway to take a new one.
	healthWithCommit = time.Hour
	// healthForAlerts is the time between rows while an alert reads them.
	healthForAlerts = 5 * time.Minute
	// startPatience is how long the first row waits for the broker, so that a good start shows no problem.
	startPatience = 10 * time.Second
)

// health is when _health last had a row, and what that row showed.
type health struct {
	recorded bool
	at       time.Duration
	signs    vitalSigns
	// watched means that an alert reads _health.
	watched    bool
	configHash string
	startedAt  time.Duration
	// exported has, by relation, the wall time up to which its rows are in files that have not all left.
	exported map[string]int64
}

// vitalSigns is what makes a row when it changes. It is cheap, as each round reads it.
type vitalSigns struct {
	power    powerSigns
	clock    string
	troubles troubles
}

type powerSigns struct {
	tier     powerpolicy.Tier
	external bool
	// percent is read only while an alert watches.
	percent float64
}

type troubles struct {
	losses, lostRows, outputs                   int64
	unsubscribed, power, upload, store, noSpace bool
}

func (c *Core) openHealth() error {
	h := &c.health
	h.startedAt, h.configHash = c.now.Mono, c.configHash()
	for _, def := range c.env.Catalog.Alerts {
		h.watched = h.watched || c.builtins.readHealth[def.Name]
	}
	return nil
}

func (c *Core) vitalSigns() vitalSigns {
	reading := c.power.reading
	signs := vitalSigns{
		power: powerSigns{tier: c.power.tier, external: reading.External != nil && *reading.External},
		clock: c.clockState(),
		troubles: troubles{
			losses: int64(len(c.store.Lost())), unsubscribed: !c.intake.subscribed, noSpace: c.spaceState() != spaceOK, power: c.power.problem != "",
			upload: c.upstream.failure.count > 0, store: c.storage.compaction.count+c.storage.checkpoints.count > 0,
		},
	}
	if c.health.watched && reading.Percent != nil {
		signs.power.percent = *reading.Percent
	}
	for _, o := range c.outputs.all {
		if o.problem != "" {
			signs.troubles.outputs++
		}
	}
	for _, s := range c.sources {
		signs.troubles.lostRows += s.counts.lostRows
		for _, g := range c.goneOf(s) {
			if g.cause == goneByPolicy || g.cause == goneByDamage {
				signs.troubles.losses += max(g.rows, 1)
			}
		}
	}
	return signs
}

// keepsHealth is false in a replay that has no use for rows which describe this machine.
func (c *Core) keepsHealth() bool {
	return c.env.Role == Live || (c.env.Role == Replay && (len(c.builtins.readHealth) > 0 || c.env.Config.Upstream.Builtin))
}

// planHealth records a row if something has changed or a timer asks for one. None is added while commits fail.
func (c *Core) planHealth() {
	if !c.keepsHealth() || c.commits.failure.count > 0 {
		return
	}
	h, signs, every := &c.health, c.vitalSigns(), c.env.Config.Health.Interval
	if every == 0 && h.watched {
		every = healthForAlerts
	}
	switch {
	case !h.recorded:
		if c.intake.subscribed || c.reached(h.startedAt+startPatience) {
			c.recordHealth("start")
		}
	case signs.power != h.signs.power:
		c.recordHealth("power")
	case signs != h.signs && c.reached(h.at+healthGap):
		c.recordHealth("change")
	case every > 0 && c.reached(h.at+every):
		c.recordHealth("interval")
	}
	if every > 0 && h.recorded {
		c.wakeAt(h.at + every)
	}
}

// healthBeforeCommit adds a row to a commit of other rows, now and then.
func (c *Core) healthBeforeCommit() {
	if c.env.Role == Live && c.now.Mono-c.health.at >= healthWithCommit && c.health.recorded && c.store.Committed() < c.store.Head() && c.commits.failure.count == 0 {
		c.recordHealth("commit")
	}
}

// healthBeforeUpload adds a row that goes up with the rest.
func (c *Core) healthBeforeUpload() {
	if c.keepsHealth() && c.env.Config.Upstream.Builtin && c.upstream.failure.count == 0 && c.now.Mono-c.health.at >= healthGap {
		c.recordHealth("upload")
	}
}

// recordHealth adds a row to _health, and retains the same at the health topic.
func (c *Core) recordHealth(reason string) {
	c.health.recorded, c.health.at, c.health.signs = true, c.now.Mono, c.vitalSigns()
	if c.skipsHealth() {
		return
	}
	message, err := json.Marshal(c.healthReport(reason))
	if err != nil {
		c.warn("the health cannot be reported", healthStream, func() []any { return []any{"cause", err} })
		message = []byte("{}")
	}
	c.recordBuiltin(c.builtins.health, message, c.moment())
	c.flush(c.builtins.health)
	c.commitSoon()
	if c.env.Role == Live {
		c.setRetained(c.outputs.healthTopic, message)
	}
}
