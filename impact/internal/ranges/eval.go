package ranges

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Eval returns what e can be for a row within cols, and whether it may fail instead.
func Eval(e *expr.Expr, cols []Range) (r Range, mayFault bool) {
	switch {
	case e.Kind == expr.KindColumn:
		return cols[e.Column], false
	case e.Kind == expr.KindConst:
		return Point(e.Value), false
	case e.Kind == expr.KindCase:
		return evalCase(e, cols)
	case e.Func == "and" || e.Func == "or":
		return evalConnective(e, cols)
	case e.Func == "coalesce":
		return evalCoalesce(e, cols)
	}
	args := make([]Range, 0, 3)
	for _, arg := range e.Args {
		r, fault := Eval(arg, cols)
		args, mayFault = append(args, r), mayFault || fault
	}
	if r, ok := apply(e, args); ok {
		return r, mayFault
	}
	return Any(), mayFault || e.CanFault()
}

// apply is the rule for e's own function. It is not ok if there is none, or the function may fail.
func apply(e *expr.Expr, args []Range) (r Range, ok bool) {
	if outcomes, ok := comparisons[e.Func]; ok {
		return compare(outcomes, args[0], args[1]), true
	}
	if !slices.ContainsFunc(args, func(r Range) bool { return !r.Exact }) {
		v, err := expr.Apply(e, lowEnds(args))
		return Point(v), err == nil
	}
	if arg, ok := e.Monotone(); ok {
		return rising(e, args, arg)
	}
	switch e.Func {
	case "not":
		return truth(args[0].Contains(no), args[0].Contains(yes), args[0].Null), true
	case "is_null":
		return truth(args[0].Null, args[0].Values, false), true
	case "in":
		return member(args[0], args[1:]), true
	case "+", "-", "*", "/", "//":
		return corners(e, args[0], args[1])
	case "neg", "abs":
		return mirrored(e, args[0])
	case "greatest":
		return extreme(args, 1)
	case "least":
		return extreme(args, -1)
	}
	return r, false
}

func lowEnds(args []Range) []row.Value {
	values := make([]row.Value, len(args))
	for i, arg := range args {
		values[i] = arg.Low
	}
	return values
}

// rising maps the ends of the one argument that moves.
func rising(e *expr.Expr, args []Range, moving int) (r Range, ok bool) {
	values, x := lowEnds(args), args[moving]
	low, lowErr := expr.Apply(e, values)
	values[moving] = x.High
	high, highErr := expr.Apply(e, values)
	if r = Between(low, high); !x.Bounded() || !r.Bounded() || lowErr != nil || highErr != nil {
		return r, false
	}
	if x.Null {
		values[moving] = row.Value{}
		v, err := expr.Apply(e, values)
		r, ok = r.Union(Point(v)), err == nil
	}
	// Small integers are the same numbers as floats, so their block's sum still holds.
	if s := x.Summary; s != nil && e.Kind == expr.KindCast && e.Type == row.Float && s.Min.Type == row.Int && -Many < s.Min.I && s.Max.I < Many {
		r.Summary = s
	}
	return r, ok || !x.Null
}

// corners spans an arithmetic operator's results at the four pairs of ends.
func corners(e *expr.Expr, x, y Range) (r Range, ok bool) {
	if !e.Args[0].Type.Numeric() || !e.Args[1].Type.Numeric() || !e.Type.Numeric() {
		return r, false
	}
	if !x.Values || !y.Values {
		return Point(row.Value{}), true
	}
	if !x.Finite() || !y.Finite() || e.Func[0] == '/' && y.Contains(row.Value{Type: y.Low.Type}) {
		return r, false
	}
	values := make([]row.Value, 2)
	for _, corner := range [...][2]row.Value{{x.Low, y.Low}, {x.Low, y.High}, {x.High, y.Low}, {x.High, y.High}} {
		copy(values, corner[:])
		v, err := expr.Apply(e, values)
		if err != nil {
			return r, false
		}
		r = r.Union(Between(v, v))
	}
	return r.orNull(x.Null || y.Null), true
}

// mirrored is the rule for negation and abs, which turn, if at all, at zero.
func mirrored(e *expr.Expr, x Range) (r Range, ok bool) {
	if !e.Type.Numeric() || !x.Finite() {
		return r, false
	}
	for _, at := range [...]row.Value{x.Low, x.High, {Type: x.Low.Type}} {
		if x.Contains(at) {
			v, err := expr.Apply(e, []row.Value{at})
			if err != nil {
				return r, false
			}
			r = r.Union(Between(v, v))
		}
	}
	return r.orNull(x.Null), true
}

// extreme is the rule for greatest (side 1) and least (side -1), which pass over NULLs.
func extreme(args []Range, side int) (r Range, ok bool) {
	for _, arg := range args {
		r = r.Union(arg)
	}
	for _, arg := range args {
		switch {
		case arg.Null:
		case side > 0:
			r = Between(inner(r.Low, arg.Low, -1), r.High)
		default:
			r = Between(r.Low, inner(r.High, arg.High, 1))
		}
	}
	return r, true
}
