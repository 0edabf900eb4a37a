package cache

import (
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

const (
	mostExperiments = 8
	// Paired runs may take firstAllowance after a start, and then allowanceShare of what queries do.
	firstAllowance = 100 * time.Millisecond
	allowanceShare = 0.05
	mostAllowance  = 10 * time.Second
)

type experiments struct {
	waiting   []*Experiment
	allowance time.Duration
}

func (x *experiments) earn(cost float64) {
	x.allowance = min(mostAllowance, x.allowance+time.Duration(cost*allowanceShare))
}

// Experiment is a past query to run with a held result and without it, for the policy to learn what that saves.
type Experiment struct {
	Query *plan.Query
	entry *entry
}

func (c *Cache) propose(query *plan.Query, e *entry) {
	x := &c.experiments
	if c.policy.WantsRun(e.record) && len(x.waiting) < mostExperiments &&
		!slices.ContainsFunc(x.waiting, func(other *Experiment) bool { return other.entry == e }) {
		x.waiting = append(x.waiting, &Experiment{query, e})
	}
}

// Curious reports whether an experiment waits, and the CPU budget has room for it.
func (c *Cache) Curious() bool { return len(c.experiments.waiting) > 0 && c.experiments.allowance > 0 }

// NextExperiment must follow a true Curious.
func (c *Cache) NextExperiment() *Experiment {
	x := c.experiments.waiting[0]
	c.experiments.waiting = slices.Delete(c.experiments.waiting, 0, 1)
	return x
}

// Try runs an experiment, and returns the time that its counted work stands for. The caller must Charge for it.
func (c *Cache) Try(store Store, x *Experiment) time.Duration {
	var costs [2]float64
	var total float64
	for i, avoided := range [...]*entry{nil, x.entry} {
		r := c.newRun(store, x.Query.Root, trying)
		r.avoided = avoided
		root := r.rewrite(x.Query.Root)
		prepared := r.cost
		_, err := r.execute(x.Query, root)
		if costs[i], total = r.cost-prepared, total+r.cost; err != nil || x.entry.candidate.entry != x.entry {
			return time.Duration(total)
		}
	}
	c.policy.Measured(x.entry.record, costs[0], costs[1])
	c.changed = true
	return time.Duration(total)
}

// Charge takes an experiment's CPU time out of the budget.
func (c *Cache) Charge(cpu time.Duration) { c.experiments.allowance -= cpu }

// PairedRuns counts the experiments that the model has learned from.
func (c *Cache) PairedRuns() int64 { return c.policy.Model.Runs }
