package cache

import (
	"errors"

	"github.com/crocoedge/crocoedge/cache/internal/shape"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

var errSatisfied = errors.New("the query has all the rows that it needs")

// mode says what a run may do to the cache.
type mode uint8

const (
	// answering uses results, and keeps new ones.
	answering mode = iota
	// trying uses results, but counts no use and keeps nothing new.
	trying
	// explaining changes nothing, and reads no rows.
	explaining
)

// run is one query on its way through the cache.
type run struct {
	cache *Cache
	store Store
	mode  mode
	// avoided is a result that it must do without.
	avoided *entry

	flattener *shape.Flattener
	// rewritten has each node that has been dealt with, and inRegion those whose scans have.
	rewritten map[plan.Node]plan.Node
	inRegion  map[plan.Node]bool
	// sources are the rows of the scans that stand in for subplans, by name.
	sources map[string]source

	uses   []use
	misses []miss
	built  bool
	// lines say what is used, when explaining.
	lines []string
	// cost is all the work so far, and readCost that of reading the store.
	cost, readCost float64
}

// use is a held result that the query reads.
type use struct {
	entry *entry
	// upkeep is what catching up took.
	upkeep float64
}

// miss is a subplan that nothing held could answer.
type miss struct {
	candidates []*candidate
	// scans counts the scans of streams in it, or is 0 if it is a scan itself.
	scans int
	// viewCost is that of reading a view in its place.
	viewCost float64
}

func (c *Cache) newRun(store Store, root plan.Node, m mode) *run {
	r := &run{
		cache: c, store: store, mode: m, flattener: shape.NewFlattener(root, store.Now()),
		rewritten: map[plan.Node]plan.Node{}, inRegion: map[plan.Node]bool{},
	}
	if r.flattener.Fragile() || r.flattener.Interleaves() {
		r.rewritten[root] = root
	}
	return r
}

// Answer returns a query's rows. It reads only streams and tables.
func (c *Cache) Answer(store Store, query *plan.Query, plain Plain) (rows *row.Batch, err error) {
	c.policy.Tick()
	r := c.newRun(store, query.Root, answering)
	root := r.rewrite(query.Root)
	prepared, preparedRead := r.cost, r.readCost
	if len(r.sources) > 0 {
		rows, err = r.execute(query, root)
	}
	if rows != nil && !r.built {
		c.Hits++
	} else {
		c.Misses++
	}
	if rows == nil {
		// What the rewritten query failed on may be no fault of the query's, and the message must be its own.
		if err != nil && store.Pause() == nil {
			r.distrustUses()
		}
		var reading Reading
		var work int64
		rows, reading, work, err = plain()
		r.cost, r.readCost = prepared+reading.cost()+engineCost*float64(work), preparedRead+reading.cost()
	}
	if err == nil {
		r.settle(query, r.cost-prepared, r.readCost-preparedRead)
	}
	return rows, err
}

// execute runs the rewritten query.
func (r *run) execute(query *plan.Query, root plan.Node) (*row.Batch, error) {
	rewritten := *query
	rewritten.Root = root
	q, err := r.store.NewQuery(&rewritten)
	if err != nil {
		return nil, err
	}
	q.Advance(r.store.Now())
	pushed := 0
	for _, input := range q.Inputs() {
		rows := r.sources[input.Relation]
		push := func(b *row.Batch) error {
			if err := q.Push(input.Relation, b); err != nil {
				return err
			} else if q.Satisfied() {
				return errSatisfied
			} else if rows == nil {
				return nil
			}
			r.cost += heldCost * float64(b.Len())
			if pushed += b.Len(); pushed < 4*row.BatchRows {
				return nil
			}
			pushed = 0
			return r.store.Pause()
		}
		if rows != nil {
			err = rows(input.Needs, push)
		} else {
			err = r.read(input, 0, q, push)
		}
		if err != nil && !errors.Is(err, errSatisfied) {
			return nil, err
		}
	}
	rows, err := q.Finish(r.store.Now())
	r.cost += planCost + engineCost*float64(q.Work())
	return rows, err
}

// settle shares out what the query cost, of which readCost went on the store, among what it used and what it missed.
func (r *run) settle(query *plan.Query, cost, readCost float64) {
	c, scans, missedScans := r.cache, max(1, streamsAmong(plan.Scans(query.Root))), 0
	for _, m := range r.misses {
		if m.scans == 0 {
			missedScans++
		}
	}
	for _, m := range r.misses {
		share := m.viewCost + cost*float64(m.scans)/float64(scans)
		if m.scans == 0 {
			share = readCost / float64(missedScans)
		}
		for _, k := range m.candidates {
			k.record.Without = blend(k.record.Without, share)
		}
	}
	for _, u := range r.uses {
		if e := u.entry; e.candidate.entry == e {
			e.record.Upkeep = blend(e.record.Upkeep, u.upkeep)
			c.policy.Use(e.record)
			c.propose(query, e)
			e.trim()
		}
	}
	c.experiments.earn(r.cost)
}

func blend(old, latest float64) float64 {
	if old == 0 {
		return latest
	}
	return (old + latest) / 2
}
