package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

// outcomes holds an operator's result for less, equal and greater.
type outcomes [3]int64

func init() {
	for name, o := range map[string]outcomes{
		"=": {0, 1, 0}, "<>": {1, 0, 1}, "<": {1, 0, 0}, "<=": {1, 1, 0}, ">": {0, 0, 1}, ">=": {0, 1, 1},
	} {
		floats := total2(double, double, boolean, func(x, y float64) int64 { return o[1+row.CompareFloats(x, y)] })
		define(name,
			o.onInts(bigint),
			looping(floats, double, boolean, o.compareFloats),
			o.onTexts(),
			o.onInts(timestamp),
			o.onInts(date),
			total2(interval, interval, boolean, func(x, y string) int64 { return o[1+unpack(x).Compare(unpack(y))] }),
			o.onInts(boolean))
	}
	for _, t := range valueTypes {
		define("is_not_distinct", boxed(row.Bool, isNotDistinct, t, t).withNulls().safe())
		define("greatest", boxed(t, extreme(1), t).repeating().withNulls().safe())
		define("least", boxed(t, extreme(-1), t).repeating().withNulls().safe())
		in := boxed(row.Bool, isIn, t, t).repeating().withNulls().safe()
		in.kernel = runIn
		define("in", in)
	}
}

func (o outcomes) onInts(c *carrier[int64]) *form {
	f := total2(c, c, boolean, func(x, y int64) int64 { return o[1+cmp.Compare(x, y)] })
	return looping(f, c, boolean, func(out, xs, ys []int64) {
		xs, ys = xs[:len(out)], ys[:len(out)]
		for i, x := range xs {
			out[i] = o[bit(x >= ys[i])+bit(x > ys[i])]
		}
	})
}

// onTexts spares = and <> the search for the first difference: most texts that differ do so in length.
func (o outcomes) onTexts() *form {
	f := total2(text, text, boolean, func(x, y string) int64 { return o[1+strings.Compare(x, y)] })
	if o[0] != o[2] {
		return f
	}
	return looping(f, text, boolean, func(out []int64, xs, ys []string) {
		for i := range out {
			out[i] = o[bit(xs[i] == ys[i])]
		}
	})
}

func (o outcomes) compareFloats(out []int64, xs, ys []float64) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		x, y := xs[i], ys[i]
		atLeast := bit(x >= y)
		if atLeast|bit(x < y) == 0 { // Only a NaN is neither.
			out[i] = o[1+row.CompareFloats(x, y)]
			continue
		}
		out[i] = o[atLeast+bit(x > y)]
	}
}

func isNotDistinct(args []row.Value) (row.Value, error) {
	return row.BoolValue(row.Compare(args[0], args[1]) == 0), nil
}

// extreme picks the greatest (1) or least (-1) argument that is not NULL.
func extreme(sign int) func([]row.Value) (row.Value, error) {
	return func(args []row.Value) (row.Value, error) {
		best := args[0]
		for _, v := range args[1:] {
			if !v.IsNull() && (best.IsNull() || row.Compare(v, best) == sign) {
				best = v
			}
		}
		return best, nil
	}
}

func isIn(args []row.Value) (row.Value, error) {
	if args[0].IsNull() {
		return row.Value{}, nil
	}
	result := row.BoolValue(false)
	for _, v := range args[1:] {
		if v.IsNull() {
			result = row.Value{}
		} else if row.Compare(args[0], v) == 0 {
			return row.BoolValue(true), nil
		}
	}
	return result, nil
}

// memberSet is a list of constants, searched by halving and never spread into vectors.
type memberSet struct {
	sorted  []row.Value
	hasNull bool
}

// newMemberSet returns nil unless e is an IN with a constant list.
func newMemberSet(e *Expr) *memberSet {
	if e.Kind != KindCall || e.Func != "in" || len(e.Args) == 0 {
		return nil
	}
	set := &memberSet{}
	for _, arg := range e.Args[1:] {
		if arg.Kind != KindConst {
			return nil
		}
		set.sorted = append(set.sorted, arg.Value)
		set.hasNull = set.hasNull || arg.Value.IsNull()
	}
	order.Sort(set.sorted, row.Compare)
	return set
}

func runIn(n *node) {
	if n.members == nil {
		runBoxed(n)
		return
	}
	for i := range n.out.Ints {
		v := n.in[0].Value(i)
		_, found := slices.BinarySearchFunc(n.members.sorted, v, row.Compare)
		n.out.Ints[i] = bit(found)
		if v.IsNull() || !found && n.members.hasNull {
			n.setNull(i)
		}
	}
}
