package window_test

import (
	"math"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// The plain evaluator sorts everything and tests each row against each frame. It shares no code with the operators.

type record = []row.Value

func compareBy(a, b record, order []plan.SortKey) int {
	for _, by := range order {
		x, y := a[by.Column], b[by.Column]
		c := row.Compare(x, y)
		if hasNull := x.IsNull() || y.IsNull(); hasNull && by.NullsFirst || !hasNull && by.Descending {
			c = -c
		}
		if c != 0 {
			return c
		}
	}
	return 0
}

// sortedPartitions breaks ties by the whole row, unless it is to keep the input's order.
func sortedPartitions(rows []record, partition []int, order []plan.SortKey, inputOrder bool) (parts [][]record) {
	var per []plan.SortKey
	for _, c := range partition {
		per = append(per, plan.SortKey{Column: c})
	}
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b record) int {
		if c := compareBy(a, b, slices.Concat(per, order)); c != 0 || inputOrder {
			return c
		}
		return slices.CompareFunc(a, b, row.Compare)
	})
	for i, r := range rows {
		if i == 0 || compareBy(rows[i-1], r, per) != 0 {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], r)
	}
	return parts
}

// naive returns a TopK's or a Window's rows.
func naive(node plan.Node, rows []record, once bool) (out []record) {
	if n, ok := node.(*plan.TopK); ok {
		for _, part := range sortedPartitions(rows, n.Partition, n.Order, once && len(n.Order) == 0) {
			for i, r := range part {
				if int64(i) >= n.Offset && (n.Limit == plan.NoLimit || int64(i)-n.Offset < n.Limit) {
					out = append(out, r)
				}
			}
		}
		return out
	}
	n := node.(*plan.Window)
	for _, part := range sortedPartitions(rows, n.Partition, n.Order, once && len(n.Order) == 0) {
		p := naivePartition{part, n.Order, make([]int64, len(part))}
		for i := 1; i < len(part); i++ {
			p.groups[i] = p.groups[i-1] + int64(min(compareBy(part[i], part[i-1], n.Order), 1))
		}
		for i, r := range part {
			r = slices.Clone(r)
			for _, call := range n.Calls {
				r = append(r, p.result(call, i))
			}
			out = append(out, r)
		}
	}
	return out
}

type naivePartition struct {
	rows   []record
	order  []plan.SortKey
	groups []int64
}

func evaluate(e *expr.Expr, r record) row.Value {
	switch e.Kind {
	case expr.KindConst:
		return e.Value
	case expr.KindColumn:
		return r[e.Column]
	}
	var args record
	for _, arg := range e.Args {
		args = append(args, evaluate(arg, r))
	}
	return must(expr.Apply(e, args))
}

func (p naivePartition) result(call plan.WindowCall, i int) row.Value {
	n, rank := len(p.rows), slices.Index(p.groups, p.groups[i])
	switch call.Func {
	case "row_number":
		return row.IntValue(int64(i + 1))
	case "rank":
		return row.IntValue(int64(rank + 1))
	case "dense_rank":
		return row.IntValue(p.groups[i] + 1)
	case "percent_rank":
		return row.FloatValue(float64(rank) / math.Max(float64(n-1), 1))
	case "cume_dist":
		through, _ := slices.BinarySearch(p.groups, p.groups[i]+1)
		return row.FloatValue(float64(through) / float64(n))
	case "ntile":
		var dealt []int64
		for j := range n {
			dealt = append(dealt, int64(j)%call.N+1)
		}
		slices.Sort(dealt)
		return row.IntValue(dealt[i])
	case "lag", "lead":
		return p.neighbour(call, i)
	}
	var values record
	for j, r := range p.rows {
		if p.beyond(call.Frame.Unit, call.Frame.Start, i, j, -1) >= 0 && p.beyond(call.Frame.Unit, call.Frame.End, i, j, 1) <= 0 &&
			(call.Filter == nil || evaluate(call.Filter, r).True()) {
			if values = append(values, row.IntValue(1)); len(call.Args) > 0 {
				values[len(values)-1] = evaluate(call.Args[0], r)
			}
		}
	}
	return fold(call, values)
}

func (p naivePartition) neighbour(call plan.WindowCall, i int) row.Value {
	step, left, j := 1, max(call.N, -call.N), i
	if (call.Func == "lag") == (call.N > 0) {
		step = -1
	}
	for left > 0 {
		if j += step; j < 0 || j >= len(p.rows) {
			return evaluate(call.Args[1], p.rows[i])
		}
		if !call.IgnoreNulls || !evaluate(call.Args[0], p.rows[j]).IsNull() {
			left--
		}
	}
	return evaluate(call.Args[0], p.rows[j])
}

// beyond compares row j with an edge of row i's frame.
func (p naivePartition) beyond(unit plan.FrameUnit, edge plan.FrameEdge, i, j, side int) int64 {
	sign := int64(edge.Kind) - int64(plan.CurrentRow)
	switch {
	case sign*sign == 4:
		return int64(-side)
	case unit == plan.RowsFrame:
		return int64(j-i) - sign*edge.Offset.I
	case unit == plan.GroupsFrame || sign == 0:
		return p.groups[j] - p.groups[i] - sign*edge.Offset.I
	}
	if p.order[0].Descending {
		sign = -sign
	}
	moved := slices.Clone(p.rows[i])
	switch v := &moved[p.order[0].Column]; v.Type {
	case row.Int:
		v.I += sign * edge.Offset.I
	case row.Float:
		*v = row.FloatValue(v.Float() + float64(sign)*edge.Offset.Float())
	case row.Timestamp:
		// Subtraction undoes addition: the months go last.
		span := edge.Offset.Span()
		t := time.UnixMicro(v.I + min(sign, 0)*span.Micros).UTC()
		later := t.AddDate(0, int(sign)*int(span.Months), 0)
		if later.Day() != t.Day() {
			later = later.AddDate(0, 0, -later.Day())
		}
		v.I = later.UnixMicro() + max(sign, 0)*span.Micros
	}
	return int64(compareBy(p.rows[j], moved, p.order))
}

func fold(call plan.WindowCall, values record) row.Value {
	picks := call.Func == "first_value" || call.Func == "last_value" || call.Func == "nth_value"
	if !picks || call.IgnoreNulls {
		values = slices.DeleteFunc(values, row.Value.IsNull)
	}
	if !picks {
		slices.SortFunc(values, row.Compare)
	}
	if call.Distinct {
		values = slices.Compact(values)
	}
	var sum int64
	for _, v := range values {
		sum += v.I
	}
	switch {
	case call.Func == "count":
		return row.IntValue(int64(len(values)))
	case len(values) == 0 || call.Func == "nth_value" && int(call.N) > len(values):
		return row.Value{}
	case call.Func == "sum":
		return row.IntValue(sum)
	case call.Func == "avg":
		return row.FloatValue(float64(sum) / float64(len(values)))
	case call.Func == "nth_value":
		return values[call.N-1]
	case call.Func == "last_value" || call.Func == "max":
		return values[len(values)-1]
	}
	return values[0]
}
