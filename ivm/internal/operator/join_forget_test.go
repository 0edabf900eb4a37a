package operator_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

const joinLateness = 3 * row.Second

func joinBand(leftTime, rightTime *expr.Expr) *expr.Expr {
	return joinCall("and", joinCall(">=", rightTime, joinCall("-", leftTime, joinSeconds(4))), joinCall("<=", rightTime, leftTime))
}

// forgettingJoins lists joins of streams whose state is bounded.
func forgettingJoins(lateness int64) (joins []*plan.Join) {
	l, r := joinStream("l", lateness), joinStream("r", lateness)
	lt, rt, sameKey := ofLeft(joinTS), ofRight(joinTS), joinCall("=", ofLeft(joinK), ofRight(joinK))
	band := joinCall("and", sameKey, joinBand(lt, rt))
	for _, kind := range joinKinds {
		for _, condition := range []*expr.Expr{
			band,
			joinCall("and", joinCall("=", lt, rt), joinCall("<", ofLeft(joinN), ofRight(joinN))),
			joinCall("=", joinCall("time_bucket", joinSeconds(2), lt), joinCall("time_bucket", joinSeconds(2), rt)),
			joinCall("and", joinCall(">", rt, lt), joinCall("<", joinCall("-", rt, lt), joinSeconds(3))),
		} {
			joins = append(joins, &plan.Join{Kind: kind, Left: l, Right: r, Condition: condition})
		}
		// An anti join retracts, so its reader needs its floor for two reasons.
		unanswered := &plan.Join{Kind: plan.AntiJoin, Left: l, Right: r, Condition: joinCall("and", band, joinCall("=", ofLeft(joinN), ofRight(joinN)))}
		joins = append(joins, &plan.Join{Kind: kind, Left: l, Right: l, Condition: band}, &plan.Join{Kind: kind, Left: unanswered, Right: r, Condition: band})
		for _, op := range []string{"<", "<=", ">", ">="} {
			if kind <= plan.LeftJoin {
				joins = append(joins,
					&plan.Join{Kind: kind, Left: l, Right: r, Condition: sameKey, AsOf: joinCall(op, lt, rt)},
					&plan.Join{Kind: kind, Left: unanswered, Right: unanswered, Condition: sameKey, AsOf: joinCall(op, lt, rt)})
			}
		}
	}
	return joins
}

// joinCounted makes a view of a join that keeps nothing of its own.
func joinCounted(n plan.Node, sum ...*expr.Expr) plan.Node {
	a := &plan.Aggregate{Input: n, Calls: []plan.Call{{Func: "count", Type: row.Int}}, Columns: row.Schema{{Type: row.Int}}}
	for _, e := range sum {
		a.Calls, a.Columns = append(a.Calls, plan.Call{Func: "sum", Args: []*expr.Expr{e}, Type: e.Type}), append(a.Columns, row.Column{Type: e.Type})
	}
	return a
}

// feedJoinStreams pushes a row a second to each stream, out of order, and returns those that are not too late.
func feedJoinStreams(t *testing.T, v *joinView, from, to int64) map[string][]joinRow {
	rng, admitted, newest := rand.New(rand.NewPCG(3, uint64(from))), map[string][]joinRow{}, map[string]int64{}
	for second := from; second < to; second++ {
		for _, name := range []string{"l", "r"} {
			r, ts := randomJoinRow(rng), (10+second-rng.Int64N(6))*row.Second
			r.values[joinTS] = row.TimestampValue(ts)
			if v.Push(name, joinBatch(joinSchema, r)); ts >= newest[name]-joinLateness {
				admitted[name], newest[name] = append(admitted[name], r), max(newest[name], ts)
			}
			if rng.IntN(3) == 0 {
				if v.Flush(0); rng.IntN(40) == 0 {
					reloadJoin(t, v)
				}
			}
		}
	}
	v.Flush(0)
	return admitted
}

func TestJoinForgetsWithoutChangingItsResult(t *testing.T) {
	for i, n := range forgettingJoins(joinLateness) {
		v := newJoinView(t, n)
		admitted := feedJoinStreams(t, v, int64(i), int64(i)+60)
		requireJoinRows(t, joinName(n), joinViewRows(v), (&joinOracle{tables: admitted}).eval(n))

		v = newJoinView(t, joinCounted(n))
		if growth := joinGrowth(v.Root); len(growth) > 0 {
			t.Errorf("%s: %v", joinName(n), growth)
		}
		if feedJoinStreams(t, v, 0, 500); len(savedJoin(t, v)) > 3000 || v.Bytes() > 30_000 {
			t.Errorf("%s: holds %d bytes, and saves %d", joinName(n), v.Bytes(), len(savedJoin(t, v)))
		}
	}
}

