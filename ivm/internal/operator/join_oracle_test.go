package operator_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// Both sides of every join in these tests have these columns.
const joinK, joinN, joinV, joinS, joinTS, joinWidth = 0, 1, 2, 3, 4, 5

var joinSchema = row.Schema{
	{Name: "k", Type: row.Int}, {Name: "n", Type: row.Int}, {Name: "v", Type: row.Float},
	{Name: "s", Type: row.Text}, {Name: "ts", Type: row.Timestamp},
}

var joinKinds = []plan.JoinKind{plan.InnerJoin, plan.LeftJoin, plan.FullJoin, plan.SemiJoin, plan.AntiJoin}

type joinRow struct {
	values []row.Value
	weight int64
}

func ofLeft(c int) *expr.Expr  { return expr.Column(c, joinSchema[c].Type) }
func ofRight(c int) *expr.Expr { return expr.Column(joinWidth+c, joinSchema[c].Type) }

func joinCall(name string, args ...*expr.Expr) *expr.Expr {
	e, err := expr.Call(name, args...)
	if err != nil {
		panic(err)
	}
	return e
}

func joinInt(n int64) *expr.Expr { return expr.Const(row.IntValue(n)) }
func joinSeconds(n int64) *expr.Expr {
	return expr.Const(row.IntervalValue(row.Span{Micros: n * row.Second}))
}

func joinTable(name string) *plan.Scan { return &plan.Scan{Relation: name, Columns: joinSchema} }

func joinStream(name string, lateness int64) *plan.Scan {
	return &plan.Scan{Relation: name, Columns: joinSchema, AppendOnly: true, Timing: &plan.Timing{EventTime: joinTS, Arrival: joinTS, Lateness: lateness}}
}

func joinProject(n plan.Node, columns ...int) *plan.Project {
	p := &plan.Project{Input: n}
	for _, c := range columns {
		p.Exprs, p.Columns = append(p.Exprs, expr.Column(c, n.Schema()[c].Type)), append(p.Columns, n.Schema()[c])
	}
	return p
}

func joinBatch(schema row.Schema, rows ...joinRow) *row.Batch {
	b := row.NewBatch(schema)
	for _, r := range rows {
		b.AppendRow(r.values, r.weight)
	}
	return b
}

func joinRowsOf(b *row.Batch) (rows []joinRow) {
	for i, weight := range b.Weights {
		rows = append(rows, joinRow{b.Row(i, nil), weight})
	}
	return rows
}

// joinOracle evaluates scans, column projections and joins by nested loops, in the left's order.
type joinOracle struct {
	tables map[string][]joinRow
	faults int64
}

func (o *joinOracle) eval(node plan.Node) (rows []joinRow) {
	switch n := node.(type) {
	case *plan.Scan:
		return o.tables[n.Relation]
	case *plan.Join:
		return o.join(n, o.eval(n.Left), o.eval(n.Right))
	}
	p := node.(*plan.Project)
	for _, r := range o.eval(p.Input) {
		values := make([]row.Value, len(p.Exprs))
		for c, e := range p.Exprs {
			values[c] = r.values[e.Column]
		}
		rows = append(rows, joinRow{values, r.weight})
	}
	return rows
}

func (o *joinOracle) join(n *plan.Join, left, right []joinRow) (rows []joinRow) {
	leftNulls, rightNulls := make([]row.Value, len(n.Left.Schema())), make([]row.Value, len(n.Right.Schema()))
	taken := make([]bool, len(right))
	for _, l := range left {
		matches := o.matches(n, l, right)
		for _, m := range matches {
			weight := l.weight
			if taken[m] = true; n.AsOf == nil {
				weight *= right[m].weight
			}
			if n.Kind <= plan.FullJoin {
				rows = append(rows, joinRow{slices.Concat(l.values, right[m].values), weight})
			}
		}
		switch matched := len(matches) > 0; {
		case n.Kind == plan.SemiJoin && matched, n.Kind == plan.AntiJoin && !matched:
			rows = append(rows, l)
		case (n.Kind == plan.LeftJoin || n.Kind == plan.FullJoin) && !matched:
			rows = append(rows, joinRow{slices.Concat(l.values, rightNulls), l.weight})
		}
	}
	for i, r := range right {
		if n.Kind == plan.FullJoin && !taken[i] {
			rows = append(rows, joinRow{slices.Concat(leftNulls, r.values), r.weight})
		}
	}
	return rows
}

