package operator

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/eddy"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// multiJoin keeps the rows of each input and nothing in between. A change of one input
// meets the others as they stand, so each combination is counted once, by its last row to come.
type multiJoin struct {
	graph *Graph
	parts []*multiPart
	// rounds[n] holds the combinations that have been through n probes.
	rounds []probeRound
	result *row.Batch
	out    Sink
	key    []byte
	values []row.Value
}

// multiPart is one input. A row is stored as the values of its keys, then its needed columns.
type multiPart struct {
	keys     []int // those of the join that it has, in order
	keyTypes []row.Type
	programs []*expr.Program
	// needed are its columns that are read above; offset is where they start in the join's.
	needed []int
	offset int
	stored row.Schema

	rows    *keys.Table
	weights []int64
	// indexes has one for each set of keys that it shares with another part, the largest first.
	indexes []partIndex
	// lottery orders the probes for this part's changes.
	lottery *eddy.Lottery
	resting *restingPart

	keyCols, cols []row.Vector
}

type partIndex struct {
	keys []int
	*chainIndex
}

func (g *Graph) buildMultiJoin(n *rewrite.MultiJoin, needs []bool, out Sink) (output, error) {
	j := &multiJoin{graph: g, rounds: make([]probeRound, len(n.Parts)), result: row.NewBatch(n.Columns), out: out}
	built, offset := output{appendOnly: true}, 0
	for p, input := range n.Parts {
		reads := slices.Clone(needs[offset : offset+len(input.Schema())])
		part := &multiPart{
			needed: markedColumns(reads), offset: offset, rows: keys.NewTable(),
			lottery: eddy.New(slices.Repeat([]float64{1}, len(n.Parts))),
		}
		for _, c := range part.needed {
			part.stored = append(part.stored, input.Schema()[c])
		}
		for k, e := range n.Keys[p] {
			if e != nil {
				e.MarkColumns(reads)
				part.keys, part.keyTypes = append(part.keys, k), append(part.keyTypes, e.Type)
				part.programs = append(part.programs, expr.Compile(e))
			}
		}
		below, err := g.build(input, reads, func(b *row.Batch) { j.push(p, b) })
		if err != nil {
			return output{}, err
		}
		built.appendOnly, built.endless = built.appendOnly && below.appendOnly, built.endless || below.endless
		j.parts, offset = append(j.parts, part), offset+len(reads)
	}
	for _, part := range j.parts {
		part.addIndexes(j.parts)
	}
	g.stateful = append(g.stateful, j)
	g.explainMultiJoin(n, built.endless)
	return built, nil
}

func (g *Graph) explainMultiJoin(n *rewrite.MultiJoin, endless bool) {
	var equalities []string
	for k := range n.Keys[0] {
		var terms []string
		for p, part := range n.Parts {
			if e := n.Keys[p][k]; e != nil {
				terms = append(terms, spell(part.Schema(), e))
			}
		}
		equalities = append(equalities, strings.Join(terms, " = "))
	}
	g.step.Title = "multi-way join on " + strings.Join(equalities, ", ") + " (in adaptive order)"
	g.step.State, g.step.Cost = "each input's rows, by key", PerMatch
	if endless {
		g.step.Grows = "a join keeps every row of a stream; aggregate the stream first, or give it a rolling WHERE"
	}
}

func (p *multiPart) addIndexes(parts []*multiPart) {
	for _, other := range parts {
		shared := slices.DeleteFunc(slices.Clone(p.keys), func(k int) bool { return !slices.Contains(other.keys, k) })
		known := slices.ContainsFunc(p.indexes, func(x partIndex) bool { return slices.Equal(x.keys, shared) })
		if other != p && len(shared) > 0 && !known {
			p.indexes = append(p.indexes, partIndex{shared, newChainIndex(func(id int32, key []byte) bool { return p.hasKeys(id, shared, key) })})
		}
	}
	order.Stable(p.indexes, func(a, b partIndex) int { return len(b.keys) - len(a.keys) })
}

