package cache

import (
	"errors"
	"slices"

	"github.com/crocoedge/crocoedge/cache/internal/policy"
	"github.com/crocoedge/crocoedge/cache/internal/shape"
)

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
