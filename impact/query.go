package impact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// queryBuilder builds the nodes of an ad-hoc query. Only the views that it reads
// can change. The state of an operator is made again if its input does.
type queryBuilder struct {
	upper
	from  Sources
	now   int64
	epoch int64
	// instead, if set, stands for the changes of the one view.
	instead flow.Node
	// err is set if there can be no bounds.
	err error
}

func newQueryBuilder(q *plan.Query, from Sources, now int64) *queryBuilder {
	b := &queryBuilder{from: from, now: now, epoch: 1}
	b.upper = upper{storage: b, outline: ivm.OutlineOf(q), context: &flow.Context{Epoch: &b.epoch, Query: true, Pause: from.Pause}}
	return b
}

func (b *queryBuilder) pause() error {
	if b.from.Pause != nil {
		b.from.Pause()
	}
	return nil
}

func (b *queryBuilder) view(relation string) *Pending {
	for name, p := range b.from.Views {
		if strings.EqualFold(name, relation) {
			return p
		}
	}
	return nil
}

func (b *queryBuilder) own(node plan.Node, _ bool) flow.Node {
	switch n := node.(type) {
	case *plan.Scan:
		if b.instead != nil {
			return flow.Sealed{Node: b.instead}
		}
		if p := b.view(n.Relation); p != nil {
			return changes{p}
		}
		return flow.Union{}
	case *plan.Rolling:
		now := row.NewBatch((&plan.Clock{}).Schema())
		now.AppendRow([]row.Value{row.TimestampValue(b.now)}, 1)
		bound, _ := expr.Compile(n.Bound).Eval(now)
		return flow.Sealed{Node: flow.Above(b.node(n.Input, false), flow.FilterStep(flow.Matching(n, bound.Value(0)), n.Schema()))}
	}
	return nil
}

func (b *queryBuilder) feed(in ivm.Input, push func(*row.Batch)) error {
	p := b.view(in.Relation)
	if p == nil {
		return b.from.Feed(in, func(rows *row.Batch) { push(padded(rows, in.Needs)) })
	}
	for batch := range p.view.Rows() {
		push(batch)
	}
	return nil
}

// padded fills with NULLs the needed columns that are not loaded. They cannot matter, as the query did without them.
func padded(rows *row.Batch, needs []bool) *row.Batch {
	whole := &row.Batch{Cols: slices.Clone(rows.Cols), Weights: rows.Weights}
	for c, needed := range needs {
		if col := &whole.Cols[c]; needed && col.Len() == 0 {
			*col = row.Vector{Type: col.Type}
			for range rows.Len() {
				col.Append(row.Value{})
			}
		}
	}
	return whole
}

func (b *queryBuilder) run(n plan.Node, out func(*row.Batch)) bool {
	if source := b.outline.Source[n]; source != nil {
		n = source
	}
	b.err = cmp.Or(b.err, ivm.Run(n, b.now, b.from.Pause, b.feed, out))
	return b.err == nil
}

func (b *queryBuilder) rowsOf(n plan.Node) flow.Rows {
	return func(visit func([]row.Value, int64)) bool { return b.run(n, eachRow(visit)) }
}

// stateOf returns a view that holds the state of a node.
func (b *queryBuilder) stateOf(n plan.Node) (view *ivm.View, source plan.Node) {
	if b.unrounded(n) { // Only the engine's own operator gives the same rows again.
		n = b.outline.Source[n]
	}
	var inputs []plan.Node
	view, err := ivm.NewView(ivm.WithInputs(n, func(input plan.Node) plan.Node {
		inputs = append(inputs, input)
		return &plan.Scan{Relation: fmt.Sprint(len(inputs) - 1), Columns: input.Schema()}
	}))
	if err != nil {
		panic(fmt.Errorf("an operator that a query ran cannot be built again: %w", err))
	}
	view.SetPause(b.pause)
	for i, input := range inputs {
		b.run(input, func(rows *row.Batch) { view.Push(fmt.Sprint(i), rows) })
	}
	view.Commit(b.now, nil)
	outline := view.Outline()
	return view, outline.Source[outline.Root]
}

func (b *queryBuilder) groupsOf(n *plan.Aggregate) ivm.Groups {
	view, source := b.stateOf(n)
	return view.GroupsOf(source)
}

func (b *queryBuilder) leadersOf(n *plan.TopK) func([]row.Value, int64) [][]row.Value {
	var view *ivm.View
	var source plan.Node
	return func(of []row.Value, count int64) [][]row.Value {
		if view == nil {
			view, source = b.stateOf(n)
		}
		return view.Leaders(source, of, count)
	}
}
