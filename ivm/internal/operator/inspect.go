package operator

import (
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/aggfunc"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
)

// This file lets package impact read the operators' state between flushes.

// note follows the building of a node. An operator is listed after its inputs.
func (g *Graph) note(node plan.Node) {
	switch node.(type) {
	case *plan.Aggregate, *rewrite.ViewTree, *plan.Rolling, *plan.TopK:
		if g.mode == Maintained && len(g.stateful) > 0 {
			g.operators = append(g.operators, builtNode{node, g.stateful[len(g.stateful)-1]})
		}
	}
}

type builtNode struct {
	node     plan.Node
	operator stateful
}

func (g *Graph) operatorOf(node plan.Node) stateful {
	return g.operators[slices.IndexFunc(g.operators, func(b builtNode) bool { return b.node == node })].operator
}

// Now returns the time of the last flush.
func (g *Graph) Now() int64 { return g.now }

// Cutoff returns the time before which the retention has ended, or NoFloor.
func (g *Graph) Cutoff() int64 { return g.cutoff }

// KeepsRows reports whether Rows come from a copy of the result, in its own order.
func (g *Graph) KeepsRows() bool {
	_, keeps := g.stateful[len(g.stateful)-1].(*store)
	return keeps
}

// Newest returns the time from which a stream's lateness counts. It is not ok if no row is ever late.
func (g *Graph) Newest(relation string) (newest int64, ok bool) {
	for _, in := range g.Inputs {
		if strings.EqualFold(in.Relation, relation) && in.gate != nil && in.gate.armed {
			return in.gate.newest, true
		}
	}
	return 0, false
}

// Grouped is an aggregate or a view tree.
type Grouped interface {
	Keys() *keys.Table
	Row(group int32, buf []row.Value) ([]row.Value, error)
	// Weight is the number of rows that a group has folded.
	Weight(group int32) int64
	Partial(group int32, call int) Partial
	// Takes reports whether the key limit surely admits that many new groups.
	Takes(groups int64) bool
}

// Partial is what one call has made of a group so far.
type Partial struct {
	// Result is NULL if Failed is set.
	Result row.Value
	Failed bool
	// For sum and avg, Count is the number of values and Sum the float nearest to their sum.
	Count int64
	Sum   float64
	// Moderate says of a statistic that numbers up to ModerateMax cannot make it overflow.
	Moderate bool
	// Order is set for a min or max that holds every value. Group is the one to ask it for.
	Order aggfunc.Ordered
	Group int32
}

// GroupsOf returns the operator of an Aggregate or ViewTree node.
func (g *Graph) GroupsOf(node plan.Node) Grouped {
	if tree, ok := g.operatorOf(node).(*viewTree); ok {
		return treeGroups{tree.root}
	}
	return g.operatorOf(node).(*Aggregate)
}

func (a *Aggregate) Keys() *keys.Table        { return a.Table }
func (a *Aggregate) Weight(group int32) int64 { return a.weights[group] }

func (a *Aggregate) Partial(group int32, call int) Partial {
	state := a.Calls[call]
	result, err := state.Result(group)
	p := Partial{Result: result, Failed: err != nil, Group: group}
	if totaller, ok := state.(aggfunc.Totaller); ok {
		p.Count, p.Sum = totaller.Total(group)
	} else {
		p.Order, _ = state.(aggfunc.Ordered)
		p.Moderate = aggfunc.Moderate(a.Calls, call, group)
	}
	return p
}

func (a *Aggregate) Takes(groups int64) bool {
	l, held := a.limit, a.Table
	if l == nil || l.graph.KeyLimit == 0 {
		return true
	}
	if l.known != nil {
		held = l.known
	}
	return groups <= int64(l.room(held))
}

// treeGroups offers no Order, as a tree's root sees only the best value of each join key.
type treeGroups struct{ root *treeRoot }

func (t treeGroups) Keys() *keys.Table { return t.root.groups }
func (t treeGroups) Takes(int64) bool  { return true }

