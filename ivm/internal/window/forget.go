package window

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/aggfunc"
	"github.com/crocoedge/crocoedge/ivm/internal/ranked"
)

// never is the due time of a partition that has nothing more to forget.
const never = math.MaxInt64

// Obstacle names a call that needs every row or value of its partition, or returns "".
func (w *Window) Obstacle() string {
	for _, c := range w.calls {
		if c.frame.end.kind == plan.UnboundedFollowing || c.lists && c.ahead > 0 ||
			c.frame.running() && (c.frame.end.calendar != nil || c.state != nil && aggfunc.Keeps(c.Call, false).EveryValue) {
			return c.Func
		}
	}
	return ""
}

// Unbounded reports that a change can affect a whole partition, or all of it that follows.
func (w *Window) Unbounded() (whole, suffix bool) {
	for _, c := range w.calls {
		whole, suffix = whole || c.frame.end.kind == plan.UnboundedFollowing, suffix || c.frame.running()
	}
	return whole, suffix
}

// Lookahead returns how far below a change, in the first ORDER BY column, the rows that it affects can lie.
// If a call looks ahead by rows or groups there is no such distance.
func (w *Window) Lookahead() (distance int64, ok bool) {
	for _, c := range w.calls {
		if f := &c.wide; f.looksAhead() {
			if f.unit != plan.RangeFrame || f.end.kind != plan.Following {
				return 0, false
			}
			distance = max(distance, f.end.offset.I)
		}
	}
	return distance, true
}

// AllowForgetting prepares an empty Window for Forget. There must be no Obstacle, and the
// first ORDER BY column must be a time or a BIGINT, ascending with NULLs last.
func (w *Window) AllowForgetting() {
	w.forgets = true
	for _, c := range w.calls {
		c.lists = c.lists || c.picks && c.frame.running()
	}
}

// Close drops the partitions whose keys are below bound.
func (w *Window) Close(bound string) {
	for range w.partitions.Start(bound) {
		item, _ := w.partitions.At(0)
		w.drop(item.Value)
	}
}

// Forget drops the rows that are of no more use, given that no change will come below floor.
func (w *Window) Forget(floor int64) {
	for w.due.Len() > 0 {
		item, _ := w.due.At(0)
		if ranked.OrderValue(item.Key, row.Int, plan.SortKey{}).I >= floor {
			return
		}
		w.forget(item.Value, floor)
	}
}

func (w *Window) schedule(p *partition, due int64) {
	if p.dueKey != "" {
		w.due.Add(p.dueKey, -1, p)
	}
	if p.dueKey = ""; due != never {
		p.dueKey = keyAt(nil, due) + p.key
		w.due.Add(p.dueKey, 1, p)
	}
}

// keyAt returns prefix and the order key of an integer or a time.
func keyAt(prefix []byte, v int64) string {
	return string(ranked.AppendOrder(prefix, row.IntValue(v), plan.SortKey{}))
}

// timeAt returns a row's first ORDER BY value.
func (p *partition) timeAt(position int64) int64 {
	if position < p.rows.Len() {
		if v := ranked.OrderValue(p.place(position).peers[len(p.key):], row.Int, plan.SortKey{}); !v.IsNull() {
			return v.I
		}
	}
	return never
}

func (w *Window) scheduleAfterChange(p *partition) {
	w.schedule(p, p.timeAt(min(p.settled, max(p.rows.Len()-1, 0))))
}

func (w *Window) forget(p *partition, floor int64) {
	w.Visit()
	open := place{peers: keyAt([]byte(p.key), floor)}
	open.position = p.rows.Start(open.peers)
	for p.settled < open.position && w.final(p, p.place(p.settled), open.position, floor) {
		p.settled++
	}
	due, first := p.timeAt(open.position), open
	if p.settled < open.position {
		first = p.place(p.settled)
	}
	keep := p.settled
	for _, c := range w.calls {
		keep = min(keep, c.firstNeeded(p, first))
	}
	if keep > 0 && keep < p.rows.Len() {
		keep -= p.place(keep).nth
	}
	if keep > 0 {
		w.cut(p, keep)
	}
	if w.idle(p) {
		w.drop(p)
		return
	}
	w.schedule(p, min(due, w.nextExpiry(p, floor)))
}

// nextExpiry returns when time alone next moves a row out of a RANGE frame, or settles one.
func (w *Window) nextExpiry(p *partition, floor int64) int64 {
	due := int64(never)
	consider := func(position, distance int64) {
		if t := shifted(p.timeAt(position), distance); t >= floor {
			due = min(due, t)
		}
	}
	for _, c := range w.calls {
		if f := &c.wide; f.unit == plan.RangeFrame && f.start.kind == plan.Preceding {
			consider(0, f.start.offset.I)
		}
		if f := &c.wide; f.unit == plan.RangeFrame && f.end.kind == plan.Following {
			consider(p.settled, f.end.offset.I)
		}
	}
	return due
}

// final reports that no change from position open on, and at floor or above, can reach a row.
func (w *Window) final(p *partition, at place, open, floor int64) bool {
	return !slices.ContainsFunc(w.calls, func(c *call) bool {
		switch f := &c.wide; {
		case !f.looksAhead():
			return false
		case f.unit == plan.RowsFrame:
			return at.position+f.end.steps() >= open
		case f.unit == plan.GroupsFrame:
			return p.groupStart(p.groups.Start(at.peers)+f.end.steps()) >= open
		default:
			return shifted(p.timeAt(at.position), f.end.offset.I) >= floor
		}
	})
}

// firstNeeded returns the first position that is read for a row or for any that follows it.
func (c *call) firstNeeded(p *partition, at place) int64 {
	switch {
	case c.lists && !c.picks:
		return at.position
	case !c.frame.running():
		return c.wide.locate(p, at, c.wide.start, false)
	case at.position == 0:
		return 0
	}
	// What came before is in the state, in the list or in the previous row's result.
	_, end := c.frame.bounds(p, p.place(at.position-1))
	return min(at.position-1, end, p.rows.Start(at.peers))
}

// cut forgets the first rows of a partition.
func (w *Window) cut(p *partition, rows int64) {
	for i, c := range w.calls {
		c.cut(p, &p.calls[i], rows)
	}
	if p.groups != nil {
		groups := p.groups.Len()
		if rows < p.rows.Len() {
			groups = p.groups.Start(p.place(rows).peers)
		}
		p.groups.Cut(0, groups)
		p.forgottenGroups += groups
	}
	p.forgotten, p.settled = p.forgotten+rows, p.settled-rows
	for rows > 0 {
		w.Visit()
		item, _ := p.rows.At(0)
		rows, p.resultBytes = rows-item.Weight, p.resultBytes-sizeOf(item.Value.results)
		p.rows.Add(item.Key, -item.Weight, held{})
	}
	w.measure(p)
}

func (c *call) cut(p *partition, s *callState, rows int64) {
	switch {
	case c.state != nil && c.frame.running():
		c.slide(p, s, 0, max(s.to, rows))
		s.to -= rows
	case c.state != nil:
		c.slide(p, s, max(s.from, rows), max(s.to, rows))
		s.from, s.to = s.from-rows, s.to-rows
	case !c.lists:
	case !c.picks:
		s.listed.Cut(0, s.listedBefore(p, rows)+c.ahead)
	case !c.frame.running():
		s.listed.Cut(0, s.listedBefore(p, rows))
	case c.Func == "last_value":
		s.listed.Cut(0, s.listedBefore(p, rows)-1)
	default:
		s.listed.Cut(max(c.N, 0), s.listedBefore(p, rows))
	}
}
