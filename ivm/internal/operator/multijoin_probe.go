package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/eddy"
)

// probeRound is a batch of combinations of rows from some of a multiJoin's parts.
type probeRound struct {
	joined []int
	// ids has, for each combination, a row of each part in joined.
	ids     []int32
	weights []int64

	ready []int
	// seeks are the keys by which the next part is looked up, and checks its other known ones.
	seeks, checks []knownKey
}

// knownKey is a key whose value the part at a place in joined has.
type knownKey struct{ key, place int }

func (j *multiJoin) placeOfKey(r *probeRound, key int) int {
	return slices.IndexFunc(r.joined, func(part int) bool { return slices.Contains(j.parts[part].keys, key) })
}

// usableIndex returns the best of a part's indexes whose keys are all known, or nil.
func (j *multiJoin) usableIndex(r *probeRound, p *multiPart) *partIndex {
	for i, index := range p.indexes {
		if !slices.ContainsFunc(index.keys, func(k int) bool { return j.placeOfKey(r, k) < 0 }) {
			return &p.indexes[i]
		}
	}
	return nil
}

// extend takes the combinations of a round through the remaining parts, in an order drawn as it goes.
func (j *multiJoin) extend(round int, lottery *eddy.Lottery) {
	r := &j.rounds[round]
	if len(r.weights) == 0 {
		return
	}
	if len(r.joined) == len(j.parts) {
		j.emit(r)
		return
	}
	r.ready = r.ready[:0]
	for part, p := range j.parts {
		if !slices.Contains(r.joined, part) && j.usableIndex(r, p) != nil {
			r.ready = append(r.ready, part)
		}
	}
	part := r.ready[j.graph.Eddies.next(lottery, r.ready, len(r.weights))]
	lottery.Record(part, len(r.weights), j.probe(round, part, lottery))
}

// probe joins a round with one more part, and returns the number of combinations that it made.
func (j *multiJoin) probe(round, part int, lottery *eddy.Lottery) (made int) {
	r, next, p := &j.rounds[round], &j.rounds[round+1], j.parts[part]
	index := j.planProbe(r, p)
	if p.away() {
		p.resting.fetch(r, index)
		defer p.putBack()
	}
	next.joined, next.ids, next.weights = append(append(next.joined[:0], r.joined...), part), next.ids[:0], next.weights[:0]
	for i, weight := range r.weights {
		ids := r.ids[i*len(r.joined):][:len(r.joined)]
		j.key = j.key[:0]
		for _, k := range r.seeks {
			j.key = append(j.key, j.knownValue(r, ids, k)...)
		}
		j.graph.Lookups++
		for id := index.first(j.key); id != endOfChain; id = index.next(id) {
			j.graph.Lookups++
			j.graph.work(1)
			if slices.ContainsFunc(r.checks, func(k knownKey) bool { return j.knownValue(r, ids, k) != p.keyValue(id, k.key) }) {
				continue
			}
			next.ids, next.weights = append(append(next.ids, ids...), id), append(next.weights, weight*p.weights[id])
			if made++; len(next.weights) == row.BatchRows {
				j.extend(round+1, lottery)
				next.ids, next.weights = next.ids[:0], next.weights[:0]
			}
		}
	}
	j.extend(round+1, lottery)
	return made
}

func (j *multiJoin) planProbe(r *probeRound, p *multiPart) *partIndex {
	index := j.usableIndex(r, p)
	r.seeks, r.checks = r.seeks[:0], r.checks[:0]
	for _, k := range p.keys {
		if known := (knownKey{k, j.placeOfKey(r, k)}); slices.Contains(index.keys, k) {
			r.seeks = append(r.seeks, known)
		} else if known.place >= 0 {
			r.checks = append(r.checks, known)
		}
	}
	return index
}

func (j *multiJoin) knownValue(r *probeRound, ids []int32, k knownKey) string {
	return j.parts[r.joined[k.place]].keyValue(ids[k.place], k.key)
}

func (j *multiJoin) emit(r *probeRound) {
	j.result.Truncate(0)
	for place, part := range r.joined {
		p := j.parts[part]
		for i := 0; i < len(r.weights) && len(p.needed) > 0; i++ {
			j.values, _ = p.decode(p.rows.Key(r.ids[i*len(r.joined)+place]), j.values)
			for at, c := range p.needed {
				j.result.Cols[p.offset+c].Append(j.values[at])
			}
		}
	}
	j.result.Weights = append(j.result.Weights, r.weights...)
	j.out(j.result)
}
