package window_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

const (
	device = iota
	ts
	level
	value
	arrival
)

var (
	columns = row.Schema{
		{Name: "device", Type: row.Text}, {Name: "ts", Type: row.Timestamp}, {Name: "level", Type: row.Float},
		{Name: "value", Type: row.Int}, {Name: "arrival", Type: row.Timestamp},
	}
	table    = &plan.Scan{Relation: "t", Columns: columns}
	appended = &plan.Scan{Relation: "t", Columns: columns, AppendOnly: true}
	byTime   = []plan.SortKey{{Column: ts}}
	theValue = expr.Column(value, row.Int)
)

// tick is long enough for a few rows to span months.
const tick = 3*row.Day + 7*row.Hour

func stream(lateness int64) *plan.Scan {
	return &plan.Scan{Relation: "t", Columns: columns, AppendOnly: true, Timing: &plan.Timing{EventTime: ts, Arrival: arrival, Lateness: lateness}}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func reading(name string, t, v int64) record {
	return record{row.TextValue(name), row.TimestampValue(t), row.FloatValue(0), row.IntValue(v), row.TimestampValue(math.MaxInt64)}
}

func randomRow(r *rand.Rand, t int64, nullable ...int) record {
	made := reading(oneOf(r, "a", "a", "a", "a\x00"), t, r.Int64N(5))
	made[level] = row.FloatValue(oneOf(r, -1.5, 0, 0.5, 1, 2.5, math.Inf(1), math.NaN()))
	for _, c := range nullable {
		if r.IntN(5) == 0 {
			made[c] = row.Value{}
		}
	}
	return made
}

func randomOrder(r *rand.Rand) (order []plan.SortKey) {
	for range oneOf(r, 0, 1, 1, 1, 2) {
		order = append(order, plan.SortKey{Column: r.IntN(arrival), Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
	}
	return order
}

func randomFrame(r *rand.Rand, order []plan.SortKey) plan.Frame {
	f := plan.Frame{Unit: plan.FrameUnit(r.IntN(3))}
	f.Start.Kind = oneOf(r, plan.UnboundedPreceding, plan.UnboundedPreceding, plan.Preceding, plan.Preceding, plan.CurrentRow, plan.Following)
	f.End.Kind = max(f.Start.Kind, oneOf(r, plan.Preceding, plan.CurrentRow, plan.CurrentRow, plan.Following, plan.Following, plan.UnboundedFollowing))
	if f.Unit == plan.RangeFrame && (len(order) != 1 || order[0].Column == device) {
		f.Unit = plan.GroupsFrame
	}
	for _, edge := range []*plan.FrameEdge{&f.Start, &f.End} {
		switch n := r.Int64N(4); {
		case edge.Kind != plan.Preceding && edge.Kind != plan.Following:
		case f.Unit != plan.RangeFrame || order[0].Column == value:
			edge.Offset = row.IntValue(n)
		case order[0].Column == level:
			edge.Offset = row.FloatValue(float64(n) / 2)
		default:
			edge.Offset = row.IntervalValue(row.Span{Months: oneOf[int32](r, 0, 0, 0, 1), Micros: n * tick})
		}
	}
	return f
}

func randomCall(r *rand.Rand, order []plan.SortKey) plan.WindowCall {
	name := oneOf(r, "row_number", "rank", "dense_rank", oneOf(r, "percent_rank", "cume_dist", "ntile"), "lag", "lead",
		"first_value", "last_value", "nth_value", "count", "sum", "avg", "min", "max")
	call := plan.WindowCall{Call: plan.Call{Func: name, Type: row.Int}, N: 1 + r.Int64N(3), Frame: randomFrame(r, order)}
	arg := oneOf(r, theValue, must(expr.Call("*", theValue, expr.Const(row.IntValue(-2)))))
	switch name {
	case "lag", "lead":
		call.Args = []*expr.Expr{arg, oneOf(r, theValue, expr.Const(row.IntValue(-1)))}
		call.N, call.IgnoreNulls = oneOf[int64](r, 1, 1, 2, 3, 0, -1), r.IntN(2) == 0
	case "first_value", "last_value", "nth_value":
		call.Args, call.IgnoreNulls = []*expr.Expr{arg}, r.IntN(2) == 0
	case "count", "sum", "avg", "min", "max":
		if name != "count" || r.IntN(2) == 0 {
			call.Args, call.Distinct = []*expr.Expr{arg}, r.IntN(5) == 0
		}
		call.Filter = oneOf(r, nil, nil, must(expr.Call("<", expr.Column(level, row.Float), expr.Const(row.FloatValue(2)))))
	}
	if name == "avg" || name == "percent_rank" || name == "cume_dist" {
		call.Type = row.Float
	}
	return call
}

func randomWindow(r *rand.Rand, input plan.Node, order []plan.SortKey) *plan.Window {
	n := &plan.Window{Input: input, Partition: oneOf(r, nil, []int{device}), Order: order}
	for range oneOf(r, 1, 1, 2, 3) {
		n.Calls = append(n.Calls, randomCall(r, order))
	}
	return n
}

func randomTopK(r *rand.Rand, input plan.Node) *plan.TopK {
	return &plan.TopK{
		Input: input, Partition: oneOf(r, nil, []int{device}, []int{level, device}), Order: randomOrder(r),
		Offset: oneOf[int64](r, 0, 0, 1, 4), Limit: oneOf[int64](r, 0, 1, 1, 3, 7, plan.NoLimit, math.MaxInt64),
	}
}

// run is a graph and the sum of what it has sent.
type run struct {
	testing.TB
	*operator.Graph
	node plan.Node
	mode operator.Mode
	sum  map[string]int64
	sent int
}

func start(t testing.TB, node plan.Node, mode operator.Mode) *run {
	r := &run{TB: t, node: node, mode: mode, sum: map[string]int64{}}
	r.Graph = must(operator.New(node, mode, r.take))
	return r
}

func (r *run) take(b *row.Batch) {
	for i, weight := range b.Weights {
		if r.sent++; weight < 0 && r.mode == operator.Once {
			r.Fatal("a query sent a retraction")
		}
		key := fmt.Sprintf("%q", b.Row(i, nil))
		if r.sum[key] += weight; r.sum[key] == 0 {
			delete(r.sum, key)
		}
	}
}

func (r *run) push(weight int64, rows ...record) {
	b := row.NewBatch(columns)
	for _, values := range rows {
		b.AppendRow(values, weight)
	}
	r.Push("t", b)
}

func (r *run) state() []byte {
	var state bytes.Buffer
	to := saved.NewWriter(&state)
	r.Save(to)
	must(0, to.Close())
	return state.Bytes()
}

func (r *run) restart() {
	from := saved.NewReader(bytes.NewReader(r.state()))
	r.Graph = must(operator.New(r.node, r.mode, r.take))
	if r.Load(from); from.Close() != nil {
		r.Fatal(from.Err())
	}
}

// require flushes, and compares all that was sent with the plain evaluator's answer for rows.
func (r *run) require(node plan.Node, rows []record) {
	r.Helper()
	r.Flush(0)
	answer := naive(node, rows, r.mode == operator.Once)
	want := map[string]int64{}
	for _, values := range answer {
		want[fmt.Sprintf("%q", values)]++
	}
	if got, cause := r.Faults.Summary(); got != 0 {
		r.Fatalf("%d faults: %s", got, cause)
	}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(r.sum)) {
		if r.sum[key] != want[key] {
			r.Fatalf("%+v\nsent %s %d times, want %d", node, key, r.sum[key], want[key])
		}
	}
}

// own is the operator's step, under that of the view's result.
func (r *run) own() *operator.Step { return r.Root.Inputs[0] }

// counted keeps the view's result small, so that the state is that of node alone.
func counted(node plan.Node) plan.Node {
	total := &plan.Aggregate{Input: node}
	for c, column := range node.Schema() {
		total.Calls = append(total.Calls, plan.Call{Func: "count", Args: []*expr.Expr{expr.Column(c, column.Type)}, Type: row.Int})
		total.Columns = append(total.Columns, row.Column{Type: row.Int})
	}
	return total
}
