package core

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/cache"
	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const (
	cacheKey       = "cache"
	cacheModelFile = "cache-model"
	// saveModelEvery passes before the next save, which waits for a round that happens anyway.
	saveModelEvery = time.Hour
)

// caching ties the cache of query results to the core. It outlives a reload.
type caching struct {
	*cache.Cache
	// allowed is memory.cache, or less under pressure, and budget what operator state leaves of that.
	allowed, budget    int64
	pressureAt, saveAt time.Duration
	// experiment is the paired run in progress, if any.
	experiment *job
}

func (c *Core) openCache() error {
	k := &c.caching
	if old := c.predecessor; old != nil {
		*k = old.caching
	} else {
		k.Cache, k.saveAt = cache.New(), c.now.Mono+saveModelEvery
		c.loadNumbers(cacheKey, &k.Hits, &k.Misses)
		c.loadCacheModel()
	}
	k.allowed, k.budget, k.pressureAt = c.env.Config.Memory.Cache, c.env.Config.Memory.Cache, 0
	k.SetPolicy(c.env.Config.Cache.Policy)
	k.SetBudget(k.budget)
	return nil
}

// takeOverCache keeps the results of streams and tables that a reload has left as they were.
func (c *Core) takeOverCache(old *Core) {
	c.caching.Redefine(c.now.Wall, func(relation string) bool {
		was, is := findSource(old.sources, relation), findSource(c.sources, relation)
		return was == nil || is == nil || was.current().id != is.current().id
	})
}

func (c *Core) cacheModelPath() string { return filepath.Join(c.env.Config.Data, cacheModelFile) }

func (c *Core) loadCacheModel() {
	saved, err := os.ReadFile(c.cacheModelPath())
	if err == nil {
		err = c.caching.Load(saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.log.Warn("the cache's model is discarded, and will be learned again", "file", c.cacheModelPath(), "cause", err)
		if c.env.Role == Live {
			_ = durable.Remove(c.cacheModelPath()) // At worst the warning comes again.
		}
	}
}

func (c *Core) saveCacheModel() {
	k := &c.caching
	if c.env.Role != Live || !k.Unsaved() {
		return
	}
	k.saveAt = c.now.Mono + saveModelEvery
	err := protect(func() error {
		if saved := k.Save(c.advice()); saved != nil {
			return durable.WriteFile(c.cacheModelPath(), saved, 0o600)
		}
		return nil
	})
	if err != nil {
		c.log.Warn("the cache's model cannot be saved", "file", c.cacheModelPath(), "cause", err)
	}
}

// saveCacheCounts rides on a commit that writes anyway.
func (c *Core) saveCacheCounts() {
	if k := &c.caching; c.env.Role == Live && k.Hits+k.Misses > 0 && (c.stopping || c.store.Dirty()) {
		c.saveNumbers(cacheKey, &k.Hits, &k.Misses)
	}
}

// planCache sets no timer.
func (c *Core) planCache() {
	k := &c.caching
	if budget := max(0, k.allowed-max(0, c.memory.held-c.memory.budget)); budget != k.budget {
		k.budget = budget
		k.SetBudget(budget)
	}
	spare := c.power.tier == powerpolicy.Full && c.Allows(powerpolicy.Optional) && !c.stopping
	switch {
	case k.experiment != nil && (!spare || len(c.jobs) > 1):
		k.experiment.cancel(ErrCancelled)
	case k.Curious() && spare && len(c.jobs) == 0 && (c.env.Load == nil || c.env.Load().Strain(c.env.Config.Power.BusyAbove) == ""):
		k.experiment = c.start(c.experiment, func(error) { k.experiment = nil })
	case k.Unsaved() && c.now.Mono >= k.saveAt && c.Allows(powerpolicy.Checkpoint):
		c.saveCacheModel()
	}
}

func (c *Core) experiment(j *job) error {
	k := &c.caching
	if j.err() != nil || !k.Curious() {
		return nil
	}
	var cpu time.Duration
	stop := c.timeWork(j, &cpu)
	defer stop()
	counted := k.Try(c.newCacheStore(j), k.NextExperiment())
	if stop(); cpu == 0 {
		cpu = counted
	}
	k.Charge(cpu)
	return nil
}

// yieldCache shrinks the cache while memory is short, and reports whether that freed any. Operator state gives way only after it.
func (c *Core) yieldCache() (freed bool) {
	k, limit := &c.caching, c.env.Config.Memory.Cache
	held := k.Bytes()
	if c.env.Pressure == nil || c.now.Mono < k.pressureAt || held < worthGivingBack/4 && k.allowed == limit {
		return false
	}
	k.pressureAt, k.allowed = c.now.Mono+pressureEvery, c.env.Pressure().Budget(limit, k.allowed, held)
	k.budget = min(k.budget, k.allowed)
	if k.SetBudget(k.budget); k.Bytes() == held {
		return false
	}
	if c.env.GiveBack != nil {
		c.env.GiveBack()
	}
	return true
}

// usesCache reports whether a query may go through the cache. Bounds need the very rows and views that the query names.
func (c *Core) usesCache(j *job, bound *plan.Query, inputs []ivm.Input) bool {
	if c.env.Config.Memory.Cache == 0 || len(inputs) == 0 {
		return false
	}
	views, sources := c.readBy(j, inputs)
	return len(views) == 0 && (!slices.ContainsFunc(sources, (*source).constrained) || !impact.Aggregates(bound))
}

func (c *Core) explainCache(j *job, bound *plan.Query) []string {
	if bound == nil || !c.usesCache(j, bound, wholeInputs(bound.Root)) {
		return nil
	}
	return c.caching.Explain(c.newCacheStore(j), bound)
}

func (c *Core) advice() []cache.Advice {
	schema := cache.Schema{Bind: func(text string) plan.Node {
		command, _ := sql.Prepare(c.env.Catalog, sql.Statement{File: "advice", Text: text[:max(0, len(text)-1)], Line: 1, Column: 1}, c.now.Wall)
		if define, ok := command.(*catalog.Define); ok {
			if i := slices.IndexFunc(define.Catalog.Views, func(v *catalog.View) bool { return c.findView(v.Name) == nil }); i >= 0 {
				return define.Catalog.Views[i].Plan
			}
		}
		return nil
	}}
	for _, v := range c.views {
		schema.Views = append(schema.Views, v.def.Plan)
	}
	return c.caching.Advise(c.newCacheStore(nil), schema)
}

// showAdvice answers SHOW ADVICE.
func (c *Core) showAdvice() *report.Result {
	columns := row.Schema{
		{Name: "sql", Type: row.Text}, {Name: "queries", Type: row.Int},
		{Name: "saves_ms", Type: row.Int}, {Name: "costs_ms", Type: row.Int}, {Name: "state_bytes", Type: row.Int},
	}
	result := &report.Result{Columns: columns, Rows: row.NewBatch(columns), Exact: true, AsOf: c.now.Wall}
	milliseconds := func(nanos int64) row.Value { return row.IntValue(nanos/1e6 + 1) }
	for _, a := range c.advice() {
		result.Rows.AppendRow([]row.Value{row.TextValue(a.Statement), row.IntValue(a.Queries), milliseconds(a.Saves), milliseconds(a.Costs), row.IntValue(a.Bytes)}, 1)
	}
	return result
}

func (c *Core) cacheStatus() report.Cache {
	k := &c.caching
	return report.Cache{Hits: k.Hits, Misses: k.Misses, Bytes: k.Bytes(), PairedRuns: k.PairedRuns()}
}
