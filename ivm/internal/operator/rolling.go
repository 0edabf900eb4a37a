package operator

import (
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/ordered"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// lastMoment is the end of the year 9999, where the search for a next change stops.
const lastMoment = 253402300800*row.Second - 1

// rolling compares rows with a bound that rises with time. The bound passes each
// row once: with > and >= the row then leaves, and with < and <= it enters. So only
// the rows still ahead of the bound are kept, in order.
type rolling struct {
	graph *Graph
	// leaves is set for > and >=. passesEqual means that the bound has passed a row that equals it.
	leaves, passesEqual bool
	value, bound        *expr.Program
	moment              *row.Batch
	// limit is the key of the bound now, or empty if it has none, when no row matches.
	limit string

	// ahead holds the key of each row's value, then its needed columns.
	ahead     ordered.Multiset[string]
	aheadSize int64
	valueType row.Type
	needed    []int
	stored    row.Schema

	out    emitter
	failed failedRows
	cols   []row.Vector
	key    []byte
	values []row.Value
}

func (g *Graph) buildRolling(n *plan.Rolling, needs []bool, out Sink) (output, error) {
	r := &rolling{
		graph: g, leaves: n.Op[0] == '>', passesEqual: n.Op == ">" || n.Op == "<=",
		value: expr.Compile(n.Value), bound: expr.Compile(n.Bound), moment: row.NewBatch((&plan.Clock{}).Schema()),
		valueType: n.Value.Type,
	}
	for c, needed := range needs {
		if needed {
			r.needed, r.stored = append(r.needed, c), append(r.stored, n.Schema()[c])
		}
	}
	wide := row.NewBatch(n.Schema())
	r.out = emitter{row.NewBatch(r.stored), func(b *row.Batch) {
		for i, c := range r.needed {
			wide.Cols[c] = b.Cols[i]
		}
		wide.Weights = b.Weights
		out(wide)
	}}
	reads := slices.Clone(needs)
	n.Value.MarkColumns(reads)
	below, err := g.build(n.Input, reads, r.push)
	g.stateful, g.timed = append(g.stateful, r), append(g.timed, r)
	g.step.Title = "rolling window " + spell(n.Schema(), n.Value) + " " + n.Op + " " + spell((&plan.Clock{}).Schema(), n.Bound)
	g.step.State, g.step.Cost = "the rows that the bound has yet to pass, in order", Logarithmic
	return output{appendOnly: below.appendOnly && (!r.leaves || g.mode == Once), endless: below.endless && !r.leaves}, err
}

func (r *rolling) limitAt(now int64) string {
	r.moment.Truncate(0)
	r.moment.AppendRow([]row.Value{row.TimestampValue(now)}, 1)
	if bound, _ := r.bound.Eval(r.moment); !bound.IsNull(0) {
		return string(row.AppendKey(nil, bound.Value(0)))
	}
	return ""
}

// passed takes an entry, which starts with the key of its value. No key is a prefix of another.
func (r *rolling) passed(entry, limit string) bool {
	if limit != "" && strings.HasPrefix(entry, limit) {
		return r.passesEqual
	}
	return entry < limit
}

func (r *rolling) push(b *row.Batch) {
	values, faults := r.value.Eval(b)
	r.failed = r.failed[:0]
	r.failed.mark(faults, b.Weights, &r.graph.Faults)
	r.cols = r.cols[:0]
	for _, c := range r.needed {
		r.cols = append(r.cols, b.Cols[c])
	}
	narrow := row.Batch{Cols: r.cols}
	for i, weight := range b.Weights {
		if values.IsNull(i) {
			continue
		}
		r.key = row.AppendKey(r.key[:0], values.Value(i))
		passed := r.passed(string(r.key), r.limit)
		if !passed && r.graph.mode == Maintained {
			r.keep(string(keys.AppendSpelled(r.key, r.cols, i)), weight)
		}
		if passed != r.leaves {
			r.values = narrow.Row(i, r.values)
			r.out.add(r.values, weight)
		}
	}
	r.out.flush()
}

func (r *rolling) keep(entry string, weight int64) {
	const overhead = 32
	r.graph.Lookups++
	r.aheadSize += int64(r.ahead.Add(entry, weight, func(s string) string { return s }) * (len(entry) + overhead))
}

func (r *rolling) first() (entry string, weight int64, ok bool) {
	for entry, weight := range r.ahead.All() {
		return entry, weight, true
	}
	return "", 0, false
}

func (r *rolling) decode(entry string) (ok bool) {
	if _, entry, ok = keys.DecodeValue(entry, r.valueType); ok {
		r.values, ok = keys.DecodeSpelled(r.values, entry, r.stored)
	}
	return ok
}

func (r *rolling) advance(now int64) {
	r.limit = max(r.limit, r.limitAt(now))
	for entry, weight, ok := r.first(); ok && r.passed(entry, r.limit); entry, weight, ok = r.first() {
		r.keep(entry, -weight)
		if r.decode(entry); r.leaves {
			weight = -weight
		}
		r.out.add(r.values, weight)
	}
	r.out.flush()
}

// nextChange finds by halving when the bound passes the first row.
func (r *rolling) nextChange(now int64) int64 {
	entry, _, ok := r.first()
	if !ok || !r.passed(entry, r.limitAt(lastMoment)) && r.limitAt(lastMoment) != "" {
		return math.MaxInt64
	}
	before, after := max(now, 0), lastMoment
	for after-before > 1 {
		middle := before + (after-before)/2
		if limit := r.limitAt(middle); limit == "" || r.passed(entry, limit) {
			after = middle
		} else {
			before = middle
		}
	}
	return after
}

func (r *rolling) flush(int64)  {}
func (r *rolling) bytes() int64 { return r.aheadSize }

func (r *rolling) save(to *saved.Writer) {
	to.Text(r.limit)
	for entry, weight := range r.ahead.All() {
		to.Int(weight)
		to.Text(entry)
	}
	to.Int(0)
}

func (r *rolling) load(from *saved.Reader) {
	r.limit = from.Text()
	for weight := from.Int(); weight != 0; weight = from.Int() {
		if entry := from.Text(); from.Require(r.decode(entry), "bad row") {
			r.keep(entry, weight)
		}
	}
}
