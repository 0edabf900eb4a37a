package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// RankFilter keeps the rows whose rank passes a test. A row's rank is the number of Peers for which
// "PeerValue Op Value" is true. Ranks rise with Value, or fall, so the test is one threshold on it.
// None of its expressions can fail.
type RankFilter struct {
	Rows, Peers plan.Node
	// Limit has at most one row. While it has none, nothing passes.
	Limit            plan.Node
	Value, PeerValue *expr.Expr
	Op               string
	// Test reads the rank, then Limit's columns. If High, it passes the ranks from some number up; otherwise those below one.
	Test *expr.Expr
	High bool
}

func (n *RankFilter) Schema() row.Schema  { return n.Rows.Schema() }
func (n *RankFilter) Inputs() []plan.Node { return []plan.Node{n.Rows, n.Peers, n.Limit} }

var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<="}

// fuseRanks replaces "WHERE (SELECT count(*) FROM g WHERE g.x < f.x) >= limit". As joins, it would
// keep a count for each row, and one new row would change them all.
func fuseRanks(root plan.Node) plan.Node {
	nodes, needs := neededColumns(root)
	fused := map[plan.Node]plan.Node{}
	for _, n := range nodes {
		fused[n] = mapInputs(n, func(input plan.Node) plan.Node { return fused[input] })
		rank := asRankFilter(fused[n])
		if rank == nil || slices.Contains(needs[n][len(rank.Schema()):], true) {
			continue
		}
		fused[n] = blank(rank, n.Schema(), needs[n])
	}
	return fused[root]
}

func asRankFilter(node plan.Node) *RankFilter {
	var condition *expr.Expr
	var limit plan.Node = &plan.Values{Rows: [][]row.Value{{}}}
	switch n := node.(type) {
	case *plan.Filter:
		condition = n.Condition
	case *plan.Join:
		if isPlainJoin(n, plan.InnerJoin) && hasAtMostOneRow(n.Right) {
			condition, limit = n.Condition, n.Right
		}
	}
	if condition == nil || condition.CanFault() {
		return nil
	}
	rank := rankedRows(node.Inputs()[0])
	if rank == nil {
		return nil
	}
	count := len(node.Inputs()[0].Schema()) - 1
	bound, op := inequality(condition, func(e *expr.Expr) bool { return isCount(e, count) })
	if op == "" || !readsWithin(bound, count+1, len(node.Schema())) {
		return nil
	}
	rank.Limit, rank.Test, rank.High = limit, shift(condition, -count), op[0] == '>'
	return rank
}

// rankedRows recognises how the binder joins a count, as the last column, to each row:
// the distinct values of the rows are joined to the peers, counted, and joined back.
func rankedRows(node plan.Node) *RankFilter {
	back, ok := node.(*plan.Join)
	if !ok || !isPlainJoin(back, plan.LeftJoin) || !isCall(back.Condition, "is_not_distinct") {
		return nil
	}
	counts, ok := back.Right.(*plan.Aggregate)
	if !ok || len(counts.Keys) != 1 || len(counts.Calls) != 1 || !isCountOfRows(counts.Calls[0]) {
		return nil
	}
	pairs, ok := counts.Input.(*plan.Join)
	if !ok || !isPlainJoin(pairs, plan.InnerJoin) || pairs.Condition.CanFault() {
		return nil
	}
	value, width := back.Condition.Args[0], len(pairs.Left.Schema())
	domain, ok := pairs.Right.(*plan.Aggregate)
	if !ok || len(domain.Columns) != 1 || len(domain.Keys) != 1 || !expr.Equal(domain.Keys[0], value) || value.CanFault() ||
		!isPartOf(back.Left, domain.Input) || !isColumn(counts.Keys[0], width) || !isColumn(back.Condition.Args[1], len(back.Left.Schema())) {
		return nil
	}
	peer, op := inequality(pairs.Condition, func(e *expr.Expr) bool { return isColumn(e, width) })
	if op == "" || !readsWithin(peer, 0, width) {
		return nil
	}
	return &RankFilter{Rows: back.Left, Peers: pairs.Left, Value: value, PeerValue: peer, Op: mirrored[op]}
}

// inequality reads e as "left op right", turning it round if that makes isLeft hold. If it cannot, op is empty.
func inequality(e *expr.Expr, isLeft func(*expr.Expr) bool) (right *expr.Expr, op string) {
	switch {
	case mirrored[e.Func] == "":
	case isLeft(e.Args[0]):
		return e.Args[1], e.Func
	case isLeft(e.Args[1]):
		return e.Args[0], mirrored[e.Func]
	}
	return nil, ""
}

func isPlainJoin(n *plan.Join, kind plan.JoinKind) bool {
	return n.Kind == kind && n.AsOf == nil && !n.Lookup && n.Condition != nil
}

func isColumn(e *expr.Expr, column int) bool { return e.Kind == expr.KindColumn && e.Column == column }

func isCountOfRows(c plan.Call) bool { return c.Func == "count" && len(c.Args) == 0 && c.Filter == nil }

// isCount recognises a left-joined count, which is NULL for no rows, perhaps as a DOUBLE.
func isCount(e *expr.Expr, column int) bool {
	if e.Kind == expr.KindCast && e.Type == row.Float {
		e = e.Args[0]
	}
	return isCall(e, "coalesce") && isColumn(e.Args[0], column) && expr.Equal(e.Args[1], expr.Const(row.IntValue(0)))
}

func isPartOf(part, whole plan.Node) bool {
	if filter, ok := part.(*plan.Filter); ok && part != whole {
		return isPartOf(filter.Input, whole)
	}
	return part == whole
}

func hasAtMostOneRow(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Filter, *plan.Project:
		return hasAtMostOneRow(n.Inputs()[0])
	}
	return false
}
