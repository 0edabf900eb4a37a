package cache

import (
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/cache/internal/policy"
	"github.com/crocoedge/crocoedge/cache/internal/shape"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	mostCandidates = 96
	// These keep queries with huge lists of constants from filling memory with candidates.
	mostFamilyBytes = 2048
	mostShapeBytes  = 32 << 10
	// hullAsks is for how many asks, at least, a range is remembered.
	hullAsks = 64
)

// candidate is a family of shapes that queries have asked for, and that one result could serve.
type candidate struct {
	family string
	// shape is what would be built for the queries so far.
	shape  *shape.Shape
	grid   int64
	hull   hull
	record policy.Record
	// bytesPerRow is the size of the result for each row that it is made from. It is a guess until measured.
	bytesPerRow, rows float64
	measured          bool
	entry             *entry
	// building is set while a query builds it, and spoiled if what that has read may no longer be true.
	building *shape.Shape
	spoiled  bool
	// failures counts the builds that failed, after each of which more asks are passed over.
	failures, rest int
	demand         demand
}

// demand is what queries have asked of a candidate in all, whether or not it was held.
type demand struct {
	asks int64
	// cost is that of reading their rows from the store.
	cost float64
	// The first came at firstAt, when the relations had firstCount rows, and the last likewise.
	firstAt, lastAt, firstCount, lastCount int64
}

// hull is the times that were lately asked for.
type hull struct {
	newer, older shape.Range
	asks         int
	// slides means that the end has been seen to move on.
	slides bool
}

func (h *hull) add(r shape.Range) {
	h.slides = h.slides || h.asks > 0 && r.To > h.all().To
	switch {
	case h.asks == 0:
		h.newer, h.older = r, r
	case h.asks%hullAsks == 0:
		h.newer, h.older = r, h.newer
	default:
		h.newer = h.newer.Hull(r)
	}
	h.asks++
}

func (h *hull) all() shape.Range { return h.newer.Hull(h.older) }

// candidateFor returns nil for a proposal that is too large to remember.
func (c *Cache) candidateFor(p shape.Proposal) *candidate {
	if len(p.Family) > mostFamilyBytes || p.Bytes() > mostShapeBytes {
		return nil
	}
	if i := slices.IndexFunc(c.candidates, func(k *candidate) bool { return k.family == p.Family }); i >= 0 {
		return c.candidates[i]
	}
	if len(c.candidates) >= mostCandidates && !c.dropCandidate() {
		return nil
	}
	k := &candidate{family: p.Family, shape: p.Shape, grid: p.Grid, record: policy.Record{Kind: int(p.Kind), General: p.General}}
	if k.bytesPerRow = [...]float64{shape.Rows: 6, shape.Rollup: 1, shape.Maintained: 40}[p.Kind]; len(p.Where) > 0 {
		k.bytesPerRow /= 4
	}
	c.candidates = append(c.candidates, k)
	return k
}

// dropCandidate forgets the one least asked for, unless all are held.
func (c *Cache) dropCandidate() bool {
	weakest, least := -1, 0.0
	for i, k := range c.candidates {
		if asks := c.policy.Asks(&k.record); k.entry == nil && k.building == nil && (weakest < 0 || asks < least) {
			weakest, least = i, asks
		}
	}
	if weakest >= 0 {
		c.candidates = slices.Delete(c.candidates, weakest, weakest+1)
	}
	return weakest >= 0
}

// note follows each ask. cost is that of answering it from the store.
func (r *run) note(k *candidate, asked *shape.Shape, cost float64) {
	k.hull.add(asked.Range)
	d, count := &k.demand, r.count(k.shape)
	if d.asks == 0 {
		d.firstAt, d.firstCount = r.store.Now(), count
	}
	d.asks, d.cost, d.lastAt, d.lastCount = d.asks+1, d.cost+cost, r.store.Now(), count
	r.cache.changed = r.cache.changed || d.asks >= leastAsksAdvised
}

func (r *run) count(s *shape.Shape) (rows int64) {
	for _, relation := range s.Relations() {
		rows += r.store.Count(relation)
	}
	return rows
}

