package operator

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/ranked"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// beyondAll is a count of rows that no partition reaches, and that can be added to without overflow.
const beyondAll = math.MaxInt64 / 4

// topK gives first(end) − first(offset), where first(k) is the first k rows of each
// partition. A change moves only itself and the rows next to those two borders.
type topK struct {
	graph       *Graph
	codec       *ranked.Codec
	offset, end int64
	// trims means that nothing is retracted, so a row past the end can never come back.
	trims   bool
	closing *closing
	// floor is that of the first sort key, by, if it has to be relied on. Rows below it are never retracted.
	floor   *floor
	by      plan.SortKey
	touched ranked.Tree[struct{}]

	rows ranked.Tree[ranked.Parts]
	// owed holds retractions that came before their rows, and unsent the net change since the last flush.
	owed, unsent ranked.Tree[ranked.Parts]
	out          *partialRows
}

func (g *Graph) buildTopK(n *plan.TopK, needs []bool, out Sink) (output, error) {
	t := &topK{graph: g, offset: min(n.Offset, beyondAll), end: beyondAll, out: newPartialRows(n.Schema(), needs, out)}
	if n.Limit != plan.NoLimit {
		t.end = min(t.offset+min(n.Limit, beyondAll), beyondAll)
	}
	reads := withSortColumns(needs, n.Partition, n.Order)
	var push Sink
	below, err := g.build(n.Input, reads, func(b *row.Batch) { push(b) })
	if err != nil {
		return output{}, err
	}
	var partition []int
	t.closing, partition = newClosing(n.Schema(), n.Partition, below)
	push = g.limitPartitions(n.Schema(), partition, below, t.closing != nil, t.push)
	t.codec = g.newSortCodec(n.Schema(), reads, partition, n.Order)
	t.trims = below.appendOnly || g.mode == Once
	g.stateful = append(g.stateful, t)

	if !t.trims && t.closing == nil && t.end < beyondAll && len(n.Order) > 0 {
		if t.by, t.floor = n.Order[0], below.floor(n.Order[0].Column); t.floor != nil {
			t.floor.arm()
		}
	}
	bounded, byTime := t.trims && t.end < beyondAll || t.floor != nil, partitionsByTime(n.Schema(), n.Partition, below)
	t.explain(g.step, n, bounded)
	switch {
	case !below.endless || t.closing != nil:
	case !bounded:
		g.step.Grows = "it keeps every row, in case those ahead of it are retracted; add a rolling WHERE"
	case byTime:
		g.step.Grows = "it keeps rows for every time that it is partitioned by; " + partitionRemedy
	}
	return output{
		appendOnly: g.mode == Once, endless: below.endless && (byTime || t.end == beyondAll),
		floors: partitionFloors(len(needs), n.Partition, below),
	}, nil
}

func (t *topK) explain(step *Step, n *plan.TopK, bounded bool) {
	step.Title, step.State, step.Cost = fmt.Sprint("top ", n.Limit), "every row, in order", Logarithmic
	if n.Limit == plan.NoLimit {
		step.Title = "all rows"
	}
	if n.Offset > 0 {
		step.Title += fmt.Sprint(" after the first ", n.Offset)
	}
	step.Title += spellSort(n.Schema(), n.Partition, n.Order)
	if bounded {
		step.State = fmt.Sprintf("the first %d of each partition's rows", t.end)
	}
	if t.floor != nil {
		step.State += ", and those within the stream's lateness"
	}
	step.State += t.closing.explain()
}

func (t *topK) push(b *row.Batch) {
	t.graph.wake(t)
	t.codec.EncodeAll(b, func(i int, key string, parts ranked.Parts, shared bool) {
		if t.floor != nil {
			t.touched.Add(key[:parts.Partition], 1, struct{}{})
		}
		if weight := b.Weights[i]; weight > 0 {
			t.insert(key, shared, parts, weight)
		} else {
			t.retract(key, parts, -weight)
		}
	})
}

// locate returns the positions of a key's partition, and the position after the key's copies.
// Most keys are past the last border. They move nothing, so the partition's end stands in for theirs.
func (t *topK) locate(key string, parts ranked.Parts) (start, after, end int64) {
	t.graph.Lookups++
	if end = t.rows.Len(); parts.Partition > 0 {
		start, end = t.rows.Start(key[:parts.Partition]), t.rows.End(key[:parts.Partition])
	}
	if border := start + t.end; border < end {
		if first, _ := t.rows.At(border); key > first.Key {
			return start, end, end
		}
	}
	return start, t.rows.End(key), end
}

