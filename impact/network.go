package impact

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/arrive"
	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// network is a view's plan in two parts. Arrivals are pushed through the lower part into
// ledgers and bags. A question pulls the items in those through the upper part.
type network struct {
	inputs []*input
	// top is nil if the plan is too large.
	top          flow.Node
	outlined     plan.Node
	groups       []*flow.Groups
	chain, timed bool
	// beyondGroups means that the rows follow from more than the stored groups of the ledgers.
	beyondGroups bool

	phase   arrive.Phase
	context flow.Context
	windows []*arrive.Rolling
	// clocks has the NextChange of each node of the upper part that reads the time.
	clocks                     []func() int64
	resets, unloads, constants []func()
}

// viewBuilder builds a Pending's network.
type viewBuilder struct {
	upper
	*Pending
	shared map[plan.Node]*flow.Groups
	bags   map[plan.Node]*arrive.Bag
	lower  map[plan.Node]bool
}

func (p *Pending) build() {
	b := &viewBuilder{Pending: p, shared: map[plan.Node]*flow.Groups{}, bags: map[plan.Node]*arrive.Bag{}, lower: map[plan.Node]bool{}}
	b.upper = upper{storage: b, outline: p.view.Outline(), context: &p.context}
	p.chain, p.context.Epoch = true, &p.phase.Epoch
	plan.Walk(b.outline.Root, b.survey)
	if top := b.node(b.outline.Root, false); b.operators <= operatorsMax {
		p.top, p.outlined = top, b.outline.Root
		return
	}
	p.network = network{inputs: p.inputs, timed: p.timed}
	for _, in := range p.inputs {
		in.copied = false
		clear(in.needs)
	}
}

func (b *viewBuilder) survey(node plan.Node) {
	switch n := node.(type) {
	case *plan.Scan:
		b.addInput(n)
	case *plan.Rolling, *plan.Clock:
		b.timed, b.chain = true, false
	case *plan.Filter, *plan.Project, *plan.Aggregate, *plan.Retain:
	default:
		b.chain = false
	}
	b.lower[node] = hasLowerRule(node) && !slices.ContainsFunc(node.Inputs(), func(input plan.Node) bool { return !b.lower[input] })
}

func (b *viewBuilder) own(node plan.Node, wantsRows bool) flow.Node {
	if b.lower[node] {
		return b.bag(node, wantsRows)
	}
	switch n := node.(type) {
	case *plan.Aggregate:
		if b.lower[n.Input] {
			return b.ledger(n)
		}
	case *plan.Retain:
		b.beyondGroups = true
		return flow.Above(b.node(n.Input, wantsRows), retainStep(b.view, n))
	case *plan.Clock:
		b.clocks = append(b.clocks, func() int64 { return b.now + 1 })
		return flow.Clock{Times: func() (int64, int64) { return b.view.Now(), b.now }}
	case *plan.Rolling:
		r := &flow.Rolling{
			Node: n, Input: b.node(n.Input, true), Rows: b.rowsOf(n.Input),
			Ahead: b.view.AheadOf(b.outline.Source[n]), Now: func() int64 { return b.now },
		}
		b.clocks = append(b.clocks, r.NextChange)
		return r
	}
	return nil
}

func (b *viewBuilder) bag(n plan.Node, wantsRows bool) flow.Node {
	b.beyondGroups = true
	copies := wantsRows && isTables(n)
	bag := arrive.NewBag(&b.phase, b.outline.Needs[n], copies)
	if bag.Changed = b.touchedElsewhere; copies {
		b.bags[n], b.unloads = bag, append(b.unloads, bag.Unload)
	}
	b.resets = append(b.resets, bag.Reset)
	b.feed(n, bag, copies)
	return &flow.Bag{Bag: bag}
}

