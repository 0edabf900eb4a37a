package bind

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// windowFunctions are those, other than the aggregates, that take OVER.
var windowFunctions = strings.Fields(`row_number rank dense_rank rank_dense percent_rank cume_dist ntile
	lag lead first_value last_value nth_value`)

// windowCall is a window function without its expressions. The Args of its placeholder are the
// partition's keys, the sort keys, and then the call's own, for which call holds nils.
type windowCall struct {
	call      plan.WindowCall
	partition int
	order     []plan.SortKey
	filtered  bool
}

func (w windowCall) keys() int { return w.partition + len(w.order) }

// namedWindows checks a WINDOW clause, and writes out the windows that build on others.
func (b *binder) namedWindows(list []syntax.NamedWindow) map[string]*syntax.Window {
	windows := map[string]*syntax.Window{}
	for _, w := range list {
		if windows[fold(w.Name.Text)] != nil {
			b.fail(w.Name, "WINDOW defines %q twice", w.Name.Text)
		}
		windows[fold(w.Name.Text)] = b.fullWindow(windows, w.Window)
	}
	return windows
}

func (b *binder) fullWindow(named map[string]*syntax.Window, w *syntax.Window) *syntax.Window {
	if w.Base.Text == "" {
		return w
	}
	base := named[fold(w.Base.Text)]
	switch {
	case base == nil:
		b.failHint(w.Base, choices(w.Base.Text, slices.Sorted(maps.Keys(named))), "unknown window %q", w.Base.Text)
	case w.PartitionBy != nil && base.PartitionBy != nil, w.OrderBy != nil && base.OrderBy != nil,
		base.Frame != nil && (w.Frame != nil || w.OrderBy != nil || w.PartitionBy != nil):
		b.fail(w.Base, "a window that builds on %q cannot change what that one sets", w.Base.Text)
	}
	return &syntax.Window{
		Pos: w.Pos, Frame: cmp.Or(w.Frame, base.Frame),
		PartitionBy: slices.Concat(base.PartitionBy, w.PartitionBy), OrderBy: slices.Concat(base.OrderBy, w.OrderBy),
	}
}

// over binds a call that has OVER.
func (b *binder) over(c clause, e *syntax.Call) *expr.Expr {
	if !c.windowed {
		b.failHint(e, pick(c.name == "WHERE" || c.name == "HAVING", "filter on it with QUALIFY", ""), "a window function is not allowed in %s", c.name)
	}
	over := b.fullWindow(c.windows, e.Over)
	c.windowed, c.name = false, "another window function"
	key := func(e syntax.Expr) *expr.Expr { return b.typed(e, b.whole(c, e)) }
	b.limitCount(over, len(over.PartitionBy)+len(over.OrderBy), "keys in a window")
	w, keys := windowCall{partition: len(over.PartitionBy)}, each(over.PartitionBy, key)
	for _, item := range over.OrderBy {
		keys, w.order = append(keys, key(item.Expr)), append(w.order, plan.SortKey{Descending: item.Descending, NullsFirst: item.NullsFirst})
	}
	w.call = b.windowFunction(c, e)
	w.call.Frame = b.windowFrame(over.Frame, keys[w.partition:])

	args := append(keys, callExpressions(w.call.Call)...)
	w.filtered, w.call.Filter, w.call.Args = w.call.Filter != nil, nil, make([]*expr.Expr, len(w.call.Args))
	id := slices.IndexFunc(b.windows, w.equal)
	if id < 0 {
		id, b.windows = len(b.windows), append(b.windows, w)
		b.limitCount(e, len(b.windows), "window functions")
	}
	return placeholder(windowValue, id, w.call.Type, args...)
}

func (w windowCall) equal(other windowCall) bool {
	a, b := w.call, other.call
	return w.partition == other.partition && slices.Equal(w.order, other.order) && w.filtered == other.filtered &&
		a.Func == b.Func && a.Type == b.Type && len(a.Args) == len(b.Args) && a.Distinct == b.Distinct &&
		slices.Equal(a.Params, b.Params) && a.N == b.N && a.IgnoreNulls == b.IgnoreNulls && a.Frame == b.Frame
}

func (b *binder) windowFunction(c clause, e *syntax.Call) plan.WindowCall {
	name := cmp.Or(map[string]string{"rank_dense": "dense_rank", "first": "first_value", "last": "last_value"}[e.Func], e.Func)
	if !slices.Contains(windowFunctions, name) {
		if !slices.Contains(aggregates, name) {
			b.failHint(e, choices(name, slices.Concat(windowFunctions, aggregates)), "%s is not a window function or an aggregate, so it takes no OVER", name)
		}
		return plan.WindowCall{Call: b.aggregateCall(c, e)}
	}
	counts := map[string][2]int{"ntile": {1, 1}, "lag": {1, 3}, "lead": {1, 3}, "first_value": {1, 1}, "last_value": {1, 1}, "nth_value": {2, 2}}[name]
	switch {
	case len(e.Args) < counts[0] || len(e.Args) > counts[1]:
		b.fail(e, "%s cannot take %d arguments", e.Func, len(e.Args))
	case e.Distinct || e.Filter != nil || e.OrderBy != nil:
		b.fail(e, "%s is not an aggregate, so it takes no DISTINCT, FILTER or ORDER BY", e.Func)
	case e.IgnoreNulls && (len(e.Args) == 0 || name == "ntile"):
		b.fail(e, "%s takes no IGNORE NULLS", e.Func)
	}
	call := plan.WindowCall{Call: plan.Call{Func: name, Type: row.Int}, IgnoreNulls: e.IgnoreNulls}
	switch name {
	case "percent_rank", "cume_dist":
		call.Type = row.Float
	case "ntile":
		call.N = b.positive(e.Args[0], "the number of buckets")
	case "lag", "lead", "first_value", "last_value", "nth_value":
		b.valueFunction(c, e, &call)
	}
	return call
}

