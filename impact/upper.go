package impact

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/impact/internal/pairing"
	"github.com/crocoedge/crocoedge/impact/internal/tally"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// operatorsMax is the most operators that are followed. A node counts once for each path to it.
const operatorsMax = 512

// storage is where the upper part of a plan finds what differs between a view and a query.
type storage interface {
	// own returns the node of an operator that the storage has its own way for, or nil.
	own(n plan.Node, wantsRows bool) flow.Node
	rowsOf(n plan.Node) flow.Rows
	groupsOf(n *plan.Aggregate) ivm.Groups
	leadersOf(n *plan.TopK) func(of []row.Value, count int64) [][]row.Value
}

// upper builds the nodes of package flow for an outline.
type upper struct {
	storage
	outline   *ivm.Outline
	context   *flow.Context
	operators int
}

// node takes wantsRows if a reader will list the node's stored rows.
func (u *upper) node(node plan.Node, wantsRows bool) flow.Node {
	if u.operators++; u.operators > operatorsMax {
		return flow.Union{}
	}
	if own := u.own(node, wantsRows); own != nil {
		return own
	}
	switch n := node.(type) {
	case *plan.Filter:
		return flow.Above(u.node(n.Input, wantsRows), flow.FilterStep(n.Condition, n.Schema()))
	case *plan.Project:
		return flow.Above(u.node(n.Input, wantsRows), flow.ProjectStep(n))
	case *plan.Union:
		return u.nodes(n.Parts, wantsRows)
	case *plan.Aggregate:
		return &flow.Regroup{Context: u.context, Input: u.node(n.Input, false), Open: func() *flow.Groups { return u.newGroups(n, true) }}
	case *plan.TopK:
		return &flow.TopK{Context: u.context, Node: n, Input: u.node(n.Input, false), Needs: u.outline.Needs[n.Input], Leaders: u.leadersOf(n)}
	case *plan.Window:
		return &flow.Blur{Inputs: u.nodes(n.Inputs(), false), Width: len(n.Schema()), Kept: n.Partition}
	case *plan.Join:
		if pairing.HasRule(n) {
			inputs := [2]flow.Node{u.node(n.Left, true), u.node(n.Right, true)}
			return flow.NewJoin(u.context, n, inputs, [2]flow.Rows{u.rowsOf(n.Left), u.rowsOf(n.Right)})
		}
	}
	return u.blur(node)
}

func (u *upper) blur(n plan.Node) flow.Node {
	return &flow.Blur{Inputs: u.nodes(n.Inputs(), false), Width: len(n.Schema())}
}

func (u *upper) nodes(inputs []plan.Node, wantsRows bool) (nodes flow.Union) {
	for _, input := range inputs {
		nodes = append(nodes, u.node(input, wantsRows))
	}
	return nodes
}

func (u *upper) newGroups(n *plan.Aggregate, retracts bool) *flow.Groups {
	return newGroups(n, u.groupsOf(n), retracts, u.outline.Unrounded[n])
}

func newGroups(n *plan.Aggregate, stored ivm.Groups, retracts bool, unrounded []int) *flow.Groups {
	options := tally.Options{NewGroupsMax: newGroupsMax, Retracts: retracts, Unrounded: unrounded}
	return &flow.Groups{Node: n, Stored: stored, Ledger: tally.NewLedger(n, stored, options)}
}

func (u *upper) unrounded(n plan.Node) bool {
	return slices.ContainsFunc(u.outline.Unrounded[n], func(operators int) bool { return operators > 0 })
}

// eachRow visits the rows of batches.
func eachRow(visit func([]row.Value, int64)) func(*row.Batch) {
	var values []row.Value
	return func(b *row.Batch) {
		for i, weight := range b.Weights {
			values = b.Row(i, values)
			visit(values, weight)
		}
	}
}

// inBatches hands the rows that fill adds to push.
func inBatches(schema row.Schema, push func(*row.Batch), fill func(add func([]row.Value, int64))) {
	b := row.NewBatch(schema)
	fill(func(values []row.Value, weight int64) {
		if b.AppendRow(values, weight); b.Len() == row.BatchRows {
			push(b)
			b.Truncate(0)
		}
	})
	if b.Len() > 0 {
		push(b)
	}
}
