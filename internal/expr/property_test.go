package expr

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

// batchOf leaves values that would fault, if they were looked at, in the slots of NULLs.
func batchOf(random *rand.Rand, columns []*Expr, rows [][]row.Value) *row.Batch {
	b := &row.Batch{Cols: make([]row.Vector, len(columns)), Weights: make([]int64, len(rows))}
	for c, column := range columns {
		v := &b.Cols[c]
		v.Type = column.Type
		var nulls []bool
		for _, values := range rows {
			x := values[c]
			if nulls = append(nulls, x.IsNull()); x.IsNull() {
				x = pick(random, extremes(v.Type))
			}
			v.Append(x)
		}
		if slices.Contains(nulls, true) {
			v.Nulls = nulls
		}
	}
	return b
}

// plainValue evaluates one row, and visits only the branches that it needs.
func plainValue(e *Expr, input []row.Value) (row.Value, error) {
	args := make([]row.Value, len(e.Args))
	switch {
	case e.Kind == KindColumn:
		return input[e.Column], nil
	case e.Kind == KindCase:
		if v, err := plainValue(e.Args[0], input); err != nil {
			return v, err
		} else if v.True() {
			return plainValue(e.Args[1], input)
		}
		return plainValue(e.Args[2], input)
	case e.Func == "and" || e.Func == "or":
		return plainConnective(e, input)
	}
	for i, arg := range e.Args {
		var err error
		if args[i], err = plainValue(arg, input); err != nil || e.Func == "coalesce" && !args[i].IsNull() {
			return args[i], err
		}
	}
	return Apply(e, args)
}

func plainConnective(e *Expr, input []row.Value) (result row.Value, first error) {
	result = row.BoolValue(e.Func == "and")
	for _, arg := range e.Args {
		v, err := plainValue(arg, input)
		if v == row.BoolValue(e.Func == "or") {
			return v, nil
		}
		if v.IsNull() {
			result = v
		}
		if first == nil {
			first = err
		}
	}
	return result, first
}

// requirePlainResults runs one Program over batches of changing sizes.
func requirePlainResults(t *testing.T, random *rand.Rand, e *Expr, columns []*Expr, rows [][]row.Value) {
	t.Helper()
	p := Compile(e)
	for len(rows) > 0 {
		some := rows[:min(len(rows), random.IntN(12))]
		rows = rows[len(some):]
		out, faults := p.Eval(batchOf(random, columns, some))
		var want []Fault
		for i, input := range some {
			v, err := plainValue(e, input)
			if err != nil {
				want = append(want, Fault{i, err.Error()})
			}
			if got := out.Value(i); !Equal(Const(got), Const(v)) {
				t.Fatalf("%s on %q gave %q, want %q", e, input, got, v)
			}
		}
		if out.Len() != len(some) || out.Type != e.Type || !slices.Equal(faults, want) || len(faults) > 0 && !e.CanFault() {
			t.Fatalf("%s on %q: %d values, faults %v, want %v; CanFault is %t", e, some, out.Len(), faults, want, e.CanFault())
		}
	}
}

// withConstants fixes every argument of e but one.
func withConstants(e *Expr, free int, values []row.Value) *Expr {
	fixed := e.on(values)
	fixed.Args[free] = e.Args[free]
	return fixed
}

func TestBatchesMatchSingleValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, e := range everyForm() {
		rows := sampleRows(random, e, 100, true)
		requirePlainResults(t, random, e, e.Args, rows)
		for free := range e.Args {
			for range 4 {
				requirePlainResults(t, random, withConstants(e, free, pick(random, rows)), e.Args, rows[:25])
			}
		}
	}
}