// widen makes the candidate serve a proposal too.
func (r *run) widen(k *candidate, p shape.Proposal) {
	wanted := p.Range
	if k.grid != 0 {
		if wanted = k.hull.all(); k.hull.slides || r.nearlyReachesEnd(p.Shape, wanted) {
			wanted.To = shape.Ends
		}
		// Whoever has looked further back will likely do so again.
		if e := k.entry; e != nil && wanted.From != shape.Begins && wanted.From < e.shape.Range.From {
			wanted.From -= e.shape.Range.From - wanted.From
		}
		wanted = wanted.Outward(k.grid)
	}
	if k.shape = p.Widen(k.shape, wanted); k.shape.Bytes() > mostShapeBytes {
		k.shape = p.Widen(p.Shape, wanted)
	}
}

// nearlyReachesEnd reports whether a stream has fewer rows after a range than in it.
func (r *run) nearlyReachesEnd(s *shape.Shape, times shape.Range) bool {
	if times.To == shape.Ends {
		return true
	}
	stream := s.Leaves[0].Stream().Relation
	_, within := r.store.Estimate(stream, times.From, times.To)
	_, after := r.store.Estimate(stream, times.To, shape.Ends)
	return after < within
}

// estimate returns the cost of computing a shape from the store, and how many rows that reads.
func (r *run) estimate(s *shape.Shape) (cost, rows float64) {
	for _, relation := range s.Relations() {
		times := shape.Always
		if len(s.Leaves) == 1 || s.Leaves[0].Stream() != nil && s.Leaves[1].Stream() == nil && relation == s.Leaves[0].Stream().Relation {
			times = s.Range
		}
		reading, n := r.store.Estimate(relation, times.From, times.To)
		cost, rows = cost+reading.cost()+(reading.Base+reading.Log)*engineCost, rows+n
	}
	return cost, rows
}

// buildCosts are those of keeping a row of each kind, beyond reading it.
var buildCosts = [...]float64{shape.Rows: 20, shape.Rollup: 60, shape.Maintained: 200}

// appraise fills in what the policy needs to know of a candidate that this query asks for.
func (r *run) appraise(k *candidate, guess float64) {
	record := &k.record
	cost, rows := r.estimate(k.shape)
	if k.shape.Kind == shape.Rollup {
		if wanted := k.shape.Source(); slices.ContainsFunc(r.cache.entries, func(e *entry) bool { return shape.Find(wanted, e.shape, shape.Ends) != nil }) {
			cost = rows * heldCost
		}
	}
	if record.Without == 0 {
		record.Without = guess
	}
	k.rows = rows + row.BatchRows // An estimate of none may be wrong.
	record.Guess, record.Bytes = guess, entryBytes+int64(k.rows*k.bytesPerRow)
	if k.shape.Kind == shape.Rollup && !k.measured { // Groups may be few however many rows there are, and only trying tells.
		record.Bytes = min(record.Bytes, entryBytes+r.cache.policy.Budget/16)
	}
	record.Build = max(0, cost-record.Without) + rows*buildCosts[k.shape.Kind]
	record.With, record.Upkeep = planCost+record.Without/10, r.upkeep(k)
}

// upkeep predicts the cost of the changes that will come between two asks.
func (r *run) upkeep(k *candidate) float64 {
	d := &k.demand
	gaps := max(1, d.asks-1)
	gap := time.Duration(min(max(0, d.lastAt-d.firstAt)/gaps, 365*row.Day)) * time.Microsecond
	var predicted float64
	for _, relation := range k.shape.Relations() {
		rows, known := r.store.Forecast(relation, gap)
		if predicted += rows; !known {
			predicted = float64(d.lastCount-d.firstCount) / float64(gaps)
			break
		}
	}
	return catchUpCost(k.shape, predicted)
}

func catchUpCost(s *shape.Shape, rows float64) float64 {
	return min(rows, 1)*scanCost + rows*(logCost+buildCosts[s.Kind])
}
