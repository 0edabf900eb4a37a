package operator

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/ordered"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// These sort before and after every entry of a rankFilter.
const cutBeforeAll, cutAfterAll = "", "\xff"

// rankFilter keeps no ranks. The rows of rank k or more are those past the k-th peer,
// so it follows that peer, and flips the rows between its old and new places.
type rankFilter struct {
	graph                  *Graph
	node                   *rewrite.RankFilter
	value, peerValue, test *expr.Program

	// rows holds the place of each row, a zero, and its needed columns. Places sort as ranks do.
	rows, peers, limits ordered.Multiset[string]
	size                int64
	// waiting stands in for rows in a query, which keeps their order.
	waiting []weightedEntry
	// cut separates the rows whose rank is high enough from the others.
	cut string
	// cursor is a place near the k-th peer, and passed the number of peers before it.
	cursor        string
	passed, total int64

	needed []int
	stored row.Schema
	out    emitter
	trial  *row.Batch
	cols   []row.Vector
	key    []byte
	values []row.Value
}

type weightedEntry struct {
	entry  string
	weight int64
}

func (g *Graph) buildRankFilter(n *rewrite.RankFilter, needs []bool, out Sink) (output, error) {
	r := &rankFilter{
		graph: g, node: n, value: expr.Compile(n.Value), peerValue: expr.Compile(n.PeerValue), test: expr.Compile(n.Test),
		needed: markedColumns(needs),
	}
	tested := slices.Concat(row.Schema{{Name: "rank", Type: row.Int}}, n.Limit.Schema())
	r.cut, r.trial = r.passingNone(), row.NewBatch(tested)
	for _, c := range r.needed {
		r.stored = append(r.stored, n.Schema()[c])
	}
	wide := row.NewBatch(n.Schema())
	r.out = emitter{row.NewBatch(r.stored), func(b *row.Batch) {
		for i, c := range r.needed {
			wide.Cols[c] = b.Cols[i]
		}
		wide.Weights = b.Weights
		out(wide)
	}}
	reads := [][]bool{slices.Clone(needs), make([]bool, len(n.Peers.Schema())), slices.Repeat([]bool{true}, len(tested)-1)}
	n.Value.MarkColumns(reads[0])
	n.PeerValue.MarkColumns(reads[1])
	built := output{appendOnly: g.mode == Once}
	for i, push := range []Sink{r.pushRows, r.pushPeers, r.pushLimit} {
		below, err := g.build(n.Inputs()[i], reads[i], func(b *row.Batch) {
			g.wake(r)
			push(b)
		})
		if err != nil {
			return output{}, err
		}
		if built.endless = built.endless || below.endless; below.endless {
			g.step.Grows = "a rank keeps every row of a stream; aggregate the stream first, or give it a rolling WHERE"
		}
	}
	g.stateful = append(g.stateful, r)
	g.step.Title = "rank filter " + spell(tested, n.Test) + ", counting the rows with " +
		spell(n.Peers.Schema(), n.PeerValue) + " " + n.Op + " this " + spell(n.Schema(), n.Value)
	g.step.State, g.step.Cost = "the rows and the counted values in order", Logarithmic
	return built, nil
}

func (r *rankFilter) passingNone() string {
	if r.node.High {
		return cutAfterAll
	}
	return cutBeforeAll
}

// place encodes a value in r.key. A NULL has rank 0, and so comes first.
func (r *rankFilter) place(v row.Value) {
	if r.key = append(r.key[:0], 0); !v.IsNull() {
		r.key = row.AppendKey(r.key[:0], v)
	}
	for i := 1; i < len(r.key) && r.node.Op[0] == '>'; i++ {
		r.key[i] = ^r.key[i]
	}
}

// storedRow returns what follows the place in an entry.
func (r *rankFilter) storedRow(entry string) (rest string, ok bool) {
	if entry == "" || entry[0] == 0 {
		return strings.CutPrefix(entry, "\x00\x00")
	}
	plain := []byte(entry)
	for i := 1; i < len(plain) && r.node.Op[0] == '>'; i++ {
		plain[i] = ^plain[i]
	}
	if _, rest, ok = keys.DecodeValue(string(plain), r.node.Value.Type); !ok {
		return "", false
	}
	return strings.CutPrefix(entry[len(entry)-len(rest):], "\x00")
}

func (r *rankFilter) decode(entry string) (ok bool) {
	if entry, ok = r.storedRow(entry); ok {
		r.values, ok = keys.DecodeSpelled(r.values, entry, r.stored)
	}
	return ok
}

func (r *rankFilter) keep(set *ordered.Multiset[string], entry string, weight int64) {
	const overhead = 32
	r.graph.Lookups++
	r.size += int64(set.Add(entry, weight, func(s string) string { return s }) * (len(entry) + overhead))
	if set == &r.peers {
		if r.total += weight; entry < r.cursor {
			r.passed += weight
		}
	}
}