func TestFaultsCountOnlyWhereNeeded(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pair := call("+", Column(0, row.Int), Column(1, row.Int))
	var number, condition func(depth int) *Expr
	number = func(depth int) *Expr {
		switch n := random.IntN(6); {
		case depth <= 0 && n == 0:
			return Const(pick(random, edges(row.Int)))
		case depth <= 0:
			return pick(random, pair.Args)
		case n == 0:
			return call("if", condition(depth-1), number(depth-1), number(depth-1))
		}
		return call(pick(random, []string{"+", "*", "//", "coalesce", "nullif"}), number(depth-1), number(depth-1))
	}
	condition = func(depth int) *Expr {
		if depth <= 1 {
			return call(pick(random, []string{"<", "=", "in"}), number(1), number(0))
		}
		return call(pick(random, []string{"and", "or"}), condition(depth-1), condition(depth-1))
	}
	for range 200 {
		for _, e := range []*Expr{number(3), condition(3)} {
			requirePlainResults(t, random, e, pair.Args, sampleRows(random, pair, 40, true))
		}
	}
}

func TestMonotoneClaimsHold(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, e := range everyForm() {
		for free := range e.Args {
			rows := sampleRows(random, e, 80, true)
			for _, values := range rows[:min(len(rows), 1+40*(len(e.Args)-1))] {
				if arg, ok := withConstants(e, free, values).Monotone(); ok {
					requireRising(t, e, arg, slices.Clone(values), rows)
				}
			}
		}
	}
}

func requireRising(t *testing.T, e *Expr, arg int, args []row.Value, rows [][]row.Value) {
	t.Helper()
	var inputs []row.Value
	for _, values := range rows {
		if v := values[arg]; v.Type == row.Timestamp {
			inputs = append(inputs, v, row.TimestampValue(v.I-1), row.TimestampValue(v.I-15*row.Minute))
		} else if !v.IsNull() {
			inputs = append(inputs, v)
		}
	}
	slices.SortFunc(inputs, row.Compare)
	var last row.Value
	gap := false
	for _, args[arg] = range inputs {
		v, _ := Apply(e, args)
		if v.IsNull() {
			gap = !last.IsNull()
			continue
		}
		if gap || !last.IsNull() && row.Compare(v, last) < 0 {
			t.Fatalf("%s is %s, after %s (a fault between: %t)", e.on(args), v, last, gap)
		}
		last = v
	}
}

// typicalFilter returns a condition such as a view might have, and rows for it.
func typicalFilter(rows int) (*Program, *row.Batch) {
	ts, temp, room := Column(0, row.Timestamp), Column(1, row.Float), Column(2, row.Text)
	b := row.NewBatch(row.Schema{{Type: ts.Type}, {Type: temp.Type}, {Type: room.Type}})
	for i := range int64(rows) {
		b.AppendRow([]row.Value{row.TimestampValue(i * row.Minute), row.FloatValue(float64(i % 40)), row.TextValue("barn")}, 1)
	}
	warm := call(">", call("+", call("*", temp, 1.8), 32), 80)
	return Compile(call("and", warm, call(">", call("time_bucket", "1 hour", ts), "1970-01-01 05:00"), call("=", room, "barn"))), b
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	typical, typicalRows := typicalFilter(100)
	x, ts := Column(0, row.Int), Column(0, row.Timestamp)
	programs := map[*Program]*row.Batch{typical: typicalRows}
	for e, column := range map[*Expr]*Expr{
		call("if", call("in", x, 1, 2), call("*", x, x), call("greatest", call("//", 1, x), 0)): x,
		call("hour", call("time_bucket", "1 day", ts, "Europe/Berlin")):                         ts,
	} {
		lone := call("is_null", column)
		programs[Compile(e)] = batchOf(random, lone.Args, sampleRows(random, lone, 100, false))
	}
	for p, b := range programs {
		if n := testing.AllocsPerRun(5, func() { p.Eval(b) }); n > 0 {
			t.Errorf("%s allocates %v times a batch", p.root.expr, n)
		}
	}
}

func benchmarkFilter(b *testing.B, rows int) {
	p, batch := typicalFilter(rows)
	for b.Loop() {
		p.Eval(batch)
	}
}

func BenchmarkOneRow(b *testing.B) { benchmarkFilter(b, 1) }

func BenchmarkFullBatch(b *testing.B) { benchmarkFilter(b, row.BatchRows) }