func (o *joinOracle) matches(n *plan.Join, l joinRow, right []joinRow) (matches []int) {
	if len(right) == 0 {
		return nil
	}
	pairs := row.NewBatch(slices.Concat(n.Left.Schema(), n.Right.Schema()))
	for i, r := range right {
		pairs.AppendRow(slices.Concat(l.values, r.values), l.weight*r.weight)
		matches = append(matches, i)
	}
	for _, condition := range []*expr.Expr{n.Condition, n.AsOf} {
		if condition != nil {
			verdicts, faults := expr.Compile(condition).Eval(pairs)
			matches = slices.DeleteFunc(matches, func(i int) bool { return !verdicts.True(i) })
			for _, f := range faults {
				o.faults += pairs.Weights[f.Row]
			}
		}
	}
	if n.AsOf == nil || len(matches) == 0 {
		return matches
	}
	times, _ := expr.Compile(n.AsOf.Args[1]).Eval(pairs)
	return []int{slices.MaxFunc(matches, func(a, b int) int {
		if order := row.Compare(times.Value(a), times.Value(b)); order != 0 && n.AsOf.Func[0] == '>' {
			return order
		} else if order != 0 {
			return -order
		}
		return slices.CompareFunc(right[a].values, right[b].values, row.Compare)
	})}
}

func joinBag(rows []joinRow) map[string]int64 {
	bag := map[string]int64{}
	for _, r := range rows {
		key := string(row.AppendValues(nil, r.values))
		if bag[key] += r.weight; bag[key] == 0 {
			delete(bag, key)
		}
	}
	return bag
}

func requireJoinRows(t *testing.T, what any, got, want []joinRow) {
	t.Helper()
	if !maps.Equal(joinBag(got), joinBag(want)) {
		t.Fatalf("%v:\n got %v\nwant %v", what, got, want)
	}
}

// joinView runs a plan as it is written. An ivm.View would first rewrite some of these joins away.
type joinView struct {
	*operator.Graph
	root plan.Node
}

func newJoinView(t testing.TB, root plan.Node) *joinView {
	t.Helper()
	v := &joinView{newJoinGraph(t, root), root}
	v.Flush(0)
	return v
}

func newJoinGraph(t testing.TB, root plan.Node) *operator.Graph {
	t.Helper()
	g, err := operator.New(root, operator.Maintained, func(*row.Batch) {})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func joinViewRows(v *joinView) (rows []joinRow) {
	for b := range v.Rows {
		rows = append(rows, joinRowsOf(b)...)
	}
	return rows
}

func joinGrowth(step *operator.Step) (causes []string) {
	if step.Grows != "" {
		causes = append(causes, step.Grows)
	}
	for _, input := range step.Inputs {
		causes = append(causes, joinGrowth(input)...)
	}
	return causes
}

func savedJoin(t *testing.T, v *joinView) []byte {
	t.Helper()
	var state bytes.Buffer
	to := saved.NewWriter(&state)
	v.Save(to)
	if err := to.Close(); err != nil {
		t.Fatal(err)
	}
	return state.Bytes()
}

func reloadJoin(t *testing.T, v *joinView) {
	t.Helper()
	from := saved.NewReader(bytes.NewReader(savedJoin(t, v)))
	v.Graph = newJoinGraph(t, v.root)
	v.Load(from)
	if err := from.Close(); err != nil {
		t.Fatal(err)
	}
}

func joinName(n *plan.Join) string {
	return fmt.Sprintf("kind %d on %v asof %v", n.Kind, n.Condition, n.AsOf)
}
