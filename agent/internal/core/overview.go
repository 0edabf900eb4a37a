package core

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/release"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const (
	maxCharges    = 360
	chargesSpan   = 48 * time.Hour
	maxFiringKeys = 24
)

// overview is what is kept only for the status page. None of it is stored.
type overview struct {
	charges []charge
	// At the monotonic time since, the views had had these refreshes, and would have had eager.
	since            time.Duration
	refreshes, eager int64
}

// charge has a percent of -1 if the level was unknown.
type charge struct {
	at      time.Duration
	percent float32
	tier    powerpolicy.Tier
}

func (c *Core) openOverview() error {
	o := &c.overview
	if c.predecessor != nil {
		o.charges = c.predecessor.overview.charges
	}
	o.since = c.now.Mono
	o.refreshes, o.eager = c.countRefreshes()
	return nil
}

func (c *Core) countRefreshes() (done, eager int64) {
	for _, v := range c.views {
		done += v.refreshes
		for _, input := range v.inputs {
			eager += input.source.counts.messages - input.source.counts.rejected
		}
	}
	return done, eager
}

// noteCharge follows each reading of the power source. A level that holds takes two entries, and older entries are thinned out.
func (c *Core) noteCharge() {
	next, all := charge{at: c.now.Mono, percent: -1, tier: c.power.tier}, c.overview.charges
	if percent := c.power.reading.Percent; percent != nil {
		next.percent = float32(*percent)
	}
	same := func(other charge) bool { return other.percent == next.percent && other.tier == next.tier }
	if n := len(all); n >= 2 && same(all[n-1]) && same(all[n-2]) {
		all = all[:n-1]
	} else if n == maxCharges {
		all = thinned(all)
	}
	for len(all) > 1 && next.at-all[1].at > chargesSpan {
		all = slices.Delete(all, 0, 1)
	}
	c.overview.charges = append(all, next)
}

// thinned keeps at most half of the entries, evenly spaced in time.
func thinned(all []charge) []charge {
	gap, kept := (all[len(all)-1].at-all[0].at)/(maxCharges/2)+1, all[:1]
	for _, entry := range all[1:] {
		if entry.at-kept[len(kept)-1].at >= gap {
			kept = append(kept, entry)
		}
	}
	return kept
}

// NotRecording says why a reading that was sent now would not be stored. It is empty if it would be.
func (c *Core) NotRecording() string {
	switch {
	case c.commits.failure.count > 0:
		return "commits fail: " + c.commits.failure.cause
	case c.blocked():
		return "the store is full, and store.when_full is block"
	case c.intake.subscribed:
		return ""
	case c.intake.brokerErr != nil:
		return "the broker is away: " + c.intake.brokerErr.Error()
	}
	return "the broker is away: not subscribed yet"
}

// Overview describes the agent for the status page. It starts no work.
func (c *Core) Overview() *report.Overview {
	wallOf := func(mono time.Duration) time.Time { return time.UnixMicro(c.now.Wall).Add(mono - c.now.Mono).UTC() }
	settings := c.env.Config
	o := &report.Overview{
		Status: c.Status(), Now: wallOf(c.now.Mono), Started: wallOf(c.health.startedAt), Version: release.Version(), NotRecording: c.NotRecording(),
		TierLimits: [3]float64{settings.Power.SavingBelow, settings.Power.LowBelow, settings.Power.CriticalBelow},
		Firing:     c.alerts.FiringKeys(maxFiringKeys), Columns: map[string][]report.ViewColumn{}, Topics: c.intake.lastSeen.heard(c.now),
	}
	if state := c.clockState(); state != "trusted" && settings.Clock.Trust != "never" {
		o.ClockFault = state
	}
	for _, entry := range c.overview.charges {
		shown := report.Charge{At: wallOf(entry.at).UnixMilli(), Tier: entry.tier.String()}
		if entry.percent >= 0 {
			shown.Percent = new(math.Round(float64(entry.percent)*10) / 10)
		}
		o.Charge = append(o.Charge, shown)
	}
	for _, s := range c.sources {
		if s.filter != "" && !s.isTable() {
			o.StreamFilters = append(o.StreamFilters, s.filter)
		}
	}
	for _, v := range c.views {
		keys := impact.GroupKeys(v.def.Plan)
		for i, column := range v.def.Columns {
			if !strings.HasPrefix(column.Name, "_") { // Those complete a group's partial state.
				o.Columns[v.def.Name] = append(o.Columns[v.def.Name], report.ViewColumn{Name: column.Name, Type: column.Type.String(), Key: keys[i]})
			}
		}
	}
	done, eager := c.countRefreshes()
	o.Work = report.Work{Since: wallOf(c.overview.since), Refreshes: done - c.overview.refreshes, Eager: eager - c.overview.eager}
	return o
}
