// Package cache answers queries from results that earlier ones left behind, and from the user's own views.
//
// An answer is the one that the query would give without it, to the bit and in the same order: a result is
// brought up to the query's cut before it is read, and whatever fails here is run again without the cache.
// Between calls, and at each pause, what is held is within the budget.
//
// It does no I/O and reads no clock. Its calls may overlap as coroutines, but nothing here locks.
// The package is not offered as an API.
package cache

import (
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/cache/internal/policy"
	"github.com/crocoedge/crocoedge/cache/internal/shape"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// Store is the streams, tables and views as one query sees them.
type Store interface {
	// Cut is the log position before which lie the rows that the query sees, and Now its now().
	Cut() uint64
	Now() int64
	// Count is the number of rows that a relation has ever had logged before the cut.
	Count(relation string) int64
	// Read passes a relation's changes from a log position up to the cut to take. From 0, those are its rows.
	// It may leave out rows that pruner, unless that is nil, has no use for. For a table, only the query that is being answered may be one.
	Read(input ivm.Input, from uint64, pruner *ivm.Query, take func(*row.Batch) error) (Reading, error)
	// Estimate says what reading a relation's rows with event times in [first, end) would take, and how many there are.
	Estimate(relation string, first, end int64) (r Reading, rows float64)
	// RowsPerDay is how densely a stream's rows lie in event time, or 0.
	RowsPerDay(stream string) float64
	// Forecast predicts how many changes a relation will have in some time from now, if it can.
	Forecast(relation string, span time.Duration) (rows float64, known bool)
	// Views lists those that read a relation and have left out none of its rows before their cut.
	Views(relation string) []View
	// NewQuery is ivm.NewQuery with the query's limits, and Pause ends a slice of work.
	NewQuery(q *plan.Query) (*ivm.Query, error)
	Pause() error
}

// Reading counts rows by where they are read from, and the files and logs that are opened for them.
type Reading struct{ Scans, Base, Log, Table float64 }

// Plain runs the query that is being answered without the cache.
type Plain func() (rows *row.Batch, r Reading, engineWork int64, err error)

// Costs are counted and not timed, so that the same events lead to the same choices. The unit is about a nanosecond of a desktop CPU.
const (
	scanCost   = 30_000
	baseCost   = 25
	logCost    = 200
	tableCost  = 50
	engineCost = 8
	// heldCost is that of a row of the cache, and groupCost that of one of a view.
	heldCost  = 10
	groupCost = 250
	// planCost is that of setting up a plan's operators.
	planCost = 20_000
)

// Plus adds two up.
func (r Reading) Plus(other Reading) Reading {
	return Reading{r.Scans + other.Scans, r.Base + other.Base, r.Log + other.Log, r.Table + other.Table}
}

func (r Reading) cost() float64 {
	return r.Scans*scanCost + r.Base*baseCost + r.Log*logCost + r.Table*tableCost
}

// Cache is the results that are held, and the candidates for that.
type Cache struct {
	policy     *policy.Policy
	entries    []*entry
	candidates []*candidate
	// viewShapes holds the shapes of the user's views, by plan.
	viewShapes  map[plan.Node]*viewShape
	experiments experiments
	// earlierAdvice is what was saved by the last run.
	earlierAdvice []Advice
	changed       bool
	latest        latest
	// forgettings counts the times that rows have changed other than through the log.
	forgettings int
	redefinedAt int64

	// Hits counts the queries that were answered from what was there already, and Misses the others that read a stream or table.
	Hits, Misses int64
}

// New returns an empty cache with no budget.
func New() *Cache {
	return &Cache{policy: policy.New(policy.Score), experiments: experiments{allowance: firstAllowance}}
}

// SetPolicy names the policy: score, learned, lru, hawc or recycler.
func (c *Cache) SetPolicy(name string) { c.policy.Name = name }

// SetBudget evicts results until they fit in so many bytes.
func (c *Cache) SetBudget(bytes int64) {
	c.policy.Budget = bytes
	c.fit()
}

// Bytes estimates the memory that the results take.
func (c *Cache) Bytes() (total int64) {
	for _, e := range c.entries {
		total += e.record.Bytes
	}
	return total
}

func (c *Cache) fit() {
	for len(c.entries) > 0 && c.Bytes() > c.policy.Budget {
		c.evict(c.entries[c.policy.Weakest(c.records(nil))])
	}
}

func (c *Cache) records(except *entry) []*policy.Record {
	records := make([]*policy.Record, 0, len(c.entries))
	for _, e := range c.entries {
		if e != except {
			records = append(records, e.record)
		}
	}
	return records
}

// evict leaves the entry whole for any query that is reading it.
func (c *Cache) evict(e *entry) {
	if c.remove(e) {
		c.policy.Evicted(e.record, &e.candidate.record)
	}
}

func (c *Cache) remove(e *entry) bool {
	i := slices.Index(c.entries, e)
	if i >= 0 {
		c.entries, e.candidate.entry = slices.Delete(c.entries, i, i+1), nil
		c.experiments.waiting = slices.DeleteFunc(c.experiments.waiting, func(x *Experiment) bool { return x.entry == e })
	}
	return i >= 0
}

// Forget evicts what may hold rows of a relation that have left or changed other than through the log. Their event times are at most last.
func (c *Cache) Forget(relation string, last int64) {
	c.latest, c.forgettings = latest{}, c.forgettings+1
	affected := func(s *shape.Shape) bool {
		return reads(s, relation) && (len(s.Leaves) > 1 || s.Range.From <= last)
	}
	for _, e := range slices.Clone(c.entries) {
		if affected(e.shape) {
			c.evict(e)
		}
	}
	for _, k := range c.candidates {
		k.spoiled = k.spoiled || k.building != nil && affected(k.building)
	}
}

// Redefine forgets all about the relations for which changed is true, as their columns may differ, and about all views.
func (c *Cache) Redefine(now int64, changed func(relation string) bool) {
	c.redefinedAt = now
	c.viewShapes, c.experiments.waiting, c.latest = nil, nil, latest{}
	c.candidates = slices.DeleteFunc(c.candidates, func(k *candidate) bool {
		k.spoiled = k.spoiled || slices.ContainsFunc(k.shape.Relations(), changed)
		if k.spoiled && k.entry != nil {
			c.remove(k.entry)
		}
		return k.spoiled
	})
}

func reads(s *shape.Shape, relation string) bool {
	return slices.ContainsFunc(s.Relations(), func(name string) bool { return strings.EqualFold(name, relation) })
}
