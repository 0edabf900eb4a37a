package shape

import (
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// The ends of a Range that is open.
const (
	Begins = math.MinInt64
	Ends   = math.MaxInt64
)

// Farthest keeps arithmetic on the ends of ranges from overflowing.
const Farthest = 1 << 59

// Range is the times in [From, To). Only Always takes in NULL.
type Range struct{ From, To int64 }

// Always is no bound at all.
var Always = Range{Begins, Ends}

// Covers reports whether r has all of other.
func (r Range) Covers(other Range) bool { return r.From <= other.From && other.To <= r.To }

// Hull returns the least range that covers both.
func (r Range) Hull(other Range) Range { return Range{min(r.From, other.From), max(r.To, other.To)} }

// Outward moves the ends apart to multiples of a width.
func (r Range) Outward(width int64) Range { return Range{floor(r.From, width), ceiling(r.To, width)} }

func floor(t, width int64) int64 {
	if t == Begins || t == Ends {
		return t
	}
	return row.FloorDiv(t, width) * width
}

func ceiling(t, width int64) int64 {
	if t == Begins || t == Ends {
		return t
	}
	return floor(t+width-1, width)
}

// narrow applies a test if it compares the time with a constant, and reports whether it does.
func (r *Range) narrow(test, time *expr.Expr) bool {
	subject, op, bound := comparison(test)
	if op == "" || !expr.Equal(subject, time) || bound.I < -Farthest || bound.I > Farthest {
		return false
	}
	switch op {
	case ">":
		r.From = max(r.From, bound.I+1)
	case ">=":
		r.From = max(r.From, bound.I)
	case "<":
		r.To = min(r.To, bound.I)
	case "<=":
		r.To = min(r.To, bound.I+1)
	default:
		r.From, r.To = max(r.From, bound.I), min(r.To, bound.I+1)
	}
	return true
}

func (r Range) conditions(time *expr.Expr) (tests []*expr.Expr) {
	if r.From != Begins {
		tests = append(tests, call(">=", row.Bool, time, expr.Const(row.TimestampValue(r.From))))
	}
	if r.To != Ends {
		tests = append(tests, call("<", row.Bool, time, expr.Const(row.TimestampValue(r.To))))
	}
	return tests
}

var (
	clockParts = map[string]int64{"second": row.Second, "minute": row.Minute, "hour": row.Hour, "day": row.Day}
	dateParts  = strings.Fields("week month quarter year decade century millennium dayofweek isodow dayofyear isoyear yearweek")
)

// grain returns a divisor of a day within whose multiples e, a function applied to the time itself, does not change; or 0.
// starts says that e is the start of that stretch. Buckets begin at a midnight, so such widths nest.
func grain(e, time *expr.Expr) (width int64, starts bool) {
	if time == nil || len(e.Args) == 0 || len(e.Args) > 2 || !expr.Equal(e.Args[len(e.Args)-1], time) || len(e.Args) == 2 && e.Args[0].Value.IsNull() {
		return 0, false
	}
	part := e.Func
	switch {
	case e.Kind == expr.KindCast && e.Type == row.Date:
		return row.Day, false
	case e.Func == "time_bucket":
		span := e.Args[0].Value.Span()
		if span.Months != 0 {
			return row.Day, false
		} else if length := span.Length(); length > 0 && span.Days >= 0 && span.Days < 1<<20 {
			return gcd(length, row.Day), row.Day%length == 0
		}
	case e.Func == "date_trunc":
		part = strings.ToLower(e.Args[0].Value.S)
	}
	if slices.Contains(dateParts, part) {
		return row.Day, false
	}
	return clockParts[part], e.Func == "date_trunc" && clockParts[part] != 0
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func bucketOf(time *expr.Expr, width int64) *expr.Expr {
	span := row.Span{Days: int32(width / row.Day), Micros: width % row.Day}
	return call("time_bucket", row.Timestamp, expr.Const(row.IntervalValue(span)), time)
}

// bucket returns the key that is the time's finest bucket, or -1, and its width.
func (s *Shape) bucket() (key int, width int64) {
	key, time := -1, s.Time()
	for i, e := range s.Keys {
		if expr.Equal(e, time) {
			return i, 1
		}
		if w, starts := grain(e, time); starts && (key < 0 || w < width) {
			key, width = i, w
		}
	}
	return key, width
}
