package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// windowsAndQualify computes every window function of a block, before anything removes a row, and then applies QUALIFY.
func (s *stage) windowsAndQualify(outputs, qualify []*expr.Expr) {
	var calls []*expr.Expr
	uses := 0
	for _, e := range slices.Concat(outputs, qualify) {
		visit(e, func(e *expr.Expr) {
			if e.Func != windowValue {
				return
			}
			if uses++; indexOf(calls, e) < 0 {
				calls = append(calls, e)
				s.limitCount(s.at, len(calls), "window functions")
			}
		})
	}
	if uses == 1 {
		if first, rest := separate(qualify, s.keepFirst); first != nil {
			calls, qualify = nil, rest
		}
	}
	for len(calls) > 0 {
		var alike []*expr.Expr
		first := calls[0]
		alike, calls = separate(calls, func(e *expr.Expr) bool { return s.sameWindow(first, e) })
		s.addWindow(alike)
	}
	s.where(each(qualify, func(condition *expr.Expr) *expr.Expr {
		return rewrite(condition, func(e *expr.Expr) *expr.Expr {
			if e.Func == windowValue {
				return s.resolve(e)
			}
			return nil
		})
	}))
}

func (s *stage) sameWindow(a, b *expr.Expr) bool {
	x, y := s.windows[a.Column], s.windows[b.Column]
	return x.partition == y.partition && slices.Equal(x.order, y.order) && slices.EqualFunc(a.Args[:x.keys()], b.Args[:y.keys()], expr.Equal)
}

// windowKeys returns the columns by which a window function partitions and sorts.
func (s *stage) windowKeys(e *expr.Expr) (partition []int, order []plan.SortKey) {
	w := s.windows[e.Column]
	columns := s.materialize(each(e.Args[:w.keys()], s.resolve))
	order = slices.Clone(w.order)
	for i := range order {
		order[i].Column = columns[w.partition+i]
	}
	return columns[:w.partition], order
}

// addWindow computes calls that share their partition and order.
func (s *stage) addWindow(calls []*expr.Expr) {
	node := &plan.Window{}
	node.Partition, node.Order = s.windowKeys(calls[0])
	for _, e := range calls {
		w := s.windows[e.Column]
		call, args := w.call, each(e.Args[w.keys():], s.resolve)
		if call.Args = args[:len(call.Args)]; w.filtered {
			call.Filter = args[len(call.Args)]
		}
		node.Calls = append(node.Calls, call)
	}
	node.Input, s.node = s.node, node
	for i, e := range calls {
		s.remember(e, expr.Column(widthOf(node.Input)+i, e.Type))
	}
}

// keepFirst applies a condition such as row_number() OVER (...) <= 3 as a TopK, which need not number the rows.
func (s *stage) keepFirst(condition *expr.Expr) bool {
	op := condition.Func
	if mirrored[op] == "" {
		return false
	}
	number, limit := condition.Args[0], condition.Args[1]
	if limit.Func == windowValue {
		number, op, limit = limit, mirrored[op], number
	}
	if number.Func != windowValue || s.windows[number.Column].call.Func != "row_number" ||
		limit.Kind != expr.KindConst || limit.Value.I < 1 || op[0] == '>' {
		return false
	}
	top := &plan.TopK{Limit: limit.Value.I}
	switch op {
	case "<":
		top.Limit--
	case "=":
		top.Offset, top.Limit = top.Limit-1, 1
	}
	top.Partition, top.Order = s.windowKeys(number)
	top.Input, s.node = s.node, top
	return true
}
