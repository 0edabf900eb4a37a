package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// maxHops limits the windows that hold one moment.
const maxHops = 1000

// hop describes windows of a size that start at every multiple of a step, both in microseconds.
type hop struct{ size, step int64 }

func (h hop) windows() int64 { return (h.size + h.step - 1) / h.step }

// hopBucket binds hop_bucket(size, hop, ts).
func (b *binder) hopBucket(c clause, e *syntax.Call) *expr.Expr {
	if !c.inQuery || c.name == "ON" {
		b.fail(e, "hop_bucket is not allowed in %s", c.name)
	}
	if len(e.Args) != 3 {
		b.fail(e, "hop_bucket takes a size, a hop and a TIMESTAMP")
	}
	length := func(arg syntax.Expr, what string) int64 {
		span := b.constant(arg, row.Interval, what).Span()
		if span.Months != 0 {
			b.failHint(arg, "write it in days", "%s cannot be in months or years", what)
		}
		return b.duration(arg, span, what).Microseconds()
	}
	h := hop{length(e.Args[0], "the size of hop_bucket"), length(e.Args[1], "the hop of hop_bucket")}
	if h.windows() > maxHops {
		b.fail(e, "hop_bucket puts each row in %d windows, and the limit is %d", h.windows(), maxHops)
	}
	moment, err := expr.Coerce(b.expr(c, e.Args[2]), row.Timestamp)
	b.check(e.Args[2], err)
	if !slices.Contains(b.hops, h) {
		b.hops = append(b.hops, h)
		b.limitCount(e, len(b.hops), "kinds of hop_bucket")
	}
	return placeholder(hopValue, slices.Index(b.hops, h), row.Timestamp, moment)
}

// addHops gives each row once for each window that holds its moment, and returns the window's
// start. It makes a union rather than a join with the offsets, because a union keeps no rows.
func (s *stage) addHops(h hop, moment *expr.Expr) *expr.Expr {
	rows := filter(s.node, notNull(moment))
	rows = widened(rows, output{name: "latest window", expr: s.apply(s.at, "time_bucket", microsConst(h.step), moment)})
	columns := outputsOf(rows)
	last := len(columns) - 1
	union := &plan.Union{}
	for i := range h.windows() {
		s.countCopy(s.at)
		start, part := s.apply(s.at, "-", columns[last].expr, microsConst(i*h.step)), rows
		if (i+1)*h.step > h.size {
			part = filter(rows, predicate("<", moment, s.apply(s.at, "+", start, microsConst(h.size))))
		}
		union.Parts = append(union.Parts, project(part, append(columns[:last:last], output{name: "hop_bucket", expr: start})))
	}
	s.node, union.Columns = union, union.Parts[0].Schema()
	return expr.Column(last, row.Timestamp)
}

func microsConst(micros int64) *expr.Expr {
	return expr.Const(row.IntervalValue(row.Span{Micros: micros}))
}