func (t *topK) insert(key string, shared bool, parts ranked.Parts, copies int64) {
	if debt := t.owed.Find(key); debt != nil {
		paid := min(copies, debt.Weight)
		t.owed.Add(key, -paid, parts)
		copies -= paid
	}
	start, at, end := t.locate(key, parts)
	if copies == 0 || t.trims && at-start >= t.end {
		return
	}
	if shared {
		key = strings.Clone(key)
	}
	t.rows.Add(key, copies, parts)
	t.cross(start+t.end, at, copies, end+copies, 1)
	t.cross(start+t.offset, at, copies, end+copies, -1)
	if t.trims {
		t.rows.Cut(start+t.end, end+copies)
	}
}

func (t *topK) retract(key string, parts ranked.Parts, copies int64) {
	var held int64
	if item := t.rows.Find(key); item != nil {
		held = min(copies, item.Weight)
	}
	t.owed.Add(key, copies-held, parts)
	if held > 0 {
		start, after, end := t.locate(key, parts)
		t.cross(start+t.end, after-held, held, end, -1)
		t.cross(start+t.offset, after-held, held, end, 1)
		t.rows.Add(key, -held, parts)
	}
}

// cross notes what the copies at a position do to the rows before a border: they come in, and push as many out.
func (t *topK) cross(border, at, copies, end, sign int64) {
	if at < border {
		t.note(at, min(at+copies, border), sign)
		t.note(max(border, at+copies), min(border+copies, end), -sign)
	}
}

func (t *topK) note(from, to, sign int64) {
	for from < to {
		item, nth := t.rows.At(from)
		copies := min(item.Weight-nth, to-from)
		t.unsent.Add(item.Key, sign*copies, item.Value)
		t.graph.Lookups++
		t.graph.work(1)
		from += copies
	}
}

func (t *topK) flush(int64) {
	for item := range t.unsent.All() {
		t.codec.Decode(item.Key, item.Value, t.out.values)
		t.out.add(item.Weight)
	}
	t.unsent.Clear()
	t.out.flush()
	t.rows.Cut(0, t.rows.Start(t.closing.bound()))
	for item := range t.touched.All() {
		t.trimSettled(item.Key)
	}
	t.touched.Clear()
}

// trimSettled keeps only the first of a partition's rows below the floor, which will stay ahead of the others for good.
func (t *topK) trimSettled(partition string) {
	keyOf := func(v int64) string { return string(ranked.AppendOrder([]byte(partition), row.IntValue(v), t.by)) }
	least, floor := keyOf(NoFloor), keyOf(t.floor.value())
	if t.graph.Lookups++; t.by.Descending {
		t.rows.Cut(t.rows.End(floor)+t.end, t.rows.End(least))
	} else {
		t.rows.Cut(t.rows.Start(least)+t.end, t.rows.Start(floor))
	}
}

func (t *topK) bytes() int64 {
	const size = ranked.ItemBytes
	return t.rows.Bytes(size) + t.owed.Bytes(size) + t.unsent.Bytes(size) + t.touched.Bytes(size)
}

func (t *topK) save(to *saved.Writer) {
	for item := range t.rows.All() {
		to.Int(item.Weight)
		to.Text(t.codec.Stored(item.Key, item.Value))
	}
	to.Int(0)
}

func (t *topK) load(from *saved.Reader) {
	for weight := from.Int(); weight != 0; weight = from.Int() {
		key, parts, ok := t.codec.Restore(from.Text())
		if from.Require(ok && weight > 0 && weight < beyondAll-t.rows.Len(), "bad row") {
			t.rows.Add(key, weight, parts)
		}
	}
}

func withSortColumns(needs []bool, partition []int, order []plan.SortKey) []bool {
	reads := slices.Clone(needs)
	for _, column := range partition {
		reads[column] = true
	}
	for _, by := range order {
		reads[by.Column] = true
	}
	return reads
}

// newSortCodec keeps the input's order in a query that names no other.
func (g *Graph) newSortCodec(input row.Schema, stored []bool, partition []int, order []plan.SortKey) *ranked.Codec {
	codec := ranked.NewCodec(input, stored, partition, order)
	codec.Numbered = g.mode == Once && len(order) == 0
	return codec
}
