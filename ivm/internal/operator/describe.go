package operator

import (
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Describe spells out all that a node's state depends on, and returns the same
// for each of its columns. A scanned column counts by name and type, and only if
// it is read, so a stream may gain or reorder columns without a rebuild.
func Describe(node plan.Node) (text string, columns []string) {
	var input []string
	for _, n := range node.Inputs() {
		below, belowColumns := Describe(n)
		text, input = text+"("+below+")", append(input, belowColumns...)
	}
	switch n := node.(type) {
	case *plan.Scan:
		for _, c := range n.Columns {
			columns = append(columns, fmt.Sprintf("%q:%d", strings.ToLower(c.Name), c.Type))
		}
		return fmt.Sprintf("scan %q %t", strings.ToLower(n.Relation), n.AppendOnly), columns
	case *plan.Filter:
		return text + "filter " + describeExprs(input, n.Condition), input
	case *plan.Values:
		text += "values"
		for _, r := range n.Rows {
			text += fmt.Sprintf(" %x", row.AppendValues(nil, r))
		}
	case *plan.Project:
		text += "project " + describeExprs(input, n.Exprs...)
	case *plan.Aggregate:
		text += "aggregate " + describeExprs(input, n.Keys...)
		for _, call := range n.Calls {
			text += " " + call.Func + describeExprs(input, call.Args...)
		}
	}
	for i, c := range node.Schema() {
		columns = append(columns, fmt.Sprintf("#%d:%d", i, c.Type))
	}
	return text, columns
}

func describeExprs(columns []string, exprs ...*expr.Expr) string {
	parts := make([]string, len(exprs))
	for i, e := range exprs {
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
