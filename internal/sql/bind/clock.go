package bind

import (
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

var (
	// clockWords need no brackets.
	clockWords     = []string{"current_timestamp", "current_date", "localtimestamp"}
	clockFunctions = append([]string{"now", "today", "get_current_timestamp", "transaction_timestamp"}, clockWords...)
)

func timestampConst(micros int64) *expr.Expr { return expr.Const(row.TimestampValue(micros)) }

// clock returns the time or the date, which is a constant except in a view.
func (b *binder) clock(c clause, at place, name string) *expr.Expr {
	now := b.now
	if now == nil {
		if !c.inQuery {
			b.failHint(at, "use it in a view or a query, or use the stream's _arrival column", "%s is not allowed in %s", name, c.name)
		}
		now = placeholder(clockValue, 0, row.Timestamp)
	}
	if name == "today()" || strings.HasPrefix(name, "current_date") {
		return b.cast(at, now, row.Date, false)
	}
	return now
}

// roll applies a condition if it compares the row with a bound that rises with time.
func (s *stage) roll(condition *expr.Expr) bool {
	op := condition.Func
	if op == "not" {
		condition = condition.Args[0]
		op = opposites[condition.Func]
	}
	if mirrored[op] == "" || !holds(condition, clockValue) {
		return false
	}
	value, op, bound := s.isolateClock(condition.Args[0], op, condition.Args[1])
	if holds(value, clockValue) || !risesWithClock(bound) {
		return false
	}
	value = s.resolve(value)
	bound = rewrite(bound, func(e *expr.Expr) *expr.Expr {
		if e.Func == clockValue {
			return expr.Column(0, row.Timestamp)
		}
		return nil
	})
	if op == "=" {
		s.node, op = &plan.Rolling{Input: s.node, Value: value, Op: "<=", Bound: bound}, ">="
	}
	s.node = &plan.Rolling{Input: s.node, Value: value, Op: op, Bound: bound}
	return true
}

// isolateClock rearranges a comparison to have the clock on its right, and not within a difference of times.
func (s *stage) isolateClock(left *expr.Expr, op string, right *expr.Expr) (*expr.Expr, string, *expr.Expr) {
	if holds(left, clockValue) {
		left, op, right = right, mirrored[op], left
	}
	if left.Value.Type != row.Interval || right.Func != "-" || right.Args[0].Type != row.Timestamp || right.Args[1].Type != row.Timestamp {
		return left, op, right
	}
	// Intervals compare by their length, with 30 days to a month.
	const longest = 1000 * 365 * row.Day
	span := left.Value.Span()
	if span.Compare(row.Span{Micros: longest}) > 0 || span.Compare(row.Span{Micros: -longest}) < 0 {
		return left, op, right
	}
	later, earlier, length := right.Args[0], right.Args[1], microsConst(span.Length())
	if holds(later, clockValue) {
		return earlier, op, s.apply(s.at, "-", later, length)
	}
	return later, mirrored[op], s.apply(s.at, "+", earlier, length)
}

// risesWithClock reports whether e reads only the clock, never falls, and has a value from 1970 to 3000.
func risesWithClock(e *expr.Expr) bool {
	return !atMoment(e, 0).IsNull() && !atMoment(e, 1030*365*row.Day).IsNull()
}

// atMoment returns NULL unless e is a chain of monotone calls on the clock.
func atMoment(e *expr.Expr, micros int64) row.Value {
	if e.Func == clockValue {
		return row.TimestampValue(micros)
	}
	moving, ok := e.Monotone()
	if !ok {
		return row.Value{}
	}
	args := each(e.Args, func(arg *expr.Expr) row.Value { return arg.Value })
	if args[moving] = atMoment(e.Args[moving], micros); args[moving].IsNull() {
		return row.Value{}
	}
	value, err := expr.Apply(e, args)
	if err != nil {
		return row.Value{}
	}
	return value
}
