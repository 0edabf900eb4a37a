package window

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/aggfunc"
	"github.com/crocoedge/crocoedge/ivm/internal/ranked"
)

func (c *call) prepareAggregate() error {
	states, err := aggfunc.New([]plan.Call{c.Call}, false)
	if err != nil {
		return err
	}
	if (c.Func == "min" || c.Func == "max") && c.frame.running() && c.frame.end.calendar == nil {
		c.result = c.runningExtreme
		return nil
	}
	c.result, c.state = c.aggregate, states[0]
	for _, arg := range c.Args {
		c.args = append(c.args, row.Vector{Type: arg.Type})
	}
	return nil
}

// runningExtreme goes on from the result of the row before, and so needs no state.
func (c *call) runningExtreme(p *partition, _ *callState, at place) (best row.Value) {
	var from int64
	if at.position > 0 {
		previous := p.place(at.position - 1)
		best = c.window.resultsAt(previous)[c.index]
		_, from = c.frame.bounds(p, previous)
	}
	for _, to := c.frame.bounds(p, at); from < to; {
		c.window.Visit()
		item, nth := p.rows.At(from)
		from += item.Weight - nth
		if v := c.argument(0, item.Key, item.Value.parts); !v.IsNull() && c.passes() && (best.IsNull() || c.beats(v, best)) {
			best = v
		}
	}
	return best
}

func (c *call) beats(v, best row.Value) bool {
	if c.Func == "min" {
		return row.Compare(v, best) < 0
	}
	return row.Compare(v, best) > 0
}

// passes applies FILTER to the row that was decoded last.
func (c *call) passes() bool { return c.Filter == nil || c.decoded(c.Filter).True() }

func (c *call) aggregate(p *partition, s *callState, at place) row.Value {
	from, to := c.frame.bounds(p, at)
	// A peer, or any row of an unbounded frame, has the result that the row before has just got.
	if at.position > 0 && from == s.from && to == s.to {
		previous := p.place(at.position - 1)
		if f, t := c.frame.bounds(p, previous); f == from && t == to && at.position > p.settled {
			return c.window.resultsAt(previous)[c.index]
		}
	}
	c.slide(p, s, from, to)
	v, err := c.state.Result(p.slot)
	if err != nil {
		return row.Value{Type: failed, S: err.Error()}
	}
	return v
}

// slide makes the state hold other positions. A running frame's may hold forgotten rows too, so it never starts afresh.
func (c *call) slide(p *partition, s *callState, from, to int64) {
	if !c.frame.running() && (from >= s.to || to <= s.from) {
		c.state.Clear(p.slot)
		s.from, s.to = from, from
	}
	c.foldRange(p, from, s.from, 1)
	c.foldRange(p, s.to, to, 1)
	c.foldRange(p, s.from, from, -1)
	c.foldRange(p, to, s.to, -1)
	s.from, s.to = from, to
}

func (c *call) foldRange(p *partition, from, to, sign int64) {
	for from < to {
		item, nth := p.rows.At(from)
		copies := min(item.Weight-nth, to-from)
		c.fold(p, item.Key, item.Value.parts, sign*copies)
		from += copies
	}
}

func (c *call) fold(p *partition, key string, parts ranked.Parts, weight int64) {
	c.window.Visit()
	if c.window.Codec.Decode(key, parts, c.window.values); !c.passes() {
		return
	}
	for i, arg := range c.Args {
		c.args[i].Truncate(0)
		c.args[i].Append(c.decoded(arg))
	}
	c.slot[0], c.count[0] = p.slot, weight
	c.state.Add(c.slot[:], c.args, c.count[:])
}

// shift keeps the folded positions on the same rows, and folds in what changes between them.
func (c *call) shift(p *partition, s *callState, key string, parts ranked.Parts, at, weight int64) {
	moved := func(position int64) int64 {
		if position <= at {
			return position
		}
		return max(position+weight, at)
	}
	from, to := moved(s.from), moved(s.to)
	if inside := (to - from) - (s.to - s.from); inside != 0 {
		c.fold(p, key, parts, inside)
	}
	s.from, s.to = from, to
}
