package window

import (
	"fmt"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/aggfunc"
	"github.com/crocoedge/crocoedge/ivm/internal/ranked"
)

type call struct {
	plan.WindowCall
	window *Window
	index  int
	result func(*partition, *callState, place) row.Value
	// frame is the rows that the call reads, even if it has no frame in SQL; wide is its reach.
	frame, wide frame
	// lists means that each partition lists the rows whose values the call may give.
	lists bool
	// ahead is the distance of a lead, or minus that of a lag.
	ahead int64
	// picks is set for first_value, last_value and nth_value.
	picks bool

	state aggfunc.State
	args  []row.Vector
	slot  [1]int32
	count [1]int64
}

// callState is what a call keeps for one partition.
type callState struct {
	listed *ranked.Tree[ranked.Parts]
	// from and to are the positions that are folded into the aggregate's state.
	from, to int64
}

func (w *Window) newCall(planned plan.WindowCall) (c *call, err error) {
	c = &call{WindowCall: planned, window: w, index: len(w.calls)}
	c.frame = frame{unit: plan.RowsFrame, end: edge{kind: plan.CurrentRow}}
	c.N = min(max(c.N, -far), far)
	switch c.Func {
	case "row_number", "rank", "dense_rank":
		c.result = c.number
	case "percent_rank", "cume_dist", "ntile":
		c.result, c.frame.end.kind = c.share, plan.UnboundedFollowing
	case "lag", "lead":
		if c.ahead = c.N; c.Func == "lag" {
			c.ahead = -c.N
		}
		c.result, c.frame, c.lists = c.neighbour, rowsFrame(max(-c.ahead, 0), max(c.ahead, 0)), c.IgnoreNulls && c.N != 0
	case "first_value", "last_value", "nth_value":
		if c.Func != "nth_value" {
			c.N = 1
		}
		c.result, c.lists, c.picks = c.pick, c.IgnoreNulls, true
		c.frame, err = w.newFrame(c.Frame)
	default:
		if c.frame, err = w.newFrame(c.Frame); err == nil {
			err = c.prepareAggregate()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s with OVER: %w", c.Func, err)
	}
	c.wide = c.frame.widened()
	return c, nil
}

// reach returns the positions that a row's result depends on, its own among them.
func (c *call) reach(p *partition, s *callState, at place) (from, to int64) {
	from, to = at.position, at.position+1
	if !c.lists || c.picks {
		return min(from, c.wide.locate(p, at, c.wide.start, false)), max(to, c.wide.locate(p, at, c.wide.end, true))
	}
	switch item := c.listedNeighbour(p, s, at); {
	case item == nil && c.ahead < 0:
		return 0, to
	case item == nil:
		return from, p.rows.Len()
	case c.ahead < 0:
		return p.rows.Start(item.Key), to
	default:
		return from, p.rows.End(item.Key)
	}
}

// follow keeps a call's state in step with a change of weight at a position.
func (c *call) follow(p *partition, s *callState, key string, parts ranked.Parts, at, weight int64) {
	if c.lists && (!c.IgnoreNulls || !c.argument(0, key, parts).IsNull()) {
		s.listed.Add(key, weight, parts)
	}
	if c.state != nil {
		c.shift(p, s, key, parts, at, weight)
	}
}

func (c *call) argument(n int, key string, parts ranked.Parts) row.Value {
	c.window.Codec.Decode(key, parts, c.window.values)
	return c.decoded(c.Args[n])
}

// decoded reads the row that was decoded last.
func (c *call) decoded(e *expr.Expr) row.Value {
	if e.Kind == expr.KindConst {
		return e.Value
	}
	return c.window.values[e.Column]
}

func (c *call) valueAt(p *partition, position int64) row.Value {
	item, _ := p.rows.At(position)
	return c.argument(0, item.Key, item.Value.parts)
}

func (c *call) number(p *partition, _ *callState, at place) row.Value {
	switch c.Func {
	case "rank":
		return row.IntValue(p.forgotten + p.rows.Start(at.peers) + 1)
	case "dense_rank":
		return row.IntValue(p.forgottenGroups + p.groups.Start(at.peers) + 1)
	}
	return row.IntValue(p.forgotten + at.position + 1)
}

func (c *call) share(p *partition, _ *callState, at place) row.Value {
	n := p.rows.Len()
	switch {
	case c.Func == "percent_rank":
		return row.FloatValue(float64(p.rows.Start(at.peers)) / float64(max(n-1, 1)))
	case c.Func == "cume_dist":
		return row.FloatValue(float64(p.rows.End(at.peers)) / float64(n))
	case c.N < 1:
		return row.Value{Type: failed, S: "the argument of ntile must be greater than zero"}
	}
	// The first n mod N buckets have one row more.
	size, larger := n/c.N, n%c.N
	if at.position < larger*(size+1) {
		return row.IntValue(at.position/(size+1) + 1)
	}
	return row.IntValue((at.position-larger)/size + 1)
}

func (c *call) neighbour(p *partition, s *callState, at place) row.Value {
	if c.lists {
		if item := c.listedNeighbour(p, s, at); item != nil {
			return c.argument(0, item.Key, item.Value)
		}
	} else if position := at.position + c.ahead; position >= 0 && position < p.rows.Len() {
		return c.valueAt(p, position)
	}
	if len(c.Args) < 2 {
		return row.Value{}
	}
	return c.argument(1, at.item.Key, at.item.Value.parts)
}

func (c *call) listedNeighbour(p *partition, s *callState, at place) *ranked.Item[ranked.Parts] {
	var index int64
	if c.ahead < 0 {
		index = s.listedBefore(p, at.position) + c.ahead
	} else {
		index = s.listedBefore(p, at.position+1) + c.ahead - 1
	}
	if index < 0 || index >= s.listed.Len() {
		return nil
	}
	item, _ := s.listed.At(index)
	return item
}

// listedBefore counts the listed rows before a position, forgotten ones included.
func (s *callState) listedBefore(p *partition, position int64) int64 {
	if position == p.rows.Len() {
		return s.listed.Len()
	}
	item, nth := p.rows.At(position)
	if nth > 0 && s.listed.Find(item.Key) == nil {
		nth = 0
	}
	return s.listed.Start(item.Key) + nth
}

func (c *call) pick(p *partition, s *callState, at place) row.Value {
	from, to := c.frame.bounds(p, at)
	if c.lists {
		if to = s.listedBefore(p, to); !c.frame.running() {
			from = s.listedBefore(p, from)
		}
	}
	index := from + c.N - 1
	if c.Func == "last_value" {
		index = to - 1
	}
	switch {
	case index < from || index >= to:
		return row.Value{}
	case c.lists:
		item, _ := s.listed.At(index)
		return c.argument(0, item.Key, item.Value)
	}
	return c.valueAt(p, index)
}