// hasKeys reports whether a row's values for some of the join's keys, end to end, are those encoded.
func (p *multiPart) hasKeys(id int32, keys []int, encoded []byte) bool {
	for _, k := range keys {
		value := p.keyValue(id, k)
		if len(encoded) < len(value) || string(encoded[:len(value)]) != value {
			return false
		}
		encoded = encoded[len(value):]
	}
	return true
}

// keyValue returns the encoded value that a row has for one of the join's keys.
func (p *multiPart) keyValue(id int32, key int) (value string) {
	rest := p.rows.Key(id)
	for i, k := range p.keys {
		if value, rest, _ = cutKeyPart(rest, p.keyTypes[i]); k == key {
			break
		}
	}
	return value
}

func (p *multiPart) decode(stored string, buf []row.Value) ([]row.Value, bool) {
	for _, t := range p.keyTypes {
		var ok bool
		if _, stored, ok = cutKeyPart(stored, t); !ok {
			return buf, false
		}
	}
	return keys.DecodeSpelled(buf, stored, p.stored)
}

// add changes the weight of the row that is encoded in j.key.
func (j *multiJoin) add(p *multiPart, weight int64) int32 {
	id, added := p.rows.Add(j.key)
	if int(id) == len(p.weights) {
		p.weights = append(p.weights, 0)
	}
	p.weights[id] += weight
	if j.graph.Lookups++; !added {
		return id
	}
	for _, index := range p.indexes {
		j.key = j.key[:0]
		for _, k := range index.keys {
			j.key = append(j.key, p.keyValue(id, k)...)
		}
		index.insert(id, j.key)
		j.graph.Lookups++
	}
	return id
}

func (j *multiJoin) push(part int, b *row.Batch) {
	p, start := j.parts[part], &j.rounds[0]
	p.keyCols, p.cols = p.keyCols[:0], p.cols[:0]
	for _, program := range p.programs {
		values, _ := program.Eval(b)
		p.keyCols = append(p.keyCols, *values)
	}
	for _, c := range p.needed {
		p.cols = append(p.cols, b.Cols[c])
	}
	start.joined, start.ids, start.weights = append(start.joined[:0], part), start.ids[:0], start.weights[:0]
	for i, weight := range b.Weights {
		if !hasNullAt(p.keyCols, i) {
			j.key = keys.AppendSpelled(keys.Append(j.key[:0], p.keyCols, i), p.cols, i)
			start.ids, start.weights = append(start.ids, j.add(p, weight)), append(start.weights, weight)
		}
	}
	for i := 0; i < len(start.ids) && p.away(); i++ {
		p.resting.record(p.resting.log, start.ids[i], start.weights[i])
	}
	p.lottery.Enter(len(start.ids))
	j.extend(0, p.lottery)
	for _, id := range start.ids {
		j.removeIfGone(p, id)
	}
	p.putBack()
}

func (j *multiJoin) removeIfGone(p *multiPart, id int32) {
	if p.weights[id] == 0 && p.rows.Key(id) != "" {
		for _, index := range p.indexes {
			index.remove(id)
		}
		p.rows.Delete(id)
	}
}

func hasNullAt(cols []row.Vector, i int) bool {
	for c := range cols {
		if cols[c].IsNull(i) {
			return true
		}
	}
	return false
}

func (j *multiJoin) flush(int64) {}

func (j *multiJoin) bytes() (total int64) {
	for _, p := range j.parts {
		total += p.bytes()
	}
	return total
}

func (p *multiPart) bytes() int64 {
	total := p.rows.Bytes() + 8*int64(cap(p.weights))
	for _, index := range p.indexes {
		total += index.bytes()
	}
	return total
}

func (j *multiJoin) save(to *saved.Writer) {
	for _, p := range j.parts {
		p.resting.save(to)
		for _, id := range p.rows.Sorted() {
			to.Int(p.weights[id])
			to.Text(p.rows.Key(id))
		}
		to.Int(0)
	}
}

func (j *multiJoin) load(from *saved.Reader) {
	for _, p := range j.parts {
		for weight := from.Int(); weight != 0; weight = from.Int() {
			stored, ok := from.Text(), false
			if j.values, ok = p.decode(stored, j.values); from.Require(ok, "bad row") {
				j.key = append(j.key[:0], stored...)
				j.removeIfGone(p, j.add(p, weight))
			}
		}
	}
}
