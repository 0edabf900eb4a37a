package expr

import "github.com/crocoedge/crocoedge/internal/row"

// valueTypes is ordered so that, for untyped NULLs, BIGINT is tried first.
var valueTypes = []row.Type{row.Int, row.Float, row.Text, row.Timestamp, row.Date, row.Interval, row.Bool}

var caseForm = *(&form{lazy: true, kernel: runCase}).safe()

func init() {
	define("and", connective(0))
	define("or", connective(1))
	define("not", total1(boolean, boolean, func(x int64) int64 { return bit(x == 0) }))
	for _, t := range append([]row.Type{row.Null}, valueTypes...) {
		define("is_null", (&form{params: []row.Type{t}, result: row.Bool, kernel: runIsNull}).withNulls().safe())
		define("coalesce", (&form{params: []row.Type{t}, result: t, lazy: true, kernel: runCoalesce}).repeating().safe())
		define("nullif", boxed(t, nullIf, t, t).withNulls().safe())
	}
	define("nullif", boxed(row.Int, nullIf, row.Int, row.Float).withNulls().safe())
}

// connective is AND, which a 0 decides, or OR, which a 1 decides, whatever else is NULL or faults.
func connective(decisive int64) *form {
	kernel := func(n *node) {
		out, clean := n.out.Ints, true
		copy(out, n.in[0].Ints)
		for a, in := range n.in {
			clean = clean && len(in.Nulls) == 0
			if a > 0 && clean {
				combine(out, in.Ints, decisive)
			}
		}
		if !clean {
			for i := range out {
				n.connect(i, decisive)
			}
		}
	}
	return (&form{params: []row.Type{row.Bool, row.Bool}, result: row.Bool, lazy: true, kernel: kernel}).repeating().safe()
}

func combine(out, with []int64, decisive int64) {
	if with = with[:len(out)]; decisive == 0 {
		for i := range out {
			out[i] &= with[i]
		}
		return
	}
	for i := range out {
		out[i] |= with[i]
	}
}

func (n *node) connect(i int, decisive int64) {
	unknown := false
	for _, in := range n.in {
		if in.IsNull(i) {
			unknown = true
		} else if in.Ints[i] == decisive {
			n.out.Ints[i] = decisive
			return
		}
	}
	n.out.Ints[i] = 1 - decisive
	if unknown {
		n.setNull(i)
		for _, arg := range n.args {
			n.adopt(i, arg)
		}
	}
}

func runIsNull(n *node) {
	for i := range n.out.Ints {
		n.out.Ints[i] = bit(n.in[0].IsNull(i))
	}
}

func runCase(n *node) {
	last := len(n.in) - 1
	for i := range n.rows {
		chosen := last
		for c := 0; c < last; c += 2 {
			if n.in[c].True(i) {
				chosen = c + 1
				break
			}
			if n.args[c].failed(i) {
				chosen = c
				break
			}
		}
		n.take(i, chosen)
	}
}

func runCoalesce(n *node) {
	last := len(n.in) - 1
	for i := range n.rows {
		chosen := 0
		for chosen < last && n.in[chosen].IsNull(i) && !n.args[chosen].failed(i) {
			chosen++
		}
		n.take(i, chosen)
	}
}

// take gives row i the value, NULL or fault of one argument.
func (n *node) take(i, arg int) {
	switch in := n.in[arg]; {
	case in.IsNull(i):
		n.setNull(i)
		n.adopt(i, n.args[arg])
	case n.out.Type == row.Float:
		n.out.Floats[i] = in.Floats[i]
	case n.out.Type == row.Text || n.out.Type == row.Interval:
		n.out.Texts[i] = in.Texts[i]
	default:
		n.out.Ints[i] = in.Ints[i]
	}
}

func nullIf(args []row.Value) (row.Value, error) {
	if row.Compare(args[0], args[1]) == 0 {
		return row.Value{}, nil
	}
	return args[0], nil
}
