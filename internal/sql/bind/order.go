package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

func (b *binder) orderBy(s *selection, items []syntax.OrderItem) []plan.SortKey {
	var keys []plan.SortKey
	for _, item := range items {
		key := plan.SortKey{Descending: item.Descending, NullsFirst: item.NullsFirst}
		if !isStar(item.Expr) {
			key.Column = b.sortColumn(s, item.Expr, "ORDER BY")
			keys = append(keys, key)
			b.limitCount(item.Expr, len(keys), "sort keys")
			continue
		}
		for key.Column = range s.width {
			keys = append(keys, key)
		}
	}
	return keys
}

// sortColumn returns the output to sort by. Here a bare alias beats a column of the same name.
func (b *binder) sortColumn(s *selection, e syntax.Expr, clauseName string) int {
	if index := b.ordinal(e, clauseName, s.width); index >= 0 {
		return index
	}
	switch e := e.(type) {
	case *syntax.Literal:
		b.failHint(e, "write a column's name without single quotes, or its position", "%s a constant has no effect", clauseName)
	case *syntax.ColumnRef:
		if alias := s.alias(e); alias != nil {
			return s.outputFor(e.Pos, b.typed(e, alias))
		}
		named := slices.IndexFunc(s.outputs[:s.width], func(o output) bool { return strings.EqualFold(o.name, e.Column.Text) })
		if named >= 0 && e.Table.Text == "" {
			return named
		}
	}
	return s.outputFor(e.At(), b.typed(e, b.whole(s.late(clauseName), e)))
}

// outputFor returns the index of the output that computes e, adding one if need be.
func (s *selection) outputFor(at syntax.Pos, e *expr.Expr) int {
	index := slices.IndexFunc(s.outputs, func(o output) bool { return expr.Equal(o.expr, e) })
	if index < 0 {
		index, s.outputs = len(s.outputs), append(s.outputs, output{Pos: at, expr: e})
	}
	return index
}

// inheritOrder keeps a subquery's order through a plain SELECT, as DuckDB does.
func (s *selection) inheritOrder(inner []plan.SortKey) []plan.SortKey {
	keys := slices.Clone(inner)
	for i, key := range inner {
		keys[i].Column = s.outputFor(0, s.column(key.Column))
	}
	return keys
}

// ordinal returns the index of the column that a whole number stands for, or -1 if e is not one.
func (b *binder) ordinal(e syntax.Expr, clauseName string, width int) int {
	l, ok := e.(*syntax.Literal)
	if !ok || l.Kind != syntax.NumberLiteral || strings.ContainsAny(l.Text, ".eE") {
		return -1
	}
	position, err := strconv.Atoi(l.Text)
	if err != nil || position < 1 || position > width {
		b.fail(e, "%s %s is not a column: the positions are 1 to %d", clauseName, l.Text, width)
	}
	return position - 1
}

// rowCount evaluates LIMIT or OFFSET. NULL is the same as none.
func (b *binder) rowCount(e syntax.Expr, clauseName string, absent int64) int64 {
	if e == nil {
		return absent
	}
	count := b.constant(e, row.Int, clauseName)
	if count.IsNull() {
		return absent
	}
	if count.I < 0 {
		b.fail(e, "%s cannot be negative", clauseName)
	}
	return count.I
}
