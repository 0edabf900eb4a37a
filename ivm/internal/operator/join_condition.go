package operator

import (
	"errors"
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// These index whatever a join has for each side. The side other than s is 1-s.
const leftSide, rightSide = 0, 1

// joinCondition is a condition taken apart. Only the residual reads both sides; the
// other expressions number the columns as their own side does.
type joinCondition struct {
	leftWidth, width int
	filters          [2][]*expr.Expr
	keys             []joinKey
	bounds           []joinBound
	residual         []*expr.Expr
}

type joinKey struct {
	exprs      [2]*expr.Expr
	nullsMatch bool
}

// joinBound says that the term of side lower is below the other's.
type joinBound struct {
	terms  [2]joinTerm
	lower  int
	strict bool
}

// joinTerm is a value that a side computes for each row: an expression, plus shift unless that is NULL.
type joinTerm struct {
	expr  *expr.Expr
	shift row.Value
}

func analyseJoin(n *plan.Join) (*joinCondition, error) {
	c := &joinCondition{leftWidth: len(n.Left.Schema())}
	c.width = c.leftWidth + len(n.Right.Schema())
	if n.Condition != nil {
		c.add(n.Condition)
	}
	if n.Lookup && n.Kind == plan.FullJoin {
		return nil, errors.New("a full join cannot be a look-up")
	}
	if n.AsOf == nil {
		return c, nil
	}
	if len(c.bounds)+len(c.residual) > 0 || !isInequality(n.AsOf) || n.Kind != plan.InnerJoin && n.Kind != plan.LeftJoin {
		return nil, errors.New("an ASOF join must be inner or left, with one inequality and otherwise equalities between its sides")
	}
	c.addBound(n.AsOf.Func, leftSide, [2]*expr.Expr{n.AsOf.Args[0], c.onSide(n.AsOf.Args[1], rightSide)}, row.Value{})
	return c, nil
}

func isCallOf(e *expr.Expr, names ...string) bool {
	return e.Kind == expr.KindCall && slices.Contains(names, e.Func)
}

func isInequality(e *expr.Expr) bool { return isCallOf(e, "<", "<=", ">", ">=") }

func (c *joinCondition) add(e *expr.Expr) {
	if isCallOf(e, "and") {
		for _, arg := range e.Args {
			c.add(arg)
		}
		return
	}
	if side, ok := c.sideOf(e); ok {
		c.filters[side] = append(c.filters[side], c.onSide(e, side))
		return
	}
	exprs, first, split := c.split(e)
	switch {
	case split && isCallOf(e, "=", "is_not_distinct"):
		c.keys = append(c.keys, joinKey{exprs, e.Func != "="})
	case split && isInequality(e):
		c.addBound(e.Func, first, exprs, row.Value{})
	default:
		c.residual = append(c.residual, e)
		c.addImplied(e)
	}
}

// sideOf returns the one side that e reads. A constant counts as the left's.
func (c *joinCondition) sideOf(e *expr.Expr) (side int, ok bool) {
	used := make([]bool, c.width)
	e.MarkColumns(used)
	if !slices.Contains(used[c.leftWidth:], true) {
		return leftSide, true
	}
	return rightSide, !slices.Contains(used[:c.leftWidth], true)
}

func (c *joinCondition) onSide(e *expr.Expr, side int) *expr.Expr {
	return e.Substitute(func(column *expr.Expr) *expr.Expr { return expr.Column(column.Column-side*c.leftWidth, column.Type) })
}

// split returns the two arguments of a call by side, and the side of the first, if each reads a side of its own.
func (c *joinCondition) split(e *expr.Expr) (exprs [2]*expr.Expr, first int, ok bool) {
	if e.Kind != expr.KindCall || len(e.Args) != 2 || e.Args[0].Type != e.Args[1].Type {
		return exprs, 0, false
	}
	first, firstOK := c.sideOf(e.Args[0])
	second, secondOK := c.sideOf(e.Args[1])
	if !firstOK || !secondOK || first == second {
		return exprs, 0, false
	}
	exprs[first], exprs[second] = c.onSide(e.Args[0], first), c.onSide(e.Args[1], second)
	return exprs, first, true
}

// addBound adds "exprs[first] op the other + shift".
func (c *joinCondition) addBound(op string, first int, exprs [2]*expr.Expr, shift row.Value) {
	b := joinBound{terms: [2]joinTerm{{expr: exprs[0]}, {expr: exprs[1]}}, lower: first, strict: len(op) == 1}
	if b.terms[1-first].shift = shift; op[0] == '>' {
		b.lower = 1 - first
	}
	c.bounds = append(c.bounds, b)
}

// addImplied adds the bounds that follow from comparing a - b or abs(a - b) with a
// constant. They may let a little too much through, which the residual then stops.
func (c *joinCondition) addImplied(e *expr.Expr) {
	if !isInequality(e) {
		return
	}
	difference, limit, atMost := e.Args[0], e.Args[1], e.Func[0] == '<'
	if difference.Kind == expr.KindConst {
		difference, limit, atMost = limit, difference, !atMost
	}
	absolute := isCallOf(difference, "abs")
	if absolute {
		difference = difference.Args[0]
	}
	exprs, first, split := c.split(difference)
	shift, ok := asShift(limit)
	switch {
	case !split || !ok || difference.Func != "-" || exprs[0].Type == row.Interval:
	case atMost:
		if c.addBound("<=", first, exprs, shift); absolute {
			c.addBound("<=", 1-first, exprs, shift)
		}
	case !absolute && shift.Type == row.Int: // among floats, a NaN on either side is above every limit
		c.addBound(">=", first, exprs, shift)
	}
}

// asShift returns a limit on a difference in the units of the values. A float is rounded up, as the difference may have been down.
func asShift(limit *expr.Expr) (shift row.Value, ok bool) {
	switch v := limit.Value; {
	case limit.Kind != expr.KindConst:
	case v.Type == row.Int:
		return v, true
	case v.Type == row.Float:
		above := math.Nextafter(v.Float(), math.Inf(1))
		return row.FloatValue(above), math.Abs(above) < math.MaxFloat64
	case v.Type == row.Interval:
		span := v.Span()
		micros := float64(span.Days)*float64(row.Day) + float64(span.Micros)
		return row.IntValue(int64(span.Days)*row.Day + span.Micros), span.Months == 0 && math.Abs(micros) < 1<<62
	}
	return shift, false
}

// shiftedInt adds, stopping at the ends of the range.
func shiftedInt(x, by int64) int64 {
	if by > 0 {
		return min(x, math.MaxInt64-by) + by
	}
	return max(x, math.MinInt64-by) + by
}

// base returns the innermost expression with which the term never falls.
func (t joinTerm) base() *expr.Expr {
	e := t.expr
	for arg, ok := e.Monotone(); ok; arg, ok = e.Monotone() {
		e = e.Args[arg]
	}
	return e
}

// searchable picks the bounds that one order of a side's rows can serve: those that rise
// together. It prefers a set that limits the search at both ends.
func (c *joinCondition) searchable(side int) (best []bool) {
	bestScore := 0
	for _, leader := range c.bounds {
		var ends [2]int
		together := make([]bool, len(c.bounds))
		for k, b := range c.bounds {
			if together[k] = expr.Equal(b.terms[side].base(), leader.terms[side].base()); together[k] {
				ends[b.lower] = 1
			}
		}
		if score := ends[0] + ends[1]; score > bestScore {
			best, bestScore = together, score
		}
	}
	return best
}

// conjunction returns the AND of conditions, or nil if there are none.
func conjunction(conditions []*expr.Expr) *expr.Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return &expr.Expr{Kind: expr.KindCall, Type: row.Bool, Func: "and", Args: conditions}
}