// The middle join forgets pairs by their first time, and the last one relies on their second.
func TestJoinPassesOnTheFloorOfEachTime(t *testing.T) {
	l, r, width := joinStream("l", joinLateness), joinStream("r", joinLateness), len(joinSchema)
	time := func(part int) *expr.Expr { return expr.Column(part*width+joinTS, row.Timestamp) }
	pairs := &plan.Join{Left: l, Right: r, Condition: joinBand(time(0), time(1))}
	triples := &plan.Join{Left: pairs, Right: r, Condition: joinCall("=", time(0), time(2))}
	n := &plan.Join{Left: triples, Right: l, Condition: joinCall("=", time(1), time(3))}
	v := newJoinView(t, n)
	admitted := feedJoinStreams(t, v, 0, 60)
	requireJoinRows(t, joinName(n), joinViewRows(v), (&joinOracle{tables: admitted}).eval(n))

	v = newJoinView(t, joinCounted(n))
	if feedJoinStreams(t, v, 0, 2000); len(joinGrowth(v.Root)) > 0 || len(savedJoin(t, v)) > 3000 {
		t.Errorf("saves %d bytes: %v", len(savedJoin(t, v)), joinGrowth(v.Root))
	}
}

func TestJoinBoundedOneWayStaysExact(t *testing.T) {
	for _, kind := range joinKinds {
		for _, op := range []string{"<", ">="} {
			n := &plan.Join{Kind: kind, Left: joinStream("l", joinLateness), Right: joinStream("r", joinLateness)}
			n.Condition = joinCall("and", joinCall("=", ofLeft(joinN), ofRight(joinN)), joinCall(op, ofLeft(joinTS), ofRight(joinTS)))
			// Reading both streams in a join that forgets puts the same gates on every kind.
			gated := &plan.Join{Kind: plan.SemiJoin, Left: n.Left, Right: n.Right, Condition: joinCall("=", ofLeft(joinTS), ofRight(joinTS))}
			root := &plan.Join{Kind: plan.SemiJoin, Left: n, Right: gated}
			v := newJoinView(t, root)
			admitted := feedJoinStreams(t, v, 0, 60)
			requireJoinRows(t, joinName(n), joinViewRows(v), (&joinOracle{tables: admitted}).eval(root))
		}
	}
}

func TestJoinSaysWhyItGrows(t *testing.T) {
	check := func(n *plan.Join, want string) {
		growth := joinGrowth(newJoinGraph(t, joinCounted(n, ofLeft(joinN))).Root)
		if !slices.ContainsFunc(growth, func(cause string) bool { return strings.Contains(cause, want) }) {
			t.Errorf("%s: %q does not mention %q", joinName(n), growth, want)
		}
	}
	for _, n := range forgettingJoins(plan.NoLimit) {
		check(n, "lateness")
	}
	check(&plan.Join{Left: joinStream("l", 0), Right: joinTable("r"), Condition: joinBand(ofLeft(joinTS), ofRight(joinTS))}, "table")
}

func TestJoinGivesBackTheMemoryOfALongRefresh(t *testing.T) {
	for i, n := range forgettingJoins(joinLateness) {
		if i%7 != 0 {
			continue
		}
		root := joinCounted(n, ofLeft(joinN))
		lazy, eager := newJoinView(t, root), newJoinView(t, root)
		for _, seconds := range [][2]int64{{0, 9000}, {9000, 9010}} {
			for second := seconds[0]; second < seconds[1]; second++ {
				for _, v := range []*joinView{lazy, eager} {
					v.Push("l", joinBatch(joinSchema, numberedJoinRow(second%2, second, 1)))
					v.Push("r", joinBatch(joinSchema, numberedJoinRow(second%3, second, 1)))
				}
				if second%50 == 0 {
					eager.Flush(0)
				}
			}
			lazy.Flush(0)
			eager.Flush(0)
			if !slices.Equal(savedJoin(t, lazy), savedJoin(t, eager)) {
				t.Fatalf("%s: the pace changed the state", joinName(n))
			}
		}
		if lazy.Bytes() > 50_000 {
			t.Errorf("%s: holds %d bytes", joinName(n), lazy.Bytes())
		}
	}
}
