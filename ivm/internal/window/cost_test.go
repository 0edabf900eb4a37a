package window_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

var (
	running  = plan.Frame{End: plan.FrameEdge{Kind: plan.CurrentRow}}
	lastFive = plan.Frame{Unit: plan.RowsFrame, Start: plan.FrameEdge{Kind: plan.Preceding, Offset: row.IntValue(4)}, End: running.End}
	lastTen  = plan.Frame{Start: plan.FrameEdge{Kind: plan.Preceding, Offset: row.IntervalValue(row.Span{Micros: 10})}, End: running.End}
	whole    = plan.Frame{End: plan.FrameEdge{Kind: plan.UnboundedFollowing}}
)

func over(input plan.Node, name string, frame plan.Frame) *plan.Window {
	call := plan.WindowCall{Call: plan.Call{Func: name, Args: []*expr.Expr{theValue}, Type: row.Int}, N: 1, Frame: frame}
	return &plan.Window{Input: input, Partition: []int{device}, Order: byTime, Calls: []plan.WindowCall{call}}
}

func top(input plan.Node, offset, limit int64) *plan.TopK {
	return &plan.TopK{Input: input, Partition: []int{device}, Order: []plan.SortKey{{Column: ts, Descending: true}}, Offset: offset, Limit: limit}
}

// loaded has a row at each even time below 2n.
func loaded(t testing.TB, node plan.Node, n int64) *run {
	view := start(t, counted(node), operator.Maintained)
	for i := range n {
		view.push(1, reading("a", 2*i, i))
	}
	view.Flush(0)
	return view
}

// updates gives each operator the place, as a share of its rows, where a change must be cheap.
var updates = []struct {
	name  string
	node  plan.Node
	place float64
}{
	{"top", top(table, 0, 10), 1},
	{"top with offset", top(table, 100, 100), 1},
	{"lag", over(table, "lag", running), 0.5},
	{"lead", over(table, "lead", running), 0.5},
	{"moving sum", over(table, "sum", lastFive), 0.5},
	{"moving max", over(table, "max", lastTen), 0.5},
	{"running sum", over(table, "sum", running), 1},
	{"running max", over(table, "max", running), 1},
	{"row_number", over(table, "row_number", running), 1},
	{"dense_rank", over(table, "dense_rank", running), 1},
}

func (r *run) insertAndDelete(t int64) {
	for _, weight := range []int64{1, -1} {
		r.push(weight, reading("a", t|1, 1<<40))
		r.Flush(0)
	}
}

func TestLookupsAreFlat(t *testing.T) {
	for _, u := range updates {
		var costs []int64
		for _, n := range []int64{500, 5000} {
			view := loaded(t, u.node, n)
			if view.Lookups > 10*n {
				t.Errorf("%s: loading %d rows took %d look-ups", u.name, n, view.Lookups)
			}
			view.Lookups = 0
			view.insertAndDelete(int64(u.place * float64(2*n)))
			costs = append(costs, view.Lookups)
		}
		if costs[0] != costs[1] || costs[0] == 0 || costs[0] > 100 {
			t.Errorf("%s: an update took %v look-ups", u.name, costs)
		}
	}
}

func BenchmarkUpdate(b *testing.B) {
	for _, u := range updates {
		for _, n := range []int64{10_000, 1_000_000} {
			b.Run(fmt.Sprint(u.name, "/", n), func(b *testing.B) {
				view := loaded(b, u.node, n)
				for b.Loop() {
					view.insertAndDelete(int64(u.place * float64(2*n)))
				}
			})
		}
	}
}

func TestWhatIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		node plan.Node
		rows int
	}{
		"latest reading":        {top(stream(10), 0, 1), 1},
		"latest change":         {top(over(stream(10), "lag", running), 0, 1), 2 * (11 + 1)},
		"lag":                   {over(stream(10), "lag", running), 11 + 1},
		"five rows":             {over(stream(10), "sum", lastFive), 11 + 4},
		"ten microseconds":      {over(stream(10), "sum", lastTen), 11 + 10},
		"running sum":           {over(stream(10), "sum", running), 11 + 1},
		"a row for each moment": {&plan.TopK{Input: stream(10), Partition: []int{device, ts}, Limit: 1}, 11},
	} {
		view := start(t, counted(c.node), operator.Maintained)
		for i := range int64(200) {
			made := reading("a", i, i)
			made[arrival] = row.TimestampValue(math.MaxInt64 - 0x0101)
			view.push(1, made)
			view.Flush(0)
		}
		// Each saved row has that arrival once.
		if kept := strings.Count(string(view.state()), "\xff\xff\xfe\xfe"); kept != c.rows || grows(view.Root) {
			t.Errorf("%s keeps %d rows, want %d; warns: %t", name, kept, c.rows, grows(view.Root))
		}
	}
}

func TestASilentDeviceLeavesATimeFrame(t *testing.T) {
	view := start(t, counted(over(stream(10), "sum", lastTen)), operator.Maintained)
	view.push(1, reading("silent", 0, 1), reading("silent", 5, 1))
	for i := range int64(27) {
		if view.Flush(0); !strings.Contains(string(view.state()), "silent") {
			t.Fatalf("it was forgotten at %d", i)
		}
		view.push(1, reading("a", i, 1))
	}
	if view.Flush(0); strings.Contains(string(view.state()), "silent") {
		t.Error("it is still kept")
	}
}

func TestGrowthIsAnnounced(t *testing.T) {
	for remedy, node := range map[string]plan.Node{
		"bounded frame": over(stream(10), "sum", whole),
		"lateness":      over(stream(plan.NoLimit), "lag", running),
		"rolling WHERE": top(over(stream(10), "lead", running), 0, 1),
	} {
		if got := start(t, node, operator.Maintained).own().Grows; !strings.Contains(got, remedy) {
			t.Errorf("the warning is %q, want one that suggests %q", got, remedy)
		}
	}
}

func TestAFailedAggregateIsARetractableFault(t *testing.T) {
	node := over(table, "sum", running)
	view, small, large := start(t, node, operator.Maintained), []record{reading("a", 1, 1), reading("a", 3, 1)}, reading("a", 2, math.MaxInt64)
	view.push(1, append(small, large)...)
	view.Flush(0)
	if faults, cause := view.Faults.Summary(); faults != 2 || len(view.sum) != 1 {
		t.Fatalf("%d rows and %d faults (%s), want 1 and 2", len(view.sum), faults, cause)
	}
	view.restart()
	view.push(-1, large)
	view.require(node, small)
}
