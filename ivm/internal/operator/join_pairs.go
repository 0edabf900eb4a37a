package operator

import (
	"math"
	"math/bits"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/index"
)

// joinPairs gathers pairs by id, so that their columns are copied a batch at a time. An id of None stands for NULLs.
type joinPairs struct {
	ids   [2][]int32
	batch *row.Batch
}

// add reports whether the batch is now full.
func (p *joinPairs) add(side int, own, other int32, weight int64) bool {
	p.ids[side], p.ids[1-side] = append(p.ids[side], own), append(p.ids[1-side], other)
	p.batch.Weights = append(p.batch.Weights, weight)
	return p.batch.Len() >= row.BatchRows
}

func (p *joinPairs) load(side int, source []row.Vector, columns []joinColumn) {
	for _, c := range columns {
		index.Gather(&p.batch.Cols[c.joined], &source[c.stored], p.ids[side])
	}
}

func (p *joinPairs) clear() {
	p.ids[0], p.ids[1], p.batch.Weights = p.ids[0][:0], p.ids[1][:0], p.batch.Weights[:0]
}

func (j *join) emit(side int, own, other int32, weight int64) {
	if j.results.add(side, own, other, weight) {
		j.send()
	}
}

func (j *join) send() {
	if j.results.batch.Len() == 0 {
		return
	}
	for side, s := range j.sides {
		j.results.load(side, j.source[side], s.shown)
	}
	j.out(j.results.batch)
	j.results.clear()
}

// holds reports whether a row of one side and a row of the other meet bound k.
func (j *join) holds(k, side int, own, other int32) bool {
	order := index.Compare(&j.source[side][j.sides[side].bounds[k]], own, &j.source[1-side][j.sides[1-side].bounds[k]], other)
	b := &j.bounds[k]
	if order == 0 {
		return !b.strict
	}
	return order < 0 == (b.lower == side)
}

// search visits the rows of the other side, in a group, that meet every bound with a row of this side.
func (j *join) search(side int, own, group int32, visit func(other int32) bool) {
	o := j.sides[1-side]
	j.visited()
	o.rows.Scan(group, func(other int32) bool {
		for k := range j.bounds {
			if o.searchable[k] && j.bounds[k].lower == side && !j.holds(k, side, own, other) {
				return true
			}
		}
		return false
	}, func(other int32) bool {
		j.visited()
		meets := true
		for k := range j.bounds {
			if !j.holds(k, side, own, other) {
				if meets = false; o.searchable[k] {
					return false
				}
			}
		}
		return !meets || visit(other)
	})
}

// offer takes a pair that meets the keys and bounds. It reaches accept, in its turn, if it meets the residual too.
func (j *join) offer(side int, own, other int32, weight int64) {
	if j.check == nil {
		j.accept(side, own, other, weight)
	} else if j.candidates.add(side, own, other, weight) {
		j.checkCandidates(side)
	}
}

func (j *join) checkCandidates(side int) {
	c := &j.candidates
	if c.batch.Len() == 0 {
		return
	}
	for side, s := range j.sides {
		c.load(side, j.source[side], s.checked)
	}
	verdicts, faults := j.check.Eval(c.batch)
	for _, f := range faults {
		j.graph.Faults.add(f.Cause, c.batch.Weights[f.Row])
	}
	for i, weight := range c.batch.Weights {
		if verdicts.True(i) {
			j.accept(side, c.ids[side][i], c.ids[1-side][i], weight)
		}
	}
	c.clear()
}

func (j *join) accept(side int, own, other int32, weight int64) {
	if j.probes {
		j.acceptProbe(own, other)
	} else if j.counts {
		j.countMatch(side, own, other)
	}
	if j.pairs() {
		j.emit(side, own, other, weight)
	}
}

// multiplied returns the product of two positive weights, unless it is too large.
func multiplied(a, b int64) (product int64, ok bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), high == 0 && low <= math.MaxInt64
}