func (t treeGroups) Row(group int32, buf []row.Value) ([]row.Value, error) {
	return t.root.row(group, buf)
}

func (t treeGroups) Weight(group int32) int64 { return t.count(group, 0) }

func (t treeGroups) count(group int32, slot int) int64 {
	const most = math.MaxInt64 / 4
	if n, fits := t.root.payloads.At(group)[slot].Int64(); fits {
		return min(n, most)
	}
	return most
}

func (t treeGroups) Partial(group int32, call int) Partial {
	r, n := t.root, t.root.tree.node
	result, err := r.result(group, &n.Results[call], n.Columns[n.Keys()+call].Type)
	p := Partial{Result: result, Failed: err != nil}
	if len(n.Results[call].Terms) > 0 {
		if p.Count = t.count(group, n.Results[call].Count); p.Count > 0 {
			p.Sum = r.tree.calculator.Float(&r.sum) // result left it there
		}
	}
	return p
}

// Ahead reads the rows that a rolling window's bound has yet to pass.
type Ahead struct{ r *rolling }

// AheadOf returns the reader for a Rolling node.
func (g *Graph) AheadOf(node plan.Node) Ahead { return Ahead{g.operatorOf(node).(*rolling)} }

// Limit is a place of the bound. Later places are greater, and "" lets no row match.
type Limit string

// LimitAt returns where a refresh at some time would put the bound.
func (a Ahead) LimitAt(now int64) Limit {
	return Limit(max(a.r.limit, a.r.limitAt(max(now, a.r.graph.now))))
}

// Stored returns where the bound is.
func (a Ahead) Stored() Limit { return Limit(a.r.limit) }

// Bound returns the value of a limit.
func (a Ahead) Bound(limit Limit) row.Value {
	if limit == "" {
		return row.Value{}
	}
	v, _, _ := keys.DecodeValue(string(limit), a.r.valueType)
	return v
}

// After visits in order the rows that a limit has not passed, until visit returns false.
// Columns that the view does not need are NULL.
func (a Ahead) After(limit Limit, buf []row.Value, visit func(value row.Value, values []row.Value, weight int64) bool) {
	r := a.r
	for entry, weight := range r.ahead.From(string(limit)) {
		if r.passed(entry, string(limit)) {
			continue
		}
		value, _, _ := keys.DecodeValue(entry, r.valueType)
		r.decode(entry)
		for i, c := range r.needed {
			buf[c] = r.values[i]
		}
		if !visit(value, buf, weight) {
			return
		}
	}
}

// When returns a time after now before which the bound does not pass a value.
func (a Ahead) When(value row.Value, now int64) int64 {
	entry := string(row.AppendKey(nil, value))
	passes := func(at int64) bool {
		limit := a.r.limitAt(at)
		return limit == "" || a.r.passed(entry, limit)
	}
	before, after := max(now, 0), lastMoment
	if !passes(after) {
		return math.MaxInt64
	}
	for after-before > 1 {
		if middle := before + (after-before)/2; passes(middle) {
			after = middle
		} else {
			before = middle
		}
	}
	return after
}

// Leaders returns up to count of the first rows that a TopK node holds in the partition of a row.
// Columns that the view does not need are NULL. The list is nil only if the rows are not in memory.
func (g *Graph) Leaders(node plan.Node, of []row.Value, count int64) (rows [][]row.Value) {
	t, sample := g.operatorOf(node).(*topK), row.NewBatch(node.Schema())
	if g.sleeping(t) != nil {
		return nil
	}
	rows = [][]row.Value{}
	sample.AppendRow(of, 1)
	key, parts := t.codec.Encode(sample, 0)
	start := t.rows.Start(key[:parts.Partition])
	for at := start; at < min(start+count, t.rows.End(key[:parts.Partition])); at++ {
		item, _ := t.rows.At(at)
		rows = append(rows, make([]row.Value, len(of)))
		t.codec.Decode(item.Key, item.Value, rows[len(rows)-1])
	}
	return rows
}