// valueFunction completes a call that gives a value of another row.
func (b *binder) valueFunction(c clause, e *syntax.Call, call *plan.WindowCall) {
	value := b.typed(e, b.whole(c, e.Args[0]))
	call.Args, call.Type = []*expr.Expr{value}, value.Type
	switch call.Func {
	case "nth_value":
		call.N = b.positive(e.Args[1], "the place of nth_value")
	case "lag", "lead":
		otherwise := nullConst(value.Type)
		if len(e.Args) > 2 {
			otherwise = b.cast(e.Args[2], b.whole(c, e.Args[2]), value.Type, false)
		}
		if call.Args, call.N = append(call.Args, otherwise), 1; len(e.Args) > 1 {
			distance := b.constant(e.Args[1], row.Int, "the distance of "+call.Func)
			if call.N = distance.I; distance.IsNull() || call.N < -math.MaxInt32 || call.N > math.MaxInt32 {
				b.fail(e.Args[1], "the distance of %s must be a number within %d", call.Func, math.MaxInt32)
			}
		}
		if call.N < 0 {
			call.Func, call.N = pick(call.Func == "lag", "lead", "lag"), -call.N
		}
	}
}

func (b *binder) positive(e syntax.Expr, what string) int64 {
	n := b.constant(e, row.Int, what).I
	if n < 1 {
		b.fail(e, "%s must be 1 or more", what)
	}
	return n
}

// windowFrame spells out a frame. It may convert the sort key to the type that a RANGE measures.
func (b *binder) windowFrame(e *syntax.Frame, order []*expr.Expr) plan.Frame {
	if e == nil {
		return plan.Frame{Unit: plan.RangeFrame, End: plan.FrameEdge{Kind: plan.CurrentRow}}
	}
	if e.Exclude != "" {
		b.fail(e, "EXCLUDE %s in a frame is not supported", e.Exclude)
	}
	f := plan.Frame{Unit: map[string]plan.FrameUnit{"RANGE": plan.RangeFrame, "ROWS": plan.RowsFrame, "GROUPS": plan.GroupsFrame}[e.Unit]}
	offsets := row.Int
	if f.Unit == plan.RangeFrame && (e.Start.Offset != nil || e.End.Offset != nil) {
		offsets = b.rangeType(e, order)
	}
	f.Start, f.End = b.frameEdge(e.Start, offsets), b.frameEdge(e.End, offsets)
	if f.Start.Kind > f.End.Kind || f.Start.Kind == plan.UnboundedFollowing || f.End.Kind == plan.UnboundedPreceding {
		b.fail(e, "the frame ends before it starts")
	}
	return f
}

func (b *binder) rangeType(e *syntax.Frame, order []*expr.Expr) row.Type {
	if len(order) != 1 {
		b.fail(e, "a RANGE with an offset needs exactly one ORDER BY key")
	}
	if t := order[0].Type; t == row.Timestamp || t == row.Date {
		order[0] = b.cast(e, order[0], row.Timestamp, false)
		return row.Interval
	} else if !t.Numeric() {
		b.fail(e, "a RANGE with an offset must be ordered by a number or a time, not by %s", t)
	}
	for _, offset := range []syntax.Expr{e.Start.Offset, e.End.Offset} {
		if offset != nil && b.whole(clause{scope: &scope{}, name: "a frame's offset"}, offset).Type == row.Float {
			order[0] = b.cast(e, order[0], row.Float, false)
		}
	}
	return order[0].Type
}

func (b *binder) frameEdge(e syntax.FrameBound, t row.Type) plan.FrameEdge {
	switch {
	case e.Side == "CURRENT ROW":
		return plan.FrameEdge{Kind: plan.CurrentRow}
	case e.Offset == nil && e.Side == "PRECEDING":
		return plan.FrameEdge{Kind: plan.UnboundedPreceding}
	case e.Offset == nil:
		return plan.FrameEdge{Kind: plan.UnboundedFollowing}
	}
	edge := plan.FrameEdge{Kind: plan.Following, Offset: b.constant(e.Offset, t, "a frame's offset")}
	if e.Side == "PRECEDING" {
		edge.Kind = plan.Preceding
	}
	v, span := edge.Offset, edge.Offset.Span()
	if v.IsNull() || t.Numeric() && !(v.Float() >= 0) || span.Months < 0 || span.Days < 0 || span.Micros < 0 {
		b.fail(e.Offset, "a frame's offset cannot be negative or NULL")
	}
	return edge
}
