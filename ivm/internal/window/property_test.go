package window_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

var seeds = flag.Int("seeds", 150, "how many cases each property test runs")

func forEachSeed(t *testing.T, test func(*testing.T, *rand.Rand)) {
	if testing.Short() {
		*seeds = min(*seeds, 15)
	}
	for seed := range *seeds {
		if !t.Run(strconv.Itoa(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(uint64(seed), 3))) }) {
			return
		}
	}
}

// churn checks a view under random changes, and then a query of the rows that are left.
func churn(t *testing.T, r *rand.Rand, node plan.Node, deletes bool) {
	view, pace := start(t, node, operator.Maintained), oneOf(r, 1, 3, 10)
	var rows []record
	for range 45 {
		switch made := randomRow(r, r.Int64N(20)*tick, device, ts, level, value); {
		case deletes && len(rows) > 0 && r.IntN(3) == 0:
			at := r.IntN(len(rows))
			view.push(-1, rows[at])
			rows = slices.Delete(rows, at, at+1)
		case deletes && r.IntN(8) == 0:
			view.push(-2, made)
			view.push(3, made)
			rows = append(rows, made)
		case len(rows) > 0 && r.IntN(5) == 0:
			made = oneOf(r, rows...)
			view.push(2, made)
			rows = append(rows, made, made)
		default:
			view.push(1, made)
			rows = append(rows, made)
		}
		if r.IntN(pace) == 0 {
			if view.require(node, rows); r.IntN(10) == 0 {
				view.restart()
			}
		}
	}
	view.require(node, rows)
	query := start(t, node, operator.Once)
	query.push(1, rows...)
	query.require(node, rows)
	if deletes {
		view.push(-1, rows...)
		view.require(node, nil)
	}
}

func TestWindowUnderChanges(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) { churn(t, r, randomWindow(r, table, randomOrder(r)), true) })
}

func TestTopKUnderChanges(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		input := oneOf(r, table, appended)
		churn(t, r, randomTopK(r, input), input == table)
	})
}

// flow checks a view of a stream against the rows that were not late.
func flow(t *testing.T, r *rand.Rand, node plan.Node) {
	view, pace := start(t, node, operator.Maintained), oneOf(r, 1, 3, 10)
	var admitted []record
	var now int64
	for range 50 {
		now += oneOf[int64](r, 0, 0, 1, 1, 1, 2, 9) * tick
		made, copies, late := randomRow(r, now-oneOf(r, 0, r.Int64N(5))*tick, device, level, value, value), oneOf(r, 1, 1, 2), view.Late
		if view.push(int64(copies), made); view.Late == late {
			admitted = append(admitted, slices.Repeat([]record{made}, copies)...)
		}
		if r.IntN(pace) == 0 {
			if view.require(node, admitted); r.IntN(10) == 0 {
				view.restart()
			}
		}
	}
	view.require(node, admitted)
}

func TestForgettingChangesNoResult(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		flow(t, r, randomWindow(r, stream(r.Int64N(4)*tick), oneOf(r, byTime, byTime, []plan.SortKey{{Column: ts}, {Column: value, Descending: true}})))
	})
}

func TestClosingPartitionsChangesNoResult(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		input := stream(r.Int64N(4) * tick)
		top, window := randomTopK(r, input), randomWindow(r, input, randomOrder(r))
		top.Partition, window.Partition = []int{device, ts}, []int{device, ts}
		flow(t, r, oneOf[plan.Node](r, top, window))
	})
}

// A window or a top-k over a window forgets by that one's floor, and gets retractions.
func TestFloorsOfTheOutputAreTrue(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		first := randomWindow(r, stream(2*tick), byTime)
		second := randomWindow(r, first, byTime)
		second.Calls = append(second.Calls, plan.WindowCall{
			Call: plan.Call{Func: "last_value", Args: []*expr.Expr{expr.Column(len(columns), first.Calls[0].Type)}, Type: first.Calls[0].Type}, Frame: randomFrame(r, byTime),
		})
		best := randomTopK(r, first)
		best.Order = slices.Insert(best.Order, 0, plan.SortKey{Column: ts, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
		reader := oneOf[plan.Node](r, second, best)
		view := start(t, reader, operator.Maintained)
		var admitted []record
		for i := range int64(30) {
			made, late := randomRow(r, (i-r.Int64N(4))*tick, value), view.Late
			if view.push(1, made); view.Late == late {
				admitted = append(admitted, made)
			}
			view.Flush(0)
		}
		view.require(reader, naive(first, admitted, false))
	})
}

func TestStateIsBoundedUnlessItSaysOtherwise(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		view := start(t, counted(randomWindow(r, stream(2*tick), byTime)), operator.Maintained)
		if grows(view.Root) {
			return
		}
		var sizes []int
		for i := range int64(300) {
			made := reading("a", i*tick, i)
			if i >= 20 && i%100 != 0 {
				made[value] = row.Value{}
			}
			if view.push(1, made); i%10 == 9 {
				view.Flush(0)
				sizes = append(sizes, len(view.state()))
			}
		}
		if early, last := sizes[9], sizes[29]; last > early*5/4 {
			t.Fatalf("the state grew from %d to %d bytes", early, last)
		}
	})
}

func grows(step *operator.Step) bool {
	return step.Grows != "" || slices.ContainsFunc(step.Inputs, grows)
}
