package operator_test

import (
	"fmt"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

func numberedJoinRow(key, n, weight int64) joinRow {
	return joinRow{[]row.Value{row.IntValue(key), row.IntValue(n), {}, row.TextValue("device"), row.TimestampValue(n * row.Second)}, weight}
}

// movingJoin has many rows in "big" and one in "small", which move moves back and forth.
func movingJoin(t testing.TB, n *plan.Join, rows int64) (v *joinView, move func()) {
	v = newJoinView(t, joinCounted(n))
	b := row.NewBatch(joinSchema)
	for i := range rows {
		if b.AppendRow(numberedJoinRow(0, i, 1).values, 1); b.Len() == row.BatchRows || i == rows-1 {
			v.Push("big", b)
			b.Truncate(0)
		}
	}
	v.Push("small", joinBatch(joinSchema, numberedJoinRow(0, rows/2, 1)))
	v.Flush(0)
	change := joinBatch(joinSchema, numberedJoinRow(0, rows/2, -1), numberedJoinRow(0, rows/2+3, 1))
	return v, func() {
		v.Push("small", change)
		v.Flush(0)
		change.Weights[0], change.Weights[1] = change.Weights[1], change.Weights[0]
	}
}

func flatJoins() (joins []*plan.Join) {
	sameKey := joinCall("=", ofLeft(joinK), ofRight(joinK))
	for _, sides := range [][2]string{{"big", "small"}, {"small", "big"}} {
		l, r := joinTable(sides[0]), joinTable(sides[1])
		for _, kind := range joinKinds {
			for _, condition := range []*expr.Expr{
				nil, sameKey,
				joinCall(">", ofLeft(joinN), ofRight(joinN)),
				joinCall("and", sameKey, joinCall("<=", ofLeft(joinN), joinCall("*", ofRight(joinN), expr.Const(row.FloatValue(0.5))))),
				joinCall("=", ofLeft(joinN), ofRight(joinN)),
				joinBand(ofLeft(joinTS), ofRight(joinTS)),
				joinCall("<=", joinCall("abs", joinCall("-", ofLeft(joinN), ofRight(joinN))), joinInt(2)),
			} {
				joins = append(joins, &plan.Join{Kind: kind, Left: l, Right: r, Condition: condition})
			}
		}
	}
	return append(joins, &plan.Join{Left: joinTable("small"), Right: joinTable("big"), AsOf: joinCall(">=", ofLeft(joinTS), ofRight(joinTS))})
}

func TestJoinLookupsFollowTheChange(t *testing.T) {
	for _, n := range flatJoins() {
		var lookups []int64
		for _, rows := range []int64{100, 4000} {
			v, move := movingJoin(t, n, rows)
			before := v.Lookups
			move()
			lookups = append(lookups, v.Lookups-before)
		}
		if lookups[0] != lookups[1] || lookups[1] > 50 {
			t.Errorf("%s: look-ups are %v", joinName(n), lookups)
		}
	}
}

func BenchmarkJoinMovingThreshold(b *testing.B) {
	for _, rows := range []int64{10_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			n := &plan.Join{Left: joinTable("big"), Right: joinTable("small"), Condition: joinCall(">", ofLeft(joinN), ofRight(joinN))}
			v, move := movingJoin(b, n, rows)
			before := v.Lookups
			for b.Loop() {
				move()
			}
			b.ReportMetric(float64(v.Lookups-before)/float64(b.N), "lookups/op")
			b.ReportMetric(float64(v.Bytes())/float64(rows), "B/row")
		})
	}
}

// BenchmarkJoinRows puts a million distinct rows, a batch a commit, through a join with 1,000 keys.
func BenchmarkJoinRows(b *testing.B) {
	const keys, batches = 1000, 1000
	l, r, sameKey := joinStream("l", 0), joinTable("r"), joinCall("=", ofLeft(joinK), ofRight(joinK))
	for name, n := range map[string]*plan.Join{
		"equi":   {Left: l, Right: r, Condition: sameKey},
		"lookup": {Left: l, Right: r, Condition: sameKey, Lookup: true},
		"band":   {Left: l, Right: l, Condition: joinCall("and", sameKey, joinBand(ofLeft(joinTS), ofRight(joinTS)))},
		"asof":   {Left: l, Right: l, Condition: sameKey, AsOf: joinCall(">", ofLeft(joinTS), ofRight(joinTS))},
	} {
		b.Run(name, func(b *testing.B) {
			batch := row.NewBatch(joinSchema)
			for key := range int64(keys) {
				batch.AppendRow(numberedJoinRow(key, 0, 1).values, 1)
			}
			var v *joinView
			for b.Loop() {
				v = newJoinView(b, joinCounted(n, ofLeft(joinN), ofRight(joinN)))
				v.Push("r", batch)
				for second := range int64(batches) {
					for i := range keys {
						batch.Cols[joinN].Ints[i], batch.Cols[joinTS].Ints[i] = second, second*row.Second
					}
					v.Push("l", batch)
					v.Flush(0)
				}
			}
			b.ReportMetric(float64(b.N)*keys*batches/b.Elapsed().Seconds(), "rows/s")
			b.ReportMetric(float64(v.Bytes()), "state-B")
		})
	}
}
