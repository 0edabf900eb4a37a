package operator

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
)

// Describe digests all that a node's state depends on, and returns the same
// for each of its columns. A scanned column counts by name and type, and only if
// it is read, so a stream may gain or reorder columns without a rebuild.
func Describe(root plan.Node) (text string, columns []string) {
	type description struct {
		text    string
		columns []string
	}
	described := map[plan.Node]description{}
	plan.Walk(root, func(node plan.Node) {
		var below string
		var input []string
		for i, n := range node.Inputs() {
			below += "(" + described[n].text + ")"
			for _, column := range described[n].columns {
				input = append(input, fmt.Sprint(i, ".", column))
			}
		}
		own, columns := describeOperator(node, input)
		// Which nodes are shared decides what is saved, so each node's number counts too.
		digest := sha256.Sum256(fmt.Append(nil, len(described), below, own))
		described[node] = description{fmt.Sprintf("%x", digest[:16]), columns}
	})
	return described[root].text, described[root].columns
}

func describeOperator(node plan.Node, input []string) (text string, columns []string) {
	switch n := node.(type) {
	case *plan.Scan:
		for _, c := range n.Columns {
			columns = append(columns, fmt.Sprintf("%q:%d", strings.ToLower(c.Name), c.Type))
		}
		text = fmt.Sprintf("scan %q %t", strings.ToLower(n.Relation), n.AppendOnly)
		if t := n.Timing; t != nil && t.Lateness != plan.NoLimit {
			text += fmt.Sprint(" ", columns[t.EventTime], t.Lateness)
		}
		return text, columns
	case *plan.Filter:
		return "filter " + describeExprs(input, n.Condition), input
	case *plan.Values:
		text = "values"
		for _, r := range n.Rows {
			text += fmt.Sprintf(" %x", row.AppendValues(nil, r))
		}
	case *plan.Project:
		text = "project " + describeExprs(input, n.Exprs...)
	case *plan.Aggregate:
		text = "aggregate " + describeExprs(input, n.Keys...)
		for _, call := range n.Calls {
			text += describeCall(input, call)
		}
	case *plan.Join:
		text = fmt.Sprint("join ", n.Kind, n.Lookup, input, describeExprs(input, n.Condition, n.AsOf))
	case *rewrite.MultiJoin:
		text = describeMultiJoin(n, input)
	case *rewrite.RankFilter:
		text = describeRankFilter(n, input)
	case *rewrite.ViewTree:
		text = describeViewTree(n, input)
	case *plan.Repeat:
		text = fmt.Sprint("repeat ", n.Count, input)
	case *plan.TopK:
		text = fmt.Sprint("top ", n.Partition, n.Order, n.Offset, n.Limit, input)
	case *plan.Window:
		text = fmt.Sprint("window ", n.Partition, n.Order, input)
		for _, call := range n.Calls {
			text += fmt.Sprint(describeCall(input, call.Call), call.N, call.IgnoreNulls, call.Frame)
		}
	case *plan.Rolling:
		text = fmt.Sprint("rolling ", input, describeExprs(input, n.Value), n.Op, describeExprs([]string{"now"}, n.Bound))
	case *plan.Retain:
		return "retain " + input[n.Column], input
	default:
		text = fmt.Sprintf("%T %v", node, input)
	}
	for i, c := range node.Schema() {
		columns = append(columns, fmt.Sprintf("#%d:%d", i, c.Type))
	}
	return text, columns
}

func describeCall(columns []string, call plan.Call) string {
	return fmt.Sprintf(" %s%s %t %s %x", call.Func, describeExprs(columns, call.Args...), call.Distinct,
		describeExprs(columns, call.Filter), row.AppendValues(nil, call.Params))
}

func describeExprs(columns []string, exprs ...*expr.Expr) string {
	parts := make([]string, len(exprs))
	for i, e := range exprs {
		if e == nil {
			continue
		}
		switch e.Kind {
		case expr.KindColumn:
			parts[i] = columns[e.Column]
		case expr.KindConst:
			parts[i] = fmt.Sprintf("%x:%d", row.AppendValue(nil, e.Value), e.Type)
		default:
			parts[i] = fmt.Sprintf("%d %q %t%s:%d", e.Kind, e.Func, e.Try, describeExprs(columns, e.Args...), e.Type)
		}
	}
	return "(" + strings.Join(parts, ",") + ")"
}