func (r *rankFilter) sendIfPassing(entry string, weight int64) {
	if (entry >= r.cut) == r.node.High && r.decode(entry) {
		r.out.add(r.values, weight)
	}
}

func (r *rankFilter) pushRows(b *row.Batch) {
	values, _ := r.value.Eval(b)
	r.cols = r.cols[:0]
	for _, c := range r.needed {
		r.cols = append(r.cols, b.Cols[c])
	}
	for i, weight := range b.Weights {
		r.place(values.Value(i))
		r.key = keys.AppendSpelled(append(r.key, 0), r.cols, i)
		if entry := string(r.key); r.graph.mode == Once {
			r.waiting, r.size = append(r.waiting, weightedEntry{entry, weight}), r.size+int64(len(entry))+32
		} else {
			r.keep(&r.rows, entry, weight)
			r.sendIfPassing(entry, weight)
		}
	}
	r.out.flush()
}

func (r *rankFilter) pushPeers(b *row.Batch) {
	values, _ := r.peerValue.Eval(b)
	for i, weight := range b.Weights {
		if !values.IsNull(i) {
			r.place(values.Value(i))
			r.keep(&r.peers, string(r.key), weight)
		}
	}
}

func (r *rankFilter) pushLimit(b *row.Batch) {
	for i, weight := range b.Weights {
		r.key = keys.AppendSpelled(r.key[:0], b.Cols, i)
		r.keep(&r.limits, string(r.key), weight)
	}
}

// turningRank finds by halving the first rank at which the test turns, or one more than there are peers.
func (r *rankFilter) turningRank(limit string) int64 {
	r.values, _ = keys.DecodeSpelled(r.values, limit, r.node.Limit.Schema())
	r.values = order.Insert(r.values, 0, row.IntValue(0))
	r.trial.Truncate(0)
	r.trial.AppendRow(r.values, 1)
	low, high := int64(0), r.total+1
	for low < high {
		middle := low + (high-low)/2
		r.trial.Cols[0].Ints[0] = middle
		if verdict, _ := r.test.Eval(r.trial); verdict.True(0) == r.node.High {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func (r *rankFilter) findCut() string {
	limit, ok := r.limits.End(false)
	if !ok {
		return r.passingNone()
	}
	k := r.turningRank(limit)
	if k == 0 {
		return cutBeforeAll
	} else if k > r.total {
		return cutAfterAll
	}
	if r.moveCursor(k); strings.HasSuffix(r.node.Op, "=") {
		return r.cursor
	}
	return r.cursor + "\x01" // past the rows that tie with it
}

// moveCursor goes to the k-th peer, counting from 1.
func (r *rankFilter) moveCursor(k int64) {
	for r.passed >= k {
		peer, weight := r.peers.Below(r.cursor)
		r.cursor, r.passed = peer, r.passed-weight
		r.visited()
	}
	for peer, weight := range r.peers.From(r.cursor) {
		if r.cursor = peer; r.passed+weight >= k {
			return
		}
		r.passed += weight
		r.visited()
	}
}

func (r *rankFilter) visited() {
	r.graph.Lookups++
	r.graph.work(1)
}

func (r *rankFilter) flush(int64) {
	old, sign := r.cut, int64(-1)
	if r.cut = r.findCut(); (r.cut < old) == r.node.High {
		sign = 1
	}
	for entry, weight := range r.rows.From(min(old, r.cut)) {
		if entry >= max(old, r.cut) {
			break
		}
		r.visited()
		r.decode(entry)
		r.out.add(r.values, sign*weight)
	}
	for _, w := range r.waiting {
		r.sendIfPassing(w.entry, w.weight)
	}
	r.out.flush()
}

func (r *rankFilter) bytes() int64 { return r.size }

func (r *rankFilter) sets() []*ordered.Multiset[string] {
	return []*ordered.Multiset[string]{&r.rows, &r.peers, &r.limits}
}

func (r *rankFilter) save(to *saved.Writer) {
	to.Text(r.cut)
	for _, set := range r.sets() {
		for entry, weight := range set.All() {
			to.Int(weight)
			to.Text(entry)
		}
		to.Int(0)
	}
}

func (r *rankFilter) load(from *saved.Reader) {
	r.cut = from.Text()
	for _, set := range r.sets() {
		for weight := from.Int(); weight != 0; weight = from.Int() {
			entry, ok := from.Text(), true
			switch set {
			case &r.rows:
				ok = r.decode(entry)
			case &r.limits:
				r.values, ok = keys.DecodeSpelled(r.values, entry, r.node.Limit.Schema())
			}
			if from.Require(ok && weight > 0, "bad row") {
				r.keep(set, entry, weight)
			}
		}
	}
}
