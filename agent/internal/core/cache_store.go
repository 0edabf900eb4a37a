package core

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/cache"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// rowsPerRowGroup is about the least that a scan reads of a base file.
	rowsPerRowGroup = 8 << 10
	usualLogSpan    = 60 * row.Day
	// mostViewsMatched bounds the views of one source that a query is compared with.
	mostViewsMatched = 256
)

var errTableChanged = errors.New("a table has changed since the query began")

// cacheStore shows the cache the store as of the moment at which it is made.
type cacheStore struct {
	core *Core
	job  *job
	cut  uint64
	now  int64
	// asked is the plan of the query that is being answered, if any.
	asked plan.Node
	// counts has the rows of each of the core's sources.
	sources []*source
	counts  []int64
}

func (c *Core) newCacheStore(j *job) *cacheStore {
	s := &cacheStore{core: c, job: j, cut: c.store.Head(), now: c.now.Wall, sources: c.sources, counts: make([]int64, len(c.sources))}
	for i, source := range c.sources {
		s.counts[i] = source.counts.rows
	}
	return s
}

func (s *cacheStore) Cut() uint64  { return s.cut }
func (s *cacheStore) Now() int64   { return s.now }
func (s *cacheStore) Pause() error { return s.job.slice() }

func (s *cacheStore) Count(relation string) int64 {
	return s.counts[slices.Index(s.sources, findSource(s.sources, relation))]
}

func (s *cacheStore) NewQuery(bound *plan.Query) (*ivm.Query, error) {
	return s.core.newQuery(s.job, bound)
}

func (s *cacheStore) Read(input ivm.Input, from uint64, pruner *ivm.Query, take func(*row.Batch) error) (cache.Reading, error) {
	c, source, rows := s.core, findSource(s.sources, input.Relation), 0
	counted := func(b *row.Batch) error {
		if rows += b.Len(); s.job.err() != nil {
			return s.job.err()
		}
		return take(b)
	}
	if source.isTable() && from == 0 {
		if source.counts.rows != s.Count(input.Relation) {
			return cache.Reading{}, errTableChanged
		}
		var batches iter.Seq[*row.Batch]
		if pruner != nil && s.asked != nil {
			batches = source.table.RowsFor(s.asked, input.Needs)
		} else {
			batches = source.table.Rows(input.Needs)
		}
		for b := range pausing(s.job, batches) {
			if err := counted(b); err != nil {
				return cache.Reading{}, err
			}
		}
		return cache.Reading{Table: float64(rows)}, nil
	}
	r := c.takeSharedReader(source, input.Needs)
	defer source.keepSharedReader(r)
	if pruner != nil && !source.isTable() {
		r.filter = pruning(s.job, pruner, input.Relation, s.now)
		defer func() { r.filter = nil }()
	}
	err := r.read(s.job, from, s.cut, counted)
	return c.readingOf(source, rows), err
}

// readingOf describes a scan that gave so many rows. Those of the log come last, and are never passed over.
func (c *Core) readingOf(s *source, rows int) cache.Reading {
	if s.isTable() {
		return cache.Reading{Table: float64(rows)}
	}
	inLog := min(float64(rows), c.rowsInLog(s))
	return cache.Reading{Scans: 1, Base: float64(rows) - inLog, Log: inLog}
}

func (c *Core) rowsInLog(s *source) float64 {
	rows := s.counts.rows - c.baseRows(s)
	for _, g := range c.goneOf(s) {
		rows -= g.rows
	}
	return float64(max(0, rows))
}

func (s *cacheStore) Estimate(relation string, first, end int64) (r cache.Reading, rows float64) {
	c, source := s.core, findSource(s.sources, relation)
	if source.isTable() {
		return cache.Reading{Table: float64(source.table.Len())}, float64(source.table.Len())
	}
	r.Scans, r.Log = 1, c.rowsInLog(source)
	share := func(oldest, newest int64) float64 {
		return max(0, float64(min(end, newest))-float64(max(first, oldest))+1) / (float64(newest) - float64(oldest) + 1)
	}
	newest := int64(timeBegins)
	for _, f := range c.tables.Files(source.def.Name) {
		if within := float64(f.Rows) * share(f.Oldest, f.Newest); within > 0 {
			r.Scans, r.Base, rows = r.Scans+1, r.Base+min(float64(f.Rows), within+rowsPerRowGroup), rows+within
		}
		newest = f.Newest
	}
	// The log is taken to go on from the last file, as densely.
	if perDay := s.RowsPerDay(relation); perDay > 0 && newest != timeBegins && newest != timeEnds {
		return r, rows + r.Log*share(newest, newest+int64(min(r.Log/perDay, 36500)*float64(row.Day)))
	}
	// Nothing tells its times. A guess that is too low is soon put right, since the result gets built.
	return r, rows + r.Log*max(0, min(1, (float64(min(end, s.now))-float64(first))/float64(usualLogSpan)))
}

func (s *cacheStore) RowsPerDay(stream string) float64 {
	source := findSource(s.sources, stream)
	if files := s.core.tables.Files(source.def.Name); len(files) > 0 && files[len(files)-1].Dated() {
		f := files[len(files)-1]
		return float64(f.Rows) * float64(row.Day) / max(float64(row.Minute), float64(f.Newest)-float64(f.Oldest))
	}
	return s.core.forecast(source, 24*time.Hour).Rows
}

func (s *cacheStore) Forecast(relation string, span time.Duration) (rows float64, known bool) {
	f := s.core.forecast(findSource(s.sources, relation), span)
	return f.Rows, f.Known
}

func (s *cacheStore) Views(relation string) (views []cache.View) {
	c, source := s.core, findSource(s.sources, relation)
	for _, v := range source.views[:min(len(source.views), mostViewsMatched)] {
		if v.locked || v.transient || v.def.Fleet != nil || v.cut == 0 || v.cut > s.cut || !v.state.Settled() || !v.state.InMemory() {
			continue
		}
		if failed, _ := v.state.Failures(); failed > 0 || v.state.LateRows() > 0 || slices.Contains(c.damage.obsolete, v) {
			continue
		}
		pending := -v.rowsAtCut
		for _, input := range v.inputs {
			pending += s.Count(input.source.def.Name)
		}
		completeFrom := c.completeFrom(v)
		if completeFrom != timeBegins {
			completeFrom = source.asCurrentTime(completeFrom)
		}
		if pending >= 0 {
			views = append(views, cache.View{
				Name: v.def.Name, Plan: v.def.Plan, State: v.state, Cut: v.cut, Pending: pending,
				CompleteFrom: completeFrom, Lock: func() func() { return lock(s.job, v) },
			})
		}
	}
	return views
}

// asCurrentTime returns an upper bound on the event times of rows that have left, or timeEnds if it may be of another column than today's.
func (s *source) asCurrentTime(last int64) int64 {
	for _, v := range s.versions {
		if !s.isTable() && (v.isTable || !strings.EqualFold(v.def.Columns[v.def.TimeColumn].Name, s.def.Columns[s.def.TimeColumn].Name)) {
			return timeEnds
		}
	}
	return last
}
