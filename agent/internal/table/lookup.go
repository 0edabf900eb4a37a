package table

import (
	"iter"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// RowsFor is Rows, but only the one row that matters if a plan reads the table
// in one place, under a filter that fixes its whole primary key.
func (t *Table) RowsFor(root plan.Node, needs []bool) iter.Seq[*row.Batch] {
	var readers []plan.Node
	plan.Walk(root, func(n plan.Node) {
		for _, input := range n.Inputs() {
			if scan, ok := input.(*plan.Scan); ok && strings.EqualFold(scan.Relation, t.def.Name) {
				readers = append(readers, n)
			}
		}
	})
	if len(readers) != 1 || len(t.def.Key) == 0 {
		return t.Rows(needs)
	}
	key := make([]row.Value, len(t.def.Key))
	if filter, ok := readers[0].(*plan.Filter); ok {
		t.findKey(filter.Condition, key)
	}
	if slices.ContainsFunc(key, row.Value.IsNull) {
		return t.Rows(needs)
	}
	return t.RowWithKey(key, needs)
}

// findKey fills in each part of the key that a condition equates with a constant.
func (t *Table) findKey(condition *expr.Expr, key []row.Value) {
	for i, arg := range condition.Args {
		if condition.Func == "and" {
			t.findKey(arg, key)
		} else if condition.Func == "=" && arg.Kind == expr.KindColumn {
			other := condition.Args[1-i]
			if part := slices.Index(t.def.Key, arg.Column); part >= 0 && other.Kind == expr.KindConst && other.Type == arg.Type {
				key[part] = other.Value
			}
		}
	}
}
