package ranges

import (
	"math"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

var yes, no = row.BoolValue(true), row.BoolValue(false)

// truth returns the BOOLEAN range with the given members.
func truth(canBeTrue, canBeFalse, null bool) Range {
	if !canBeTrue && !canBeFalse {
		return Point(row.Value{})
	}
	return Between(row.BoolValue(!canBeFalse), row.BoolValue(canBeTrue)).orNull(null)
}

// outcomes says for which orders of its operands a comparison is true.
type outcomes struct{ less, equal, greater bool }

var comparisons = map[string]outcomes{
	"=": {equal: true}, "<>": {less: true, greater: true},
	"<": {less: true}, "<=": {less: true, equal: true},
	">": {greater: true}, ">=": {greater: true, equal: true},
}

func compare(o outcomes, x, y Range) Range {
	if !x.Values || !y.Values {
		return Point(row.Value{})
	}
	less, greater := below(x.Low, y.High), below(y.Low, x.High)
	equal := atMost(x.Low, y.High) && atMost(y.Low, x.High)
	return truth(less && o.less || equal && o.equal || greater && o.greater,
		less && !o.less || equal && !o.equal || greater && !o.greater, x.Null || y.Null)
}

// connect is OR if decisive is true, and AND if it is false.
func connect(x, y Range, decisive row.Value) Range {
	other := row.BoolValue(!decisive.True())
	decided, undecided := x.Contains(decisive) || y.Contains(decisive), x.Contains(other) && y.Contains(other)
	null := x.Null && (y.Null || y.Contains(other)) || y.Null && x.Contains(other)
	if decisive.True() {
		return truth(decided, undecided, null)
	}
	return truth(undecided, decided, null)
}

func member(x Range, list []Range) Range {
	r := Point(no)
	for _, item := range list {
		r = connect(r, compare(outcomes{equal: true}, x, item), yes)
	}
	return r
}

func evalConnective(e *expr.Expr, cols []Range) (r Range, mayFault bool) {
	decisive := row.BoolValue(e.Func == "or")
	r = Point(row.BoolValue(!decisive.True()))
	for _, arg := range e.Args {
		x, fault := Eval(arg, cols)
		if x.Is(decisive) && !fault {
			return Point(decisive), false
		}
		r, mayFault = connect(r, x, decisive), mayFault || fault
	}
	return r, mayFault
}

// evalCase is the union of the branches that can be reached.
func evalCase(e *expr.Expr, cols []Range) (r Range, mayFault bool) {
	last := len(e.Args) - 1
	for i := 0; i < last; i += 2 {
		condition, fault := Eval(e.Args[i], cols)
		if mayFault = mayFault || fault; condition.Contains(yes) {
			x, fault := Eval(e.Args[i+1], cols)
			r, mayFault = r.Union(x), mayFault || fault
		}
		if condition.Is(yes) {
			return r, mayFault
		}
	}
	x, fault := Eval(e.Args[last], cols)
	return r.Union(x), mayFault || fault
}

func evalCoalesce(e *expr.Expr, cols []Range) (r Range, mayFault bool) {
	for _, arg := range e.Args {
		x, fault := Eval(arg, cols)
		if r, mayFault = r.Union(x.WithoutNull()), mayFault || fault; !x.Null {
			return r, mayFault
		}
	}
	return r.orNull(true), mayFault
}

// narrow shrinks cols to the rows for which condition is true. It returns false if there is none.
func narrow(condition *expr.Expr, cols []Range) bool {
	args := condition.Args
	if o, ok := comparisons[condition.Func]; ok {
		return narrowBy(args[0], o, args[1:], cols) && narrowBy(args[1], outcomes{o.greater, o.equal, o.less}, args[:1], cols)
	}
	switch {
	case condition.Func == "and":
		for _, arg := range args {
			if !narrow(arg, cols) {
				return false
			}
		}
	case condition.Func == "in":
		return narrowBy(args[0], outcomes{equal: true}, args[1:], cols)
	case condition.Func == "not" && args[0].Func == "is_null":
		return narrowBy(args[0].Args[0], outcomes{true, true, true}, nil, cols)
	}
	return true
}

// narrowBy shrinks a column to the values that can compare as o says with one of others.
func narrowBy(column *expr.Expr, o outcomes, others []*expr.Expr, cols []Range) bool {
	if column.Kind != expr.KindColumn {
		return true
	}
	var limit Range
	for _, other := range others {
		r, _ := Eval(other, cols)
		limit = limit.Union(r)
	}
	x := cols[column.Column]
	if !o.less {
		x.Low = inner(x.Low, stepInside(limit.Low, o, 1), -1)
	}
	if !o.greater {
		x.High = inner(x.High, stepInside(limit.High, o, -1), 1)
	}
	if !x.Values || !atMost(x.Low, x.High) {
		return false
	}
	cols[column.Column] = x.WithoutNull()
	return true
}

// stepInside turns a strict limit on whole numbers into one that may be reached.
func stepInside(limit row.Value, o outcomes, step int64) row.Value {
	if !o.equal && discrete(limit.Type) && limit.I != math.MinInt64 && limit.I != math.MaxInt64 {
		limit.I += step
	}
	return limit
}
