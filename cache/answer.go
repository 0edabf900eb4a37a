package cache

import (
	"errors"
	"slices"
	"strconv"

	"github.com/crocoedge/crocoedge/cache/internal/policy"
	"github.com/crocoedge/crocoedge/cache/internal/shape"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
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

// rewrite returns a node with as much of it as can be read from held results. Those are brought up to date as it goes.
func (r *run) rewrite(node plan.Node) plan.Node {
	if done := r.rewritten[node]; done != nil {
		return done
	}
	var done plan.Node
	if groups, ok := node.(*plan.Aggregate); ok {
		done = r.rewriteGroups(groups)
	}
	if done == nil {
		if reads := shape.Reads(node); reads != nil && !r.flattener.Shared(node.Inputs()[0]) {
			r.rewriteScans(node.Inputs()[0], reads)
		} else {
			r.rewriteScans(node, nil)
		}
		if done = r.rewritten[node]; done == nil {
			done = ivm.WithInputs(node, r.rewrite)
		}
	}
	r.rewritten[node] = done
	return done
}

func (r *run) rewriteGroups(groups *plan.Aggregate) plan.Node {
	scans := plan.Scans(groups)
	if len(scans) == 0 {
		return nil
	}
	asked := r.flattener.Grouped(groups)
	if asked == nil {
		return nil
	}
	rows, m := r.serve(asked, max(1, streamsAmong(scans)), false)
	if m == nil {
		return nil
	}
	return m.Plan(rows.filtered(), groups.Columns, r.rewriteEdge, r.rewrite)
}

func streamsAmong(scans []*plan.Scan) (streams int) {
	for _, scan := range scans {
		if scan.Timing != nil {
			streams++
		}
	}
	return streams
}

// rewriteScans deals with the scans of streams that lie under only filters, projections and inner joins from a node.
func (r *run) rewriteScans(top plan.Node, reads []*expr.Expr) {
	if r.inRegion[top] || r.rewritten[top] != nil {
		return
	}
	region := r.flattener.Region(top)
	for _, n := range region.Inner {
		r.inRegion[n] = true
	}
	for _, asked := range region.Scans(reads) {
		// The filters of one reader say nothing of what the others need.
		if scan := asked.Leaves[0].Node; scan == top || !r.flattener.Shared(scan) {
			r.rewritten[scan] = scan
			if rows, m := r.serve(asked, 0, false); m != nil {
				r.rewritten[scan] = rows.Scan // Its filters are still above it.
			}
		}
	}
}

func (r *run) rewriteEdge(asked *shape.Shape) plan.Node {
	if rows, m := r.serve(asked, 0, true); m != nil {
		return rows.filtered()
	}
	return shape.WithoutLateness(asked.Input()) // That is a copy. A scan with two readers would keep its filters from pruning.
}

// standIn is a scan of held rows, and the tests that those have yet to pass.
type standIn struct {
	*plan.Scan
	untested []*expr.Expr
}

func (s standIn) filtered() plan.Node { return shape.Filtered(s.Scan, s.untested) }

// serve finds or builds a result that answers a shape, and returns a scan of it. The match is nil if there is none.
func (r *run) serve(asked *shape.Shape, scans int, edge bool) (standIn, *shape.Match) {
	guess, _ := r.estimate(asked)
	e := r.find(asked, guess)
	missed := miss{scans: scans}
	if e == nil && r.mode == answering {
		e, missed.candidates = r.keep(asked, guess, edge)
	}
	if e == nil {
		before := r.cost
		rows, m := r.serveFromView(asked, guess)
		missed.viewCost = r.cost - before
		r.misses = append(r.misses, missed)
		return rows, m
	}
	m := shape.Find(asked, e.shape, e.newest)
	if m == nil {
		return standIn{}, nil
	} else if r.mode == explaining {
		r.explainEntry(e, m)
		return r.standIn(e.shape, nil, nil), m
	}
	rows, untested, err := r.open(e, m)
	if err != nil {
		return standIn{}, nil
	}
	return r.standIn(e.shape, rows, untested), m
}

func (r *run) standIn(s *shape.Shape, rows source, untested []*expr.Expr) standIn {
	if r.sources == nil {
		r.sources = map[string]source{}
	}
	name := "cache/" + strconv.Itoa(len(r.sources)) // No relation has a slash in its name.
	r.sources[name] = rows
	return standIn{&plan.Scan{Relation: name, Columns: s.Schema(), AppendOnly: true}, untested}
}

// find returns the held result that answers a shape from the fewest rows, brought up to date; or nil.
func (r *run) find(asked *shape.Shape, guess float64) (best *entry) {
	least := 0.0
	for _, e := range r.cache.entries {
		if e.busy || e == r.avoided || e.cut > r.store.Cut() {
			continue
		}
		if m := shape.Find(asked, e.shape, e.newest); m != nil {
			if cost := float64(e.record.Bytes) + float64(m.Edges())*scanCost; best == nil || cost < least {
				best, least = e, cost
			}
		}
	}
	if best == nil || r.mode == explaining {
		return best
	}
	before := r.cost
	if !r.catchUp(best) {
		return nil
	}
	if r.mode == answering {
		r.note(best.candidate, asked, guess)
		best.record.Guess = guess
		r.uses = append(r.uses, use{best, r.cost - before})
	}
	return best
}

// catchUp evicts a result instead if that would cost more than building it again, or than it is expected to save.
func (r *run) catchUp(e *entry) bool {
	c := r.cache
	if pending := r.pending(e); pending > row.BatchRows {
		cost := catchUpCost(e.shape, float64(pending))
		anew, rows := r.estimate(e.shape)
		if !c.policy.WorthKeeping(e.record, cost, r.upkeep(e.candidate)) || cost > 2*(anew+rows*buildCosts[e.shape.Kind]) {
			c.evict(e)
			return false
		}
	}
	if err := r.advance(e); err != nil {
		c.evict(e)
		r.failed(e.candidate, err)
	}
	return e.candidate.entry == e
}

// keep lets the policy choose among a shape's generalisations, which it returns. If one is chosen, the query's scan goes into building that.
func (r *run) keep(asked *shape.Shape, guess float64, edge bool) (*entry, []*candidate) {
	c, miner := r.cache, shape.Miner{Now: r.store.Now()}
	if stream := asked.Leaves[0].Stream(); stream != nil {
		miner.RowsPerDay = r.store.RowsPerDay(stream.Relation)
	}
	var asks, open []*candidate
	var records []*policy.Record
	for _, p := range miner.Propose(asked, edge) {
		k := c.candidateFor(p)
		if k == nil || k.building != nil || k.entry != nil && (k.entry.busy || k.entry.cut > r.store.Cut()) {
			continue
		}
		c.policy.Ask(&k.record)
		r.note(k, asked, guess)
		r.widen(k, p)
		// The groups that an edge completes have recurred, so waiting for it to do so too would only cost a scan.
		foreseen := edge && k.demand.asks == 1 && c.Bytes() < c.policy.Budget/2
		if foreseen {
			k.record.Foresee()
		}
		if asks, k.rest = append(asks, k), max(0, k.rest-1); k.rest == 0 && (foreseen || k.demand.asks > 1) && shape.Find(asked, k.shape, shape.Ends) != nil {
			r.appraise(k, guess)
			open, records = append(open, k), append(records, &k.record)
		}
	}
	if chosen := c.policy.Choose(records, c.recordsBeside(open)); chosen >= 0 {
		return r.build(open[chosen]), asks
	}
	return nil, asks
}

// recordsBeside leaves out the result that one of some candidates would replace.
func (c *Cache) recordsBeside(candidates []*candidate) []*policy.Record {
	for _, k := range candidates {
		if k.entry != nil {
			return c.records(k.entry)
		}
	}
	return c.records(nil)
}

// build returns a result for this query to read, which it keeps if that is still worth its size.
func (r *run) build(k *candidate) *entry {
	c := r.cache
	k.building, k.spoiled, r.built = k.shape, false, true
	defer func() { k.building = nil }()
	e, err := newEntry(k.shape)
	if err == nil {
		err = r.advance(e)
	}
	if err == nil || errors.Is(err, errTooLarge) {
		k.measured, k.record.Bytes, k.bytesPerRow = true, e.bytes(), float64(e.bytes()-entryBytes)/k.rows
	}
	if err != nil {
		r.failed(k, err)
		return nil
	}
	e.candidate = k
	victims, _, fits := c.policy.Victims(&k.record, c.records(k.entry))
	if !fits || k.spoiled {
		r.failed(k, nil)
		return e
	}
	var replaced *policy.Record
	if old := k.entry; old != nil {
		replaced = old.record
		c.remove(old)
	}
	for _, other := range slices.Clone(c.entries) {
		if slices.Contains(victims, other.record) {
			c.evict(other)
		}
	}
	e.record, k.entry, k.failures, c.entries = c.policy.Admit(&k.record, replaced), e, 0, append(c.entries, e)
	return e
}

// failed makes a candidate sit out twice as many asks each time.
func (r *run) failed(k *candidate, err error) {
	if errors.Is(err, errTooLarge) {
		k.bytesPerRow *= 2
	}
	k.failures = min(k.failures+1, 10)
	k.rest = 2 << k.failures
}

func (r *run) distrustUses() {
	for _, u := range r.uses {
		r.cache.evict(u.entry)
		r.failed(u.entry.candidate, nil)
	}
	r.uses = nil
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
