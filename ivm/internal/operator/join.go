package operator

import (
	"cmp"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/index"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
)

// join is every kind of binary join. Rows with equal keys form a group, on each side
// in the order of the bounds' terms. Those terms are stored with the rows, so either side
// can search the other without an expression being inverted or computed again.
//
// In a view, both sides' changes are netted until the flush (join_delta.go, asof.go). In
// a query or a look-up, left rows are not indexed and probe the right in order (join_probe.go).
type join struct {
	graph *Graph
	*joinCondition
	kind         plan.JoinKind
	lookup, asOf bool
	// probes means that left rows are not indexed.
	probes bool
	// counts means that a row's matches are counted, as its group alone cannot tell whether it has any.
	counts bool

	sides  [2]*joinSide
	groups *index.Keys
	key    []byte

	// source has the columns that the ids of pairs refer to.
	source              [2][]row.Vector
	check               *expr.Program
	candidates, results joinPairs
	out                 Sink

	delta joinDelta
	probe joinProbe
}

func (g *Graph) buildJoin(n *plan.Join, needs []bool, out Sink) (output, error) {
	condition, err := analyseJoin(n)
	if err != nil {
		return output{}, err
	}
	both := slices.Concat(n.Left.Schema(), n.Right.Schema())
	j := &join{
		graph: g, joinCondition: condition, kind: n.Kind, lookup: n.Lookup, asOf: n.AsOf != nil, probes: n.Lookup || g.mode == Once,
		sides: [2]*joinSide{{tracked: n.Kind != plan.InnerJoin}, {tracked: n.Kind == plan.FullJoin}},
		out:   out, probe: joinProbe{kept: row.NewBatch(n.Left.Schema())},
		candidates: joinPairs{batch: row.NewBatch(both)}, results: joinPairs{batch: row.NewBatch(n.Schema())},
	}
	shown, checked := make([]bool, len(both)), make([]bool, len(both))
	copy(shown, needs)
	if residual := conjunction(j.residual); residual != nil {
		residual.MarkColumns(checked)
		j.check, j.probe.canFault = expr.Compile(residual), residual.CanFault()
	}
	j.counts = n.Kind != plan.InnerJoin && (j.check != nil || len(j.bounds) > 1)
	for side, input := range n.Inputs() {
		s, schema, offset := j.sides[side], input.Schema(), side*j.leftWidth
		if j.asOf && side == rightSide {
			s.columns(schema, tieBreakers(shown[offset:]), offset)
		}
		s.shown, s.checked = s.columns(schema, shown[offset:], offset), s.columns(schema, checked[offset:], offset)
		if s.input, err = g.build(input, s.compile(condition, side, len(schema)), func(b *row.Batch) { j.push(side, b) }); err != nil {
			return output{}, err
		}
	}
	j.planForgetting()
	j.reset()
	g.stateful = append(g.stateful, j)
	j.explain(g.step, n, both)
	return j.output(len(needs)), nil
}

// reset gives the join new, empty indexes.
func (j *join) reset() {
	j.groups, j.delta = index.NewKeys(), joinDelta{}
	for side, s := range j.sides {
		s.rows, s.matches = index.New(s.schema, j.order(side)), nil
		if j.source[side] = s.rows.Cols; s.horizon != nil {
			for i, q := range s.horizon.queues {
				s.horizon.queues[i].Queue = index.NewQueue(s.rows, q.column)
			}
		}
	}
}

// order returns the order of a side's rows within a group, or nil if any will do.
func (j *join) order(side int) func(a, b int32) int {
	switch s := j.sides[side]; {
	case j.asOf:
		return j.asOfOrder(side)
	case j.lookup: // its output is a sequence, which must not depend on the right's history
		return func(a, b int32) int { return cmp.Or(s.compareBounds(a, b), s.rows.CompareRows(a, b)) }
	case len(j.bounds) > 0:
		return s.compareBounds
	}
	return nil
}

func (j *join) output(width int) output {
	left, right := j.sides[leftSide].input, j.sides[rightSide].input
	onlyGains := !j.asOf && (j.kind == plan.InnerJoin || j.kind == plan.SemiJoin)
	built := output{
		appendOnly: j.probes || onlyGains && left.appendOnly && right.appendOnly,
		endless:    left.endless || right.endless && j.pairs() && !j.lookup && !j.asOf,
		floors:     make([]*floor, width),
	}
	for side, s := range j.sides {
		for _, c := range s.shown {
			built.floors[c.joined] = j.outputFloor(side, c.stored)
		}
	}
	return built
}

// pairs reports whether matching pairs are part of the output.
func (j *join) pairs() bool { return j.kind != plan.SemiJoin && j.kind != plan.AntiJoin }

// alone reports whether a row of a tracked side is in the output by itself.
func (j *join) alone(matched bool) bool { return matched == (j.kind == plan.SemiJoin) }

func (j *join) push(side int, b *row.Batch) {
	j.graph.wake(j)
	s := j.sides[side]
	if j.probes && side == leftSide {
		j.pushProbes(b)
		return
	}
	s.evaluate(b, j.keys, &j.graph.Faults)
	j.graph.Lookups += int64(b.Len())
	j.source[side] = s.cols
	s.groups = j.groups.AddAll(s.groups[:0], s.keyCols, s.excluded)
	for i := 0; i < b.Len() && s.tracked && j.alone(false); i++ {
		switch {
		case !s.excluded[i]:
		case j.probes: // it waits, to come after the left's rows
			s.groups[i], _ = j.groups.Add([]byte(unmatchableKey))
		default:
			j.emit(side, int32(i), index.None, b.Weights[i])
		}
	}
	s.rows.AddAll(s.groups, s.cols, b.Weights)
	j.send()
	j.source[side] = s.rows.Cols
}

// unmatchableKey is the key of no values.
const unmatchableKey = "\xfe"

// group returns the group of row i of the batch that a side last evaluated, adding it if it is new.
func (j *join) group(s *joinSide, i int) int32 {
	j.key = keys.Append(j.key[:0], s.keyCols, i)
	group, _ := j.groups.Add(j.key)
	return group
}

// settle frees a side's rows that are gone, once nothing waiting to be sent refers to them.
func (j *join) settle(side int) {
	j.send()
	j.sides[side].rows.Settle(func(group int32) {
		if !j.sides[1-side].rows.Holds(group) {
			j.groups.Delete(group)
		}
	})
}

func (j *join) flush(int64) {
	switch {
	case j.probes:
		j.flushProbes()
	case j.asOf:
		j.flushAsOf()
	default:
		// Δ(L ⋈ R) = L(old) ⋈ ΔR + ΔL ⋈ R(new), so a pair that arrives at once is counted once.
		j.fetch()
		j.applyChanges(rightSide)
		j.applyChanges(leftSide)
		j.putBack()
	}
	j.forget()
	j.shrink()
}

// visited counts one probe of an index, or one row found in it.
func (j *join) visited() {
	j.graph.Lookups++
	j.graph.work(1)
}
