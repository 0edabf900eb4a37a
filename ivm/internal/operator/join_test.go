package operator_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

func randomJoinRow(rng *rand.Rand) joinRow {
	floats := []float64{-1.5, 0, 0.1, 0.3, 0.4, 1, 2, math.Inf(1), math.NaN()}
	values := []row.Value{
		row.IntValue(rng.Int64N(3)), row.IntValue(rng.Int64N(6)), row.FloatValue(floats[rng.IntN(len(floats))]),
		row.TextValue([]string{"", "a", "a\x00", "b"}[rng.IntN(4)]), row.TimestampValue(rng.Int64N(8) * row.Second),
	}
	for c := range values {
		if rng.IntN(10) == 0 {
			values[c] = row.Value{}
		}
	}
	return joinRow{values, 1 + rng.Int64N(2)}
}

func randomEquality(rng *rand.Rand) *expr.Expr {
	c := []int{joinK, joinK, joinV, joinS}[rng.IntN(4)]
	if rng.IntN(2) == 0 {
		return joinCall("is_not_distinct", ofRight(c), ofLeft(c))
	}
	return joinCall("=", ofLeft(c), ofRight(c))
}

func randomInequality(rng *rand.Rand) string { return []string{"<", "<=", ">", ">="}[rng.IntN(4)] }

func randomConjunct(rng *rand.Rand) *expr.Expr {
	a, b, op, c := ofLeft, ofRight, randomInequality(rng), 1+rng.IntN(joinWidth-1)
	if rng.IntN(2) == 0 {
		a, b = b, a
	}
	switch rng.IntN(14) {
	case 0, 1, 2:
		return randomEquality(rng)
	case 3, 4, 5:
		return joinCall(op, a(c), b(c))
	case 6:
		return joinCall("and", joinCall(">=", a(joinTS), joinCall("-", b(joinTS), joinSeconds(2))), joinCall("<", a(joinTS), b(joinTS)))
	case 7:
		return joinCall(op, a(joinN), joinCall("+", b(joinV), joinInt(1)))
	case 8:
		return joinCall(op, joinCall("abs", joinCall("-", a(joinV), b(joinV))), expr.Const(row.FloatValue(0.3)))
	case 9:
		return joinCall(op, joinInt(rng.Int64N(4)-1), joinCall("abs", joinCall("-", a(joinN), b(joinN))))
	case 10:
		return joinCall(op, joinCall("-", a(joinTS), b(joinTS)), joinSeconds(rng.Int64N(5)-2))
	case 11:
		return joinCall(op, a(joinN), joinInt(3))
	case 12:
		return joinCall("and", joinCall(">=", a(joinN), b(joinK)), joinCall("<=", a(joinN), b(joinN)))
	}
	return joinCall("or", joinCall("<>", a(c), b(c)), joinCall("is_null", a(joinK)))
}

// randomJoin returns a join, under a projection of some of its columns.
func randomJoin(rng *rand.Rand) (*plan.Join, plan.Node) {
	n := &plan.Join{Kind: joinKinds[rng.IntN(5)], Left: joinTable("l"), Right: joinTable([]string{"r", "r", "l"}[rng.IntN(3)])}
	conjunct := randomConjunct
	if c := 1 + rng.IntN(joinWidth-1); rng.IntN(4) == 0 {
		n.Kind, n.AsOf, conjunct = joinKinds[rng.IntN(2)], joinCall(randomInequality(rng), ofLeft(c), ofRight(c)), randomEquality
	}
	for range []int{0, 1, 1, 1, 2, 2, 3}[rng.IntN(7)] {
		if e := conjunct(rng); n.Condition == nil {
			n.Condition = e
		} else {
			n.Condition = joinCall("and", n.Condition, e)
		}
	}
	columns := rng.Perm(len(n.Schema()))
	return n, joinProject(n, columns[:[]int{0, 1, 2, len(columns)}[rng.IntN(4)]]...)
}

