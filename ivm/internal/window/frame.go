package window

import (
	"errors"
	"math"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/ranked"
)

// far is a number of rows that no partition reaches, and that can be added to without overflow.
const far = math.MaxInt64 / 4

// place is a row of a partition or, without an item, where the least row above a floor would go.
type place struct {
	position int64
	// peers starts the key of each of its peers.
	peers string
	item  *ranked.Item[held]
	nth   int64
}

func (p *partition) place(position int64) place {
	item, nth := p.rows.At(position)
	return place{position, item.Key[:item.Value.parts.Order], item, nth}
}

// frame finds the positions of a plan.Frame.
type frame struct {
	unit       plan.FrameUnit
	start, end edge
	// by and measured are the order of a RANGE frame with an offset.
	by       plan.SortKey
	measured row.Type
}

type edge struct {
	kind plan.EdgeKind
	// offset is a BIGINT or a DOUBLE, unless it has months. Then calendar adds or subtracts it.
	offset   row.Value
	calendar *expr.Expr
}

func (e edge) hasOffset() bool { return e.kind == plan.Preceding || e.kind == plan.Following }

// steps returns how many rows or groups the edge is ahead.
func (e edge) steps() int64 {
	switch e.kind {
	case plan.Preceding:
		return -min(e.offset.I, far)
	case plan.Following:
		return min(e.offset.I, far)
	}
	return 0
}

func rowsFrame(back, ahead int64) frame {
	return frame{unit: plan.RowsFrame, start: edge{kind: plan.Preceding, offset: row.IntValue(back)}, end: edge{kind: plan.Following, offset: row.IntValue(ahead)}}
}

var errRange = errors.New("a RANGE frame with an offset needs one ORDER BY column, of a number or a TIMESTAMP, and an offset to match")

func (w *Window) newFrame(planned plan.Frame) (f frame, err error) {
	f = frame{unit: planned.Unit, start: edge{kind: planned.Start.Kind, offset: planned.Start.Offset}, end: edge{kind: planned.End.Kind, offset: planned.End.Offset}}
	for _, e := range []*edge{&f.start, &f.end} {
		if f.unit != plan.RangeFrame || !e.hasOffset() {
			continue
		}
		if len(w.Order) != 1 {
			return f, errRange
		}
		f.by, f.measured = w.Order[0], w.Input[w.Order[0].Column].Type
		switch {
		case f.measured.Numeric() && e.offset.Type == f.measured:
		case f.measured != row.Timestamp || e.offset.Type != row.Interval:
			return f, errRange
		case e.offset.Span().Months == 0:
			e.offset = row.IntValue(e.offset.Span().Length())
		default:
			op := map[bool]string{true: "+", false: "-"}[f.rises(*e)]
			if e.calendar, err = expr.Call(op, expr.Column(0, row.Timestamp), expr.Const(e.offset)); err != nil {
				return f, err
			}
		}
	}
	return f, nil
}

// widened returns a frame that holds f and whose edges never move back. With months they
// can: a month after noon on January 30 is later than a month after dawn on January 31.
func (f frame) widened() frame {
	widen := func(e *edge, kind plan.EdgeKind) {
		if e.calendar != nil {
			span := e.offset.Span()
			*e = edge{kind: kind, offset: row.IntValue(shifted(max(span.Length(), 0), 2*row.Day*min(max(int64(span.Months), -int64(span.Months))+1, 1<<22)))}
		}
	}
	widen(&f.start, plan.Preceding)
	widen(&f.end, plan.Following)
	return f
}

func (f *frame) running() bool { return f.start.kind == plan.UnboundedPreceding }

// looksAhead reports that the frame can hold rows after the current row's peers.
func (f *frame) looksAhead() bool {
	return f.end.kind == plan.UnboundedFollowing || f.end.kind == plan.Following && f.end.offset.I != 0
}

// bounds returns the frame's first position and the one after its last.
func (f *frame) bounds(p *partition, at place) (from, to int64) {
	from = min(max(f.locate(p, at, f.start, false), 0), p.rows.Len())
	return from, min(max(f.locate(p, at, f.end, true), from), p.rows.Len())
}

// locate returns an edge's position. With ROWS it may lie outside the partition.
func (f *frame) locate(p *partition, at place, e edge, isEnd bool) int64 {
	var past int64
	if isEnd {
		past = 1
	}
	peers := at.peers
	switch {
	case e.kind == plan.UnboundedPreceding:
		return 0
	case e.kind == plan.UnboundedFollowing:
		return p.rows.Len()
	case f.unit == plan.RowsFrame:
		return at.position + e.steps() + past
	case e.kind == plan.CurrentRow:
	case f.unit == plan.GroupsFrame:
		return p.groupStart(p.groups.Start(peers) + e.steps() + past)
	default:
		var buffer [64]byte
		moved := f.move(ranked.OrderValue(peers[len(p.key):], f.measured, f.by), e)
		peers = string(ranked.AppendOrder(append(buffer[:0], p.key...), moved, f.by))
	}
	if isEnd {
		return p.rows.End(peers)
	}
	return p.rows.Start(peers)
}

func (p *partition) groupStart(group int64) int64 {
	switch {
	case group <= 0:
		return 0
	case group >= p.groups.Len():
		return p.rows.Len()
	}
	item, _ := p.groups.At(group)
	return p.rows.Start(item.Key)
}

func (f *frame) rises(e edge) bool { return (e.kind == plan.Following) != f.by.Descending }

// move returns the value at a RANGE edge, or the end of its type if that comes first.
func (f *frame) move(v row.Value, e edge) row.Value {
	sign := int64(-1)
	if f.rises(e) {
		sign = 1
	}
	switch {
	case v.IsNull():
	case e.calendar != nil:
		moved, err := expr.Apply(e.calendar, []row.Value{v, e.offset})
		if err == nil {
			return moved
		}
		v.I = sign * math.MaxInt64
	case v.Type != row.Float:
		v.I = shifted(v.I, sign*e.offset.I)
	case math.IsInf(e.offset.Float(), 0) && !math.IsNaN(v.Float()):
		return row.FloatValue(math.Inf(int(sign)))
	default:
		return row.FloatValue(v.Float() + float64(sign)*e.offset.Float())
	}
	return v
}

// shifted adds without wrapping round.
func shifted(v, by int64) int64 {
	switch sum := v + by; {
	case by > 0 && sum < v:
		return math.MaxInt64
	case by < 0 && sum > v:
		return math.MinInt64
	default:
		return sum
	}
}
