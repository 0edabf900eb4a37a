package operator

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/index"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
)

// joinProbe takes left rows through the right's index in their order: at once in a
// look-up, and in a query at the flush, since only then is the right side whole.
type joinProbe struct {
	waiting      []*joinChunk
	waitingBytes int64
	// canFault means that every candidate must be checked, so that the faults are the same as in a view.
	canFault bool

	groups  []int32
	picks   []int32
	kept    *row.Batch
	weights []int64
	// closed counts the rows of the batch that are done with, and hit is the last that had a match.
	closed, hit int32
}

// joinChunk is left rows as stored columns, and the group of each or None.
type joinChunk struct {
	*row.Batch
	groups []int32
}

func (j *join) pushProbes(b *row.Batch) {
	s, p := j.sides[leftSide], &j.probe
	if b = p.insertions(b); b.Len() == 0 {
		return
	}
	s.evaluate(b, j.keys, &j.graph.Faults)
	if j.lookup {
		j.commitRight()
	}
	p.groups, p.picks = p.groups[:0], p.picks[:0]
	for i := range b.Weights {
		group := index.None
		if !s.excluded[i] {
			group = j.probeGroup(s, i)
		}
		if group != index.None || j.lookup || s.tracked && j.alone(false) {
			p.groups, p.picks = append(p.groups, group), append(p.picks, int32(i))
		}
	}
	if evaluated := (row.Batch{Cols: s.cols, Weights: b.Weights}); j.lookup {
		j.probeRows(&evaluated, p.groups)
	} else {
		p.wait(&evaluated, s.schema)
	}
}

// insertions leaves out retractions, which a look-up cannot take back.
func (p *joinProbe) insertions(b *row.Batch) *row.Batch {
	p.picks = p.picks[:0]
	for i, weight := range b.Weights {
		if weight > 0 {
			p.picks = append(p.picks, int32(i))
		}
	}
	return picked(b, p.picks, p.kept)
}

func (j *join) probeGroup(s *joinSide, i int) int32 {
	if !j.lookup {
		return j.group(s, i)
	}
	j.key = keys.Append(j.key[:0], s.keyCols, i)
	if group, ok := j.groups.Find(j.key); ok {
		return group
	}
	return index.None
}

func (p *joinProbe) wait(b *row.Batch, schema row.Schema) {
	if len(p.waiting) == 0 || p.waiting[len(p.waiting)-1].Len() >= row.BatchRows/2 {
		p.waiting = append(p.waiting, &joinChunk{Batch: row.NewBatch(schema)})
	}
	last := p.waiting[len(p.waiting)-1]
	before := last.Bytes()
	last.AppendPicked(b, p.picks)
	last.groups = append(last.groups, p.groups...)
	p.waitingBytes += int64(last.Bytes() - before + 4*len(p.groups))
}

func (j *join) commitRight() {
	j.sides[rightSide].commitAll(j.graph)
	j.settle(rightSide)
}

func (j *join) flushProbes() {
	right, p := j.sides[rightSide], &j.probe
	if j.commitRight(); right.tracked {
		right.growMatches()
	}
	for i, chunk := range p.waiting {
		p.waitingBytes -= int64(chunk.Bytes() + 4*chunk.Len())
		p.waiting[i] = nil
		j.probeRows(chunk.Batch, chunk.groups)
	}
	p.waiting = nil
	for id, matches := range right.matches {
		if matches == 0 {
			j.emit(rightSide, int32(id), index.None, right.rows.Weight(int32(id)))
		}
	}
	j.send()
}

func (j *join) probeRows(b *row.Batch, groups []int32) {
	p := &j.probe
	j.source[leftSide], p.weights, p.closed, p.hit = b.Cols, b.Weights, 0, index.None
	for i, group := range groups {
		if !j.asOf {
			j.probeRow(int32(i), group)
		} else if nearest := j.nearest(int32(i), group); nearest != index.None {
			j.accept(leftSide, int32(i), nearest, b.Weights[i])
		}
	}
	j.checkCandidates(leftSide)
	j.closeBefore(int32(len(groups)))
	j.send()
	j.source[leftSide], p.weights = j.sides[leftSide].rows.Cols, nil
}

func (j *join) probeRow(i, group int32) {
	right, p := j.sides[rightSide].rows, &j.probe
	j.search(leftSide, i, group, func(other int32) bool {
		weight, ok := multiplied(p.weights[i], right.Weight(other))
		if !ok && j.pairs() {
			j.graph.Faults.add("there are too many copies of one row", 1)
			return true
		}
		j.offer(leftSide, i, other, weight)
		return j.pairs() || p.canFault || p.hit != i
	})
}

func (j *join) acceptProbe(left, right int32) {
	j.closeBefore(left)
	if j.probe.hit = left; j.sides[rightSide].tracked {
		j.sides[rightSide].matches[right] = 1
	}
}

// closeBefore sends those rows before end that stand alone, now that they can gain no match.
func (j *join) closeBefore(end int32) {
	for p := &j.probe; p.closed < end; p.closed++ {
		if j.sides[leftSide].tracked && j.alone(p.closed == p.hit) {
			j.emit(leftSide, p.closed, index.None, p.weights[p.closed])
		}
	}
}
