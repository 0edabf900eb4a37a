package operator

import (
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
	"github.com/crocoedge/crocoedge/ivm/internal/spill"
)

// restingPart is an input of a multi-way join that can be away. It then holds rows only while a batch is joined.
type restingPart struct {
	*State
	join  *multiJoin
	part  *multiPart
	marks []int64
	key   []byte
}

func (j *multiJoin) addStates() {
	all := markedColumns(slices.Repeat([]bool{true}, len(j.parts)))
	for i, p := range j.parts {
		p.resting = &restingPart{join: j, part: p}
		p.resting.State = j.graph.addState(&State{
			Name: fmt.Sprint("rows of input ", i+1), WrittenBy: []int{i}, ReadBy: slices.Delete(slices.Clone(all), i, i+1),
			MayDrop: true, side: p.resting,
		})
	}
}

func (p *multiPart) away() bool { return p.resting != nil && p.resting.away() }

func (r *restingPart) bytes() int64  { return r.part.bytes() }
func (r *restingPart) repeats() bool { return len(r.part.needed) == 0 }

func (r *restingPart) leave() *spill.Log {
	log := spill.NewLog(len(r.part.keys))
	for id, weight := range r.part.weights {
		r.record(log, int32(id), weight)
		r.join.graph.work(1)
	}
	return log
}

func (r *restingPart) record(log *spill.Log, id int32, weight int64) {
	if weight != 0 && log != nil {
		r.key = append(r.key[:0], r.part.rows.Key(id)...)
		r.marks = appendMarks(r.marks[:0], r.key, r.part.keyTypes)
		log.Add(weight, r.key, nil, r.marks)
	}
}

func (r *restingPart) forget() {
	p := r.part
	p.rows, p.weights = keys.NewTable(), nil
	for _, index := range p.indexes {
		index.clear()
	}
}

func (r *restingPart) fetchAll() {
	r.log.Scan(nil, func(weight int64, stored, _ []byte) { r.restore(stored, weight) })
}

func (r *restingPart) restore(stored []byte, weight int64) {
	j := r.join
	j.key = append(j.key[:0], stored...)
	j.removeIfGone(r.part, j.add(r.part, weight))
	j.graph.work(1)
}

// fetch brings the rows that a round's combinations seek.
func (r *restingPart) fetch(round *probeRound, index *partIndex) {
	if !r.inPart() {
		return
	}
	j, p, wanted := r.join, r.part, keys.NewTable()
	ranges, places := slices.Repeat([]spill.Range{spill.Everything}, len(p.keys)), make([]int, len(round.seeks))
	for i, k := range round.seeks {
		places[i] = slices.Index(p.keys, k.key)
		ranges[places[i]] = spill.Nothing
	}
	for ids := range slices.Chunk(round.ids, len(round.joined)) {
		r.key = r.key[:0]
		for i, k := range round.seeks {
			start := len(r.key)
			r.key = append(r.key, j.knownValue(round, ids, k)...)
			_, _, mark := cutValue(r.key[start:], p.keyTypes[places[i]])
			ranges[places[i]].Add(mark)
		}
		wanted.Add(r.key)
	}
	r.log.Scan(ranges, func(weight int64, stored, _ []byte) {
		r.key = r.key[:0]
		for i, rest := 0, stored; i < len(p.keys); i++ {
			var value []byte
			if value, rest, _ = cutValue(rest, p.keyTypes[i]); slices.Contains(index.keys, p.keys[i]) {
				r.key = append(r.key, value...)
			}
		}
		if _, ok := wanted.Find(r.key); ok {
			r.restore(stored, weight)
		}
	})
}

func (p *multiPart) putBack() {
	if p.away() && len(p.weights) > 0 {
		p.resting.forget()
	}
}

// save writes the log as it is. Loading nets it.
func (r *restingPart) save(to *saved.Writer) {
	if r == nil || r.log == nil {
		return
	}
	r.log.Scan(nil, func(weight int64, stored, _ []byte) {
		to.Int(weight)
		to.Text(string(stored))
	})
	r.scanned = r.log.Scanned
}
