package operator

import (
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// tappedJoin joins two tables of (key, a, b), and records the left's a in all that the join sends, before anything nets it.
type tappedJoin struct {
	*Graph
	sent []int64
}

var tappedSchema = row.Schema{{Type: row.Int}, {Type: row.Int}, {Type: row.Int}}

func compareTapped(op string, column int) *expr.Expr {
	e, _ := expr.Call(op, expr.Column(column, row.Int), expr.Column(3+column, row.Int))
	return e
}

func tapJoin(t *testing.T, n *plan.Join, needs ...int) *tappedJoin {
	n.Left, n.Right = &plan.Scan{Relation: "l", Columns: tappedSchema}, &plan.Scan{Relation: "r", Columns: tappedSchema}
	j, wanted := &tappedJoin{Graph: &Graph{step: &Step{}}}, make([]bool, len(n.Schema()))
	for _, c := range append(needs, 1) {
		wanted[c] = true
	}
	if _, err := j.build(n, wanted, func(b *row.Batch) { j.sent = append(j.sent, b.Cols[1].Ints...) }); err != nil {
		t.Fatal(err)
	}
	return j
}

// push takes rows of key, a, b and weight.
func (j *tappedJoin) push(relation string, rows ...[4]int64) {
	b := row.NewBatch(tappedSchema)
	for _, r := range rows {
		b.AppendRow([]row.Value{row.IntValue(r[0]), row.IntValue(r[1]), row.IntValue(r[2])}, r[3])
	}
	j.Push(relation, b)
}

func (j *tappedJoin) requireSent(t *testing.T, want ...int64) {
	t.Helper()
	if !slices.Equal(j.sent, want) {
		t.Fatalf("sent %v, want %v", j.sent, want)
	}
	j.sent = nil
}

func TestJoinSendsOnlyRowsBetweenTwoThresholds(t *testing.T) {
	for _, kind := range []plan.JoinKind{plan.InnerJoin, plan.SemiJoin, plan.AntiJoin} {
		j := tapJoin(t, &plan.Join{Kind: kind, Condition: compareTapped(">", 1)})
		for a := range int64(10) {
			j.push("l", [4]int64{0, a, 0, 1})
		}
		j.push("r", [4]int64{0, 3, 0, 1})
		j.Flush(0)
		j.sent = nil
		j.push("r", [4]int64{0, 3, 0, -1}, [4]int64{0, 5, 0, 1})
		j.Flush(0)
		j.requireSent(t, 4, 5)
	}
}

func TestJoinSendsNothingForAColumnThatNobodyNeeds(t *testing.T) {
	for _, asOf := range []*expr.Expr{nil, compareTapped(">=", 0)} {
		j := tapJoin(t, &plan.Join{Kind: plan.LeftJoin, Condition: compareTapped("=", 0), AsOf: asOf}, 5)
		j.push("l", [4]int64{0, 7, 0, 1})
		j.push("r", [4]int64{0, 1, 9, 1})
		j.Flush(0)
		j.requireSent(t, 7)
		j.push("r", [4]int64{0, 1, 9, -1}, [4]int64{0, 2, 9, 1})
		j.Flush(0)
		j.requireSent(t)
	}
}

func TestJoinLookupSendsDuringThePushInOrder(t *testing.T) {
	j := tapJoin(t, &plan.Join{Kind: plan.LeftJoin, Lookup: true, Condition: compareTapped("<>", 2)})
	j.push("r", [4]int64{0, 0, 1, 1})
	j.push("l", [4]int64{0, 9, 0, 1}, [4]int64{0, 2, 1, 1}, [4]int64{0, 9, 0, 1})
	j.requireSent(t, 9, 2, 9)
	j.push("r", [4]int64{0, 0, 1, -1})
	j.Flush(0)
	j.requireSent(t)
}