// changeJoinTable inserts and retracts a few rows, and pushes the changes in any order and batches.
func changeJoinTable(rng *rand.Rand, tables map[string][]joinRow, push func(string, *row.Batch)) {
	name, changes := []string{"l", "r"}[rng.IntN(2)], []joinRow(nil)
	for range rng.IntN(8) {
		if rows := tables[name]; len(rows) > 0 && rng.IntN(3) == 0 {
			i := rng.IntN(len(rows))
			changes = append(changes, joinRow{rows[i].values, -rows[i].weight})
			tables[name] = slices.Delete(rows, i, i+1)
		} else {
			changes = append(changes, randomJoinRow(rng))
			tables[name] = append(rows, changes[len(changes)-1])
		}
	}
	rng.Shuffle(len(changes), func(a, b int) { changes[a], changes[b] = changes[b], changes[a] })
	for batch := range slices.Chunk(changes, 1+rng.IntN(6)) {
		push(name, joinBatch(joinSchema, batch...))
	}
}

func retractJoinTables(v *joinView, tables map[string][]joinRow) {
	for name, rows := range tables {
		for _, r := range rows {
			v.Push(name, joinBatch(joinSchema, joinRow{r.values, -r.weight}))
		}
	}
	v.Flush(0)
}

func checkJoinView(t *testing.T, rng *rand.Rand, n *plan.Join, root plan.Node) (faults int64) {
	t.Helper()
	v, tables := newJoinView(t, root), map[string][]joinRow{}
	empty := savedJoin(t, v)
	for range 8 {
		for range 1 + rng.IntN(3) {
			changeJoinTable(rng, tables, v.Push)
		}
		if v.Flush(0); rng.IntN(4) == 0 {
			reloadJoin(t, v)
		}
		oracle := joinOracle{tables: tables}
		requireJoinRows(t, joinName(n), joinViewRows(v), oracle.eval(root))
		if faults, _ = v.Faults.Summary(); faults != oracle.faults {
			t.Fatalf("%s: %d faults, want %d", joinName(n), faults, oracle.faults)
		}
	}
	fresh := newJoinView(t, root)
	for name, rows := range tables {
		fresh.Push(name, joinBatch(joinSchema, rows...))
	}
	if fresh.Flush(0); faults == 0 && !bytes.Equal(savedJoin(t, v), savedJoin(t, fresh)) {
		t.Fatalf("%s: the state depends on its history", joinName(n))
	}
	if retractJoinTables(v, tables); !bytes.Equal(savedJoin(t, v), empty) {
		t.Fatalf("%s: state is left after every row was retracted", joinName(n))
	}
	return faults
}

func TestJoinViewsMatchNestedLoops(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	for range 500 {
		n, root := randomJoin(rng)
		checkJoinView(t, rng, n, root)
	}
}

func TestJoinFaultsAreRetractable(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 2))
	// It overflows for a sum above 6.
	fails := joinCall(">", joinCall("+", joinCall("+", ofLeft(joinN), ofRight(joinN)), joinInt(math.MaxInt64-6)), joinInt(math.MaxInt64-3))
	for _, kind := range joinKinds {
		n := &plan.Join{Kind: kind, Left: joinTable("l"), Right: joinTable("r")}
		n.Condition = joinCall("and", joinCall("is_not_distinct", ofLeft(joinK), ofRight(joinK)), fails)
		if checkJoinView(t, rng, n, n)+checkJoinView(t, rng, n, n) == 0 {
			t.Fatalf("%s: no pair failed", joinName(n))
		}
	}
}

func TestJoinRowWhoseKeyFailsIsOneFault(t *testing.T) {
	number, _ := expr.Cast(ofLeft(joinS), row.Int, false)
	condition := joinCall("and", joinCall("=", number, ofRight(joinK)), joinCall("<>", ofLeft(joinS), expr.Literal("guarded")))
	v := newJoinView(t, &plan.Join{Left: joinTable("l"), Right: joinTable("r"), Condition: condition})
	for _, step := range []struct {
		text           string
		weight, faults int64
	}{{"guarded", 1, 0}, {"bad", 1, 1}, {"bad", -1, 0}} {
		v.Push("l", joinBatch(joinSchema, joinRow{[]row.Value{joinS: row.TextValue(step.text), joinTS: {}}, step.weight}))
		v.Flush(0)
		if faults, _ := v.Faults.Summary(); faults != step.faults {
			t.Fatalf("after %v there are %d faults", step, faults)
		}
	}
}

// requireLeftOrder takes rows whose first column numbers the left's rows, or is NULL.
func requireLeftOrder(t *testing.T, n *plan.Join, rows []joinRow) {
	t.Helper()
	if !slices.IsSortedFunc(rows, func(a, b joinRow) int { return row.Compare(a.values[0], b.values[0]) }) ||
		slices.ContainsFunc(rows, func(r joinRow) bool { return r.weight <= 0 }) {
		t.Fatalf("%s: not positive rows in the left's order: %v", joinName(n), rows)
	}
}

func TestJoinQueriesMatchNestedLoopsInOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for round := range 800 {
		n, root := randomJoin(rng)
		tables, size := map[string][]joinRow{}, 20
		if round%40 == 0 {
			size = 150 // enough pairs to fill batches
		}
		for range rng.IntN(2 * size) {
			name := []string{"l", "r"}[rng.IntN(2)]
			tables[name] = append(tables[name], randomJoinRow(rng))
		}
		ordered := round%3 == 0
		if ordered {
			root = joinProject(n, joinN)
			for i, r := range tables["l"] {
				r.values[joinN] = row.IntValue(int64(i))
			}
		}
		var got []joinRow
		g, err := operator.New(root, operator.Once, func(b *row.Batch) { got = append(got, joinRowsOf(b)...) })
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"l", "r"} {
			for batch := range slices.Chunk(tables[name], 1+rng.IntN(size)) {
				g.Push(name, joinBatch(joinSchema, batch...))
			}
		}
		g.Flush(0)
		requireJoinRows(t, joinName(n), got, (&joinOracle{tables: tables}).eval(root))
		if ordered {
			requireLeftOrder(t, n, got)
		}
	}
}

func TestJoinLookupMeetsTheRightAsItStands(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		n, _ := randomJoin(rng)
		if n.Left, n.Lookup = joinTable("events"), true; n.Kind == plan.FullJoin {
			continue
		}
		v, tables := newJoinView(t, n), map[string][]joinRow{}
		var want []joinRow
		for range 8 {
			changeJoinTable(rng, tables, v.Push)
			tables["events"] = []joinRow{randomJoinRow(rng), randomJoinRow(rng), randomJoinRow(rng)}
			retraction := joinRow{randomJoinRow(rng).values, -1}
			v.Push("events", joinBatch(joinSchema, append(tables["events"], retraction)...))
			want = append(want, (&joinOracle{tables: tables}).eval(n)...)
			if rng.IntN(3) == 0 {
				v.Flush(0)
				reloadJoin(t, v)
			}
		}
		v.Flush(0)
		requireJoinRows(t, joinName(n), joinViewRows(v), want)
	}
}

func TestJoinBandHoldsAtTheEndsOfTheRange(t *testing.T) {
	near := joinCall("<=", joinCall("abs", joinCall("-", ofLeft(joinN), ofRight(joinN))), joinInt(5))
	n := &plan.Join{Left: joinTable("l"), Right: joinTable("l"), Condition: near}
	for _, end := range []int64{math.MinInt64, math.MaxInt64 - 1} {
		rows := []joinRow{{[]row.Value{joinN: row.IntValue(end), joinTS: {}}, 1}, {[]row.Value{joinN: row.IntValue(end + 1), joinTS: {}}, 1}}
		v := newJoinView(t, n)
		v.Push("l", joinBatch(joinSchema, rows...))
		if v.Flush(0); len(joinViewRows(v)) != 4 {
			t.Fatalf("near %d got %v", end, joinViewRows(v))
		}
	}
}

func TestJoinRefusesWhatItCannotDo(t *testing.T) {
	later := joinCall(">", ofLeft(joinTS), ofRight(joinTS))
	for want, n := range map[string]*plan.Join{"ASOF": {AsOf: later, Condition: later}, "look-up": {Kind: plan.FullJoin, Lookup: true}} {
		n.Left, n.Right = joinTable("l"), joinTable("r")
		if _, err := operator.New(n, operator.Maintained, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestJoinQueryRefusesTooManyCopies(t *testing.T) {
	q, err := ivm.NewQuery(&plan.Query{Root: &plan.Join{Left: joinTable("l"), Right: joinTable("l")}, Limit: plan.NoLimit}, 0)
	if err != nil {
		t.Fatal(err)
	}
	if err = q.Push("l", joinBatch(joinSchema, joinRow{make([]row.Value, joinWidth), 1 << 32})); err == nil {
		_, err = q.Finish(0)
	}
	if err == nil || !strings.Contains(err.Error(), "too many copies") {
		t.Fatalf("got %v", err)
	}
}