func (b *viewBuilder) ledger(n *plan.Aggregate) flow.Node {
	if b.shared[n] != nil {
		return b.shared[n]
	}
	p, groups := b.Pending, b.newGroups(n, retracts(n.Input))
	groups.Number = len(b.groups)
	groups.Ledger.Touched = func(slot int32, isGroup bool) {
		if isGroup {
			p.touchedGroup(groups, slot)
		} else {
			p.touchedElsewhere()
		}
	}
	var failed func()
	if b.unrounded(n) { // the engine does not overflow where an expression would
		failed = p.AddUnknown
	}
	b.shared[n], b.groups, b.resets = groups, append(b.groups, groups), append(b.resets, groups.Ledger.Reset)
	b.feed(n.Input, arrive.NewLedger(&b.phase, n, groups.Ledger, failed), false)
	return groups
}

// retainStep leaves out rows from before the view's cutoff.
func retainStep(view *ivm.View, n *plan.Retain) flow.Step {
	t := n.Schema()[n.Column].Type
	cutoff, step := int64(ivm.Never), flow.Step(func(*flow.Item) {})
	return func(it *flow.Item) {
		if cutoff != view.Cutoff() {
			cutoff = view.Cutoff()
			first, column := row.TimestampValue(cutoff), expr.Column(n.Column, t)
			if t == row.Date {
				first = row.DateValue(row.FloorDiv(cutoff, row.Day))
			}
			step = flow.FilterStep(test("or", test(">=", column, expr.Const(first)), test("is_null", column)), n.Schema())
		}
		step(it)
	}
}

func test(name string, args ...*expr.Expr) *expr.Expr {
	return &expr.Expr{Kind: expr.KindCall, Type: row.Bool, Func: name, Args: args}
}

func (b *viewBuilder) groupsOf(n *plan.Aggregate) ivm.Groups {
	return b.view.GroupsOf(b.outline.Source[n])
}

func (b *viewBuilder) leadersOf(n *plan.TopK) func([]row.Value, int64) [][]row.Value {
	return func(of []row.Value, count int64) [][]row.Value { return b.view.Leaders(b.outline.Source[n], of, count) }
}

// rowsOf runs the part of the plan between a node and the aggregates and copied tables below it.
func (b *viewBuilder) rowsOf(node plan.Node) flow.Rows {
	cut := &cutPlan{viewBuilder: b, done: map[plan.Node]plan.Node{}, known: true}
	root := cut.above(node)
	return func(visit func([]row.Value, int64)) bool {
		return cut.known && ivm.Run(root, b.view.Now(), b.context.Pause, cut.push, eachRow(visit)) == nil
	}
}

var errNotCopied = errors.New("a table is not copied")

// cutPlan is a plan whose scans read stored rows. They are named by their place in leaves.
type cutPlan struct {
	*viewBuilder
	done   map[plan.Node]plan.Node
	leaves []plan.Node
	known  bool
}

func (c *cutPlan) above(node plan.Node) plan.Node {
	if c.done[node] != nil {
		return c.done[node]
	}
	_, isAggregate := node.(*plan.Aggregate)
	if _, isClock := node.(*plan.Clock); isAggregate || c.bags[node] != nil {
		c.done[node], c.leaves = &plan.Scan{Relation: fmt.Sprint(len(c.leaves)), Columns: node.Schema()}, append(c.leaves, node)
	} else if c.lower[node] || !hasLowerRule(node) && !isClock {
		c.done[node], c.known = node, false
	} else {
		c.done[node] = ivm.WithInputs(node, c.above)
	}
	return c.done[node]
}

func (c *cutPlan) push(in ivm.Input, push func(*row.Batch)) (err error) {
	leaf := c.leaves[slices.IndexFunc(c.leaves, func(n plan.Node) bool { return c.done[n].(*plan.Scan).Relation == in.Relation })]
	inBatches(leaf.Schema(), push, func(add func([]row.Value, int64)) {
		if aggregate, ok := leaf.(*plan.Aggregate); ok {
			eachGroup(c.groupsOf(aggregate), add)
			return
		}
		entries, known := c.bags[leaf].Stored()
		for _, e := range entries {
			add(e.Values, e.Weight)
		}
		if !known {
			err = errNotCopied
		}
	})
	return err
}

func eachGroup(groups ivm.Groups, add func([]row.Value, int64)) {
	var values []row.Value
	for _, id := range groups.Sorted() {
		var err error
		if values, err = groups.Row(id, values); err == nil {
			add(values, 1)
		}
	}
}
